//! The variables that a Kustomization's objects use. Substituting them is left to `flux`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use upgauge_kube::object::{items, text};

use crate::objects;
use crate::placeholder;

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// An escaped dollar, or the start of an expression with its name and any operator that gives a default.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\$|\$\{#?([A-Za-z_][A-Za-z0-9_]*)(:?[-=+?])?").expect("the expression is valid")
});

#[derive(Default)]
pub struct Variables {
    /// What `flux` is to substitute, with a placeholder for each that is unset. Nothing if it would change nothing.
    pub values: Option<BTreeMap<String, String>>,
    /// Those that are used with no default, and that nothing sets.
    pub unset: BTreeSet<String>,
    /// Those that only the stubs set.
    pub given: BTreeMap<String, String>,
    pub set: BTreeSet<String>,
}

/// `from` holds the objects of `substituteFrom` that exist.
pub fn variables(
    manifest: &Value,
    objects: &[Value],
    from: &[&Value],
    stubs: &BTreeMap<String, String>,
) -> Variables {
    let post_build = &manifest["spec"]["postBuild"];
    let mut known: BTreeMap<String, String> = from.iter().copied().flat_map(objects::entries).collect();
    known.extend(objects::entries(&serde_json::json!({"data": post_build["substitute"]})));
    // With no variable at all, Flux leaves every expression as it is written.
    let is_off = known.is_empty()
        && stubs.is_empty()
        && items(post_build, "/substituteFrom").is_empty()
        && text(post_build, "/substituteStrategy") != "Always";
    if !post_build.is_object() || is_off {
        return Variables::default();
    }
    let mut given = stubs.clone();
    given.retain(|name, _| !known.contains_key(name));
    let mut variables = Variables { given, set: known.keys().cloned().collect(), ..Variables::default() };
    let is_on = |it: &&Value| {
        ["labels", "annotations"].iter().all(|place| it["metadata"][place][SWITCH] != "disabled")
    };
    for object in objects.iter().filter(is_on) {
        for found in EXPRESSION.captures_iter(&object.to_string()) {
            // One variable more keeps `flux` from skipping the substitution where only defaults apply.
            let values = variables.values.get_or_insert_with(|| [("_".to_owned(), String::new())].into());
            let Some(name) = found.get(1).map(|it| it.as_str().to_owned()) else { continue };
            if let Some(value) = known.get(&name).or(variables.given.get(&name)) {
                values.insert(name, value.clone());
            } else if found.get(2).is_none() {
                values.insert(name.clone(), placeholder::value(&name).to_owned());
                variables.unset.insert(name);
            }
        }
    }
    variables
}
