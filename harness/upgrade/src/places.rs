//! Which file of the repository writes which object, so that a finding can point there.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;
use upgauge_kube::address;
use upgauge_kube::object::{Key, text};
use upgauge_model::check::Place;
use upgauge_model::plan::Files;
use upgauge_model::{archive, yaml};

use crate::context::Context;
use crate::error::Error;
use crate::repository::{Repository, Snapshot, Tree, join};
use crate::{host, kinds};

pub type Places = BTreeMap<String, Place>;

/// The head of one YAML document.
pub struct Written {
    /// Without a group.
    pub key: Key,
    /// That of its `kind`.
    pub line: usize,
    pub lines: usize,
    /// The template that Helm says it came from.
    source: Option<String>,
}

/// Only `kind` and `metadata` are parsed, since a file of CRDs has megabytes. A template has no name here.
pub fn documents(content: &str) -> Vec<Written> {
    let lines = Vec::from_iter(content.trim_start_matches('\u{feff}').lines().zip(1..));
    let document = |lines: &[(&str, usize)]| {
        let (kind, line) = lines.iter().find(|(it, _)| it.starts_with("kind:"))?;
        let mut rest = lines.iter().map(|(it, _)| *it).skip_while(|it| !it.starts_with("metadata:"));
        let metadata =
            rest.next().into_iter().chain(rest.take_while(|it| it.is_empty() || it.starts_with([' ', '#'])));
        let read = |part: &str| yaml::documents(part).ok().and_then(|mut it| it.pop()).unwrap_or_default();
        let (kind, head) = (read(kind), read(&Vec::from_iter(metadata).join("\n")));
        let [namespace, name] = ["/metadata/namespace", "/metadata/name"].map(|it| text(&head, it));
        let source = lines.iter().find_map(|(it, _)| it.strip_prefix("# Source: ")).map(str::to_owned);
        Some(Written {
            key: Key::new("", text(&kind, "/kind"), namespace, name),
            line: *line,
            lines: lines.len(),
            source,
        })
    };
    lines.split(|(line, _)| line.starts_with("---")).filter_map(document).collect()
}

/// Helm says which template made each object. The release, which upgauge writes, stands at the chart's Chart.yaml.
pub fn of_chart(
    context: &Context,
    (tree, dir): (&Tree, &str),
    chart: &Files,
    values: &Value,
    release: &Key,
) -> Result<Places, Error> {
    let top = join(dir, "Chart.yaml").map(|file| (release.to_string(), Place { file, line: None }));
    let (mut places, host) = (Places::from_iter(top), &context.options.host);
    let Some(helm) = host.install_helm.as_ref().and_then(|install| install()) else { return Ok(places) };
    let rendered = host.with_folder(|home| {
        archive::write_folder(&home.join("chart"), chart)?;
        std::fs::write(home.join("values.yaml"), yaml::to_string(values))?;
        let mut command = Command::new(&helm);
        command.args(["template", "--include-crds", "--is-upgrade", "--values=values.yaml"]);
        command.args(host.kubernetes.iter().map(|version| format!("--kube-version={version}")));
        command.args([&format!("--namespace={}", release.namespace), "--", &release.name, "./chart"]);
        host::run_sealed(command, home)
    })?;
    // Helm starts each path with the chart's name.
    let file = |it: &Written| join(dir, it.source.as_ref()?.split_once('/')?.1);
    let objects = documents(&rendered.unwrap_or_default());
    let templates = read(tree, objects.iter().filter_map(file))?;
    for object in &objects {
        let Some((file, template)) = file(object).and_then(|it| templates.get_key_value(&it)) else {
            continue;
        };
        let of_kind = Vec::from_iter(template.iter().filter(|it| it.key.kind == object.key.kind));
        let line = match of_kind[..] {
            [only] => Some(only.line),
            _ => of_kind.iter().find(|it| it.key.name == object.key.name).map(|it| it.line),
        };
        let mut key = object.key.clone();
        if kinds::is_cluster_scoped(&key.kind) {
            key.namespace.clear();
        } else if key.namespace.is_empty() {
            key.namespace.clone_from(&release.namespace);
        }
        places.insert(key.to_string(), Place { file: file.clone(), line });
    }
    Ok(places)
}

/// The documents of those of the files that the repository itself has, as it has them.
pub fn read(
    tree: &Tree,
    paths: impl IntoIterator<Item = String>,
) -> Result<BTreeMap<String, Vec<Written>>, Error> {
    let files = tree.files(paths)?.into_iter();
    Ok(files.map(|(path, content)| (path, documents(&String::from_utf8_lossy(&content.0)))).collect())
}

/// The start of the address at which a browser shows a file of this commit, if the one remote is a known forge.
pub fn address(repository: &Repository, snapshot: &Snapshot) -> Option<String> {
    let commit = snapshot.commit.as_ref()?;
    let [remote] = <[String; 1]>::try_from(repository.remote_urls()).ok()?;
    let remote = address::public(&remote);
    let place = remote.split_once("://").map_or(remote.as_str(), |(_, rest)| rest);
    let (host, path) = place.rsplit('@').next()?.split_once(['/', ':'])?;
    let view = match host {
        "github.com" => "blob",
        "gitlab.com" => "-/blob",
        "codeberg.org" => "src/commit",
        _ => return None,
    };
    let path = path.trim_matches('/').trim_end_matches(".git");
    let is_plain = path.chars().all(|it| it.is_ascii_alphanumeric() || "/-_.".contains(it));
    is_plain.then(|| format!("https://{host}/{path}/{view}/{commit}/"))
}
