//! ResourceSets with static inputs. No Flux Operator runs, so a Kustomization applies what each would make.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};
use upgauge_kube::flux::SOURCE_GROUP;
use upgauge_kube::object::{Key, group, items, text};
use upgauge_model::disarm::STAND_IN_LABEL;
use upgauge_model::plan::{Content, Files};
use upgauge_model::{archive, yaml};

use super::sources::SourceContent;
use super::tree::KustomizationTree;
use crate::context::Context;
use crate::error::Error;
use crate::objects::{self, FLUX_NAMESPACE};
use crate::template::{Helm, Job};

const GROUP: &str = "fluxcd.controlplane.io";
const SWITCH: &str = "fluxcd.controlplane.io/reconcile";
const COPY_FROM: &str = "fluxcd.controlplane.io/copyFrom";
/// The operator's one function that Helm lacks and that has no like among Helm's.
const SLUGIFY: &str =
    r#"{{ define "slugify" }}{{ regexReplaceAll "[^a-z0-9_]+" (lower .) "-" | trimAll "-_" }}{{ end }}"#;

static ACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)<<(.*?)>>|\{\{").expect("the expression is valid"));
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:\\.|[^"\\])*"|[.$]\w+|\binputs\b(?:\.(\w+))?|\bslugify\b|\bbool\b"#)
        .expect("the expression is valid")
});

/// Supplies a source and a Kustomization for each ResourceSet among these objects, and returns the Kustomizations.
pub fn stand_ins(
    tree: &mut KustomizationTree,
    context: &mut Context,
    objects: &[Value],
) -> Result<Vec<Value>, Error> {
    let mut made = Vec::new();
    let is_on = |it: &&Value| it["metadata"]["annotations"][SWITCH] != "disabled";
    for set in objects.iter().filter(|it| group(it) == GROUP && it["kind"] == "ResourceSet").filter(is_on) {
        let key = Key::of(set);
        let providers =
            objects.iter().chain(tree.objects()).filter(|it| it["kind"] == "ResourceSetInputProvider");
        let Some(inputs) = inputs(set, &providers.collect::<Vec<_>>()) else {
            context.assume(format!("{key} makes nothing here, since its inputs are not a static list"));
            continue;
        };
        let Some(mut helm) = Helm::find(&context.options.host) else {
            context
                .assume(format!("{key} makes nothing here, since there is no helm to expand its templates"));
            continue;
        };
        let file = |name: &str, text: String| (name.to_owned(), Content(text.into_bytes()));
        let files = Files::from([match expand(&mut helm, set, inputs)? {
            Some(mut resources) => {
                let find = |key: &Key| objects::find(objects, key).or_else(|| tree.find(context, key));
                resources.iter_mut().for_each(|it| copy_entries(it, find));
                file("resources.yaml", objects::stream(&resources))
            }
            None => {
                let why = format!("the templates of {key} fail at {}", tree.version);
                context.assume(why.clone());
                file("kustomization.yaml", yaml::to_string(&json!({"resources": [why]})))
            }
        }]);
        let name = format!("resourceset-{}-{}", key.namespace, key.name);
        let name = if name.len() > 63 {
            format!("{name:.54}-{:.8}", archive::digest(name.as_bytes()))
        } else {
            name
        };
        context.assume(format!(
            "Kustomization/{FLUX_NAMESPACE}/{name} applies what {key} makes, in the Flux Operator's place"
        ));
        // A source's address decides what is served for it, so each content needs its own.
        let digest = String::from_iter(files.values().map(|it| archive::digest(&it.0)));
        let metadata = json!({"namespace": FLUX_NAMESPACE, "name": name, "labels": {STAND_IN_LABEL: "true"}});
        let source = json!({
            "apiVersion": format!("{SOURCE_GROUP}/v1"),
            "kind": "GitRepository",
            "metadata": metadata,
            "spec": {"interval": "1h", "url": format!("https://upgauge.invalid/{digest}"), "ref": {"branch": "main"}},
        });
        let kustomization = json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": metadata,
            "spec": {
                "interval": "1h",
                "prune": true,
                "serviceAccountName": "kustomize-controller",
                "sourceRef": {"kind": "GitRepository", "name": name},
                "commonMetadata": set["spec"].get("commonMetadata").unwrap_or(&json!({})),
            },
        });
        tree.sources.content.insert(Key::of(&source), SourceContent::Files(files));
        tree.supplied.extend([source, kustomization.clone()]);
        made.push(kustomization);
    }
    Ok(made)
}

