//! The fields in which two states of an object differ, without noise and without secret values.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use upgauge_model::result::FieldChange;
use upgauge_model::yaml;

use super::super::missing_fields::{BOOKKEEPING, IDENTITIES};

/// Nearly every chart puts these on all its objects. In a pod's template they restart it, and so are shown.
const VERSION_LABELS: [&str; 3] = ["helm.sh/chart", "app.kubernetes.io/version", "chart"];
const GENERATED: [&str; 3] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "batch.kubernetes.io/controller-uid",
    "controller-uid",
];
/// The API server copies the second of each into the first.
const ECHOES: [(&str, &str); 2] = [("clusterIPs", "clusterIP"), ("serviceAccount", "serviceAccountName")];
const DIGEST: &str = "redacted:";
const DIGEST_DIGITS: usize = 16;
const HIDDEN: &str = "(hidden)";
const CONTEXT: usize = 2;
const MOST_LINES: usize = 60;
/// In characters.
const LONGEST_LINE: usize = 300;
/// Comparing lines takes time with the square of their number.
const MOST_COMPARED: usize = 5_000;

#[derive(Default)]
pub struct Difference {
    pub fields: Vec<FieldChange>,
    pub relabelled: bool,
    /// Values are not to be shown, whether or not they are digests.
    secret: bool,
}

pub fn between(old: &Value, new: &Value) -> Difference {
    let mut difference = Difference::default();
    for name in
        names(old, new).into_iter().filter(|name| !["apiVersion", "metadata", "status"].contains(name))
    {
        difference.secret = new["kind"] == "Secret" && ["data", "stringData"].contains(&name);
        difference.compare(name, &old[name], &new[name]);
    }
    difference.secret = false;
    for part in ["labels", "annotations"] {
        difference.compare(&format!("metadata.{part}"), &old["metadata"][part], &new["metadata"][part]);
    }
    difference
}

impl Difference {
    fn compare(&mut self, path: &str, old: &Value, new: &Value) {
        if old == new || is_empty(old) && is_empty(new) {
            return;
        }
        // Whatever may hold noise or secrets is taken apart even if one side lacks it.
        let by_key = self.secret || ["labels", "annotations"].iter().any(|it| path.ends_with(it));
        match (old, new) {
            (Value::Object(_), Value::Object(_)) => self.compare_maps(path, old, new),
            (Value::Object(_), Value::Null) | (Value::Null, Value::Object(_)) if by_key => {
                self.compare_maps(path, old, new);
            }
            (Value::Array(was), Value::Array(is)) => match identities(was, is) {
                Some([old_ids, new_ids]) => self.compare_items(path, (&old_ids, was), (&new_ids, is)),
                None => self.add(path, old, new),
            },
            _ => self.add(path, old, new),
        }
    }

    fn compare_maps(&mut self, path: &str, old: &Value, new: &Value) {
        let is_metadata = ["labels", "annotations", "Labels"].iter().any(|it| path.ends_with(it));
        for name in names(old, new).into_iter().filter(|name| old[name] != new[name]) {
            let is_echo = ECHOES.iter().any(|(echo, of)| name == *echo && old[of] != new[of]);
            let is_noise = GENERATED.contains(&name) || BOOKKEEPING.iter().any(|it| name.starts_with(it));
            if path == "metadata.labels"
                && VERSION_LABELS.contains(&name)
                && old[name].is_string()
                && new[name].is_string()
            {
                self.relabelled = true;
            } else if !(is_echo || is_metadata && is_noise) {
                let is_word = name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
                let path = if is_word { format!("{path}.{name}") } else { format!("{path}[{name:?}]") };
                self.compare(&path, &old[name], &new[name]);
            }
        }
    }

