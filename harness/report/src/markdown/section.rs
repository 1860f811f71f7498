//! A part of a report that shows as many of its items as there is room for, and says how many it left out.

/// In bytes: the most that the line about what was left out takes.
const APOLOGY: usize = 80;

pub struct Section {
    head: String,
    foot: &'static str,
    items: Vec<String>,
    shown: usize,
}

impl Section {
    /// Each item ends with a line break.
    pub fn new(title: &str, items: impl IntoIterator<Item = String>) -> Self {
        Self { head: format!("\n### {title}\n\n"), foot: "", items: items.into_iter().collect(), shown: 0 }
    }

    pub fn untitled(items: impl IntoIterator<Item = String>) -> Self {
        Self { head: "\n".to_owned(), ..Self::new("", items) }
    }

    pub fn folded(title: &str, items: impl IntoIterator<Item = String>) -> Self {
        let head = format!("\n<details><summary>{title}</summary>\n\n");
        Self { head, foot: "\n</details>\n", ..Self::new(title, items) }
    }

    /// What stands before the items, such as a table's head.
    pub fn leading(mut self, text: &str) -> Self {
        self.head += text;
        self
    }

    /// The room that it takes with none of its items.
    pub fn frame(&self) -> usize {
        self.head.len() + self.foot.len() + APOLOGY
    }

    /// Shows further items, in order, out of the room that is left and within this share of it.
    pub fn grow(&mut self, room: &mut usize, share: usize) {
        let mut share = share.min(*room);
        while let Some(size) = self.items.get(self.shown).map(String::len).filter(|size| *size <= share) {
            (share, *room, self.shown) = (share - size, *room - size, self.shown + 1);
        }
    }

    pub fn render(&self) -> String {
        let more = match self.items.len() - self.shown {
            _ if self.items.is_empty() => return String::new(),
            0 => String::new(),
            more => format!("\nThere is no room here for {more} more. `report.html` has them.\n"),
        };
        format!("{}{}{more}{}", self.head, self.items[..self.shown].concat(), self.foot)
    }
}
