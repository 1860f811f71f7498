//! The only ways for foreign text to reach a Markdown report, so that it stays text.

use crate::format::plain;

/// Foreign text, for anywhere but the start of a line.
pub fn text(foreign: &str) -> String {
    let mut safe = String::with_capacity(foreign.len());
    for character in plain(foreign).chars() {
        match character {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            // A word joiner keeps a forge from notifying whoever has the name that follows.
            '@' => safe += "@&#8288;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => safe.extend(['\\', character]),
            _ => safe.push(character),
        }
    }
    safe.replace("://", "\\://").replace("www.", "www\\.")
}

/// A name or a value in a fixed-width face, for anywhere, a table's cell included.
pub fn code(foreign: &str) -> String {
    let shown = plain(foreign);
    // Between backticks nothing can be escaped, and in a table a bar ends the cell even there.
    let is_simple = !shown.trim().is_empty() && !shown.contains(['`', '|', '\\', '<']);
    if is_simple { format!("`{shown}`") } else { format!("<code>{}</code>", text(foreign)) }
}

/// Lines as they are, within a fence that none of them can close.
pub fn block<'a>(language: &str, lines: impl IntoIterator<Item = &'a str>) -> String {
    let body: String = lines.into_iter().map(|line| plain(line) + "\n").collect();
    let longest = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{body}{fence}\n")
}
