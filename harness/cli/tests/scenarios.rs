//! Each case of each shipped scenario is a test, on a real control plane.

mod support;

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;
use support::Workspace;
use upgauge_model::component::Fidelity;

fn main() {
    let chosen = std::env::var("UPGAUGE_HELM_CONTROLLER").unwrap_or_else(|_| "auto".into());
    let no_registry = std::env::var_os("UPGAUGE_NO_REGISTRY").is_some();
    let stand_in = chosen == "stand-in" || (chosen == "auto" && no_registry);
    let cases: Vec<Value> =
        serde_json::from_str(&Workspace::new().run("list --json").exits(0).stdout).unwrap();
    let trials = cases.into_iter().map(|case| {
        let [scenario, name] = ["scenario", "case"].map(|field| case[field].as_str().unwrap().to_owned());
        let skipped = stand_in && case["needsUpstream"] == true;
        let title =
            format!("{scenario}::{name}{}", if skipped { "::needs-upstream-helm-controller" } else { "" });
        let trial = Trial::test(title, move || {
            run(&scenario, &name, stand_in);
            Ok(())
        });
        trial.with_ignored_flag(skipped)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn run(scenario: &str, case: &str, stand_in: bool) {
    let workspace = Workspace::new();
    let output = workspace.run(&format!("run {scenario} --case {case} --out out")).exits(0);
    let dir = format!("out/{scenario}/{case}");
    let result = workspace.result(&dir);
    assert!(result.as_expected);
    if stand_in {
        output.says("STAND-IN");
        assert!(
            result
                .components
                .iter()
                .any(|it| it.name == "helm-controller" && it.fidelity == Fidelity::StandIn)
        );
    }
    let again: Value =
        serde_json::from_str(&workspace.run(&format!("check --json {dir}")).exits(0).stdout).unwrap();
    let stored: Value =
        serde_json::from_slice(&std::fs::read(workspace.path(&dir).join("result.json")).unwrap()).unwrap();
    assert_eq!(again, stored, "judging again gives the same result");
}
