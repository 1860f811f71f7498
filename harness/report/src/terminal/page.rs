//! The only way for text to reach a terminal report, so that none of it can steer the terminal.

use crate::format;

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    Unsure,
}

pub(super) struct Page {
    text: String,
    colour: bool,
    gap: bool,
}

impl Page {
    pub(super) fn new(colour: bool) -> Self {
        Self { text: String::new(), colour, gap: false }
    }

    pub(super) fn line(&mut self, parts: &[(Tone, &str)]) {
        if std::mem::take(&mut self.gap) && !self.text.is_empty() {
            self.text.push('\n');
        }
        for (tone, text) in parts {
            let text = format::plain(text);
            let code = match tone {
                Tone::Plain => None,
                Tone::Strong => Some("1"),
                Tone::Faint => Some("2"),
                Tone::Good => Some("1;32"),
                Tone::Bad => Some("1;31"),
                Tone::Unsure => Some("1;33"),
            };
            match code.filter(|_| self.colour) {
                Some(code) => self.text.push_str(&format!("\x1b[{code}m{text}\x1b[0m")),
                None => self.text.push_str(&text),
            }
        }
        self.text.push('\n');
    }

    /// One empty line before the next line, if there is one.
    pub(super) fn gap(&mut self) {
        self.gap = true;
    }

    pub(super) fn finish(self) -> String {
        self.text
    }
}
