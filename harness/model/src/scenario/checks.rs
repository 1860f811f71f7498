//! The five kinds of check, and the default checks by name.

use std::collections::BTreeMap;

use super::fields::{self, Fields};
use super::moments::Names;
use super::reader::{Reader, all};
use super::{grammar, placeholder, scalar, subject, time};
use crate::check::defaults::{self, DefaultCheck};
use crate::check::{
    Bounds, Check, CountRule, Counted, HoldMeasure, HoldRule, LatencyRule, Rule, StateMode, StateRule,
    UnchangedRule, Window,
};
use crate::problem::Read;
use crate::yaml::Node;

type Number = fn(&Reader, &Node) -> Read<f64>;

pub fn read(r: &Reader, node: &Node, moments: &Names) -> Read<Vec<Check>> {
    let items = placeholder::applicable(r, node)?;
    let mut lines = BTreeMap::new();
    all(items.iter().map(|item| {
        let is_default = item.get("default").is_some();
        let fields = fields::of(r, item, if is_default { &grammar::DEFAULT_CHECK } else { &grammar::CHECK })?;
        let named_by =
            fields.get("name").map_or_else(|| fields.need(if is_default { "default" } else { "name" }), Ok);
        let name = named_by.and_then(|node| {
            let name = scalar::folder_name(r, node)?;
            match lines.insert(name.clone(), node.place.line) {
                Some(line) => Err(r.refuse(
                    node,
                    format!("two checks are named `{name}`"),
                    format!("the other is on line {line}"),
                )),
                None => Ok(name),
            }
        });
        let warn = fields.optional("warn", scalar::boolean).unwrap_or(false);
        let (window, rule) =
            if is_default { default(&fields, moments)? } else { rule(r, fields.choice()?, moments)? };
        Ok(Check { name: name?, warn, window, rule })
    }))
}

fn rule(r: &Reader, (kind, node): (&str, &Node), moments: &Names) -> Read<(Window, Rule)> {
    let fields = match kind {
        "hold" => fields::of(r, node, &grammar::HOLD),
        "latency" => fields::of(r, node, &grammar::LATENCY),
        "state" => fields::of(r, node, &grammar::STATE),
        "unchanged" => fields::of(r, node, &grammar::UNCHANGED),
        _ => fields::of_one(r, node, grammar::COUNTS),
    }?;
    let window = window(&fields, moments);
    let rule = match kind {
        "hold" => Rule::Hold(hold(&fields)?),
        "latency" => Rule::Latency(latency(&fields, moments)?),
        "state" => Rule::State(state(&fields)?),
        "unchanged" => {
            let paths = fields.optional("fields", |r, node| {
                all(node.one_or_more().iter().map(|path| subject::field(r, path)))
            });
            let objects = fields.required("object", subject::selector)?;
            Rule::Unchanged(UnchangedRule {
                objects,
                fields: paths.unwrap_or_else(|| vec!["/spec".to_owned()]),
            })
        }
        _ => Rule::Count(count(&fields)?),
    };
    Ok((window, rule))
}

fn window(fields: &Fields, moments: &Names) -> Window {
    let moment = |key| fields.optional(key, |r, node| moments.refer(r, node));
    let window = Window { since: moment("since"), until: moment("until") };
    if window.since.is_some() && window.since == window.until {
        fields.reader.refuse(
            fields.node,
            "`since` and `until` are one moment, so the check looks at nothing",
            "",
        );
    }
    window
}

fn default(fields: &Fields, moments: &Names) -> Read<(Window, Rule)> {
    let (r, node) = (fields.reader, fields.need("default")?);
    let names: Vec<&str> = r.workspace.library.checks.iter().map(|check| check.name).collect();
    let name = scalar::word(r, node, &names)?;
    if name == DefaultCheck::WorkersAvailable.name() {
        time::scale_above(r, node, defaults::LONGEST_WAIT, time::WORKER_WAIT);
    }
    fields.need("since")?;
    let canary = fields.optional("canary", scalar::boolean).unwrap_or(false);
    Ok((window(fields, moments), Rule::default_check(name, canary)))
}

/// From `min` and `max`.
fn bounds(fields: &Fields, min: Number, max: Number, choices: &[&str]) -> Read<Bounds> {
    let r = fields.reader;
    let min = fields.get("min").map(|node| min(r, node)).transpose();
    let max = fields.get("max").map(|node| max(r, node)).transpose();
    match (min?, max?) {
        (None, None) => Err(fields.lacks(choices, format!("a limit is needed: {}", choices.join(", ")))),
        (Some(min), Some(max)) if min > max => Err(r.refuse(fields.node, "`min` is greater than `max`", "")),
        (min, max) => Ok(Bounds { min, max }),
    }
}

