//! `${…}`, and `when` and `unless`. Substitution works on parsed scalars, so no value can change the
//! structure around it.

use std::collections::HashSet;
use std::rc::Rc;

use upgauge_kube::duration;

use super::reader::{Binding, Reader, all};
use super::time;
use crate::plan::{GIT_URL, ORIGIN_URL};
use crate::problem::{Place, Read, suggest};
use crate::yaml::{DEEPEST, Kind, Node, Style};

const FUNCTIONS: [&str; 4] = ["timeout", "delay", "seconds", "url"];
/// How many parameters may lead from one to the next.
const LONGEST_CHAIN: usize = 16;
const LONGEST_TEXT: usize = 4 << 20;

/// With every placeholder replaced. One that cannot be is noted, and leaves a refused node.
pub fn fill(r: &Reader, node: &Node) -> Node {
    Filler { r, chain: Vec::new() }.node(node, 0)
}

/// The list or map that a node such as `${steps}` stands for, with its own placeholders still in it.
pub fn unwrap<'a>(r: &'a Reader, node: &'a Node) -> &'a Node {
    let value = whole(node).and_then(|name| r.bindings.get(name)).map(|binding| &binding.value);
    value.filter(|value| value.text().is_none()).unwrap_or(node)
}

/// Whether the `when` and `unless` of an item let it into this case. Both are about all their parameters.
pub fn applies(r: &Reader, item: &Node) -> Read<bool> {
    let holds = |key| item.get(key).map(|condition| holds(r, &fill(r, condition))).transpose();
    let (when, unless) = (holds("when"), holds("unless"));
    Ok(when? != Some(false) && unless? != Some(true))
}

/// The items of a list that apply, filled in.
pub fn applicable(r: &Reader, list: &Node) -> Read<Vec<Node>> {
    let items = r.list(unwrap(r, list))?.iter().map(|item| unwrap(r, item));
    let kept = items.filter_map(|item| match applies(r, item) {
        Ok(applies) => applies.then(|| fill(r, item)),
        Err(refused) => Some(Node::refused(&item.place, refused)),
    });
    Ok(kept.collect())
}

fn holds(r: &Reader, condition: &Node) -> Read<bool> {
    if r.map(condition)?.is_empty() {
        return Err(r.refuse(condition, "the condition names no parameter", ""));
    }
    let answers = all(condition.entries().iter().map(|(name, wanted)| {
        let Binding { value, choices } = binding(r, name, name.key())?;
        let actual = fill(r, value).spelling()?;
        let fits = r.several(wanted, |r, wanted| {
            // A misspelt value would drop a check from every case, and nothing would say so.
            among(r, wanted, name.key(), choices)?;
            Ok(same(&wanted.spelling()?, &actual))
        });
        Ok(fits?.contains(&true))
    }));
    Ok(!answers?.contains(&false))
}

/// By spelling, so that `1.1` is not `1.10`; `True` is still `true`.
fn same(a: &str, b: &str) -> bool {
    a == b
        || ["true", "false", "null"]
            .iter()
            .any(|word| a.eq_ignore_ascii_case(word) && b.eq_ignore_ascii_case(word))
}

pub fn among(r: &Reader, value: &Node, parameter: &str, choices: &[String]) -> Read<()> {
    let spelling = value.spelling()?;
    if choices.is_empty() || choices.iter().any(|choice| same(choice, &spelling)) {
        return Ok(());
    }
    let hint = format!("its values are: {}", choices.join(", "));
    Err(r.refuse(value, format!("`{spelling}` is not a value of `{parameter}`"), hint))
}

fn binding<'a>(r: &'a Reader, at: &Node, name: &str) -> Read<&'a Binding> {
    r.bindings.get(name).ok_or_else(|| {
        let nearest = suggest(name, r.bindings.keys().map(String::as_str));
        r.refuse(
            at,
            format!("unknown parameter `{name}`"),
            format!("{nearest} (a literal `${{` is written `$${{`)"),
        )
    })
}

/// What is inside the braces, if the node is one unquoted placeholder and nothing else.
fn whole(node: &Node) -> Option<&str> {
    let Kind::Scalar(text, Style::Plain) = &node.kind else { return None };
    text.strip_prefix("${")?.strip_suffix('}').filter(|inner| !inner.contains('}')).map(str::trim)
}

/// A value from the command line has no place of its own, so it takes that of its use.
pub fn relocate(node: &Node, place: &Place) -> Node {
    let kind = match &node.kind {
        Kind::List(items) => Kind::List(items.iter().map(|item| relocate(item, place)).collect()),
        Kind::Map(entries) => Kind::Map(
            entries.iter().map(|(key, value)| (relocate(key, place), relocate(value, place))).collect(),
        ),
        other => other.clone(),
    };
    Node { place: place.clone(), kind }
}

struct Filler<'a> {
    r: &'a Reader<'a>,
    /// The parameters whose values are being filled in.
    chain: Vec<String>,
}

