//! `apply`: creating, changing and deleting objects, publishing charts and committing files.

use std::collections::BTreeSet;

use upgauge_kube::object::Key;

use super::Titled;
use crate::plan::{Action, Commit, Files};
use crate::problem::Read;
use crate::scenario::fields::{self, Fields};
use crate::scenario::reader::{Reader, all};
use crate::scenario::{files, grammar, manifest, scalar, subject};
use crate::yaml::Node;

/// `charts` holds the chart folders of earlier commits, and gets those of this one.
pub fn read(r: &Reader, node: &Node, charts: &mut BTreeSet<String>) -> Read<Titled> {
    if !node.is_map() {
        return create(r, node, false);
    }
    if node.get("apiVersion").is_some() {
        return Err(r.refuse(
            node,
            "an object that is written in place goes under `create`",
            "write `apply: {create: {…}}`",
        ));
    }
    let fields = fields::of_one(r, node, grammar::APPLIES)?;
    let flag = |key, default| fields.optional(key, scalar::boolean).unwrap_or(default);
    Ok(match fields.lead()? {
        ("create", node) => create(r, node, flag("wait", false))?,
        ("patch", node) => {
            let (objects, merge) = (subject::selector(r, node), fields.need("merge"));
            let objects = objects?;
            (
                format!("patch {objects}"),
                Action::Patch { patch: manifest::patch(r, merge?, &objects)?, objects },
            )
        }
        ("delete", node) => {
            let (wait, objects) = (flag("wait", true), subject::selector(r, node)?);
            (format!("delete {objects}"), Action::Delete { objects, wait })
        }
        ("reconcile", node) => {
            let (force, wait, objects) =
                (flag("force", false), flag("wait", true), subject::selector(r, node)?);
            let title = format!("reconcile {objects}{}", if force { " with force" } else { "" });
            (title, Action::Reconcile { objects, force, wait })
        }
        ("chart", node) => {
            let artifact = manifest::artifact(&fields, Ok(node))?;
            let version =
                fields.get("version").map(|version| format!(" {}", version.key())).unwrap_or_default();
            (
                format!("publish {}/{}{version}", artifact.namespace, artifact.name),
                Action::Publish(vec![artifact]),
            )
        }
        _ => {
            let commit = commit(&fields, charts)?;
            (format!("commit to {}", commit.repository), Action::Commit(commit))
        }
    })
}

fn create(r: &Reader, node: &Node, wait: bool) -> Read<Titled> {
    let groups = r.several(node, manifest::objects)?;
    // Titles are recorded, so they hold a file's name and not its path.
    let names = node.one_or_more().iter().zip(&groups).flat_map(|(item, objects)| match item.text() {
        Some(path) => vec![path.trim_end_matches('/').rsplit('/').next().unwrap_or(path).to_owned()],
        None => objects.iter().map(|object| Key::of(object).to_string()).collect(),
    });
    let title = format!("apply {}", names.collect::<Vec<_>>().join(", "));
    Ok((title, Action::Create { objects: groups.concat(), wait }))
}

fn commit(fields: &Fields, charts: &mut BTreeSet<String>) -> Read<Commit> {
    let r = fields.reader;
    let repository = fields.required("commit", scalar::kubernetes_name);
    let tag = fields.optional("tag", tag);
    let remove = fields.optional("remove", |r, node| {
        r.several(node, |r, node| match inside(r, node)? {
            path if path.is_empty() => Err(r.refuse(node, "name the files or folders to remove", "")),
            path => Ok(path),
        })
    });
    if ["write", "remove", "tag"].iter().all(|key| fields.get(key).is_none()) {
        fields.lacks(&["write", "remove", "tag"], "a commit needs `write`, `remove` or `tag`".to_owned());
    }
    let entries = fields.optional("write", Reader::map).unwrap_or_default();
    let sources = all(entries.iter().map(|(target, source)| {
        let (path, location) = (inside(r, target), files::locate(r, source));
        let (path, location) = (path?, location?);
        if files::is_folder(r, &location) {
            let below = files::folder(r, source, &location)?.into_keys();
            let joined = |name: &str| format!("{path}/{name}").trim_start_matches('/').to_owned();
            Ok(below.map(|name| (joined(&name), source, files::below(&location, &name))).collect())
        } else if path.is_empty() || target.key().ends_with('/') {
            Err(r.refuse(target, "a file needs a file's path in the repository, not a folder's", ""))
        } else {
            Ok(vec![(path, source, location)])
        }
    }))?
    .concat();

    let (repository, remove) = (repository?, remove.unwrap_or_default());
    charts.retain(|chart| !remove.iter().any(|path| chart.starts_with(&format!("{repository}/{path}/"))));
    for (path, ..) in &sources {
        let folder =
            format!("{repository}/{path}").strip_suffix("/Chart.yaml").map(|folder| format!("{folder}/"));
        charts.extend(folder);
    }
    let write = all(sources.into_iter().map(|(path, source, location)| {
        let in_chart = charts.iter().any(|chart| format!("{repository}/{path}").starts_with(chart));
        let read = if files::is_yaml(&path) && !in_chart { manifest::rewritten } else { files::content };
        Ok((path, read(r, source, &location)?))
    }))?;
    Ok(Commit { repository, write: Files::from_iter(write), remove, tag })
}

/// A path in a repository, which is empty for its root.
fn inside(r: &Reader, node: &Node) -> Read<String> {
    let path = scalar::text(r, node)?;
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let escapes = parts.iter().any(|part| *part == ".." || part.eq_ignore_ascii_case(".git"));
    if escapes || path.starts_with('/') || path.contains(|c: char| c == '\\' || c.is_control()) {
        let hint = "write a relative path with `/`, and without `..` or `.git`";
        return Err(r.refuse(node, format!("`{path}` is not a path inside the repository"), hint));
    }
    Ok(parts.join("/"))
}

fn tag(r: &Reader, node: &Node) -> Read<String> {
    let tag = scalar::text(r, node)?;
    let part = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part.chars().all(|c| scalar::is_name_character(c) || c == '+')
            && !(part.contains("..") || part.ends_with('.') || part.ends_with(".lock"))
    };
    if tag.split('/').all(part) { Ok(tag) } else { Err(r.mismatch(node, "a git tag such as v1.2.0")) }
}
