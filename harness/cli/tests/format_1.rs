//! What users stored with the first release opens, whole and with the verdicts that it had.

mod support;

use support::{Workspace, repository};
use upgauge_model::result::{CaseResult, Verdict};

fn sample(name: &str) -> String {
    repository(&format!("fixtures/recordings/format-1/{name}")).display().to_string()
}

fn verdicts(result: &CaseResult) -> Vec<(&str, Verdict)> {
    result.checks.iter().map(|check| (check.name.as_str(), check.verdict)).collect()
}

#[test]
fn stored_runs_are_judged_reported_and_gated_as_they_were() {
    for (run, case, code) in [("chart", "upgrade", 1), ("path", "upgrade", 0), ("observe", "observe", 3)] {
        let (workspace, dir) = (Workspace::new(), sample(&format!("{run}/{case}/default")));
        let then = workspace.result(&dir);
        let now: CaseResult =
            serde_json::from_str(&workspace.run(&format!("check {dir} --json")).exits(code).stdout).unwrap();
        assert_eq!((now.verdict, verdicts(&now)), (then.verdict, verdicts(&then)), "{run}");
        assert_eq!((now.components, now.assumptions), (then.components, then.assumptions), "{run}");
        assert_eq!(now.holds.len(), then.holds.len(), "{run}");
        workspace.run(&format!("report {dir} --out page.html")).exits(code);
        workspace.run(&format!("gate {} --out gate", sample(run))).exits(code);
    }
}

#[test]
fn a_stored_upgrade_still_says_how_to_run_it_again() {
    let repro = Workspace::new()
        .run(&format!("repro {} --helm-controller stand-in", sample("chart/upgrade/default")));
    repro.says("upgrade --repo /home/user/app --chart chart");
}
