//! Selectors, predicates and field paths: which objects are meant, and what is said of them.

use upgauge_kube::flux::HELM_GROUP;
use upgauge_kube::selector::Selector;

use super::fields::{self, Fields};
use super::reader::{Reader, all};
use super::{grammar, scalar};
use crate::check::Subject;
use crate::predicate::{Condition, Predicate};
use crate::problem::Read;
use crate::yaml::Node;

const LONGEST_EXPRESSION: usize = 4096;
/// The CEL parser recurses for each bracket, with large frames.
const DEEPEST_EXPRESSION: i32 = 16;

pub fn selector(r: &Reader, node: &Node) -> Read<Selector> {
    if node.is_map() {
        let fields = fields::of(r, node, &grammar::SELECTOR)?;
        let group = fields.optional("group", scalar::prose);
        let kind = fields.required("kind", |r, node| kind(r, node, &scalar::text(r, node)?));
        let narrowed = narrow(&fields, Selector::default());
        let kind = kind?;
        return Ok(Selector { kind: kind.kind, group: group.or(kind.group), ..narrowed });
    }
    let text = scalar::text(r, node)?;
    match text.split_once('/') {
        Some((first, rest)) => named(r, node, rest, kind(r, node, first)?),
        None => kind(r, node, &text),
    }
}

fn kind(r: &Reader, node: &Node, text: &str) -> Read<Selector> {
    let (kind, group) = text.split_once('.').map_or((text, None), |(kind, group)| (kind, Some(group)));
    if !kind.starts_with(|c: char| c.is_ascii_uppercase()) || !kind.chars().all(|c| c.is_ascii_alphanumeric())
    {
        let hint = "write the kind as a manifest does, as in Deployment/NAMESPACE/NAME";
        return Err(r.refuse(node, format!("`{kind}` is not a kind"), hint));
    }
    Ok(Selector { kind: kind.to_owned(), group: group.map(str::to_owned), ..Selector::default() })
}

fn named(r: &Reader, node: &Node, text: &str, base: Selector) -> Read<Selector> {
    let parts: Vec<&str> = text.split('/').collect();
    let (namespace, name) = match parts[..] {
        _ if parts.contains(&"") || text.contains(char::is_whitespace) => None,
        [name] => Some((None, name)),
        [namespace, name] if !namespace.starts_with(char::is_uppercase) => Some((Some(namespace), name)),
        _ => None,
    }
    .ok_or_else(|| {
        r.refuse(node, format!("`{text}` is not NAME or NAMESPACE/NAME of a {}", base.kind), "")
    })?;
    Ok(Selector { namespace: namespace.map(str::to_owned), name: Some(name.to_owned()), ..base })
}

fn narrow(fields: &Fields, base: Selector) -> Selector {
    let labels = fields.optional("labels", |r, node| r.by_key(node, |_, value| scalar::prose(r, value)));
    Selector {
        namespace: fields.optional("namespace", scalar::text),
        name: fields.optional("name", scalar::text),
        labels: labels.unwrap_or_default(),
        ..base
    }
}

/// A selector whose kind goes without saying.
pub fn of_kind(r: &Reader, node: &Node, group: &str, kind: &str) -> Read<Selector> {
    let base = Selector::all(group, kind);
    if node.is_map() {
        return Ok(narrow(&fields::of(r, node, &grammar::NAMES)?, base));
    }
    let text = scalar::text(r, node)?;
    named(r, node, text.strip_prefix(&format!("{kind}/")).unwrap_or(&text), base)
}

pub fn releases(r: &Reader, node: &Node) -> Read<Selector> {
    of_kind(r, node, HELM_GROUP, "HelmRelease")
}

/// From `object` and `with`.
pub fn subject(fields: &Fields) -> Read<Subject> {
    let with = fields.optional("with", |r, node| {
        r.by_key(node, |name, value| {
            let text = name.key();
            let word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !word || !text.starts_with(char::is_alphabetic) || text == "self" {
                r.refuse(
                    name,
                    format!("`{text}` cannot name an object in CEL"),
                    "use letters, digits and `_`, and not `self`",
                );
            }
            selector(r, value)
        })
    });
    Ok(Subject { objects: fields.required("object", selector)?, with: with.unwrap_or_default() })
}

