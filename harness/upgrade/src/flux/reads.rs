//! The files that kustomize reads for one Kustomization. A build gets only these, and is reused while they stay.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::object::{items, text};
use upgauge_model::plan::{Content, Files};

use crate::objects;
use crate::repository::{below, join};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub type Reads<'a> = BTreeMap<&'a str, &'a Content>;

/// The kustomization file of a folder.
pub fn kustomization<'a>(source: &'a Files, dir: &str) -> Option<(&'a String, &'a Content)> {
    NAMES.into_iter().find_map(|name| source.get_key_value(&join(dir, name)?))
}

/// Any word of a kustomization file that leads to a file counts, so no list of kustomize's fields can go stale.
pub fn of<'a>(source: &'a Files, dir: &str, manifest: &Value) -> Reads<'a> {
    let mut reads = Reads::new();
    let components = items(manifest, "/spec/components").iter().filter_map(|it| join(dir, it.as_str()?));
    let mut folders: Vec<String> = components.chain([dir.to_owned()]).collect();
    if kustomization(source, dir).is_none() {
        // Flux then makes one, of the manifests and the kustomizations below.
        for (path, content) in
            below(source, dir).filter_map(|(path, _)| source.get_key_value(&join(dir, path)?))
        {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            if NAMES.contains(&name) {
                folders.push(folder.to_owned());
            } else if name.ends_with(".yaml") || name.ends_with(".yml") {
                reads.insert(path, content);
            }
        }
    }
    let mut seen = BTreeSet::new();
    while let Some(folder) = folders.pop() {
        let Some((path, content)) = kustomization(source, &folder).filter(|(path, _)| seen.insert(*path))
        else {
            continue;
        };
        let namesakes = NAMES.into_iter().filter_map(|name| source.get_key_value(&join(&folder, name)?));
        reads.extend(namesakes.map(|(path, content)| (path.as_str(), content)));
        reads.insert(path, content);
        for document in objects::documents(content) {
            // A generator's file may be written as KEY=PATH.
            let words = objects::strings(&document)
                .into_iter()
                .flat_map(|it| [it, it.split_once('=').map_or(it, |it| it.1)]);
            for target in words.filter_map(|word| join(&folder, word)) {
                match source.get_key_value(&target) {
                    Some((path, content)) => drop(reads.insert(path, content)),
                    None => folders.push(target),
                }
            }
        }
    }
    reads
}

/// What kustomize does to every object after it has applied a Kustomization's patches.
#[derive(Default)]
pub struct Renaming {
    pub sets_namespace: bool,
    pub prefix: String,
    pub suffix: String,
}

pub fn renaming(source: &Files, manifest: &Value) -> Renaming {
    let file = join("", text(manifest, "/spec/path")).and_then(|dir| kustomization(source, &dir));
    let own =
        file.and_then(|(_, content)| objects::documents(content).into_iter().next()).unwrap_or_default();
    let either = |field: &str, in_file: &str| {
        let given = manifest["spec"][field].as_str().filter(|it| !it.is_empty());
        given.or(own[in_file].as_str()).unwrap_or_default().to_owned()
    };
    Renaming {
        sets_namespace: !either("targetNamespace", "namespace").is_empty(),
        prefix: either("namePrefix", "namePrefix"),
        suffix: either("nameSuffix", "nameSuffix"),
    }
}
