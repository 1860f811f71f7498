//! The user's `--stubs`, and the other YAML files that the command line names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use upgauge_kube::object::text;

use crate::{Error, objects};

/// The Secret whose entries are variables for every `postBuild` that lacks them.
pub const VARIABLES: &str = "upgauge-variables";

#[derive(Default)]
pub struct Stubs {
    pub objects: Vec<Value>,
    pub variables: BTreeMap<String, String>,
}

/// The documents of a file that a person wrote, each of which must be a map.
pub fn read_maps(path: &Path) -> Result<Vec<Value>, Error> {
    let refuse = |why: String| Error::Input(format!("{}: {why}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
    // The usual report of a problem quotes its line, which here may hold a secret.
    let documents = upgauge_model::yaml::written(path, &bytes).map_err(|problems| {
        let lines = problems.iter().map(|it| format!("{}:{}:{}: {}", it.file, it.line, it.column, it.cause));
        Error::Input(lines.collect::<Vec<_>>().join("\n"))
    })?;
    match documents.iter().position(|document| !document.is_object()) {
        Some(index) => Err(refuse(format!("document {} is not a map", index + 1))),
        None => Ok(documents),
    }
}

impl Stubs {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut stubs = Self::default();
        for path in paths {
            for (index, mut object) in read_maps(path)?.into_iter().enumerate() {
                if let Some(field) =
                    ["/apiVersion", "/kind", "/metadata/name"].iter().find(|it| text(&object, it).is_empty())
                {
                    let field = field[1..].replace('/', ".");
                    return Err(Error::Input(format!(
                        "{}: document {} has no `{field}`",
                        path.display(),
                        index + 1
                    )));
                }
                // Someone who replaces `stub` by a port or by `true` means text.
                let field = if object["kind"] == "ConfigMap" { "data" } else { "stringData" };
                for value in object
                    .get_mut(field)
                    .and_then(Value::as_object_mut)
                    .into_iter()
                    .flat_map(|it| it.values_mut())
                {
                    if !value.is_string() {
                        *value = if value.is_null() { String::new() } else { value.to_string() }.into();
                    }
                }
                if object["metadata"]["name"] == VARIABLES {
                    stubs.variables.extend(objects::entries(&object));
                }
                stubs.objects.push(object);
            }
        }
        Ok(stubs)
    }

    /// The objects after their namespaces, with CRDs first.
    pub fn in_order(&self) -> Vec<Value> {
        let names: BTreeSet<&str> =
            self.objects.iter().filter_map(|it| it["metadata"]["namespace"].as_str()).collect();
        let mut all: Vec<Value> = names
            .into_iter()
            .filter(|name| *name != objects::FLUX_NAMESPACE)
            .map(objects::namespace)
            .collect();
        all.extend(self.objects.iter().cloned());
        all.sort_by_key(|object| !matches!(text(object, "/kind"), "Namespace" | "CustomResourceDefinition"));
        all
    }
}