/// A ConfigMap or a Secret can ask for the entries of another.
fn copy_entries<'a>(object: &mut Value, find: impl Fn(&Key) -> Option<&'a Value>) {
    let from = object["metadata"]["annotations"][COPY_FROM].as_str().and_then(|it| it.split_once('/'));
    let original =
        from.and_then(|(namespace, name)| find(&Key::new("", text(object, "/kind"), namespace, name)));
    for field in ["data", "stringData", "binaryData", "type"] {
        original.and_then(|it| it.get(field)).into_iter().for_each(|part| object[field] = part.clone());
    }
}

/// Nothing if some come from a provider that asks another system, or if they are combined in another way.
fn inputs(set: &Value, providers: &[&Value]) -> Option<Vec<Value>> {
    let mut inputs = items(set, "/spec/inputs").to_vec();
    for reference in items(set, "/spec/inputsFrom") {
        let is_it = |it: &&&Value| {
            it["metadata"]["name"] == reference["name"]
                && it["metadata"]["namespace"] == set["metadata"]["namespace"]
        };
        let provider = providers.iter().find(is_it).filter(|it| it["spec"]["type"] == "Static")?;
        inputs.push(provider["spec"]["defaultValues"].clone());
    }
    for (index, input) in inputs.iter_mut().enumerate() {
        input.as_object_mut()?.entry("id").or_insert(index.to_string().into());
    }
    matches!(text(set, "/spec/inputStrategy/name"), "" | "Flatten").then_some(inputs)
}

/// Helm has the same template language and functions, between other delimiters. Nothing if the templates fail.
fn expand(helm: &mut Helm, set: &Value, mut inputs: Vec<Value>) -> Result<Option<Vec<Value>>, Error> {
    let parts = items(set, "/spec/steps").iter().chain([&set["spec"]]);
    let templates =
        parts.map(|it| as_text(items(it, "/resources")) + "---\n" + text(it, "/resourcesTemplate"));
    let template = translated(&Vec::from_iter(templates).join("\n"));
    let chart = [
        ("Chart.yaml", "{apiVersion: v2, name: resources, version: 1.0.0}".to_owned()),
        ("templates/_slugify.tpl", SLUGIFY.to_owned()),
        (
            "templates/resources.yaml",
            format!("{{{{ range $inputs := .Values.inputs }}}}\n{template}\n{{{{ end }}}}"),
        ),
    ];
    let chart: Files = chart.map(|(path, text)| (path.to_owned(), Content(text.into_bytes()))).into();
    if inputs.is_empty() {
        inputs.push(json!({}));
    }
    let namespace = text(set, "/metadata/namespace").to_owned();
    let job =
        Job { chart: &chart, name: "resources".to_owned(), namespace, values: json!({"inputs": inputs}) };
    let rendered = helm.render(&format!("expanding {}", Key::of(set)), &[(&job, Vec::new())])?.remove(0);
    // The first of several with one name counts.
    let mut seen = std::collections::BTreeSet::new();
    let counts =
        |it: &&Value| it["metadata"]["annotations"][SWITCH] != "disabled" && seen.insert(Key::of(it));
    Ok(rendered.as_deref().ok().map(|all| all.iter().filter(counts).cloned().collect()))
}

/// An action is no YAML, so it must be neither quoted nor escaped as a part of the string that holds it.
fn as_text(resources: &[Value]) -> String {
    let mut actions: Vec<String> = Vec::new();
    let token = |index: usize| format!("upgauge-action-{index}-");
    let hide = |found: &Captures| {
        let action = found.get(1).and_then(|_| serde_json::from_str(&format!("\"{}\"", &found[0])).ok());
        let Some(action) = action else { return found[0].to_owned() };
        actions.push(action);
        token(actions.len() - 1)
    };
    let written = Value::from(resources).to_string();
    let hidden: Vec<Value> =
        serde_json::from_str(&ACTION.replace_all(&written, hide)).unwrap_or(resources.to_vec());
    let restore = |text: String, (index, action): (usize, &String)| {
        text.replace(&format!("\"{}\"", token(index)), action).replace(&token(index), action)
    };
    actions.iter().enumerate().fold(objects::stream(&hidden), restore)
}

fn translated(template: &str) -> String {
    let word = |found: &Captures| match (&found[0], found.get(1).map(|it| it.as_str())) {
        // The operator fails on an input that is not there, and Helm would write nothing.
        (_, Some(name)) => format!(
            r#"(first (list $inputs.{name} (required "no input" (ternary "x" "" (hasKey $inputs "{name}")))))"#
        ),
        ("inputs", _) => "$inputs".to_owned(),
        ("slugify", _) => r#"include "slugify""#.to_owned(),
        ("bool", _) => r#"eq "true""#.to_owned(),
        (other, _) => other.to_owned(),
    };
    let action = |found: &Captures| match found.get(1) {
        Some(inside) => format!("{{{{{}}}}}", WORD.replace_all(inside.as_str(), word)),
        None => r#"{{ "{{" }}"#.to_owned(),
    };
    ACTION.replace_all(template, action).into_owned()
}
