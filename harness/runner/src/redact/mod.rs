//! Keeps secret values out of a recording without changing what it proves. `docs/files.md` has the promise.
//!
//! Fields that commonly hold such values become digests (`fields`). The values are then sought in any quoting
//! (`finder`) in the places that hold free text (`places`), around the words that checks read (`phrases`).

mod fields;
mod finder;
mod phrases;
mod places;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use upgauge_model::archive;

use self::finder::{Finder, Secrecy};
use self::phrases::Phrases;
use self::places::Place;

#[derive(Default)]
pub struct Redactor {
    key: DigestKey,
    finder: Finder,
    phrases: Phrases,
    /// What each digest in free text stands for, so that [`Self::rewrite`] can start from the original.
    originals: HashMap<String, String>,
}

/// Random, so that a digest cannot be tested against guesses. It is stored only in a snapshot, which has the values too.
#[derive(Clone, Serialize, Deserialize)]
struct DigestKey([u64; 2]);

impl Default for DigestKey {
    fn default() -> Self {
        let random = RandomState::new();
        Self([0, 1].map(|half| random.hash_one(half)))
    }
}

/// What a redactor needs to go on with another's recording.
#[derive(Serialize, Deserialize)]
pub(crate) struct Learnt {
    key: DigestKey,
    values: HashMap<String, Secrecy>,
    originals: HashMap<String, String>,
}

impl Redactor {
    pub(crate) fn learnt(&self) -> Learnt {
        Learnt {
            key: self.key.clone(),
            values: self.finder.learnt.clone(),
            originals: self.originals.clone(),
        }
    }

    pub(crate) fn adopt(&mut self, learnt: Learnt) {
        self.key = learnt.key;
        self.originals.extend(learnt.originals);
        learnt.values.iter().for_each(|(value, secrecy)| _ = self.finder.learn(value, *secrecy));
    }

    /// Replaces the fields that hold secret values by digests, and learns those values.
    pub fn object(&mut self, mut object: Value) -> Value {
        let digest = |field: &Value| digest(&self.key, "field", &field.to_string());
        fields::hide(&mut object, &mut self.finder, &digest);
        object
    }

    /// A message or a log, without the values that are known so far.
    pub fn message(&mut self, text: &str) -> String {
        self.scrub(text, Place::Message)
    }

    /// A line of a recording, without the values that are known so far.
    pub fn line<'a>(&mut self, line: &'a str) -> serde_json::Result<Cow<'a, str>> {
        let Some(mut entry) = self.study(line)? else { return Ok(line.into()) };
        let mut changed = false;
        places::visit(&mut entry, &mut |text, place| {
            let clean = self.scrub(&self.restore(text), place);
            changed |= clean != *text;
            *text = clean;
        });
        if !changed {
            return Ok(line.into());
        }
        // The reader is quickest when the time comes first.
        let t = entry.as_object_mut().and_then(|fields| fields.remove("t")).unwrap_or_default();
        Ok(format!("{{\"t\":{t},{}", &entry.to_string()[1..]).into())
    }

    /// Makes a recording what it would be had every value and every name been known from its start. Otherwise
    /// a text that was recorded before its Secret would leak, and would seem to change afterwards.
    pub fn rewrite(&mut self, path: &Path) -> io::Result<()> {
        let lines = || File::open(path).map(|file| BufReader::new(file).lines());
        for line in lines()? {
            self.study(&line?)?;
        }
        let draft = path.with_extension("draft");
        let mut out = BufWriter::new(File::create(&draft)?);
        let written = lines()?.try_for_each(|line| writeln!(out, "{}", self.line(&line?)?));
        let replaced = written.and_then(|()| out.flush()).and_then(|()| std::fs::rename(&draft, path));
        replaced.inspect_err(|_| _ = std::fs::remove_file(&draft))
    }

    /// Notes the names and the passwords of URLs in a line. Most lines have nothing to hide, and are not parsed.
    fn study(&mut self, line: &str) -> serde_json::Result<Option<Value>> {
        let is_header = line.contains(",\"header\":{");
        if !is_header
            && !phrases::may_quote_a_secret(line)
            && self.finder.find(line).is_empty()
            && !phrases::digests(line).any(|at| self.originals.contains_key(&line[at]))
        {
            return Ok(None);
        }
        let mut entry: Value = serde_json::from_str(line)?;
        self.phrases.add_literals(&entry["header"]["spec"]);
        places::visit(&mut entry, &mut |text, place| {
            self.finder.learn_url_passwords(text);
            if place == Place::Name {
                self.finder.allow(text);
            }
        });
        Ok(Some(entry))
    }

    fn scrub(&mut self, text: &str, place: Place) -> String {
        let mut secret = phrases::url_passwords(text);
        let wanted = |(at, secrecy): &(_, Secrecy)| match secrecy {
            Secrecy::Secret => true,
            Secrecy::Setting => place == Place::Message && !phrases::is_prose(text, at),
        };
        if matches!(place, Place::Text | Place::Message) {
            secret.extend(self.finder.find(text).into_iter().filter(wanted).map(|(at, _)| at));
        }
        if place == Place::Message {
            secret.extend(phrases::quoted_variables(text));
        }
        if secret.is_empty() {
            return text.to_owned();
        }
        let mut hidden = vec![false; text.len()];
        secret.into_iter().for_each(|at| hidden[at].fill(true));
        self.phrases.find(text).into_iter().for_each(|at| hidden[at].fill(false));
        let characters: Vec<(usize, char)> = text.char_indices().collect();
        let mut clean = String::new();
        for run in characters.chunk_by(|a, b| hidden[a.0] == hidden[b.0]) {
            let part: String = run.iter().map(|(_, character)| character).collect();
            if hidden[run[0].0] {
                let digest = digest(&self.key, "text", &part);
                clean += &digest;
                self.originals.insert(digest, part);
            } else {
                clean += &part;
            }
        }
        clean
    }

    fn restore(&self, text: &str) -> String {
        let (mut original, mut done) = (String::new(), 0);
        for at in phrases::digests(text) {
            if let Some(part) = self.originals.get(&text[at.clone()]) {
                original.extend([&text[done..at.start], part]);
                done = at.end;
            }
        }
        original + &text[done..]
    }
}

/// The digests of fields are of a sort of their own, so that none of them is ever restored.
fn digest(key: &DigestKey, sort: &str, value: &str) -> String {
    format!("redacted:{:.16}", archive::digest(format!("{:?} {sort} {value}", key.0).as_bytes()))
}
