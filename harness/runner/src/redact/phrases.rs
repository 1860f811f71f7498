//! What is known of a text by its form: the parts that stay readable, and those that are secret whatever they say.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

/// The words that checks read in messages, and the usual causes of a refusal.
const PHRASES: &[&str] = &[
    " after ",
    "' is not ready",
    "Flux's own",
    "Forbidden",
    "Fulfilling prerequisites",
    "Invalid value",
    "New reconciliation triggered",
    "Reconciler error",
    "Required value",
    "Running '",
    "Source not ready",
    "Unsupported value",
    "already exists",
    "context canceled",
    "context deadline exceeded",
    "deadline exceeded",
    "dependencies do not meet ready condition",
    "detected changes in cluster state",
    "failed post-",
    "failed pre-",
    "failed to run",
    "field is immutable",
    "hooks failed",
    "is forbidden",
    "is invalid",
    "left out",
    "not found",
    "reconciliation is suspended",
    "release has not been tested",
    "release in-sync",
    "release is in a failed state",
    "running uninstall for current release",
    "simulate Pod",
    "skipping Helm release uninstallation",
    "timed out",
    "timeout",
    "timeout waiting for",
    "uninstalled Helm release",
];
/// Those that have variable parts. Digests, and references to variables and Services, are among them.
static FORMS: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"[Rr]unning '[a-z ]+' action with timeout of [0-9a-z.\xc2\xb5]+",
        r"|health check failed after [0-9a-z.\xc2\xb5]+: |(: )?\[?[A-Z]\w+(/[\w.:-]+){1,2} status: '\w+'(, |\])?",
        r"|exceeded quota: \S+, requested: \S+, used: \S+, limited: [\w=,./-]+",
        r"|redacted:[0-9a-f]{16}( \$\([\w.-]+\)| (//|@)[a-z0-9.:-]+)*|\$\([\w.-]+\)",
    ))
});
static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"://[^/\s":]*:([^/\s"]+)@|https?://([^/\s":@]{16,})@"#));
/// The start of a variable's value in a pod that is quoted as Go, as JSON or as a diff of either.
static QUOTED_VALUE: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"[{,](?:[\s+\xc2\xa0-]|\\+[nt])*(?:\\*")?[Vv]alue(?:\\*")?: *(\\*)""#));
static LITERAL: LazyLock<Regex> = LazyLock::new(|| regex(r#""[^"]*"|'[^']*'"#));

/// A shorter literal would be found in most values.
const SHORTEST_LITERAL: usize = 3;
const LONGEST_WORD: usize = 13;

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the tests use every pattern")
}

#[derive(Default)]
pub struct Phrases {
    /// What the case's own checks look for. The recording's header has these anyway.
    literals: BTreeSet<String>,
}

impl Phrases {
    pub fn add_literals(&mut self, spec: &Value) {
        self.literals.extend(spec["because"].as_str().map(str::to_owned));
        let mut open = vec![&spec["checks"], &spec["moments"]];
        while let Some(value) = open.pop() {
            open.extend(value.as_array().into_iter().flatten());
            open.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
            let cel = value["cel"].as_str().unwrap_or_default();
            let found = LITERAL.find_iter(cel.as_bytes()).map(|it| &cel[it.start() + 1..it.end() - 1]);
            self.literals.extend(found.filter(|it| it.len() >= SHORTEST_LITERAL).map(str::to_owned));
        }
    }

    /// The parts of a text that are never hidden.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let fixed = PHRASES.iter().copied().chain(self.literals.iter().map(String::as_str));
        let fixed = fixed.flat_map(|phrase| text.match_indices(phrase)).map(|(at, it)| at..at + it.len());
        fixed.chain(FORMS.find_iter(text.as_bytes()).map(|it| it.range())).collect()
    }
}

pub fn digests(text: &str) -> impl Iterator<Item = Range<usize>> {
    let all = text.match_indices("redacted:").map(|(at, it)| at..at + it.len() + 16);
    all.filter(|at| text.is_char_boundary(at.end))
}

/// Whether [`url_passwords`] or [`quoted_variables`] could find anything in the strings of a line of JSON.
pub fn may_quote_a_secret(line: &str) -> bool {
    line.contains("alue\\") || line.contains("alue:") || !url_passwords(line).is_empty()
}

/// A long user with no password is a token.
pub fn url_passwords(text: &str) -> Vec<Range<usize>> {
    if !text.contains("://") || !text.contains('@') {
        return Vec::new();
    }
    URL_PASSWORD
        .captures_iter(text.as_bytes())
        .filter_map(|it| Some(it.get(1).or(it.get(2))?.range()))
        .collect()
}

/// A pod that was refused never reaches the recorder, so its variables are known only by where they stand.
pub fn quoted_variables(text: &str) -> Vec<Range<usize>> {
    let values = QUOTED_VALUE.captures_iter(text.as_bytes()).map(|opening| {
        let (start, slashes) = (opening.get_match().end(), opening[1].len());
        // Each level of quoting doubles the value's own backslashes, so only the closing quote leaves as many
        // over as the opening one has.
        let closes = |at: &usize| {
            text[start..*at].bytes().rev().take_while(|byte| *byte == b'\\').count() % (2 * slashes + 2)
                == slashes
        };
        let end = text[start..].match_indices('"').map(|(at, _)| start + at).find(closes);
        start..end.map_or(text.len(), |end| end - slashes)
    });
    values.collect()
}

/// Whether this is an ordinary word within a sentence, or a part of one.
pub fn is_prose(text: &str, at: &Range<usize>) -> bool {
    let (before, word) = (&text.as_bytes()[..at.start], &text.as_bytes()[at.clone()]);
    let is_word = word.len() <= LONGEST_WORD && word[1..].iter().all(u8::is_ascii_lowercase);
    let follows_a_word =
        before.strip_suffix(b" ").unwrap_or(before).last().is_some_and(u8::is_ascii_alphabetic);
    is_word && word[0].is_ascii_alphabetic() && follows_a_word
}
