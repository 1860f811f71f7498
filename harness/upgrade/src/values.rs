//! The user's `--values`, merged as Helm merges them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use upgauge_model::yaml;

use crate::error::Error;
use crate::repository::{Repository, Snapshot};
use crate::{chart, stubs};

pub fn given(files: &[PathBuf]) -> Result<Value, Error> {
    let mut values = json!({});
    for path in files {
        merge(&mut values, &stubs::read_maps(path)?);
    }
    Ok(values)
}

/// For the old ref and the new. A file that is as the new ref has it is part of the change, so the old ref gets its own.
pub fn of_refs(
    repository: &Repository,
    [from, to]: [&Snapshot; 2],
    files: &[PathBuf],
) -> Result<[Value; 2], Error> {
    let [mut old, mut new] = [json!({}), json!({})];
    for path in files {
        let given = stubs::read_maps(path)?;
        let is_of_new_ref = at(repository, to, path).is_ok_and(|found| found.as_ref() == Some(&given));
        let earlier = if is_of_new_ref { at(repository, from, path)? } else { None };
        merge(&mut old, earlier.as_ref().unwrap_or(&given));
        merge(&mut new, &given);
    }
    Ok([old, new])
}

fn at(repository: &Repository, snapshot: &Snapshot, path: &Path) -> Result<Option<Vec<Value>>, Error> {
    let inside = path.canonicalize().ok().and_then(|path| repository.locate(&path.to_string_lossy()).ok());
    let Some(name) = inside else { return Ok(None) };
    let read = repository.tree(snapshot)?.file(&name)?.map(|content| yaml::maps(name.as_ref(), &content.0));
    read.transpose().map_err(|problems| Error::from(problems).at(&snapshot.name))
}

fn merge(values: &mut Value, documents: &[Value]) {
    documents.iter().for_each(|document| chart::merge(values, document));
}
