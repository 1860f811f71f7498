//! The fake CDI on a real control plane.

mod support;

use support::{Workspace, repository};
use upgauge_model::recording::Ending;

#[test]
fn disks_fill_as_their_classes_allow_and_a_spec_cannot_be_edited() {
    let workspace = Workspace::new();
    workspace
        .run(&format!("run {} --out out", repository("harness/cli/tests/data/disks.yaml").display()))
        .exits(3);
    let ending = workspace.result("out/disks/default").ending;
    let Some(Ending::StepFailed(why)) = &ending else { panic!("{ending:?}") };
    assert!(why.contains("(edit a spec)") && why.contains("Cannot update DataVolume Spec"), "{why}");
}
