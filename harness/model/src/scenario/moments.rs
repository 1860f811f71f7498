//! The names of a case's moments: each is defined once, and none waits for itself.

use std::collections::BTreeMap;

use super::reader::{Reader, all};
use super::{fields, grammar, placeholder, scalar, subject};
use crate::check::{Moment, Trigger};
use crate::problem::{Read, suggest};
use crate::yaml::Node;

#[derive(Default)]
pub struct Names {
    /// With the line of each.
    defined: BTreeMap<String, usize>,
    /// A step or a moment was refused before its name was known, so an unknown name may be that one.
    pub incomplete: bool,
}

impl Names {
    pub fn define(&mut self, r: &Reader, at: &Node, name: &str) -> Read<()> {
        if let Some(line) = self.defined.insert(name.to_owned(), at.place.line) {
            let hint = match line == at.place.line {
                true => "put ${i} in the name of a repeated step".to_owned(),
                false => format!("it is also on line {line}"),
            };
            return Err(r.refuse(at, format!("the moment `{name}` is defined twice"), hint));
        }
        Ok(())
    }

    pub fn refer(&self, r: &Reader, node: &Node) -> Read<String> {
        let name = scalar::text(r, node)?;
        if self.incomplete || self.defined.contains_key(&name) {
            return Ok(name);
        }
        let nearest = suggest(&name, self.defined.keys().map(String::as_str));
        let hint = format!("{nearest} (a step's `as` or `moments` defines one, if its `when` fits the case)");
        Err(r.refuse(node, format!("unknown moment `{name}`"), hint))
    }
}

/// In an order in which each comes after the one that its `since` names.
pub fn read(r: &Reader, node: &Node, names: &mut Names) -> Read<Vec<Moment>> {
    let mut entries = Vec::new();
    for (key, value) in r.map(placeholder::unwrap(r, node))? {
        let value = placeholder::unwrap(r, value);
        if placeholder::applies(r, value).unwrap_or(true) {
            let name = scalar::folder_name(r, &placeholder::fill(r, key));
            names.incomplete |= name.is_err();
            let name = name.and_then(|name| names.define(r, key, &name).map(|()| name));
            entries.push((key, name, placeholder::fill(r, value)));
        }
    }
    let moments =
        all(entries.iter().map(|(key, name, value)| Ok((*key, moment(r, name.clone(), value, names)?))))?;

    let since: BTreeMap<&str, &str> = moments
        .iter()
        .filter_map(|(_, moment)| Some((moment.name.as_str(), moment.since.as_deref()?)))
        .collect();
    let mut ranked = Vec::new();
    for (key, moment) in &moments {
        let earlier = std::iter::successors(Some(moment.name.as_str()), |name| since.get(name).copied());
        let chain: Vec<&str> = earlier.take(since.len() + 1).collect();
        if let Some(end) = chain[1..].iter().position(|name| *name == moment.name) {
            return Err(r.refuse(
                key,
                format!("moments wait for each other: {}", chain[..end + 2].join(" -> ")),
                "",
            ));
        }
        // Following every chain takes quadratic time, so each link counts towards the scenario's limit.
        chain.iter().try_for_each(|_| r.spend(key, 0))?;
        ranked.push((chain.len(), moment.clone()));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, moment)| moment).collect())
}

fn moment(r: &Reader, name: Read<String>, node: &Node, names: &Names) -> Read<Moment> {
    let fields = fields::of(r, node, &grammar::MOMENT)?;
    let subject = subject::subject(&fields);
    let since = fields.optional("since", |r, node| names.refer(r, node));
    let trigger = match fields.choice()? {
        ("changes", path) => Trigger::Changes(subject::field(r, path)?),
        (_, predicate) => Trigger::Becomes(subject::predicate(r, predicate)?),
    };
    Ok(Moment { name: name?, subject: subject?, since, trigger })
}