impl Filler<'_> {
    fn node(&mut self, node: &Node, depth: usize) -> Node {
        self.try_node(node, depth).unwrap_or_else(|refused| Node::refused(&node.place, refused))
    }

    fn try_node(&mut self, node: &Node, depth: usize) -> Read<Node> {
        self.r.spend(node, node.key().len())?;
        if depth > DEEPEST {
            return Err(self.r.refuse(
                node,
                format!("with its parameters, nesting is deeper than {DEEPEST} levels"),
                "",
            ));
        }
        let kind = match &node.kind {
            Kind::Scalar(text, _) if text.contains("${") => {
                return match whole(node) {
                    Some(inner) => self.value(node, inner, depth),
                    None => self.interpolate(node, text, depth),
                };
            }
            Kind::List(items) => Kind::List(items.iter().map(|item| self.node(item, depth + 1)).collect()),
            Kind::Map(entries) => Kind::Map(self.entries(entries, depth + 1)?),
            other => other.clone(),
        };
        Ok(Node { place: node.place.clone(), kind })
    }

    fn entries(&mut self, entries: &[(Node, Node)], depth: usize) -> Read<Rc<[(Node, Node)]>> {
        let filled: Rc<[_]> =
            entries.iter().map(|(key, value)| (self.node(key, depth), self.node(value, depth))).collect();
        if entries.iter().any(|(key, _)| key.key().contains("${")) {
            let mut seen = HashSet::new();
            for ((key, _), (written, _)) in filled.iter().zip(entries) {
                let name = key.text().ok_or_else(|| self.r.mismatch(key, "text for a key"))?;
                if !seen.insert(name) {
                    return Err(self.r.refuse(written, format!("duplicate key `{name}`"), ""));
                }
            }
        } else if let Some((key, _)) = filled.iter().find(|(key, _)| key.text().is_none()) {
            return Err(self.r.mismatch(key, "text for a key"));
        }
        Ok(filled)
    }

    fn interpolate(&mut self, node: &Node, text: &str, depth: usize) -> Read<Node> {
        let (mut filled, mut rest) = (String::new(), text);
        let (mut place, mut style) = (node.place.clone(), Style::Text);
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                filled.extend([before, "${"]);
                rest = after;
                continue;
            }
            let Some((inner, after)) = after.split_once('}') else {
                let hint = "inside {…} or […], quote the value; a literal `${` is written `$${`";
                return Err(self.r.refuse(node, "`${` is never closed", hint));
            };
            let value = self.value(node, inner.trim(), depth)?;
            if value.is_scaled() {
                style = Style::Scaled { plain: false };
            }
            filled.extend([before, &value.spelling()?]);
            if filled.len() > LONGEST_TEXT {
                return Err(self.r.refuse(
                    node,
                    format!("the text expands to more than {} MiB", LONGEST_TEXT >> 20),
                    "",
                ));
            }
            place.set = place.set.or(value.place.set);
            rest = after;
        }
        Ok(Node::scalar(&place, &(filled + rest), style))
    }

    fn value(&mut self, at: &Node, inner: &str, depth: usize) -> Read<Node> {
        let r = self.r;
        let Some((function, argument)) = inner.split_once(':') else {
            return self.parameter(at, inner, depth);
        };
        let (function, argument) = (function.trim(), argument.trim());
        if !FUNCTIONS.contains(&function) {
            let hint = format!("{} (a literal `${{` is written `$${{`)", suggest(function, FUNCTIONS));
            return Err(r.refuse(at, format!("unknown placeholder `${{{inner}}}`"), hint));
        }
        if function == "url" {
            let url = format!("${{url:{argument}}}");
            if url != ORIGIN_URL && url != GIT_URL {
                return Err(r.refuse(
                    at,
                    format!("unknown URL `{argument}`"),
                    suggest(argument, ["origin", "git"]),
                ));
            }
            return Ok(Node::scalar(&at.place, &url, Style::Text));
        }
        let length = if argument.starts_with(char::is_alphabetic) {
            self.parameter(at, argument, depth)?
        } else {
            Node::scalar(&at.place, argument, Style::Text)
        };
        let written = time::written(r, &length)?;
        let text = match function {
            "timeout" => duration::format(time::scale_above(r, &length, written, time::TIMEOUT)),
            "delay" => duration::format(written / r.scale),
            // The division may land a hair above a whole number.
            _ => ((written / r.scale * (1.0 - 1e-12)).ceil() as u64).to_string(),
        };
        Ok(Node::scalar(
            &Place { set: length.place.set, ..at.place.clone() },
            &text,
            Style::Scaled { plain: true },
        ))
    }

    fn parameter(&mut self, at: &Node, name: &str, depth: usize) -> Read<Node> {
        let value = &binding(self.r, at, name)?.value;
        if self.chain.iter().any(|outer| outer == name) {
            return Err(self.r.refuse(at, format!("the parameter `{name}` is defined by itself"), ""));
        }
        if self.chain.len() == LONGEST_CHAIN {
            return Err(self.r.refuse(
                at,
                format!("parameters refer to each other more than {LONGEST_CHAIN} deep"),
                "",
            ));
        }
        let moved =
            value.place.set.clone().map(|set| relocate(value, &Place { set: Some(set), ..at.place.clone() }));
        self.chain.push(name.to_owned());
        let filled = self.try_node(moved.as_ref().unwrap_or(value), depth);
        self.chain.pop();
        filled
    }
}
