//! `inputs.json`: what `upgauge repro` needs to run a case again from its folder alone.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_model::plan::{Action, CasePlan, Deploy};
use upgauge_model::yaml;

use super::Case;

pub const FILE: &str = "inputs.json";
pub const FORMAT: u32 = 1;

/// What of a case may be stored.
pub enum Inputs {
    /// The plan itself, without the values of its Secrets.
    Plan,
    /// Only these words, which follow `upgauge` and plan the case again. It is for a user's repository,
    /// whose contents may hold secrets anywhere.
    Command(Vec<String>),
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
        let recipe = match &case.inputs {
            Inputs::Command(words) => Recipe::Command(words.clone()),
            Inputs::Plan => {
                let mut plan = case.plan.clone();
                plan.steps.iter_mut().for_each(|step| withholder.action(&mut step.action));
                Recipe::Plan(Box::new(plan))
            }
        };
        Self { format: FORMAT, flags, recipe, withheld: withholder.secrets }
    }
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
