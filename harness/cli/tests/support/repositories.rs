//! Makes a git repository of a file in `fixtures/repositories`.

use std::process::Command;

use serde_json::{Map, Value};
use upgauge_model::yaml;

use super::{Output, Workspace, repository};

/// The files that one of the two commits writes. A null leaves one of the twin's out.
fn files(name: &str, commit: &str) -> Map<String, Value> {
    let text = std::fs::read_to_string(repository(&format!("fixtures/repositories/{name}.yaml"))).unwrap();
    let fixture = yaml::documents(&text).unwrap().remove(0);
    let mut files = fixture["twin"].as_str().map(|twin| files(twin, commit)).unwrap_or_default();
    files.extend(fixture[commit].as_object().cloned().unwrap_or_default());
    files.retain(|_, content| !content.is_null());
    files
}

impl Workspace {
    /// Its folder `repo` has the tags `old` and `new`.
    pub fn with_repository(name: &str) -> Self {
        Self::with_filled_repository(name, &[])
    }

    /// Likewise, with each of these words replaced in its files.
    pub fn with_filled_repository(name: &str, words: &[(&str, &str)]) -> Self {
        let workspace = Self::new();
        let git = |line: &str| {
            let mut git = Command::new("git");
            git.args(["-c", "user.name=upgauge", "-c", "user.email=test@upgauge.invalid"]);
            git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(workspace.path("repo"));
            Output::of(git.args(line.split(' '))).exits(0);
        };
        for commit in ["old", "new"] {
            for (path, content) in files(name, commit) {
                let content = content.as_str().unwrap().to_owned();
                workspace.write(
                    &format!("repo/{path}"),
                    words.iter().fold(content, |text, (word, with)| text.replace(word, with)),
                );
            }
            ["init", "add .", &format!("commit -m {commit}"), &format!("tag {commit}")]
                .into_iter()
                .for_each(git);
        }
        workspace
    }
}
