//! Kubernetes objects and charts as a case gets them: checked, and with Flux's own times scaled.

use serde_json::Value;
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP};
use upgauge_kube::removed_apis;
use upgauge_kube::selector::Selector;
use upgauge_kube::time_scale::{self, Role};

use super::fields::Fields;
use super::reader::{Reader, all};
use super::{files, placeholder, scalar, time};
use crate::plan::{Artifact, Content};
use crate::problem::{Location, Read};
use crate::yaml::{self, Node};

/// The objects of a file, of the YAML files below a folder, or written in place.
pub fn objects(r: &Reader, node: &Node) -> Read<Vec<Value>> {
    if node.is_map() {
        return object(r, node);
    }
    let location = files::locate(r, node)?;
    let locations = if files::is_folder(r, &location) {
        let paths = files::folder(r, node, &location)?.into_keys().filter(|path| files::is_yaml(path));
        paths.map(|path| files::below(&location, &path)).collect()
    } else {
        vec![location.clone()]
    };
    let documents =
        all(locations.iter().map(|location| files::documents(r, &node.place, location)))?.concat();
    if documents.is_empty() {
        return Err(r.refuse(node, format!("`{location}` holds no objects"), ""));
    }
    Ok(all(documents.iter().map(|document| object(r, &placeholder::fill(r, document))))?.concat())
}

/// One object, or those of a `List`.
fn object(r: &Reader, node: &Node) -> Read<Vec<Value>> {
    r.map(node)?;
    if let (Some("List"), Some(items)) = (node.get("kind").and_then(Node::text), node.get("items")) {
        return Ok(all(r.list(items)?.iter().map(|item| object(r, item)))?.concat());
    }
    let identity =
        all(["/apiVersion", "/kind", "/metadata/name"].iter().map(|path| match node.pointer(path) {
            Some(value) => scalar::text(r, value),
            None => Err(r.refuse(node, format!("the object has no `{}`", path[1..].replace('/', ".")), "")),
        }));
    let value = document(r, node);
    identity?;
    Ok(vec![value?])
}

/// Any YAML document, which is scaled if it is a HelmRelease or a Kustomization.
fn document(r: &Reader, node: &Node) -> Read<Value> {
    let text = |key| node.get(key).and_then(Node::text).unwrap_or_default();
    let (group, _) = text("apiVersion").split_once('/').unwrap_or_default();
    if let (Some(api), Some(at)) = (removed_apis::find(text("apiVersion")), node.get("apiVersion")) {
        let cause = format!("Flux no longer serves {}; use {}{}", api.removed, api.served, api.exception);
        r.refuse(at, cause, "`flux migrate` rewrites manifests");
    }
    // Every whole release has an interval. One without is a kustomize patch, which must not gain a timeout.
    let whole = node.pointer("/spec/interval").is_some();
    scaled(r, node, &Selector::all(group, text("kind")), whole)
}

pub fn patch(r: &Reader, node: &Node, target: &Selector) -> Read<Value> {
    if r.map(node)?.is_empty() {
        return Err(r.refuse(node, "the patch is empty", ""));
    }
    scaled(r, node, target, false)
}

fn scaled(r: &Reader, node: &Node, target: &Selector, whole: bool) -> Read<Value> {
    let mut value = node.to_json()?;
    let kinds = [(HELM_GROUP, "HelmRelease"), (KUSTOMIZE_GROUP, "Kustomization")];
    let Some((group, kind)) = kinds.into_iter().find(|(group, kind)| target.matches_kind(group, kind)) else {
        return Ok(value);
    };
    let times = time_scale::fields(group, kind, &value).into_iter().filter_map(|field| {
        let written = match node.pointer(&field.pointer) {
            Some(given) if given.is_scaled() => return None,
            Some(given) if !given.is_null() => time::written(r, given).map(|it| (it, given, time::TIMEOUT)),
            // A Kustomization's default follows its interval, which is scaled here.
            given if group == HELM_GROUP && (whole || given.is_some()) => {
                Ok((field.default?, node, time::DEFAULT_TIMEOUT))
            }
            _ => return None,
        };
        Some(written.map(|(written, at, floor)| match field.role {
            Role::Timeout => (field, time::scale_above(r, at, written, floor)),
            role => (field, role.scaled(written, r.scale)),
        }))
    });
    for (field, seconds) in all(times)?.into_iter().filter(|_| r.scale != 1.0) {
        field.write(&mut value, seconds);
    }
    Ok(value)
}

/// A YAML file as it is committed.
pub fn rewritten(r: &Reader, named_by: &Node, location: &Location) -> Read<Content> {
    let documents = files::documents(r, &named_by.place, location)?;
    let values = all(documents.iter().map(|each| document(r, &placeholder::fill(r, each))))?;
    let text: String = values.iter().map(|value| format!("---\n{}", yaml::to_string(value))).collect();
    Ok(Content(text.into_bytes()))
}

/// The chart in the folder that `path` names, with the `artifact` and `version` beside it.
pub fn artifact(fields: &Fields, path: Read<&Node>) -> Read<Artifact> {
    let r = fields.reader;
    let name = fields.required("artifact", scalar::namespaced_name);
    let version = fields.optional("version", scalar::text);
    let path = path?;
    let folder = files::locate(r, path)?;
    let mut files = files::folder(r, path, &folder)?;
    let Some(content) = files.get_mut("Chart.yaml") else {
        return Err(r.refuse(path, format!("`{folder}` has no Chart.yaml"), ""));
    };
    let mut chart = yaml::chart_metadata(&r.workspace.log, files::below(&folder, "Chart.yaml"), &content.0)?;
    if let Some(version) = version {
        chart["version"] = version.clone().into();
        chart["appVersion"] = version.into();
        *content = Content(yaml::to_string(&chart).into_bytes());
    }
    let (namespace, name) = name?;
    Ok(Artifact { namespace, name, files })
}
