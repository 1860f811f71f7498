//! What counts as harm, and which harms are one.

use upgauge_explore::summary::{Finding, Outcome, Summary, Tried};
use upgauge_explore::{Cause, Harm, Judge, Variant};
use upgauge_model::recording::{Ending, Recording};
use upgauge_model::result::Exit;

use crate::{Run, repository};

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

/// The incident itself, with its broken disk under the name that the plain run has for it.
fn held_worker(perturbation: &str) -> Vec<Harm> {
    let text =
        std::fs::read_to_string(repository("fixtures/recordings/worker-hold/sync-late/recording.jsonl"))
            .unwrap();
    let incident = Recording::read(text.replace("vm-disk-broken", "vm-disk-old").as_bytes()).unwrap();
    let plain = Run::stored("disks-plain");
    let variant = Variant::of(vec![plain.perturbation(perturbation)]);
    Judge::new(&plain.cast()).harms(&variant, &upgauge_check::judge(&incident))
}

#[test]
fn a_worker_that_is_held_is_harm_for_a_stuck_resource_and_not_for_its_own_chart() {
    assert_eq!(checks(&held_worker(STUCK)), ["worker-hold"]);
    assert_eq!(held_worker("the server of ExternalArtifact/cozy-system/vm-disk"), []);
    assert_eq!(harms("disks-plain", "disks-plain", &[STUCK]), []);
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
fn one_harm_from_like_perturbations_or_from_any_delay_is_one_finding() {
    let (plain, harms) = (Run::stored("disks-plain"), held_worker(STUCK));
    let explains = |cause: &str, set: &str, harm: &Harm| {
        let cause = Cause { perturbations: vec![plain.perturbation(cause)], harms: harms.clone() };
        cause.explains(&[plain.perturbation(set)], harm)
    };
    let (other_disk, late, slow) =
        ("DataVolume/tenant-a/vm-disk-recent", "HelmRelease/cozy-system/definitions", "each new pod");
    let elsewhere = Harm { object: None, ..harms[0].clone() };
    assert!(explains(STUCK, other_disk, &elsewhere) && explains(late, slow, &harms[0]));
    assert!(!explains(STUCK, late, &harms[0]) && !explains(late, slow, &elsewhere));
    assert!(!explains(STUCK, other_disk, &Harm { check: "converged".to_owned(), ..elsewhere }));
}

#[test]
fn new_values_on_the_old_chart_are_harm_though_the_plain_run_mixes_them_the_other_way() {
    let found = harms("mixed-plain", "mixed-late", &["GitRepository/shop/chart"]);
    assert_eq!(checks(&found), ["database-kept", "one-transition"]);
    assert_eq!(harms("mixed-plain", "mixed-plain", &["GitRepository/shop/chart"]), []);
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
