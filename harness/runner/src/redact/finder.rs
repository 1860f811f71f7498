//! Finds the values that have been learnt, in any quoting.

use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};

use serde::{Deserialize, Serialize};

use super::phrases;

/// Shorter values, such as `true` or `admin`, would be found all over text that has nothing to do with them.
const SHORTEST: usize = 6;
/// A longer value is a file. Inside other base64 it is found by its parts, which saves memory.
const LONGEST_EMBEDDED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Secrecy {
    /// A Helm value or a variable. Objects are rendered from these, so it is sought only in messages.
    Setting,
    /// Sought in all free text.
    Secret,
}

#[derive(Default)]
pub struct Finder {
    pub learnt: HashMap<String, Secrecy>,
    /// Unset for one that has turned out to be part of a name.
    spellings: HashMap<Vec<u8>, Option<Secrecy>>,
    /// Each has more than twice the spellings of the next, so that a new value rebuilds only the small ones.
    automata: Vec<(Vec<Vec<u8>>, AhoCorasick)>,
}

impl Finder {
    /// Returns whether that is news.
    pub fn learn(&mut self, value: &str, secrecy: Secrecy) -> bool {
        if value.trim().len() < SHORTEST || self.learnt.get(value).is_some_and(|known| *known >= secrecy) {
            return false;
        }
        self.learnt.insert(value.to_owned(), secrecy);
        let mut new: Vec<Vec<u8>> = Vec::new();
        for spelling in spellings(value) {
            let known = self.spellings.entry(spelling).or_insert_with_key(|spelling| {
                new.push(spelling.clone());
                Some(secrecy)
            });
            *known = known.map(|known| known.max(secrecy));
        }
        while let Some((older, _)) = self.automata.pop_if(|(older, _)| older.len() <= 2 * new.len()) {
            new.extend(older);
        }
        if !new.is_empty() {
            let automaton = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&new);
            self.automata.push((new, automaton.expect("objects are far smaller than the automaton's limit")));
        }
        self.learn_url_passwords(value);
        true
    }

    pub fn learn_url_passwords(&mut self, text: &str) {
        for at in phrases::url_passwords(text) {
            if phrases::digests(&text[at.clone()]).next().is_none() {
                self.learn(&text[at], Secrecy::Secret);
            }
        }
    }

    /// What is part of a name is in the recording anyway. Hiding it elsewhere would only make the name differ
    /// from its mentions, so it is no longer sought.
    pub fn allow(&mut self, name: &str) {
        // Digits turn up in hashes and UIDs by chance.
        let is_chance = |at: &Range<usize>, spelling: &[u8]| {
            let around = [at.start.wrapping_sub(1), at.end].map(|index| name.as_bytes().get(index));
            spelling.iter().all(u8::is_ascii_hexdigit)
                && around.into_iter().flatten().any(u8::is_ascii_hexdigit)
        };
        let found = self.matches(name).into_iter().filter(|(at, spelling)| !is_chance(at, spelling));
        let allowed: Vec<_> = found.map(|(_, spelling)| (spelling.to_vec(), None)).collect();
        self.spellings.extend(allowed);
    }

    /// The places may overlap.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, Secrecy)> {
        let found = self.matches(text).into_iter();
        found.filter_map(|(at, spelling)| Some((at, self.spellings[spelling]?))).collect()
    }

    fn matches(&self, text: &str) -> Vec<(Range<usize>, &[u8])> {
        let search = |haystack: &[u8]| -> Vec<(Range<usize>, &[u8])> {
            let all = self.automata.iter().flat_map(|(spellings, automaton)| {
                automaton.find_overlapping_iter(haystack).map(|it| (it.range(), &*spellings[it.pattern()]))
            });
            all.collect()
        };
        if self.automata.is_empty() || text.len() < SHORTEST {
            return Vec::new();
        }
        let mut found = search(text.as_bytes());
        if ["\\", "%", "+", "''"].iter().any(|escape| text.contains(escape)) {
            let (bytes, places): (Vec<u8>, Vec<Range<usize>>) = unescape(text).into_iter().unzip();
            let inner = search(&bytes).into_iter();
            found.extend(inner.map(|(at, it)| (places[at.start].start..places[at.end - 1].end, it)));
        }
        found
    }
}

fn spellings(value: &str) -> Vec<Vec<u8>> {
    let trimmed = value.trim();
    let mut texts = vec![trimmed.to_owned(), BASE64_STANDARD.encode(value), BASE64_STANDARD.encode(trimmed)];
    // Inside a longer text, a value starts at one of three offsets, and shares its outer digits with its neighbours.
    for offset in (0..3).filter(|_| trimmed.len() <= LONGEST_EMBEDDED) {
        let shifted = " ".repeat(offset) + trimmed;
        let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        let engines = [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD];
        texts.extend(engines.map(|engine| engine.encode(&shifted)[own.clone()].to_owned()));
    }
    let unescaped = texts.iter().map(|text| unescape(text).into_iter().map(|(byte, _)| byte).collect());
    // Little may be left of a value that is mostly escapes.
    let mut all: Vec<Vec<u8>> = unescaped.filter(|bytes: &Vec<u8>| bytes.len() >= SHORTEST / 2).collect();
    all.extend(texts.into_iter().map(String::into_bytes));
    all
}

/// What a text comes to with the escapes of URLs, JSON, Go and YAML undone, however deeply they are nested,
/// and the place that each byte came from. A value and all its quoted forms come to the same.
fn unescape(text: &str) -> Vec<(u8, Range<usize>)> {
    let number = |digits: &[(u8, Range<usize>)]| {
        digits.iter().try_fold(0, |sum, (digit, _)| Some(sum * 16 + char::from(*digit).to_digit(16)?))
    };
    let mut decoded: Vec<(u8, Range<usize>)> = Vec::with_capacity(text.len());
    for (index, byte) in text.bytes().enumerate() {
        decoded.push((byte, index..index + 1));
        while let Some([(b'%', at), digits @ ..]) = decoded.last_chunk::<3>()
            && let Some(byte) = number(digits)
        {
            let at = at.start..index + 1;
            decoded.truncate(decoded.len() - 3);
            decoded.push((byte as u8, at));
        }
    }
    let mut plain: Vec<(u8, Range<usize>)> = Vec::with_capacity(decoded.len());
    let mut rest = &decoded[..];
    while let Some(slashes) = rest.iter().position(|(byte, _)| *byte != b'\\') {
        let code = |digits| Some((char::from_u32(number(rest[slashes + 1..].get(..digits)?)?)?, digits));
        let byte = rest[slashes].0;
        let escaped = match byte {
            _ if slashes == 0 => None,
            b'x' => code(2),
            b'u' => code(4),
            b'U' => code(8),
            _ => b"abtnvfr".iter().position(|it| *it == byte).map(|index| (char::from(7 + index as u8), 0)),
        };
        let length = slashes + 1 + escaped.map_or(0, |(_, digits)| digits);
        let at = rest[0].1.start..rest[length - 1].1.end;
        let mut buffer = [byte; 4];
        let size = escaped.map_or(1, |(character, _)| character.encode_utf8(&mut buffer).len());
        for byte in &buffer[..size] {
            match (byte, plain.last_mut()) {
                (b'\\', _) => {}
                (b'\'', Some((b'\'', first))) => first.end = at.end,
                (b'+', _) => plain.push((b' ', at.clone())),
                _ => plain.push((*byte, at.clone())),
            }
        }
        rest = &rest[length..];
    }
    plain
}
