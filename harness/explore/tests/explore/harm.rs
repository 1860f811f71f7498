//! What counts as harm, and which harms are one.

use upgauge_explore::summary::{Finding, Outcome, Summary, Tried};
use upgauge_explore::{Cause, Harm, Judge, Variant};
use upgauge_model::recording::Ending;
use upgauge_model::result::Exit;

use crate::Run;

const STUCK: &str = "DataVolume/tenant-a/vm-disk-old is stuck";

/// What the second run shows, if it had these perturbations of the first.
fn harms(plain: &str, variant: &str, perturbations: &[&str]) -> Vec<Harm> {
    let plain = Run::stored(plain);
    let set = perturbations.iter().map(|it| plain.perturbation(it)).collect();
    Judge::new(&plain.cast()).harms(&Variant::of(set), &Run::stored(variant).result)
}

fn checks(harms: &[Harm]) -> Vec<&str> {
    harms.iter().map(|it| it.check.as_str()).collect()
}

#[test]
fn a_worker_that_is_held_for_a_stuck_resource_is_harm_and_needs_the_upgrade() {
    let found = harms("disks-plain", "disks-stuck", &[STUCK]);
    assert_eq!(checks(&found), ["worker-hold"]);
    let plain = Run::stored("disks-plain");
    assert!(!Judge::new(&plain.cast()).shows(&Run::stored("disks-stuck-no-upgrade").result, &found[0]));
    assert_eq!(harms("disks-plain", "disks-plain", &[STUCK]), []);
}

#[test]
fn a_release_that_waits_for_its_own_chart_is_no_harm() {
    assert_eq!(
        harms("disks-plain", "disks-stuck", &["the server of ExternalArtifact/cozy-system/vm-disk"]),
        []
    );
}

#[test]
fn a_failed_upgrade_is_harm_under_a_quota_or_after_a_fault_and_not_under_its_own_crashing_pods() {
    let under = |perturbation| harms("quota-plain", "quota-full", &[perturbation]);
    assert!(checks(&under("a quota leaves")).contains(&"workers-available"));
    let after = under("each new pod");
    assert!(
        checks(&after).contains(&"converged") && !checks(&after).contains(&"workers-available"),
        "{after:#?}"
    );
    assert_eq!(under("the pods of"), []);
}

#[test]
fn what_the_plain_run_has_already_is_not_blamed_on_a_variant() {
    let run = Run::stored("quota-full");
    assert_eq!(Judge::new(&run.cast()).harms(&Variant::of(Vec::new()), &run.result), []);
}

#[test]
fn mixed_inputs_are_harm_and_one_finding_whichever_source_is_late() {
    let found = harms("mixed-plain", "mixed-late", &["GitRepository/shop/chart"]);
    assert_eq!(checks(&found), ["database-kept", "one-transition"]);
    let plain = Run::stored("mixed-plain");
    let cause =
        Cause { perturbations: vec![plain.perturbation("GitRepository/shop/chart")], harms: found.clone() };
    assert!(cause.explains(&[plain.perturbation("HelmChart/shop/shop-web")], &found[0]));
    assert!(!cause.explains(&[plain.perturbation("helm-controller is killed")], &found[0]));
    let other = Harm { check: "converged".to_owned(), ..found[0].clone() };
    assert!(!cause.explains(&[plain.perturbation("HelmChart/shop/shop-web")], &other));
}

#[test]
fn a_run_that_did_not_end_is_undecided() {
    let run = Run::stored("quota-plain");
    let (judge, variant) = (Judge::new(&run.cast()), Variant::of(Vec::new()));
    assert_eq!(judge.undecided(&variant, &run.result), None);
    let mut broken = run.result.clone();
    broken.ending = Some(Ending::Broke("the disk is full".to_owned()));
    assert!(judge.undecided(&variant, &broken).is_some());
}

#[test]
fn a_search_passes_only_if_it_decided_every_variant_and_never_claims_proof() {
    use Outcome::{NoHarm, Subtracted, Undecided, Unsteady};
    let of = |outcomes: &[Outcome]| {
        let tried = |outcome: &Outcome| Tried {
            variant: 1,
            perturbations: vec![],
            outcome: *outcome,
            note: String::new(),
            run: String::new(),
        };
        Summary { tried: outcomes.iter().map(tried).collect(), ..Summary::default() }
    };
    assert_eq!(of(&[NoHarm, Subtracted]).exit(), Exit::AsExpected);
    for outcomes in [&[][..], &[NoHarm, NoHarm, Undecided], &[NoHarm, NoHarm, Unsteady]] {
        assert_eq!(of(outcomes).exit(), Exit::Inconclusive);
    }
    assert_eq!(Summary { findings: vec![Finding::default()], ..of(&[NoHarm]) }.exit(), Exit::Failed);
    assert!(of(&[NoHarm]).lines().last().unwrap().contains("no proof"));
}
