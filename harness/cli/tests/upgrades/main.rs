//! The cases of `fixtures/upgrades`: judged from their stored recordings and, when asked, run on a cluster.

mod stored;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;
use support::{Output, Workspace, repository};
use upgauge_model::result::{CaseResult, Verdict};

const CASE: &str = "out/upgrade/default";

#[derive(Deserialize)]
struct Label {
    args: Vec<String>,
    expect: Verdict,
    names: String,
}

/// From a case's `old` to its `target`.
#[derive(Clone)]
struct Upgrade {
    case: PathBuf,
    target: &'static str,
}

fn main() {
    let folders = std::fs::read_dir(repository("fixtures/upgrades")).unwrap().map(|it| it.unwrap().path());
    let mut trials: Vec<Trial> = Vec::new();
    for case in folders.filter(|path| path.is_dir()) {
        for target in ["new", "fixed"] {
            let name = format!("{}::{target}", case.file_name().unwrap().display());
            let trial = |how: &str, judged: fn(&Upgrade) -> CaseResult| {
                let upgrade = Upgrade { case: case.clone(), target };
                Trial::test(format!("{how}::{name}"), move || {
                    upgrade.assert_right(&judged(&upgrade));
                    Ok(())
                })
            };
            trials.push(trial("stored", |it| stored::judge(&it.recording())));
            trials.push(trial("on_a_cluster", Upgrade::run).with_ignored_flag(true));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

impl Upgrade {
    fn label(&self) -> Label {
        serde_json::from_slice(&std::fs::read(self.case.join("case.json")).unwrap()).unwrap()
    }

    fn recording(&self) -> PathBuf {
        self.case.join(self.target).with_extension("jsonl.gz")
    }

    fn run(&self) -> CaseResult {
        let workspace = Workspace::new();
        workspace.commit("repo", &self.case.join("old"), "v1");
        workspace.commit("repo", &self.case.join(self.target), "v2");
        // By a relative path, so that the recording has none of this machine's.
        std::os::unix::fs::symlink(&self.case, workspace.path("case")).unwrap();
        let mut command =
            workspace.command("upgrade --repo repo --from v1 --to v2 --time-scale 30 --out out");
        let output =
            Output::of(command.args(self.label().args.iter().map(|it| it.replace("{case}", "case"))));
        eprintln!("{}", output.stderr);
        let result = workspace.result(CASE);
        output.exits(result.exit().code().into());
        if std::env::var_os("UPGAUGE_RECORD").is_some_and(|it| !it.is_empty()) {
            stored::write(workspace.recording(CASE), &self.recording());
            assert_stored_alike(&self.recording(), &result);
        }
        result
    }

    fn assert_right(&self, result: &CaseResult) {
        let Label { expect, names, .. } = self.label();
        let is_named = (result.checks.iter())
            .any(|check| check.verdict == expect && serde_json::to_string(check).unwrap().contains(&names));
        let is_broken = self.target == "new";
        let report = upgauge_report::terminal::case(result, false);
        assert_eq!(result.exit().code(), u8::from(is_broken && expect == Verdict::Fail), "\n{report}");
        assert_eq!(is_named, is_broken, "whether a `{expect}` names {names}\n{report}");
    }
}

fn assert_stored_alike(path: &Path, result: &CaseResult) {
    let verdicts =
        |result: &CaseResult| Vec::from_iter(result.checks.iter().map(|it| (it.name.clone(), it.verdict)));
    assert_eq!(
        verdicts(&upgauge_check::judge(&stored::read(path))),
        verdicts(result),
        "too much was trimmed"
    );
}
