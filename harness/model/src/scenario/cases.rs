//! Parameters, cases and matrices.

use std::collections::BTreeMap;

use super::fields::{self, Fields};
use super::reader::{Binding, Reader, all};
use super::{Options, grammar, placeholder, scalar, time};
use crate::problem::{Log, Place, Read, suggest};
use crate::yaml::{self, Kind, Node, Style};

const MOST_CASES: usize = 256;
pub const BUILT_IN: [&str; 2] = ["case", "i"];

pub struct Parameter {
    pub name: String,
    declared_at: Node,
    default: Option<Node>,
    choices: Vec<String>,
}

pub fn parameters(r: &Reader, node: &Node) -> Read<Vec<Parameter>> {
    let read = |(key, value): &(Node, Node)| {
        let name = key.key().to_owned();
        if BUILT_IN.contains(&key.key()) {
            r.refuse(key, format!("`{name}` is a built-in parameter"), "choose another name");
        } else if !name.starts_with(char::is_alphabetic) || !name.chars().all(scalar::is_name_character) {
            r.refuse(
                key,
                format!("`{name}` cannot name a parameter"),
                "start with a letter, and use letters, digits, `-` and `_`",
            );
        }
        let (default, choices) = match fields::of(r, value, &grammar::PARAMETER) {
            Ok(fields) => {
                fields.optional("description", scalar::prose);
                let choices =
                    fields.optional("values", |r, node| r.several(node, |_, value| value.spelling()));
                (value.get("default").cloned(), choices.unwrap_or_default())
            }
            Err(refused) => (Some(Node::refused(&value.place, refused)), Vec::new()),
        };
        let default = default.map(|default| match placeholder::among(r, &default, &name, &choices) {
            Ok(()) => default,
            Err(refused) => Node::refused(&default.place, refused),
        });
        Parameter { name, declared_at: key.clone(), default, choices }
    };
    Ok(r.map(node)?.iter().map(read).collect())
}

/// One case, with its matrix expanded.
pub struct Case<'a> {
    pub name: String,
    /// Its entry under `cases`.
    pub entry: Node,
    pub reader: Reader<'a>,
}

pub fn expand<'a>(top: &Fields<'a>, parameters: &[Parameter], options: &Options) -> Vec<Case<'a>> {
    let r = top.reader;
    let given: BTreeMap<&str, Node> = (options.set.iter())
        .filter_map(|(name, text)| {
            parameters.iter().find(|known| known.name == *name).map(|known| (known, text))
        })
        .map(|(parameter, text)| (parameter.name.as_str(), from_command_line(r, parameter, text)))
        .collect();
    let forced =
        options.time_scale.and_then(|scale| time::usable_scale(r, top.node, scale, "--time-scale").ok());
    let scale = top.optional("timeScale", time::scale).unwrap_or(1.0);

    let word = |text| Node::scalar(&top.node.place, text, Style::Text);
    let default =
        Node { place: top.node.place.clone(), kind: Kind::Map([(word("name"), word("default"))].into()) };
    let entries = top.optional("cases", Reader::list).filter(|entries| !entries.is_empty());
    let mut cases: Vec<Case> = Vec::new();
    for entry in entries.unwrap_or(std::slice::from_ref(&default)) {
        let Ok(fields) = fields::of(r, entry, &grammar::CASE) else { continue };
        let own_scale = fields.optional("timeScale", time::scale);
        for (name, values) in variants(&fields, parameters, &given).unwrap_or_default() {
            // Some file systems do not tell `A` from `a`.
            if cases.iter().any(|case| case.name.to_lowercase() == name.to_lowercase()) {
                r.refuse(entry, format!("two cases are named `{name}`"), "");
            } else if cases.len() == MOST_CASES {
                r.refuse(entry, format!("a scenario has at most {MOST_CASES} cases"), "");
                return Vec::new();
            }
            let mut reader = Reader { scale: forced.or(own_scale).unwrap_or(scale), ..r.clone() };
            for parameter in parameters {
                let value = value_of(r, parameter, &values, entry, &name);
                reader.bindings.insert(
                    parameter.name.clone(),
                    Binding { value, choices: parameter.choices.clone().into() },
                );
            }
            cases.push(Case { name, entry: entry.clone(), reader });
        }
    }
    let names: Vec<String> = cases.iter().map(|case| case.name.clone()).collect();
    // `--set` narrows a matrix, and a `when` may name a case that it took away.
    let choices = if given.is_empty() { &names[..] } else { &[] };
    for case in &mut cases {
        case.reader =
            case.reader.with("case", Node::scalar(&case.entry.place, &case.name, Style::Text), choices);
    }
    cases
}

