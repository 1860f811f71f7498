//! Which strings of a recording's entry are names, and which are free text.
//!
//! The kinds of Kubernetes and Flux have few fields of free text, so those are listed. Of other kinds nothing
//! is known, so there the names are listed.

use serde_json::Value;
use upgauge_kube::object::group;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// A name, a reference, a key, a path, a revision or a word of the API.
    Name,
    Text,
    Message,
    /// A word of the command that runs the case again.
    Command,
}

/// What is known of a part of an entry.
#[derive(Clone, Copy)]
enum Part {
    /// Names, but for the listed fields.
    Typed,
    /// Free text, but for the listed fields.
    Custom,
    All(Place),
}

const MESSAGES: &[&str] =
    &["broke", "error", "message", "note", "refused", "skipped", "stepFailed", "text", "title", "why"];
const TEXTS: &[&str] = &[
    "address",
    "args",
    "attachmentMetadata",
    "binaryData",
    "channel",
    "command",
    "data",
    "description",
    "endpoint",
    "eventMetadata",
    "expression",
    "externalName",
    "flags",
    "host",
    "hostname",
    "hostnames",
    "hosts",
    "mountOptions",
    "options",
    "parameters",
    "patch",
    "proxy",
    "repository",
    "summary",
    "url",
    "username",
    "value",
    "volumeAttributes",
];
/// Maps of names, whose own keys can be any word.
const NAME_MAPS: &[&str] = &["labels", "matchLabels", "nodeSelector", "openAPIV3Schema", "selector"];
/// Strings whose field is one of these, or ends with one.
const NAMES: &[&str] = &[
    "apiversion",
    "group",
    "image",
    "kind",
    "mountpath",
    "namespace",
    "phase",
    "reason",
    "revision",
    "state",
    "status",
    "subpath",
    "type",
    "uid",
];
/// Annotations that have one of these in their key steer controllers and checks.
const ANNOTATIONS: &[&str] = &[
    "deployment.kubernetes.io/",
    "fluxcd.io/",
    "helm.sh/",
    "kubernetes.io/service-account.",
    "reloader.stakater.com/",
    "upgauge",
    "volume.kubernetes.io/",
];

/// Calls `each` with every string, and with a copy of every key.
pub fn visit(entry: &mut Value, each: &mut dyn FnMut(&mut String, Place)) {
    // The rest of the header has to stay as the run's plan has it.
    match entry.pointer_mut("/header/command") {
        Some(command) => walk(command, "", Part::All(Place::Command), each),
        None => walk(entry, "", Part::Typed, each),
    }
}

fn walk(value: &mut Value, mut field: &str, mut part: Part, each: &mut dyn FnMut(&mut String, Place)) {
    if matches!(part, Part::Typed) && value["kind"].is_string() && value["metadata"].is_object() {
        let group = group(value);
        if group.contains('.') && !group.ends_with(".k8s.io") && !group.ends_with(".toolkit.fluxcd.io") {
            (field, part) = ("", Part::Custom);
        }
    }
    match (value, part) {
        (Value::String(text), Part::Typed) => each(text, Place::Name),
        (Value::String(text), Part::Custom) => each(text, Place::Text),
        (Value::String(text), Part::All(place)) => each(text, place),
        (Value::Array(items), _) => items.iter_mut().for_each(|item| walk(item, field, part, each)),
        (Value::Object(fields), _) => {
            for (name, inner) in fields {
                each(&mut name.clone(), Place::Name);
                let part = part.of(field, name, inner.is_string());
                walk(inner, name, part, each);
            }
        }
        _ => {}
    }
}

impl Part {
    /// What is known of the field `name` in this part, which is itself the field `parent`.
    fn of(self, parent: &str, name: &str, is_string: bool) -> Self {
        let ends_with = |ends: &[&str]| ends.iter().any(|end| name.to_lowercase().ends_with(end));
        match (self, parent, name) {
            (Self::All(_), ..) => self,
            (_, "annotations", _) if ANNOTATIONS.iter().any(|it| name.contains(it)) => Self::All(Place::Name),
            (_, "annotations", _) | (_, "override", "env") | (_, "httpGet", "path") => Self::All(Place::Text),
            (_, "gap", "reason") => Self::All(Place::Message),
            _ if MESSAGES.contains(&name) || name.ends_with("Message") || name.ends_with("Error") => {
                Self::All(Place::Message)
            }
            _ if TEXTS.contains(&name) => Self::All(Place::Text),
            _ if NAME_MAPS.contains(&name) => Self::All(Place::Name),
            (Self::Typed, ..) | (_, "", "metadata") | (_, "status", "conditions") => Self::Typed,
            _ if is_string && (name == "name" || name.ends_with("Name") || ends_with(NAMES)) => Self::Typed,
            _ if name.ends_with("Ref") || name.ends_with("Refs") || name.ends_with("Selector") => Self::Typed,
            _ => Self::Custom,
        }
    }
}
