//! Whole uses of upgauge, each on real clusters.

mod support;

use std::path::Path;
use std::process::Command;

use support::{BINARY, Output, Workspace, check, repository};
use upgauge_model::check::HelmAction;
use upgauge_model::component::Fidelity;
use upgauge_model::result::Verdict;

fn data(name: &str) -> String {
    repository("harness/cli/tests/data").join(name).display().to_string()
}

#[test]
fn redeploying_flux_makes_a_harmless_disk_hold_a_worker() {
    let workspace = Workspace::new();
    workspace.run(&format!("run {} --out out", data("flux-upgrade.yaml"))).exits(0);
    let result = workspace.result("out/flux-upgrade/gate-off");
    assert_eq!(
        [check(&result, "before").verdict, check(&result, "after").verdict],
        [Verdict::Pass, Verdict::Fail]
    );
    let replaced = result.moments.iter().find(|moment| moment.name == "new-flux").unwrap().at;
    let mut upgrades = result
        .holds
        .iter()
        .filter(|hold| hold.release == "cozy-system/network" && hold.action == Some(HelmAction::Upgrade));
    assert!(upgrades.any(|hold| hold.start < replaced && replaced < hold.end()), "a release was in flight");
}

#[test]
fn the_rarer_steps_have_their_effects() {
    let workspace = Workspace::new();
    Output::of(Command::new("cp").arg("-r").arg(data("steps")).arg(workspace.path("mine"))).exits(0);
    workspace.run("run mine --out out").exits(0);
    assert!(
        std::fs::read_to_string(workspace.path("mine/kubeconfig-seen"))
            .unwrap()
            .contains("https://127.0.0.1:")
    );
    let components = workspace.result("out/steps/default").components;
    assert!(components.iter().any(|it| it.name == "example.com/greeter" && it.fidelity == Fidelity::User));
}

#[test]
fn a_failed_case_holds_no_secret_and_reproduces_from_a_copy_of_its_folder() {
    let (first, elsewhere) = (Workspace::new(), Workspace::new());
    Output::of(Command::new("cp").arg("-r").arg(data("")).arg(first.path("mine"))).exits(0);
    let output = first.run("run mine/small.yaml --set greeting=rude --out out").exits(1);
    first.run("report out/small/default");
    let mut texts = vec![output.stdout, output.stderr];
    for file in std::fs::read_dir(first.path("out/small/default")).unwrap().map(Result::unwrap) {
        texts.push(std::fs::read_to_string(file.path()).unwrap());
        elsewhere.write(&format!("case/{}", file.file_name().display()), &texts[texts.len() - 1]);
    }
    assert!(
        texts.iter().any(|text| text.contains("postgres://app:redacted:")),
        "the value reached a ConfigMap"
    );
    assert!(!texts.iter().any(|text| text.contains("correct-horse")));
    drop(first);
    elsewhere.run("repro case --out again").exits(1).says("The verdict recurred: fail").says("Secret/");
}

#[test]
fn a_run_folder_of_format_1_passes_the_gate_and_runs_again() {
    let (workspace, run) = (Workspace::new(), repository("fixtures/recordings/run-1"));
    let case = run.join("hook-deadline/deadline");
    assert!(workspace.result(case.to_str().unwrap()).as_expected);
    Output::of(workspace.command("gate").arg(&run)).exits(0);
    let helm_controller = std::env::var("UPGAUGE_HELM_CONTROLLER").unwrap_or_else(|_| "auto".into());
    Output::of(workspace.command("repro --helm-controller").arg(helm_controller).arg(case))
        .exits(0)
        .says("The verdict recurred: pass");
}

#[test]
fn bisect_names_the_version_that_first_sees_a_broken_disk() {
    let scenario = data("broken-disk.yaml");
    let line = format!(
        "bisect --check workloads-ready --versions 1.0.0,1.1.0,1.2.0,1.3.0 -- run {scenario} --set version={{}}"
    );
    Workspace::new().run(&line).exits(0).says("1.1.0 is the first at which workloads-ready fails.");
}

/// Blocks with `file=PATH` are written, and `sh` blocks are run, in the order of the page.
#[test]
fn the_tutorial_works_as_written() {
    let workspace = Workspace::new();
    let page = std::fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let mut script = String::new();
    for block in page.split("\n```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        if let Some((language, path)) = info.split_once(" file=") {
            script += &format!(
                "mkdir -p \"$(dirname '{path}')\"\ncat > '{path}' <<'END-OF-BLOCK'\n{body}\nEND-OF-BLOCK\n"
            );
            script += &if language == "sh" { format!("chmod +x '{path}'\n") } else { String::new() };
        } else if info == "sh" {
            script += &format!("{body}\n");
        }
    }
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-exc", &script]).current_dir(workspace.path("")).env("PATH", path);
    Output::of(&mut bash).exits(0).says("as expected");
}
