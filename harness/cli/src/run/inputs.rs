//! `inputs.json`: what `upgauge repro` needs to run a case again from its folder alone.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::pbkdf2;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_model::plan::{Action, CasePlan, Deploy};
use upgauge_model::yaml;

use super::Case;

pub const FILE: &str = "inputs.json";
pub const FORMAT: u32 = 1;

/// Of PBKDF2. An input may be known but for a password in it, so each guess at one must cost this many hashes.
const ROUNDS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();

/// What of a case may be stored.
pub enum Inputs {
    /// The plan itself, without the values of its Secrets, unless it serves a user's repository.
    Plan,
    /// Only these words, which follow `upgauge` and plan the case again. It is for a user's repository,
    /// whose contents may hold secrets anywhere. `digests` has one for each input that no commit pins.
    Command { words: Vec<String>, digests: BTreeMap<String, String> },
}

#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub format: u32,
    /// The flags that chose the cluster and the programs.
    pub flags: Vec<String>,
    #[serde(flatten)]
    pub recipe: Recipe,
    /// The Secrets whose values are placeholders.
    pub withheld: BTreeSet<String>,
    /// A slow digest of each input that the command reads afresh.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Recipe {
    Plan(Box<CasePlan>),
    Command(Vec<String>),
}

impl Stored {
    pub fn new(case: &Case, flags: Vec<String>) -> Self {
        let mut withholder = Withholder::default();
        let command = |words: &[String], digests: &BTreeMap<String, String>| {
            let digests = digests.iter().map(|(name, digest)| (name.clone(), slow_digest(name, digest)));
            (Recipe::Command(words.to_vec()), digests.collect())
        };
        let (recipe, digests) = match (&case.inputs, saved_upgrade(case)) {
            (Inputs::Command { words, digests }, _) => command(words, digests),
            (Inputs::Plan, Some((words, digests))) => command(&words, &digests),
            (Inputs::Plan, None) => {
                let mut plan = case.plan.clone();
                plan.steps.iter_mut().for_each(|step| withholder.action(&mut step.action));
                (Recipe::Plan(Box::new(plan)), BTreeMap::new())
            }
        };
        Self { format: FORMAT, flags, recipe, withheld: withholder.secrets, digests }
    }

    /// The inputs that a later run of the same command found changed.
    pub fn changed_in<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = &'a String> {
        self.digests
            .iter()
            .filter(|(name, digest)| later.digests.get(*name) != Some(digest))
            .map(|(name, _)| name)
    }
}

/// The salt is the input's name, with its absolute path, so that a repeat comes to the same digest.
fn slow_digest(name: &str, digest: &str) -> String {
    let mut derived = [0; 12];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, name.as_bytes(), digest.as_bytes(), &mut derived);
    BASE64_STANDARD.encode(derived)
}

/// A saved upgrade holds a repository, with values and variables. Secrets can be anywhere in those, and with
/// placeholders for all of them it would be another upgrade. So it is stored as the command that runs it.
fn saved_upgrade(case: &Case) -> Option<(Vec<String>, BTreeMap<String, String>)> {
    case.plan.steps.iter().find(|step| matches!(step.action, Action::Guard(_) | Action::Serve(_)))?;
    let [_, run, file, rest @ ..] = case.command.as_slice() else { return None };
    let file = Path::new(file).canonicalize().ok().filter(|it| it.is_file())?.display().to_string();
    let plan = serde_json::to_string(&case.plan).unwrap_or_default();
    let digests = [(format!("what {file} says or names"), plan)].into();
    Some(([&[run.clone(), file], rest].concat(), digests))
}

/// Equal values get equal placeholders, so a Secret changes in the repeat exactly when it did in the run.
#[derive(Default)]
struct Withholder {
    values: Vec<String>,
    secrets: BTreeSet<String>,
}

impl Withholder {
    fn action(&mut self, action: &mut Action) {
        match action {
            Action::Create { objects, .. } | Action::Deploy(Deploy { objects, .. }) => {
                _ = self.objects(objects)
            }
            Action::Patch { objects, patch } if objects.kind == "Secret" => {
                self.secret(objects.to_string(), patch)
            }
            Action::Meanwhile(steps) | Action::FreshInstall(steps) => {
                steps.iter_mut().for_each(|step| self.action(&mut step.action))
            }
            Action::Commit(commit) => {
                for content in commit.write.values_mut() {
                    let mut objects =
                        yaml::documents(&String::from_utf8_lossy(&content.0)).unwrap_or_default();
                    if self.objects(&mut objects) {
                        content.0 = objects
                            .iter()
                            .map(yaml::to_string)
                            .collect::<Vec<_>>()
                            .join("\n---\n")
                            .into_bytes();
                    }
                }
            }
            _ => {}
        }
    }