pub fn predicate(r: &Reader, node: &Node) -> Read<Predicate> {
    if !node.is_map() {
        return Err(r.mismatch(node, "a predicate such as {Ready: true} or {cel: …}"));
    }
    let cel = node.get("cel").map(|node| expression(r, node)).transpose();
    let conditions = node.entries().iter().filter(|(key, _)| key.key() != "cel");
    let conditions = all(conditions.map(|(key, value)| Ok((key.key().to_owned(), condition(r, value)?))));
    Ok(Predicate { conditions: conditions?.into_iter().collect(), cel: cel? })
}

fn condition(r: &Reader, node: &Node) -> Read<Condition> {
    if !node.is_map() {
        return Ok(Condition { status: Some(status(r, node)?), ..Condition::default() });
    }
    let fields = fields::of(r, node, &grammar::CONDITION)?;
    let status = fields.optional("status", status);
    if status.as_deref() == Some("absent") {
        fields.forbid("reason", "absent");
        fields.forbid("message", "absent");
    }
    Ok(Condition {
        status,
        reason: fields.optional("reason", scalar::text),
        message: fields.optional("message", scalar::text),
    })
}

fn status(r: &Reader, node: &Node) -> Read<String> {
    let status = match (node.boolean(), node.key().to_lowercase().as_str()) {
        (Some(true), _) => "True",
        (Some(false), _) => "False",
        (_, "unknown") => "Unknown",
        (_, "absent") => "absent",
        _ => return Err(r.mismatch(node, "a condition's status: true, false, Unknown or absent")),
    };
    Ok(status.to_owned())
}

fn expression(r: &Reader, node: &Node) -> Read<String> {
    let text = scalar::text(r, node)?;
    if r.workspace.compiled.borrow().contains(&text) {
        return Ok(text);
    }
    let mut depths = text.chars().scan(0, |depth, c| {
        *depth = (*depth + i32::from("([{".contains(c)) - i32::from(")]}".contains(c))).max(0);
        Some(*depth)
    });
    if text.len() > LONGEST_EXPRESSION || depths.any(|depth| depth > DEEPEST_EXPRESSION) {
        let cause = format!(
            "CEL takes at most {LONGEST_EXPRESSION} bytes and {DEEPEST_EXPRESSION} levels of brackets"
        );
        return Err(r.refuse(node, cause, ""));
    }
    if let Err(error) = (Predicate { cel: Some(text.clone()), ..Predicate::default() }).compile() {
        let error = error.to_string();
        let first = error.lines().next().unwrap_or_default().trim_start_matches("ERROR: <input>:");
        return Err(r.refuse(node, format!("the CEL does not compile: {first}"), ""));
    }
    r.workspace.compiled.borrow_mut().insert(text.clone());
    Ok(text)
}

/// The JSON pointer for a path such as `a[0].b` or `metadata.labels["a.b/c"]`.
pub fn field(r: &Reader, node: &Node) -> Read<String> {
    let path = scalar::text(r, node)?;
    let hint = r#"write it like status.history[0].version or metadata.labels["a.b/c"]"#;
    pointer(&path).ok_or_else(|| r.refuse(node, format!("`{path}` is not a field path"), hint))
}

fn pointer(path: &str) -> Option<String> {
    let path = path.strip_prefix("self.").unwrap_or(path);
    let dotted = if path.starts_with(['.', '[']) { path.to_owned() } else { format!(".{path}") };
    let (mut rest, mut pointer) = (dotted.as_str(), String::new());
    while !rest.is_empty() {
        let (part, tail) = if let Some(tail) = rest.strip_prefix("[\"") {
            tail.split_once("\"]")?
        } else if let Some(tail) = rest.strip_prefix("['") {
            tail.split_once("']")?
        } else if let Some(tail) = rest.strip_prefix('[') {
            tail.split_once(']')
                .filter(|(index, _)| index.parse::<u32>().is_ok_and(|n| n.to_string() == *index))?
        } else {
            let tail = rest.strip_prefix('.')?;
            let end = tail.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').unwrap_or(tail.len());
            Some(tail.split_at(end)).filter(|(name, _)| !name.is_empty())?
        };
        pointer.extend(["/", &part.replace('~', "~0").replace('/', "~1")]);
        rest = tail;
    }
    Some(pointer)
}
