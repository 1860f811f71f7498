//! A chart as Helm would pack it, with its dependencies in place.

use serde_json::Value;
use upgauge_kube::object::{items, text};
use upgauge_kube::selector::glob;
use upgauge_model::plan::Files;

use crate::copies::Copies;
use crate::missing::{Missing, What};
use crate::repository::{below, join};
use crate::{Error, address, archive, objects};

/// Dependencies that go deeper are a loop.
const DEEPEST: usize = 8;

pub fn document(files: &Files, path: &str) -> Value {
    files.get(path).and_then(|content| objects::documents(content).into_iter().next()).unwrap_or_default()
}

/// A field of Chart.yaml.
pub fn field(files: &Files, name: &str) -> String {
    text(&document(files, "Chart.yaml"), &format!("/{name}")).to_owned()
}

pub struct Loader<'a> {
    /// The files below a folder of the repository.
    pub folder: &'a dyn Fn(&str) -> Result<Files, Error>,
    pub copies: &'a Copies,
    pub missing: Vec<Missing>,
}

impl Loader<'_> {
    /// Nothing if the folder has no Chart.yaml.
    pub fn load(&mut self, dir: &str) -> Result<Option<Files>, Error> {
        let files = (self.folder)(dir)?;
        files.contains_key("Chart.yaml").then(|| self.complete(files, dir, 0)).transpose()
    }

    pub fn complete(&mut self, mut files: Files, dir: &str, depth: usize) -> Result<Files, Error> {
        if depth > DEEPEST {
            return Err(Error::Input(format!("{dir}: the chart depends on itself")));
        }
        drop_ignored(&mut files);
        // Unpacked, a dependency compares by its content and can be searched.
        let packed = files.extract_if(.., |path, _| {
            path.starts_with("charts/") && path.ends_with(".tgz") && path.matches('/').count() == 1
        });
        for (path, content) in packed.collect::<Vec<_>>() {
            let inner = archive::unpack_chart(&content.0)
                .map_err(|error| Error::Input(format!("{dir}/{path}: {error}")))?;
            insert(&mut files, path.trim_end_matches(".tgz"), inner);
        }
        let lock = document(&files, "Chart.lock");
        let declared = [document(&files, "Chart.yaml"), document(&files, "requirements.yaml")];
        let vendored: Vec<String> = below(&files, "charts")
            .filter(|(path, _)| path.split_once('/').is_some_and(|(_, file)| file == "Chart.yaml"))
            .filter_map(|(_, content)| Some(text(objects::documents(content).first()?, "/name").to_owned()))
            .collect();
        for dependency in declared.iter().flat_map(|it| items(it, "/dependencies")) {
            let (name, url) = (text(dependency, "/name"), text(dependency, "/repository"));
            let Some(folder) = join("charts", name).filter(|_| !vendored.iter().any(|it| it == name)) else {
                continue;
            };
            let locked = items(&lock, "/dependencies").iter().find(|locked| locked["name"] == name);
            let version = text(locked.unwrap_or(dependency), "/version");
            let (found, home) = match url.strip_prefix("file://").and_then(|path| join(dir, path)) {
                Some(home) => (Some((self.folder)(&home)?).filter(|it| it.contains_key("Chart.yaml")), home),
                None => (self.copies.chart(url, Some(name), version)?, format!("{dir}/{folder}")),
            };
            match found {
                Some(found) => {
                    let inner = self.complete(found, &home, depth + 1)?;
                    insert(&mut files, &folder, inner);
                }
                // A chart that is broken in itself is for Helm to refuse.
                None if url.is_empty() || url.starts_with("file://") => {}
                None => self.missing.push(Missing {
                    what: What::Source {
                        url: address::public(url),
                        detail: format!("chart {name} {version}"),
                    },
                    needed_by: format!("the chart {}", field(&files, "name")),
                }),
            }
        }
        Ok(files)
    }
}

fn insert(files: &mut Files, folder: &str, inner: Files) {
    files.extend(inner.into_iter().map(|(path, content)| (format!("{folder}/{path}"), content)));
}

