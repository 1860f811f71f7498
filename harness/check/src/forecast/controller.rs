//! What a helm-controller's Deployment says of its workers and of the releases that it takes.

use serde_json::Value;
use upgauge_kube::object::{items, label, text};
use upgauge_model::forecast::Shard;

use super::error::Error;

const DEFAULT_WORKERS: usize = 4;

pub struct Controller<'a> {
    pub name: String,
    pub image: &'a str,
    workers: usize,
    words: Vec<&'a str>,
    selector: &'a str,
    requirements: Vec<Requirement<'a>>,
    /// The only namespace that it watches.
    namespace: Option<&'a str>,
}

/// One term of a label selector. With no values, it asks whether the label exists.
struct Requirement<'a> {
    label: &'a str,
    values: Vec<&'a str>,
    wanted: bool,
}

impl<'a> Controller<'a> {
    /// Nothing if the Deployment runs no helm-controller. More replicas add no workers: all but one stand by.
    pub fn of(deployment: &'a Value) -> Result<Option<Self>, Error> {
        let pod = &deployment["spec"]["template"];
        let containers = items(pod, "/spec/containers");
        let is_ours = |name: &str| name.starts_with("helm-controller");
        let by_image =
            containers.iter().find(|it| text(it, "/image").rsplit('/').next().is_some_and(is_ours));
        let container = by_image.or(containers.first().filter(|_| label(pod, "app").is_some_and(is_ours)));
        let Some(container) = container.filter(|_| deployment["spec"]["replicas"] != 0) else {
            return Ok(None);
        };
        let words = items(container, "/command").iter().chain(items(container, "/args"));
        let words: Vec<&str> = words.filter_map(Value::as_str).collect();
        let workers = match flag(&words, "--concurrent").pop() {
            Some(given) => given.parse().map_err(|_| Error::Concurrent(given.to_string()))?,
            None => DEFAULT_WORKERS,
        };
        let selector = flag(&words, "--watch-label-selector").pop().unwrap_or_default();
        let requirements = parse(selector).ok_or_else(|| Error::LabelSelector(selector.to_string()))?;
        let own = text(deployment, "/metadata/namespace");
        Ok(Some(Self {
            name: format!("{own}/{}", text(deployment, "/metadata/name")),
            image: text(container, "/image"),
            namespace: words.contains(&"--watch-all-namespaces=false").then_some(own),
            workers,
            words,
            selector,
            requirements,
        }))
    }

    pub fn takes(&self, release: &Value) -> bool {
        let fits = |it: &Requirement| {
            let found = label(release, it.label);
            found.is_some_and(|value| it.values.is_empty() || it.values.contains(&value)) == it.wanted
        };
        self.namespace.is_none_or(|only| text(release, "/metadata/namespace") == only)
            && self.requirements.iter().all(fits)
    }

    pub fn has_gate(&self, gate: &str) -> bool {
        let settings = flag(&self.words, "--feature-gates").into_iter().flat_map(|list| list.split(','));
        let mut values = settings.filter_map(|it| it.trim().strip_prefix(gate)?.strip_prefix('='));
        values.next_back().is_some_and(|value| matches!(value, "true" | "True" | "TRUE" | "t" | "T" | "1"))
    }

    pub fn idle_shard(&self) -> Shard {
        let (name, selector) = (self.name.clone(), self.selector.to_owned());
        Shard { name, selector, workers: self.workers, releases: 0, spoken_for: 0, unknown: 0, room: 0 }
    }
}

/// Every value that the flag is given, in order.
fn flag<'a>(words: &[&'a str], name: &str) -> Vec<&'a str> {
    let value = |index: usize| match words[index].strip_prefix(name)? {
        "" => words.get(index + 1).copied(),
        rest => rest.strip_prefix('='),
    };
    (0..words.len()).filter_map(value).collect()
}

fn parse(selector: &str) -> Option<Vec<Requirement<'_>>> {
    let mut in_set = false;
    let terms = selector.split(move |character: char| {
        in_set = character == '(' || in_set && character != ')';
        character == ',' && !in_set
    });
    terms.map(str::trim).filter(|term| !term.is_empty()).map(requirement).collect()
}

fn requirement(term: &str) -> Option<Requirement<'_>> {
    let (label, values, wanted) = if let Some((head, set)) = term.split_once('(') {
        let (label, operator) = head.trim().split_once(' ')?;
        let wanted = ["notin", "in"].iter().position(|known| *known == operator.trim())? == 1;
        (label, set.strip_suffix(')')?.split(',').map(str::trim).collect(), wanted)
    } else if let Some((label, value)) = term.split_once("!=") {
        (label, vec![value.trim()], false)
    } else if let Some((label, value)) = term.split_once('=') {
        (label, vec![value.trim_start_matches('=').trim()], true)
    } else {
        (term.trim_start_matches('!'), Vec::new(), !term.starts_with('!'))
    };
    let label = label.trim();
    let plain = |word: &str| word.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it));
    (!label.is_empty() && plain(label) && values.iter().copied().all(plain)).then_some(Requirement {
        label,
        values,
        wanted,
    })
}
