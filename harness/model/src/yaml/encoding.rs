//! From bytes as an editor saved them to text with `\n` line ends.

use crate::problem::{Location, Log, Place, Read};

/// The start of the decoded file.
pub fn decode(log: &Log, location: Location, bytes: &[u8]) -> Read<Place> {
    let (text, whole) = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => (String::from_utf8_lossy(bytes).into_owned(), str::from_utf8(bytes).is_ok()),
    };
    // Files that were joined with `cat` have a byte-order mark at the start of each part.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    let start = Place::start_of(location, text.trim_start_matches('\u{feff}').to_owned());

    // The parser would take a NUL for the end of the file and drop the rest.
    let control = |c: char| c.is_ascii_control() && c != '\n' && c != '\t';
    let text = &start.source.text;
    let damage = text.find(char::REPLACEMENT_CHARACTER).or(Some(text.len())).filter(|_| !whole);
    let (at, cause) = match (damage, text.find(control)) {
        (Some(at), _) => (at, "the text is neither UTF-8 nor UTF-16"),
        (None, Some(at)) => (at, "a control character cannot stand in YAML"),
        (None, None) => return Ok(start),
    };
    let column = text[..at].chars().rev().take_while(|c| *c != '\n').count() + 1;
    let place = start.moved_to(text[..at].matches('\n').count() + 1, column);
    Err(log.refuse(&place, cause, "save the file as plain UTF-8 text"))
}

/// The text, and whether all of it was valid.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, bool) {
    let (pairs, odd) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    (String::from_utf16_lossy(&units), odd.is_empty() && String::from_utf16(&units).is_ok())
}
