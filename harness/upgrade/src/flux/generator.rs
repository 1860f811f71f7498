//! What source-watcher makes of an ArtifactGenerator, for copies of files and of whole folders.

use serde_json::Value;
use upgauge_kube::object::{items, text};
use upgauge_kube::selector::glob;
use upgauge_model::plan::Files;

use crate::error::Error;
use crate::repository::{below, join};

/// `source` gives the files behind an alias.
pub fn artifact<'a>(
    artifact: &Value,
    source: impl Fn(&str) -> Option<&'a Files>,
) -> Result<Option<Files>, Error> {
    let mut made = Files::new();
    for copy in items(artifact, "/copy") {
        let (alias, from) = text(copy, "/from").trim_start_matches('@').split_once('/').unwrap_or_default();
        let to = text(copy, "/to").trim_start_matches("@artifact");
        let Some(files) = source(alias) else { return Ok(None) };
        let dir = from.trim_end_matches("**").trim_end_matches('/');
        if dir.contains(['*', '?', '[', '{']) || copy["strategy"].as_str().is_some_and(|it| it != "Overwrite")
        {
            let name = text(artifact, "/name");
            return Err(Error::Input(format!(
                "the generated artifact {name}: upgauge copies only files, `DIR/` and `DIR/**`, and does not merge"
            )));
        }
        let last = dir.rsplit('/').next().unwrap_or_default();
        let excluded = |path: &str| {
            let patterns = items(copy, "/exclude").iter().filter_map(Value::as_str);
            patterns
                .map(|it| it.trim_start_matches("**/"))
                .any(|it| glob(it, path) || glob(&format!("*/{it}"), path))
        };
        let mut put =
            |path: Option<String>, content| made.extend(path.map(|path| (path, Clone::clone(content))));
        if let Some(content) = files.get(dir) {
            put(join(to, if to.ends_with('/') { last } else { "" }), content);
        }
        // As with cp, a folder is copied into the target, and `**` copies what it holds.
        let folder = if from.ends_with("**") { "" } else { last };
        for (path, content) in below(files, dir).filter(|(path, _)| !excluded(path)) {
            put(join(to, &format!("{folder}/{path}")), content);
        }
    }
    Ok(Some(made))
}