    fn compare_items(&mut self, path: &str, old: (&[String], &[Value]), new: (&[String], &[Value])) {
        let [was, is] = [old, new].map(|(ids, items)| HashMap::<_, _>::from_iter(ids.iter().zip(items)));
        for id in old.0.iter().filter(|id| !is.contains_key(id)).chain(new.0) {
            let [old, new] = [&was, &is].map(|side| side.get(id).copied().unwrap_or(&Value::Null));
            self.compare(&format!("{path}[{id}]"), old, new);
        }
        // Order counts: a variable may refer only to those before it.
        let kept = |ids: &[String]| {
            Value::from_iter(ids.iter().filter(|id| was.contains_key(id) && is.contains_key(id)).cloned())
        };
        if kept(old.0) != kept(new.0) {
            self.add(&format!("{path} (order)"), &kept(old.0), &kept(new.0));
        }
    }

    fn add(&mut self, path: &str, old: &Value, new: &Value) {
        let mut texts = [old, new].map(written);
        if texts[0] == texts[1] {
            // Only the type differs, as between 80 and "80".
            texts = [old, new].map(|value| format!("{value}\n"));
        }
        let diff = if self.secret {
            let sides = [('-', old), ('+', new)].into_iter().filter(|(_, value)| !value.is_null());
            sides.map(|(sign, _)| format!("{sign}{HIDDEN}")).collect()
        } else {
            lines(&texts[0], &texts[1])
        };
        self.fields.push(FieldChange { path: hide(path), diff });
    }
}

fn names<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a str> {
    [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys().map(String::as_str)).collect()
}

/// An empty map is not among these: `emptyDir: {}` and `podSelector: {}` say something.
fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

/// What tells the items apart on each side: a key of theirs, or else their place if the lists are of one length.
fn identities(old: &[Value], new: &[Value]) -> Option<[Vec<String>; 2]> {
    let by = |key: &str| {
        let [old, new] = [old, new].map(|items| {
            let ids: Vec<String> =
                items.iter().map(|it| it.get(key).map(yaml::text)).collect::<Option<_>>()?;
            (BTreeSet::from_iter(&ids).len() == ids.len()).then_some(ids)
        });
        Some([old?, new?])
    };
    let by_place = || {
        let is_alike = old.len() == new.len() && old.iter().chain(new).all(Value::is_object);
        is_alike.then(|| [old, new].map(|items| (0..items.len()).map(|it| it.to_string()).collect()))
    };
    IDENTITIES.iter().find_map(|keys| by(keys[0])).or_else(by_place)
}

fn written(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if !text.trim().is_empty() => {
            format!("{}\n", text.strip_suffix('\n').unwrap_or(text))
        }
        Value::Array(_) | Value::Object(_) => yaml::to_string(value),
        _ => format!("{value}\n"),
    }
}

/// Digests are compared, and only then hidden, so that a hidden value that changed still shows as changed.
fn lines(old: &str, new: &str) -> Vec<String> {
    let [was, is] = [old, new].map(|text| text.lines().count());
    if was.min(is) > MOST_COMPARED || was.max(is) > 4 * MOST_COMPARED {
        return vec![format!("…{was} lines before and {is} after, which are too many to compare")];
    }
    let (diff, mut lines) = (TextDiff::from_lines(old, new), Vec::new());
    for group in diff.grouped_ops(CONTEXT) {
        lines.extend((!lines.is_empty()).then(|| "…".to_owned()));
        lines.extend(group.iter().flat_map(|op| diff.iter_changes(op)).map(|change| {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let text = hide(change.value().trim_end_matches('\n'));
            match text.char_indices().nth(LONGEST_LINE) {
                Some((end, _)) => format!("{sign}{}…", &text[..end]),
                None => format!("{sign}{text}"),
            }
        }));
    }
    if lines.len() > MOST_LINES {
        let more = lines.split_off(MOST_LINES - 1).len();
        lines.push(format!("…and {more} more lines"));
    }
    lines
}

/// A digest tells a reader nothing, and differs from run to run.
fn hide(text: &str) -> String {
    let mut parts = text.split(DIGEST);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |shown, part| match part.split_at_checked(DIGEST_DIGITS) {
        Some((digits, rest)) if digits.chars().all(|it| it.is_ascii_hexdigit()) => shown + HIDDEN + rest,
        _ => shown + DIGEST + part,
    })
}
