//! Flux's `postBuild`, as far as planning needs it: plain variables and their defaults.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// Adds to `unset` the variables that have neither a value nor a default.
pub fn object(object: &mut Value, variables: &BTreeMap<String, String>, unset: &mut BTreeSet<String>) {
    if ["labels", "annotations"].iter().all(|place| object["metadata"][place][SWITCH] != "disabled") {
        value(object, variables, unset);
    }
}

fn value(value: &mut Value, variables: &BTreeMap<String, String>, unset: &mut BTreeSet<String>) {
    match value {
        Value::String(text) if text.contains("${") => *text = expand(text, variables, unset),
        Value::Array(items) => items.iter_mut().for_each(|item| self::value(item, variables, unset)),
        Value::Object(fields) => fields.values_mut().for_each(|field| self::value(field, variables, unset)),
        _ => {}
    }
}

fn expand(text: &str, variables: &BTreeMap<String, String>, unset: &mut BTreeSet<String>) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, (inside, after))) =
        rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
    {
        done += before;
        let (name, form) = inside
            .split_at(inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inside.len()));
        let default = form.trim_start_matches(':').strip_prefix(['=', '-']);
        match (variables.get(name), default) {
            _ if before.ends_with('$') || name.is_empty() => done += &format!("{{{inside}}}"),
            (Some(value), default) if default.is_none() || !value.is_empty() => done += value,
            (_, Some(default)) => done += default,
            _ => {
                unset.insert(name.to_owned());
                done += "stub";
            }
        }
        rest = after;
    }
    done + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_variable_with_no_value_and_no_default_is_unset() {
        let (variables, mut unset) = ([("A".to_owned(), "1".to_owned())].into(), BTreeSet::new());
        assert_eq!(
            expand("${A} ${A:=2} ${B:=3} $${C} $D ${E}", &variables, &mut unset),
            "1 1 3 ${C} $D stub"
        );
        assert_eq!(unset, ["E".to_owned()].into());
    }
}