/// The plain forms of `.helmignore`. With a negation in it nothing is dropped, which errs towards a change.
fn drop_ignored(files: &mut Files) {
    let rules =
        files.get(".helmignore").map(|it| String::from_utf8_lossy(&it.0).into_owned()).unwrap_or_default();
    let rules: Vec<&str> =
        rules.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')).collect();
    if rules.iter().any(|rule| rule.starts_with('!')) {
        return;
    }
    let ignores = |rule: &str, path: &str| {
        let parts: Vec<&str> = path.split('/').collect();
        let parts = &parts[..parts.len() - usize::from(rule.ends_with('/'))];
        let wanted: Vec<&str> = rule.trim_matches('/').split('/').collect();
        if rule.trim_end_matches('/').contains('/') {
            wanted.len() <= parts.len() && wanted.iter().zip(parts).all(|(rule, part)| glob(rule, part))
        } else {
            parts.iter().any(|part| glob(wanted[0], part))
        }
    };
    files.retain(|path, _| path.starts_with("charts/") || !rules.iter().any(|rule| ignores(rule, path)));
}

/// The files that can bear on what is installed. Others do only in a chart whose templates read files.
pub fn substance(files: &Files) -> Files {
    let is_template = |path: &str| path.split('/').any(|part| part == "templates");
    let reads_files =
        files.iter().any(|(path, it)| is_template(path) && String::from_utf8_lossy(&it.0).contains(".Files"));
    let counts = |path: &str| {
        reads_files || is_template(path) || !path.to_lowercase().ends_with(".md") && !path.ends_with("README")
    };
    files
        .iter()
        .filter(|(path, _)| counts(path))
        .map(|(path, content)| (path.clone(), content.clone()))
        .collect()
}

/// The kinds that the chart's own templates render whatever the values are.
pub fn certain_kinds(files: &Files) -> Vec<What> {
    let mut kinds: Vec<What> = Vec::new();
    for (_, content) in
        below(files, "templates").filter(|(path, _)| path.ends_with("ml") && !path.starts_with("tests/"))
    {
        let (mut depth, mut api_version, mut kind) = (0, None, None);
        for line in String::from_utf8_lossy(&content.0).lines() {
            let value =
                |field| line.strip_prefix(field).filter(|it: &&str| depth == 0 && !it.contains(['{', '#']));
            let value = |field| value(field).map(|it| it.trim().trim_matches(['"', '\'']).to_owned());
            if line.starts_with("---") {
                (api_version, kind) = (None, None);
            }
            (api_version, kind) = (value("apiVersion:").or(api_version), value("kind:").or(kind));
            if let (Some(api_version), Some(kind)) = (api_version.clone(), kind.clone()) {
                kinds.push(What::Crd { api_version, namespaced: !kind.starts_with("Cluster"), kind });
            }
            for action in line.split("{{").skip(1) {
                match action.trim_start_matches(['-', ' ']).split(|c: char| !c.is_alphabetic()).next() {
                    Some("if" | "range" | "with" | "define" | "block") => depth += 1,
                    Some("end") => depth -= 1,
                    _ if action.contains("/*") && !action.contains("*/") => depth += 1,
                    _ => {}
                }
            }
        }
    }
    kinds.dedup();
    kinds
}

/// Helm's merge of values, except that a null stays for Helm to act on.
pub fn merge(base: &mut Value, over: &Value) {
    match (base.as_object_mut(), over.as_object()) {
        (Some(base), Some(over)) => {
            over.iter().for_each(|(name, value)| merge(base.entry(name).or_insert(Value::Null), value))
        }
        _ => *base = over.clone(),
    }
}

/// The storage classes that a chart would probably use with these values.
pub fn likely_classes(files: &Files, values: &Value) -> Vec<What> {
    let mut merged = document(files, "values.yaml");
    if values.is_object() {
        merge(&mut merged, values);
    }
    crate::kinds::classes(&merged)
}
