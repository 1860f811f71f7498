//! Names the commonest mistakes, which the parser's own words do not.

use libyaml_safer::Error;

use crate::problem::{Log, Place, Refused};

pub fn explain(log: &Log, start: &Place, error: &Error) -> Refused {
    // A key or a quotation that is never ended is noticed only lines later.
    let unended = error.problem().contains("expected ':'") || error.problem().contains("end of stream");
    let mark = error.context_mark().filter(|_| unended).or(error.problem_mark()).unwrap_or_default();
    let last = start.source.text.lines().count().max(1);
    let place = start.moved_to(last.min(mark.line as usize + 1), mark.column as usize + 1);
    let mut indent = place.line_text().chars().take_while(|c| matches!(c, ' ' | '\t'));
    if let Some(at) = indent.position(|c| c == '\t') {
        let tab = place.moved_to(place.line, at + 1);
        return log.refuse(&tab, "a tab indents this line", "YAML is indented with spaces");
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
    } else if error.context().is_some_and(|it| it.contains("alias")) {
        "quote a value that starts with `*`"
    } else if error.problem().contains("mapping values") {
        "check the indentation, and quote a value that holds `: `"
    } else {
        ""
    };
    log.refuse(&place, format!("not valid YAML: {}", error.problem()), hint)
}
