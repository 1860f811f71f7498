//! The folder of one ref: what is served of it, and how it is disarmed.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use upgauge_kube::object::Key;
use upgauge_model::plan::{Guard, Serve};
use upgauge_model::scenario::REF_FILE;

use super::folder::{Folder, escaped};

/// Without the keys that say nothing.
pub fn tidy(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| ![json!(null), json!([]), json!({}), json!("")].contains(value));
    }
    map
}

/// Returns the paths of the files for two `serve` steps. Each is whole: the new ref's names what only the old one's
/// folder holds.
pub fn add_served(folder: &mut Folder, old: Serve, new: Serve, canary: bool) -> [String; 2] {
    let (mut old, mut new) = (describe(folder, "from", old), describe(folder, "to", new));
    let shared = |path: &Value| Value::from(path.as_str().map(|path| format!("../from/{path}")));
    for (name, path) in old["repositories"].as_object().into_iter().flatten() {
        if new["repositories"][name].is_null() {
            new["repositories"][name] = shared(path);
        }
    }
    new["files"] = shared(&old["files"]);
    old["canary"] = canary.then_some(true).into();
    [("from", old), ("to", new)].map(|(base, described)| {
        let path = format!("{base}/{REF_FILE}");
        folder.add(&path, escaped(&tidy(described)));
        path
    })
}

fn describe(folder: &mut Folder, base: &str, serve: Serve) -> Value {
    let mut place = |kind: &str, name: String, files| {
        let path = folder.add_files(base, &format!("{kind}/{name}"), files);
        (name, path)
    };
    let repositories: Value =
        serve.commits.into_iter().map(|it| place("repositories", it.repository, it.write)).collect();
    let charts = serve.artifacts.into_iter();
    let charts: Value =
        charts.map(|it| place("charts", format!("{}/{}", it.namespace, it.name), it.files)).collect();
    json!({
        "version": serve.version,
        "repositories": tidy(repositories),
        "files": folder.add_files(base, "files", serve.files),
        "charts": tidy(charts),
        "keepVersions": serve.keep_versions.then_some(true),
        "manifests": folder.add_objects(base, "manifests", &serve.objects),
        "changed": (!serve.changed).then_some(false),
    })
}

/// Returns the path of the file for a `disarm` step. `more` holds what else that file is to say.
pub fn add_disarming(folder: &mut Folder, base: &str, rules: &Guard, mut more: Value) -> String {
    let redirects =
        rules.redirects.iter().map(|it| tidy(json!({"source": it.from, "url": it.url, "ref": it.reference})));
    let objects = |keys: &[Key]| keys.iter().map(|key| tidy(json!(key))).collect::<Value>();
    let left_out: BTreeMap<&String, Value> =
        rules.left_out.iter().map(|(name, keys)| (name, objects(keys))).collect();
    more["redirects"] = redirects.collect();
    more["leaveOut"] = json!(left_out);
    more["absent"] = objects(&rules.absent);
    more["unattended"] = json!(rules.unattended);
    more["undecrypted"] = json!(rules.undecrypted);
    more["variables"] = json!(rules.variables);
    more["generated"] = json!(rules.generated);
    let (path, mut all) = (format!("{base}/disarm.yaml"), tidy(more));
    // An empty list says that every pod is simulated.
    rules.real.iter().for_each(|real| all["real"] = objects(real));
    folder.add(&path, escaped(&all));
    path
}
