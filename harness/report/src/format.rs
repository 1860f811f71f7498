//! Durations, commands and foreign text, as every report shows them.

use upgauge_model::Seconds;

/// `0.34 s`, `20.8 s`, `20m31s` or `1h02m03s`.
pub fn duration(seconds: Seconds) -> String {
    let size = seconds.abs();
    let sign = if seconds <= -0.005 { "-" } else { "" };
    if size < 59.995 {
        let digits = format!("{size:.2}");
        return format!("{sign}{} s", digits.trim_end_matches('0').trim_end_matches('.'));
    }
    let whole = size.round() as u64;
    match (whole / 3600, whole / 60 % 60, whole % 60) {
        (0, minutes, 0) => format!("{sign}{minutes}m"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds:02}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes:02}m{seconds:02}s"),
    }
}

/// A figure with its unit.
pub(crate) fn measure(value: f64, unit: &str) -> String {
    match unit {
        "s" => duration(value),
        _ => format!("{} {unit}", (value * 100.0).round() / 100.0).trim_end().to_owned(),
    }
}

/// Text from a cluster or a user on one line, with nothing left in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(' '),
            _ if is_control(character) => safe.extend(character.escape_unicode()),
            _ => safe.push(character),
        }
    }
    safe
}

/// A command line that a shell splits into exactly these words.
pub fn command(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

fn quote(word: &str) -> String {
    let bare = |character: char| character.is_ascii_alphanumeric() || "_-./:,+@%=".contains(character);
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(bare) {
        return word.to_owned();
    }
    if !word.chars().any(is_control) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    // Single quotes would carry a control character to the terminal as it is.
    let escaped = word.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"'\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("$'{}'", escaped.collect::<String>())
}

/// Besides C0 and C1, the characters that break a line or reverse its direction.
fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_change_form_with_their_size() {
        let cases = [
            (0.0, "0 s"),
            (-0.001, "0 s"),
            (0.344, "0.34 s"),
            (10.0, "10 s"),
            (-1.5, "-1.5 s"),
            (59.999, "1m"),
            (1230.9, "20m31s"),
            (3723.0, "1h02m03s"),
        ];
        for (seconds, text) in cases {
            assert_eq!(duration(seconds), text);
        }
    }

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(plain("a\u{1b}[2J\r\nb\u{9b}\u{202e}é"), r"a\u{1b}[2J\u{d} b\u{9b}\u{202e}é");
    }

    #[test]
    fn a_shell_reads_a_command_back_as_its_words() {
        let words = ["a=b", "", "two words", "it's", "$HOME `id` *", "~", "é", "line\nbreak\u{1b}1'\\"];
        let line = command(&words.map(str::to_owned));
        assert!(!line.chars().any(char::is_control), "{line}");
        let script = format!("printf '%s|' {line}");
        let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("|") + "|");
    }
}
