//! The objects that a Flux object is made from, and whether it has caught up with its source.

use serde::Deserialize;
use serde_json::Value;

use super::{SOURCE_GROUP, VERSION_DIGITS};
use crate::object::{self, Key, items, text};

/// Flux's references name no group, and may leave out the referrer's own kind and namespace.
#[derive(Deserialize)]
struct Reference<'a> {
    kind: Option<&'a str>,
    namespace: Option<&'a str>,
    name: &'a str,
}

fn follow(referrer: &Value, group: &str, reference: &Value) -> Option<Key> {
    let Reference { kind, namespace, name } =
        reference.as_object().and_then(|it| Deserialize::deserialize(it).ok())?;
    let namespace = namespace.filter(|it| !it.is_empty()).unwrap_or(text(referrer, "/metadata/namespace"));
    Some(Key::new(group, kind.unwrap_or(text(referrer, "/kind")), namespace, name))
}

/// The object whose artifact a HelmRelease, a HelmChart or a Kustomization takes.
pub fn source(object: &Value) -> Option<Key> {
    let spec = &object["spec"];
    follow(object, SOURCE_GROUP, spec.get("chartRef").unwrap_or(&spec["sourceRef"])).or_else(|| {
        let (namespace, name) = text(object, "/status/helmChart").split_once('/')?;
        Some(Key::new(SOURCE_GROUP, "HelmChart", namespace, name))
    })
}

/// The ConfigMaps and Secrets from which it takes values or variables. Flux does not watch them by default.
pub fn value_sources(object: &Value) -> impl Iterator<Item = Key> {
    let lists = ["/spec/valuesFrom", "/spec/postBuild/substituteFrom"].into_iter();
    lists.flat_map(|list| items(object, list)).filter_map(|reference| follow(object, "", reference))
}

/// What its `dependsOn` names.
pub fn dependencies(object: &Value) -> impl Iterator<Item = Key> {
    items(object, "/spec/dependsOn").iter().filter_map(|it| follow(object, object::group(object), it))
}

/// The revision of a source's artifact; empty if it has none.
pub fn revision(source: &Value) -> &str {
    text(source, "/status/artifact/revision")
}

/// How far an object has come with a revision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Attempted,
    Applied,
}

/// The revision that the object has, if that is not the one that its source offers.
pub fn behind<'a>(object: &'a Value, source: &Value, progress: Progress) -> Option<&'a str> {
    let (kind, target) = (text(object, "/kind"), revision(source));
    let (has, has_digest) = match (kind, progress) {
        ("HelmChart", _) => ("/status/observedSourceArtifactRevision", None),
        ("Kustomization", Progress::Attempted) => ("/status/lastAttemptedRevision", None),
        ("Kustomization", Progress::Applied) => ("/status/lastAppliedRevision", None),
        ("HelmRelease", Progress::Attempted) => {
            ("/status/lastAttemptedRevision", Some("/status/lastAttemptedRevisionDigest"))
        }
        ("HelmRelease", Progress::Applied) => {
            ("/status/history/0/chartVersion", Some("/status/history/0/ociDigest"))
        }
        _ => return None,
    };
    let (has, has_digest) = (text(object, has), has_digest.map_or("", |pointer| text(object, pointer)));
    let caught_up = match target.rsplit_once(':') {
        _ if target.is_empty() || has == target => true,
        _ if kind != "HelmRelease" || source["kind"] == "HelmChart" => false,
        // With `DisableChartDigestTracking` the digest is not in the chart's version, only beside it.
        Some((_, digest)) => {
            has.ends_with(digest.get(..VERSION_DIGITS).unwrap_or(digest)) || has_digest.ends_with(digest)
        }
        // An ExternalArtifact's revision is any text, and only a version says which chart is in it.
        None => {
            !(target.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
                && target.contains('.'))
        }
    };
    (!caught_up).then_some(has)
}
