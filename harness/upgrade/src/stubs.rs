//! The user's `--stubs`, and the other YAML files that the command line names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use upgauge_kube::object::text;
use upgauge_model::yaml;

use crate::error::Error;
use crate::objects;

/// The Secret whose entries are variables for every `postBuild` that lacks them.
pub const VARIABLES: &str = "upgauge-variables";

#[derive(Default)]
pub struct Stubs {
    pub objects: Vec<Value>,
    pub variables: BTreeMap<String, String>,
}

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|error| Error::Input(format!("{}: {error}", path.display())))
}

/// The documents of a file of Helm values.
pub fn read_maps(path: &Path) -> Result<Vec<Value>, Error> {
    Ok(yaml::maps(path, &read(path)?)?)
}

impl Stubs {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut objects = Vec::new();
        for path in paths {
            objects.extend(yaml::objects(path, &read(path)?)?);
        }
        let variables = objects.iter().filter(|it| it["metadata"]["name"] == VARIABLES);
        Ok(Self { variables: variables.flat_map(objects::entries).collect(), objects })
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
