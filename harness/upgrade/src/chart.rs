//! What a chart's files say, before Helm has rendered it.

use std::path::Path;

use serde_json::Value;
use upgauge_model::missing::What;
use upgauge_model::plan::Files;
use upgauge_model::yaml;

use crate::error::Error;
use crate::objects;
use crate::repository::below;

/// The first document of a file that [`validate`] has read. Null if the chart has no such file.
pub fn document(files: &Files, path: &str) -> Value {
    files.get(path).and_then(|content| objects::documents(content).into_iter().next()).unwrap_or_default()
}

/// A field of Chart.yaml.
pub fn field(files: &Files, name: &str) -> String {
    yaml::text(&document(files, "Chart.yaml")[name])
}

/// Refuses a chart if the files that describe it or its subcharts cannot be read. `origin` is for the message.
pub fn validate(files: &Files, origin: &str) -> Result<(), Error> {
    for (path, content) in files {
        let parts: Vec<&str> = path.split('/').collect();
        let Some((name, folders)) = parts.split_last() else { continue };
        let is_chart =
            folders.chunks(2).all(|it| matches!(it, ["charts", name] if !name.starts_with(['_', '.'])));
        if is_chart
            && matches!(*name, "Chart.yaml" | "Chart.lock" | "requirements.yaml" | "requirements.lock")
        {
            let path = Path::new(origin).join(path);
            if yaml::maps(&path, &content.0)?.is_empty() && *name == "Chart.yaml" {
                return Err(Error::Input(format!("{}:1:1: the file is empty", path.display())));
            }
        }
    }
    Ok(())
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
                kinds.push(What::Crd {
                    api_version,
                    namespaced: !crate::kinds::is_cluster_scoped(&kind),
                    kind,
                });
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
    let mut merged = Value::Null;
    let own = files.get("values.yaml").map(objects::documents).unwrap_or_default();
    own.iter().chain([values]).filter(|it| it.is_object()).for_each(|it| merge(&mut merged, it));
    crate::kinds::classes(&merged)
}
