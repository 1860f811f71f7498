//! Label selectors, and an index that answers them without a look at every object.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;

use crate::workload::selects;

pub fn equal_to(labels: BTreeMap<String, String>) -> LabelSelector {
    LabelSelector { match_labels: Some(labels), match_expressions: None }
}

pub fn is_empty(selector: &LabelSelector) -> bool {
    selector.match_labels.iter().flatten().count() + selector.match_expressions.iter().flatten().count() == 0
}

/// As kubectl writes it.
pub fn describe(selector: &LabelSelector) -> String {
    let equal = selector.match_labels.iter().flatten().map(|(name, value)| format!("{name}={value}"));
    let others = selector.match_expressions.iter().flatten().map(|term| {
        let values = term.values.as_deref().unwrap_or_default().join(",");
        match term.operator.as_str() {
            "Exists" => term.key.clone(),
            "DoesNotExist" => format!("!{}", term.key),
            operator => format!("{} {} ({values})", term.key, operator.to_lowercase()),
        }
    });
    equal.chain(others).collect::<Vec<_>>().join(",")
}

/// A namespace, or none for all of them, and a label with its value, or none for any labels.
type Posting<'a> = (Option<&'a str>, Option<(&'a str, &'a str)>);

/// Finds the numbers under which labelled things were added.
#[derive(Default)]
pub struct LabelIndex<'a> {
    postings: HashMap<Posting<'a>, Vec<(usize, &'a Value)>>,
}

impl<'a> LabelIndex<'a> {
    pub fn add(&mut self, number: usize, namespace: &'a str, labelled: &'a Value) {
        let pairs = labelled["metadata"]["labels"].as_object().into_iter().flatten();
        let pairs = pairs.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
        for pair in pairs.map(Some).chain([None]) {
            for scope in [Some(namespace), None] {
                self.postings.entry((scope, pair)).or_default().push((number, labelled));
            }
        }
    }

    /// Walks only what has the selector's rarest label.
    pub fn select<'q>(
        &'q self,
        namespace: Option<&'q str>,
        selector: &'q LabelSelector,
    ) -> impl Iterator<Item = usize> + 'q {
        let postings: &'q HashMap<Posting<'q>, _> = &self.postings;
        let having = |pair| postings.get(&(namespace, pair)).map_or(&[][..], Vec::as_slice);
        let equal = selector.match_labels.iter().flatten();
        let equal = equal.map(|(name, value)| vec![having(Some((name.as_str(), value.as_str())))]);
        let among =
            selector.match_expressions.iter().flatten().filter(|term| term.operator == "In").map(|term| {
                term.values
                    .iter()
                    .flatten()
                    .map(|value| having(Some((term.key.as_str(), value.as_str()))))
                    .collect()
            });
        let choices = equal.chain(among).chain([vec![having(None)]]);
        let fewest = choices.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let candidates = fewest.into_iter().flatten().flatten();
        candidates.filter(|(_, labelled)| selects(selector, labelled)).map(|(number, _)| *number)
    }
}
