//! The CRDs in the `crds` folders of a packed chart and of its subcharts.

use std::collections::BTreeMap;
use std::io;

use serde_json::Value;
use upgauge_kube::object::items;
use upgauge_model::archive;
use upgauge_model::plan::Files;
use upgauge_model::yaml;

/// Deeper than any real chart, and an end to an archive that contains itself.
const DEEPEST: usize = 16;

#[derive(Debug, PartialEq)]
pub struct Shipped {
    pub crd: Value,
    /// It is in a subchart that values can switch off.
    pub optional: bool,
}

pub fn shipped(packed: &[u8]) -> io::Result<Vec<Shipped>> {
    of_chart(&archive::unpack_chart(packed)?, 0)
}

fn documents(files: &Files, path: &str) -> io::Result<Vec<Value>> {
    let bytes = files.get(path).map(|content| content.0.as_slice()).unwrap_or_default();
    yaml::written(path.as_ref(), bytes).map_err(io::Error::other)
}

fn of_chart(files: &Files, depth: usize) -> io::Result<Vec<Shipped>> {
    if depth > DEEPEST {
        return Err(io::Error::other("its subcharts are nested too deeply"));
    }
    let mut found = Vec::new();
    let is_manifest = |path: &str| [".yaml", ".yml", ".json"].iter().any(|end| path.ends_with(end));
    for path in files.keys().filter(|path| path.starts_with("crds/") && is_manifest(path)) {
        let crds = documents(files, path)?.into_iter().filter(|it| it["kind"] == "CustomResourceDefinition");
        found.extend(crds.map(|crd| Shipped { crd, optional: false }));
    }
    let manifests = [documents(files, "Chart.yaml")?, documents(files, "requirements.yaml")?].concat();
    for subchart in subcharts(files)? {
        let name = documents(&subchart, "Chart.yaml")?.first().map(|chart| chart["name"].clone());
        let optional = manifests.iter().flat_map(|manifest| items(manifest, "/dependencies")).any(|it| {
            Some(&it["name"]) == name.as_ref() && (it["condition"].is_string() || it["tags"].is_array())
        });
        let below = of_chart(&subchart, depth + 1)?.into_iter();
        found.extend(below.map(|it| Shipped { optional: optional || it.optional, ..it }));
    }
    Ok(found)
}

fn subcharts(files: &Files) -> io::Result<Vec<Files>> {
    let mut charts: BTreeMap<&str, Files> = BTreeMap::new();
    for (path, content) in files {
        // Helm ignores what starts with one of these.
        let Some(path) = path.strip_prefix("charts/").filter(|path| !path.starts_with(['_', '.'])) else {
            continue;
        };
        if let Some((folder, inside)) = path.split_once('/') {
            charts.entry(folder).or_default().insert(inside.to_owned(), content.clone());
        } else if path.ends_with(".tgz") {
            charts.insert(path, archive::unpack_chart(&content.0)?);
        }
    }
    Ok(charts.into_values().collect())
}

#[cfg(test)]
mod tests {
    use upgauge_model::plan::Content;

    use super::*;

    fn pack(files: &[(&str, &[u8])]) -> Vec<u8> {
        let files = files.iter().map(|(path, content)| ((*path).to_owned(), Content(content.to_vec())));
        archive::pack(&files.collect(), "chart/").unwrap()
    }

    #[test]
    fn crds_are_found_in_subcharts_whether_packed_or_not() {
        let crd = |name: &str| format!("{{kind: CustomResourceDefinition, name: {name}}}").into_bytes();
        let packed = pack(&[("Chart.yaml", b"name: extra"), ("crds/c.yml", &crd("packed"))]);
        let chart = pack(&[
            ("Chart.yaml", b"dependencies: [{name: extra, condition: extra.enabled}, {name: base}]"),
            ("crds/deep/a.yaml", &crd("own")),
            ("crds/README.md", b"{"),
            ("templates/t.yaml", &crd("templated")),
            ("charts/base/Chart.yaml", b"name: base"),
            ("charts/base/crds/b.yaml", &crd("folder")),
            ("charts/extra-1.0.0.tgz", &packed),
        ]);
        let found = shipped(&chart).unwrap();
        let found: Vec<_> = found.iter().map(|it| (it.crd["name"].as_str().unwrap(), it.optional)).collect();
        assert_eq!(found, [("own", false), ("folder", false), ("packed", true)]);
    }

    #[test]
    fn a_file_that_does_not_parse_is_named() {
        let error = shipped(&pack(&[("crds/a.yaml", b"{")])).unwrap_err();
        assert!(error.to_string().starts_with("crds/a.yaml:1:"), "{error}");
    }
}