/// A list, a map or quoted text is read as YAML. Anything else is taken as it is, `#` and `: ` included.
fn from_command_line(r: &Reader, parameter: &Parameter, text: &str) -> Node {
    let place = Place {
        set: Some(format!("{}={text}", parameter.name).into()),
        ..parameter.declared_at.place.clone()
    };
    if !text.starts_with(['[', '{', '"', '\'']) {
        return Node::scalar(&place, text, if text.is_empty() { Style::Text } else { Style::Plain });
    }
    let log = Log::default();
    let parsed = yaml::parse(&log, &Place::start_of(place.source.location.clone(), text.to_owned()));
    let cause = match log.conclude(parsed).as_deref() {
        Ok([value]) => return placeholder::relocate(value, &place),
        Ok(_) => "expected one value".to_owned(),
        Err(problems) => problems[0].cause.clone(),
    };
    Node::refused(&place, r.workspace.log.refuse(&place, cause, ""))
}

fn value_of(r: &Reader, parameter: &Parameter, values: &Values, entry: &Node, case: &str) -> Node {
    let name = &parameter.name;
    let value = values.get(name).or(parameter.default.as_ref()).ok_or_else(|| {
        r.refuse(
            entry,
            format!("the case `{case}` does not set `{name}`"),
            "set it under `with`, or give it a default",
        )
    });
    let checked = value
        .and_then(|value| placeholder::among(r, value, name, &parameter.choices).map(|()| value.clone()));
    checked.unwrap_or_else(|refused| Node::refused(&entry.place, refused))
}

type Values = BTreeMap<String, Node>;

/// The name and the values of each case that an entry stands for.
fn variants(
    fields: &Fields,
    parameters: &[Parameter],
    given: &BTreeMap<&str, Node>,
) -> Read<Vec<(String, Values)>> {
    let r = fields.reader;
    let entries = |key| {
        let entries = fields.optional(key, Reader::map).unwrap_or_default();
        let names = || parameters.iter().map(|parameter| parameter.name.as_str());
        for (key, _) in entries.iter().filter(|(key, _)| !names().any(|name| name == key.key())) {
            r.refuse(key, format!("unknown parameter `{}`", key.key()), suggest(key.key(), names()));
        }
        entries
    };
    let (with, matrix) = (entries("with"), entries("matrix"));
    let mut values: Values = with.iter().map(|(key, value)| (key.key().to_owned(), value.clone())).collect();
    values.extend(given.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
    let mut variants = vec![(fields.required("name", scalar::folder_name)?, values)];
    for (key, axis) in matrix {
        if with.iter().any(|(other, _)| other.key() == key.key()) {
            r.refuse(key, format!("`{}` is in both `with` and `matrix`", key.key()), "");
        }
        let axis = r.list(axis).and_then(|_| r.several(axis, |_, value| Ok(value.clone())))?;
        let axis = given.get(key.key()).map_or(&axis[..], std::slice::from_ref);
        if variants.len() * axis.len() > MOST_CASES {
            return Err(r.refuse(key, format!("a scenario has at most {MOST_CASES} cases"), ""));
        }
        let labels = labels(axis);
        let extend = |(name, values): &(String, Values), (label, value): (&String, &Node)| {
            let mut values = values.clone();
            values.insert(key.key().to_owned(), value.clone());
            (format!("{name}-{label}"), values)
        };
        let crossed =
            variants.iter().flat_map(|variant| labels.iter().zip(axis).map(|point| extend(variant, point)));
        variants = crossed.collect();
    }
    all(variants.into_iter().map(|(name, values)| {
        Ok((scalar::folder_name(r, &Node::scalar(&fields.node.place, &name, Style::Text))?, values))
    }))
}

/// What each value adds to a case's name: its text made safe, or its position if it has no text. Where two
/// would be alike, all get their positions too.
fn labels(axis: &[Node]) -> Vec<String> {
    let label = |(value, position): (&Node, usize)| {
        let text = value.key().replace("..", " ");
        let words: Vec<&str> =
            text.split(|c| !scalar::is_name_character(c)).filter(|word| !word.is_empty()).collect();
        if words.is_empty() { position.to_string() } else { words.join("-").chars().take(40).collect() }
    };
    let labels: Vec<String> = axis.iter().zip(1..).map(label).collect();
    let alike = |(at, label): (usize, &String)| {
        labels[..at].iter().any(|other| other.to_lowercase() == label.to_lowercase())
    };
    match labels.iter().enumerate().any(alike) {
        true => labels.iter().zip(1..).map(|(label, position)| format!("{label}-{position}")).collect(),
        false => labels,
    }
}
