//! Copies remote kustomize bases into a source, since neither planning's kustomize nor the cluster's may fetch one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::address;
use upgauge_kube::object::items;
use upgauge_model::archive;
use upgauge_model::plan::{Content, Files};
use upgauge_sources::in_parallel;

use crate::objects;
use crate::remotes::{Checkout, Lack, Remotes};
use crate::repository::{below, join};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Bases within bases that go deeper are a loop.
const DEEPEST: usize = 8;

enum Base {
    File,
    Git { repository: String, dir: String, reference: Option<String>, submodules: bool },
}

/// The folder of a kustomization's file.
fn folder_of(path: &str) -> Option<&str> {
    let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
    NAMES.contains(&name).then_some(dir)
}

/// Nothing for a local path.
fn parse(entry: &str) -> Option<Base> {
    let entry = entry.trim_start_matches("git::");
    let (url, query) = entry.split_once('?').unwrap_or((entry, ""));
    let url = match url.split_once(':') {
        _ if url.starts_with("github.com/") => format!("https://{url}"),
        Some(("https" | "http" | "ssh", _)) => url.to_owned(),
        Some((host, path)) if host.starts_with("git@") => format!("ssh://{host}/{path}"),
        _ => return None,
    };
    let (scheme, rest) = url.split_once("://")?;
    let parameter = |name: &str| query.split('&').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    let reference = parameter("ref").or(parameter("version")).map(|it| it.replace("%2F", "/"));
    let after = |mark: &str| rest.find(mark).map(|at| at + mark.len());
    let marked = after("/_git/")
        .map(|at| rest[at..].find('/').map_or(rest.len(), |end| at + end))
        .or(rest.find("//"))
        .or(after(".git/").map(|at| at - 1))
        .or(rest.ends_with(".git").then_some(rest.len()));
    let is_file = [".yaml", ".yml", ".json"].iter().any(|ending| rest.ends_with(ending));
    if is_file && scheme != "ssh" && marked.is_none() {
        return Some(Base::File);
    }
    // With no mark, a repository is a host, an owner and a name.
    let end = marked.or(rest.match_indices('/').nth(2).map(|(at, _)| at)).unwrap_or(rest.len());
    let (repository, dir) = (format!("{scheme}://{}", &rest[..end]), join("", &rest[end..])?);
    Some(Base::Git { repository, dir, reference, submodules: parameter("submodules") != Some("false") })
}

fn remote_entries(kustomization: &Content) -> Vec<String> {
    let document = objects::documents(kustomization).into_iter().next().unwrap_or_default();
    let lists = ["/resources", "/bases", "/components", "/crds", "/patches", "/patchesStrategicMerge"];
    let entries = lists.into_iter().flat_map(|list| items(&document, list));
    let entries = entries.filter_map(|it| it.as_str().or(it["path"].as_str()));
    entries.filter(|it| !it.contains('\n') && parse(it).is_some()).map(str::to_owned).collect()
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(list) => list.iter().flat_map(strings).collect(),
        Value::Object(map) => map.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// A folder, and whatever its kustomizations may name outside it.
fn reachable(repository: &Files, dir: &str) -> Files {
    let (mut taken, mut pending) = (Files::new(), vec![dir.to_owned()]);
    while let Some(path) = pending.pop() {
        let inside = below(repository, &path).chain(repository.get(&path).map(|file| ("", file)));
        for (file, content) in inside.filter_map(|(rest, content)| Some((join(&path, rest)?, content))) {
            if let (None, Some(dir)) = (taken.insert(file.clone(), content.clone()), folder_of(&file)) {
                let documents = objects::documents(content);
                let named = documents.iter().flat_map(strings).filter_map(|it| it.rsplit('=').next());
                pending.extend(named.filter(|it| it.contains("..")).filter_map(|it| join(dir, it)));
            }
        }
    }
    taken
}

/// Its files, and the path among them that stands for the entry.
fn fetch(remotes: &Remotes, entry: &str, side: usize) -> Result<(Files, String), Lack> {
    let Some(Base::Git { repository, dir, reference, submodules }) = parse(entry) else {
        return Ok((
            Files::from([("file.yaml".to_owned(), Content(remotes.file(entry)?))]),
            "file.yaml".to_owned(),
        ));
    };
    let field = |name: &str| if name.len() == 40 || name.starts_with("refs/") { "name" } else { "tag" };
    let reference = reference.as_deref().map(|name| (field(name), name));
    let files = reachable(&remotes.git(&repository, Checkout { reference, submodules, side })?, &dir);
    if files.is_empty() {
        Err(Lack::Absent(format!("the repository has no folder {dir}")))
    } else {
        Ok((files, dir))
    }
}

/// A copy goes beside the kustomization that names it, where Flux generates none. What cannot be had stays as it is
/// written, since it may never be built; the causes are returned by URL.
pub fn vendor(remotes: &Remotes, files: &mut Files, side: usize) -> BTreeMap<String, String> {
    let mut causes = BTreeMap::new();
    let mut unseen: Vec<String> = files.keys().filter(|path| folder_of(path).is_some()).cloned().collect();
    for _ in 0..DEEPEST {
        let named: Vec<(String, Vec<String>)> =
            unseen.drain(..).map(|path| (path.clone(), remote_entries(&files[&path]))).collect();
        let entries = Vec::from_iter(named.iter().flat_map(|(_, entries)| entries).collect::<BTreeSet<_>>());
        let mut fetched = BTreeMap::new();
        for (entry, outcome) in entries.iter().zip(in_parallel(&entries, |entry| fetch(remotes, entry, side)))
        {
            match outcome {
                Ok(base) => drop(fetched.insert(*entry, base)),
                Err(lack) => causes.extend(lack.cause().map(|cause| (address::public(entry), cause))),
            }
        }
        for (path, entries) in &named {
            let mut text = String::from_utf8_lossy(&files[path].0).into_owned();
            // One entry may be the start of another, which then sorts after it.
            for (entry, (base, inner)) in fetched.iter().rev().filter(|(entry, _)| entries.contains(entry)) {
                let name = format!("remote-base-{:.12}", archive::digest(entry.as_bytes()));
                text = text.replace(entry.as_str(), &format!("./{name}/{inner}"));
                for (file, content) in base {
                    let file = join(path, &format!("../{name}/{file}")).unwrap_or_default();
                    unseen.extend(folder_of(&file).map(|_| file.clone()));
                    files.insert(file, content.clone());
                }
                files.insert(path.clone(), Content(text.clone().into_bytes()));
            }
        }
    }
    causes
}