    /// Returns whether any of them is a Secret.
    fn objects(&mut self, objects: &mut [Value]) -> bool {
        let secrets = objects.iter_mut().filter(|object| object["kind"] == "Secret");
        secrets.map(|secret| self.secret(Key::of(secret).to_string(), secret)).count() > 0
    }

    fn secret(&mut self, name: String, secret: &mut Value) {
        self.secrets.insert(name);
        if let Some(annotations) = secret.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
        {
            annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        }
        for field in ["data", "stringData"] {
            let entries = secret
                .get_mut(field)
                .and_then(Value::as_object_mut)
                .into_iter()
                .flat_map(|it| it.values_mut());
            for entry in entries.filter(|entry| !entry.is_null()) {
                let written = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
                *entry = if field == "data" {
                    let decoded = BASE64_STANDARD
                        .decode(&written)
                        .map_or(written, |bytes| String::from_utf8_lossy(&bytes).into_owned());
                    BASE64_STANDARD.encode(self.value(&decoded))
                } else {
                    self.value(&written)
                }
                .into();
            }
        }
    }

    /// A document of Helm values keeps its shape, or its release could not be rendered.
    fn value(&mut self, text: &str) -> String {
        match yaml::documents(text).unwrap_or_default().as_mut_slice() {
            [document @ Value::Object(_)] => {
                self.leaves(document);
                document.to_string()
            }
            _ => format!("withheld-{}", self.number(text)),
        }
    }

    fn leaves(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = format!("withheld-{}", self.number(text)),
            Value::Number(number) => *number = self.number(&number.to_string()).into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.leaves(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.leaves(field)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn number(&mut self, value: &str) -> usize {
        1 + self.values.iter().position(|known| known == value).unwrap_or_else(|| {
            self.values.push(value.to_owned());
            self.values.len() - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use upgauge_model::plan::{Commit, Content};

    use super::*;

    #[test]
    fn secret_values_are_replaced_in_steps_within_a_step() {
        for within in [Action::Meanwhile, Action::FreshInstall] {
            let secret =
                json!({"kind": "Secret", "metadata": {"name": "db"}, "stringData": {"a": "hunter2"}});
            let create = Action::Create { objects: vec![secret], wait: false };
            let step = json!({"title": "apply", "moment": null, "deadline": 1.0, "action": create});
            let mut action = within(vec![serde_json::from_value(step).unwrap()]);
            Withholder::default().action(&mut action);

            let stored = serde_json::to_string(&action).unwrap();
            assert!(stored.contains("withheld-1") && !stored.contains("hunter2"), "{stored}");
        }
    }

    #[test]
    fn secret_values_are_replaced_alike_wherever_they_stand() {
        let secret = json!({"kind": "Secret", "metadata": {"name": "db"}, "data": {"a": "aHVudGVyMg=="}, "stringData": {"b": "db: {password: hunter2}"}});
        let file =
            Content(b"kind: Secret\nmetadata: {name: git}\nstringData: {c: hunter2, d: other}\n".to_vec());
        let commit = Commit {
            repository: "r".into(),
            write: [("s.yaml".into(), file)].into(),
            remove: Vec::new(),
            tag: None,
        };
        let mut actions = [Action::Create { objects: vec![secret], wait: false }, Action::Commit(commit)];
        let mut withholder = Withholder::default();
        actions.iter_mut().for_each(|action| withholder.action(action));

        let [Action::Create { objects, .. }, Action::Commit(commit)] = &actions else { unreachable!() };
        assert_eq!(objects[0]["data"]["a"], BASE64_STANDARD.encode("withheld-1"));
        assert_eq!(objects[0]["stringData"]["b"], r#"{"db":{"password":"withheld-1"}}"#);
        let committed = yaml::documents(std::str::from_utf8(&commit.write["s.yaml"].0).unwrap()).unwrap();
        assert_eq!(committed[0]["stringData"], json!({"c": "withheld-1", "d": "withheld-2"}));
        assert_eq!(withholder.secrets, ["Secret/db".to_owned(), "Secret/git".to_owned()].into());
    }
}
