//! From bytes as an editor saved them to text with `\n` line ends.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::problem::{Location, Log, Place, Read};

/// The start of the decoded file.
pub fn decode(log: &Log, location: Location, bytes: &[u8]) -> Read<Place> {
    // A byte-order mark overrules this. YAML allows UTF-16 without one, if it starts with an ASCII character.
    let encoding = match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, damaged) = encoding.decode(bytes);
    // Files that were joined with `cat` have a byte-order mark at the start of each part.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    let start = Place::start_of(location, text.trim_start_matches('\u{feff}').to_owned());

    // The parser refuses control characters too, but does not say on which line.
    let control = |c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\u{85}');
    let text = &start.source.text;
    let (at, cause) =
        match (damaged.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten(), text.find(control)) {
            (Some(at), _) => (at, "the text is neither UTF-8 nor UTF-16"),
            (None, Some(at)) => (at, "a control character cannot stand in YAML"),
            (None, None) => return Ok(start),
        };
    let column = text[..at].chars().rev().take_while(|c| *c != '\n').count() + 1;
    let place = start.moved_to(text[..at].matches('\n').count() + 1, column);
    Err(log.refuse(&place, cause, "save the file as plain UTF-8 text"))
}