/// The value of a key that takes the place of `min` and `max`.
fn shorthand<'a>(fields: &Fields<'a>, key: &str) -> Option<&'a Node> {
    let node = fields.get(key)?;
    fields.forbid("min", key);
    fields.forbid("max", key);
    Some(node)
}

fn hold(fields: &Fields) -> Read<HoldRule> {
    let r = fields.reader;
    let releases = fields.required("release", subject::releases);
    let controller = fields.optional("controller", scalar::kubernetes_name);
    let (key, limit) = fields.choice()?;
    let measure = serde_json::from_value(key.into()).map_err(|error| r.refuse(limit, error, ""))?;
    let (min, max, table): (Number, Number, _) = match measure {
        HoldMeasure::DutyCycle | HoldMeasure::Occupancy => {
            (scalar::percentage, scalar::percentage, &grammar::SHARES)
        }
        _ => (time::delay, time::budget, &grammar::TIMES),
    };
    let bounds = match limit.is_map() {
        true => bounds(&fields::of(r, limit, table)?, min, max, &["min", "max"])?,
        false => Bounds { min: None, max: Some(max(r, limit)?) },
    };
    Ok(HoldRule { releases: releases?, controller, measure, bounds })
}

fn latency(fields: &Fields, moments: &Names) -> Read<LatencyRule> {
    let r = fields.reader;
    let from = fields.required("from", |r, node| r.several(node, |r, node| moments.refer(r, node)));
    let to = fields.required("to", |r, node| moments.refer(r, node));
    let min: Number = |r, node| time::signed(r, node, time::delay);
    let max: Number = |r, node| time::signed(r, node, time::budget);
    let bounds = match shorthand(fields, "within") {
        Some(within) => Bounds { min: None, max: Some(max(r, within)?) },
        None => bounds(fields, min, max, &["within", "min", "max"])?,
    };
    let (from, to) = (from?, to?);
    if from.contains(&to) {
        return Err(r.refuse(
            fields.node,
            format!("the latency starts and ends at `{to}`, so it measures nothing"),
            "",
        ));
    }
    Ok(LatencyRule { from, to, bounds })
}

fn state(fields: &Fields) -> Read<StateRule> {
    let subject = subject::subject(fields);
    let (key, predicate) = fields.choice()?;
    let mode = match key {
        "eventually" => StateMode::Eventually { within: fields.optional("within", time::budget) },
        "always" => StateMode::Always,
        _ => StateMode::Never,
    };
    if key != "eventually" {
        fields.forbid("within", key);
    }
    let predicate = subject::predicate(fields.reader, predicate)?;
    Ok(StateRule { subject: subject?, mode, predicate })
}

fn count(fields: &Fields) -> Read<CountRule> {
    let r = fields.reader;
    let per = fields.optional("per", time::period);
    let bounds = match shorthand(fields, "exactly") {
        Some(exactly) => scalar::amount(r, exactly).map(|n| Bounds { min: Some(n), max: Some(n) }),
        None => bounds(fields, scalar::amount, scalar::amount, &["min", "max", "exactly"]),
    };
    let what = match fields.lead()? {
        ("actions", node) => {
            let actions = fields.optional("action", |r, node| {
                r.several(node, |r, n| scalar::variant(r, n, grammar::ACTIONS))
            });
            let outcomes = fields.optional("outcome", |r, node| {
                r.several(node, |r, n| scalar::variant(r, n, grammar::OUTCOMES))
            });
            let releases = subject::releases(r, node)?;
            Counted::Actions {
                releases,
                actions: actions.unwrap_or_default(),
                outcomes: outcomes.unwrap_or_default(),
            }
        }
        ("revisions", node) => Counted::Revisions { releases: subject::releases(r, node)? },
        (_, node) => Counted::Writes {
            writer: fields.optional("writer", scalar::text),
            verbs: fields
                .optional("verbs", |r, node| r.several(node, |r, n| scalar::variant(r, n, grammar::VERBS)))
                .unwrap_or_default(),
            no_op: fields.optional("noOp", scalar::boolean).unwrap_or(false),
            objects: (node.key() != "all").then(|| subject::selector(r, node)).transpose()?,
        },
    };
    Ok(CountRule { what, per, bounds: bounds? })
}
