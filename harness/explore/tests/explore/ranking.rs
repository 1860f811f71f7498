//! What is derived, and what comes first.

use std::collections::BTreeSet;

use upgauge_explore::{Cast, Family, derive, rank, smaller};
use upgauge_model::plan::CasePlan;
use upgauge_model::recording::Recording;

use crate::{Run, clauses};

fn order(run: &Run, seed: u64) -> Vec<String> {
    rank(&run.cast(), &run.derived(), seed).variants.iter().map(|set| clauses(set).join(" + ")).collect()
}

#[test]
fn each_incident_is_among_the_first_variants_whatever_the_seed() {
    for (name, among, incident) in [
        ("disks-plain", 3, "DataVolume/tenant-a/vm-disk-old is stuck"),
        ("quota-plain", 3, "a quota leaves tenant no room for one more pod"),
        // Six sources and Kustomizations feed its release, and any of them may be the one.
        ("mixed-plain", 10, "GitRepository/shop/chart gets each answer 8m late"),
    ] {
        let run = Run::stored(name);
        for seed in 0..50 {
            let first = &order(&run, seed)[..among];
            assert!(first.iter().any(|it| it == incident), "seed {seed}: {first:#?}");
        }
    }
}

#[test]
fn the_ranking_knows_no_custom_kind() {
    let run = Run::stored("disks-plain");
    let text = serde_json::to_string(&run.recording.entries).unwrap();
    let text = text.replace("DataVolume", "Widget").replace("kubevirt", "example").replace("cozy", "acme");
    let recording = Recording { header: run.recording.header, entries: serde_json::from_str(&text).unwrap() };
    let renamed = Run { result: upgauge_check::judge(&recording), recording, begins: run.begins };
    assert!(order(&renamed, 1)[..3].contains(&"Widget/tenant-a/vm-disk-old is stuck".to_owned()));
}

#[test]
fn a_seed_gives_one_list_without_repeats_and_another_seed_another() {
    let run = Run::stored("disks-plain");
    let list = order(&run, 7);
    assert_eq!(list, order(&run, 7));
    assert_ne!(list[..30], order(&run, 8)[..30]);
    assert_eq!(BTreeSet::from_iter(&list).len(), list.len());
}

#[test]
fn putting_off_the_only_release_is_skipped_as_the_same_order() {
    let run = Run::stored("quota-plain");
    let ranking = rank(&run.cast(), &run.derived(), 1);
    let skipped: Vec<_> = ranking.same_order.iter().map(|set| clauses(set)).collect();
    assert_eq!(skipped, [["HelmRelease/tenant/control-plane is reconciled 4m late"]]);
    assert!(ranking.variants.iter().flatten().all(|it| it.family != Family::Late));
}

#[test]
fn as_many_releases_are_stuck_as_their_controller_has_workers() {
    let mut run = Run::stored("disks-plain");
    let stuck = |run: &Run| {
        let groups = run.derived().groups.into_iter().map(|(_, set)| set);
        Vec::from_iter(groups.filter(|set| set[0].family == Family::StuckResource).map(|set| set.len()))
    };
    assert!(stuck(&run).is_empty(), "two disks cannot take five workers");
    run.result.workers.insert("helm-controller-shard0".to_owned(), 2);
    assert_eq!(stuck(&run), [2]);
}

#[test]
fn a_quota_stays_full_only_for_who_has_quotas_or_forbids_unavailable_pods() {
    let run = Run::read("fixtures/upgrades/duplicate-env/fixed.jsonl.gz", "upgrade");
    let derived = run.derived();
    let families: BTreeSet<Family> = derived.perturbations.iter().map(|it| it.family).collect();
    assert!(families.contains(&Family::NoRoomAtFirst) && !families.contains(&Family::NoRoom), "{families:?}");
    assert!(derived.left_out.iter().any(|it| it.starts_with("a quota that stays full")));
}

#[test]
fn a_run_that_never_reached_its_upgrade_gives_nothing() {
    let run = Run::stored("disks-plain");
    let cast = Cast::learn(&run.recording, &run.result, "never");
    assert!(run.cast().is_an_upgrade() && !cast.is_an_upgrade());
    assert_eq!(derive(&cast, &CasePlan::default()).perturbations, []);
}

#[test]
fn shrinking_ends_at_the_perturbations_that_matter() {
    let all = Run::stored("disks-plain").derived().perturbations;
    for (size, needed) in [(2, vec![1]), (5, vec![0, 4]), (8, vec![2, 3, 6]), (16, vec![9, 14])] {
        let needed: Vec<_> = needed.into_iter().map(|index| all[index].clone()).collect();
        let mut set = all[..size].to_vec();
        while let Some(next) = smaller(&set).into_iter().find(|it| needed.iter().all(|one| it.contains(one)))
        {
            set = next;
        }
        assert_eq!(clauses(&set), clauses(&needed));
    }
}
