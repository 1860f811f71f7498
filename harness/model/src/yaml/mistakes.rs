//! Names the commonest mistakes, which the parser's own words do not.

use super::events::SyntaxError;
use crate::problem::{Log, Place, Refused};

/// `last` is where the last event that was read starts.
pub fn explain(log: &Log, last: &Place, error: &SyntaxError) -> Refused {
    let (problem, (line, column)) = (&error.problem, error.at.unwrap_or((last.line, last.column)));
    let place = last.moved_to(line.min(last.source.text.lines().count().max(1)), column);
    for near in [place.line, place.line + 1].map(|line| place.moved_to(line, 1)) {
        let mut indent = near.line_text().chars().take_while(|c| matches!(c, ' ' | '\t'));
        if let Some(at) =
            indent.position(|c| c == '\t').filter(|_| near.line == place.line || problem.contains("tab"))
        {
            return log.refuse(
                &near.moved_to(near.line, at + 1),
                "a tab indents this line",
                "YAML is indented with spaces",
            );
        }
    }
    if problem.contains("recursion limit") {
        return log.refuse(&place, format!("nesting is deeper than {} levels", super::DEEPEST), "");
    }
    for near in [place.line, place.line.saturating_sub(1).max(1)] {
        let near = place.moved_to(near, 1);
        let line = near.line_text();
        if line.starts_with("```") {
            return log.refuse(&near, "a Markdown code fence is not YAML", "remove this line");
        }
        if let Some((key, _)) = line.split_once(":\u{a0}") {
            let space = near.moved_to(near.line, key.chars().count() + 2);
            return log.refuse(&space, "a no-break space follows the colon", "use an ordinary space");
        }
    }
    let hint = if place.line_text().contains("${") {
        "inside {…} or […], quote a value that has a placeholder: \"${name}\""
    } else if ["alias", "anchor"].iter().any(|it| problem.contains(it)) && place.line_text().contains('*') {
        "quote a value that starts with `*`"
    } else if problem.contains("mapping values") {
        "check the indentation, and quote a value that holds `: `"
    } else {
        ""
    };
    log.refuse(&place, format!("not valid YAML: {problem}"), hint)
}
