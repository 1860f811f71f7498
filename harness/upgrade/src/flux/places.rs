//! Where the repository writes what its Kustomizations apply.

use std::collections::HashMap;

use upgauge_kube::object::{Key, text};
use upgauge_model::check::Place;

use super::reads;
use super::sources::SourceContent;
use super::tree::KustomizationTree;
use crate::error::Error;
use crate::places::{self, Places, Written};
use crate::repository::{Tree, join};

/// Of a base and its patches, the place is the file that the upgrade changed, or else the longest document.
pub fn find(repository: &Tree, [old, new]: &[KustomizationTree; 2]) -> Result<Places, Error> {
    let own = new
        .kustomizations
        .iter()
        .filter(|it| matches!(new.sources.content.get(&it.source()), Some(SourceContent::Own)));
    let own = Vec::from_iter(own.filter_map(|it| {
        let dir = join("", text(&it.manifest, "/spec/path"))?;
        Some((it, reads::of(&new.sources.own, &dir, &it.manifest)))
    }));
    let files =
        places::read(repository, own.iter().flat_map(|(_, reads)| reads.keys().map(|it| (*it).to_owned())))?;
    let mut places = Places::new();
    for (kustomization, reads) in own {
        let mut written: HashMap<(&str, &str), Vec<(&String, &Written)>> = HashMap::new();
        for (file, documents) in reads.keys().filter_map(|path| files.get_key_value(*path)) {
            documents
                .iter()
                .for_each(|it| written.entry((&it.key.kind, &it.key.name)).or_default().push((file, it)));
        }
        let renaming = &kustomization.renaming;
        let keys = Vec::from_iter(kustomization.objects.iter().map(Key::of));
        let mut rendered: HashMap<(&str, &str), usize> = HashMap::new();
        keys.iter().for_each(|key| *rendered.entry((&key.kind, &key.name)).or_default() += 1);
        for key in &keys {
            let name =
                key.name.strip_prefix(&renaming.prefix).and_then(|it| it.strip_suffix(&renaming.suffix));
            let mut namesakes =
                written.get(&(key.kind.as_str(), name.unwrap_or(&key.name))).cloned().unwrap_or_default();
            // A document that names no namespace may be that of a namesake elsewhere, which kustomize moved there.
            if rendered[&(key.kind.as_str(), key.name.as_str())] > 1 {
                namesakes.retain(|(_, it)| it.key.namespace == key.namespace);
            }
            let is_changed = |file: &String| old.sources.own.get(file) != new.sources.own.get(file);
            let best = namesakes.into_iter().max_by_key(|(file, it)| (is_changed(file), it.lines));
            places.extend(
                best.map(|(file, it)| (key.to_string(), Place { file: file.clone(), line: Some(it.line) })),
            );
        }
    }
    Ok(places)
}
