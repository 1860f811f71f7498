//! `valid-run`.

use serde_json::{Value, json};
use upgauge_model::result::Verdict::{Inconclusive, Pass};

use crate::run::object;
use crate::upgrade::{clean, empty, expect, failed, kustomization, ready, repository, settled, with, write};

#[test]
fn an_upgrade_that_reaches_only_the_source_is_not_valid() {
    let mut run = settled();
    run.object(2.0, repository("main@sha1:a")).object(11.0, repository("main@sha1:b"));
    expect(&run, "valid-run", Inconclusive, "changed nothing");
    write(&mut run, 12.0, "system:serviceaccount:flux-system:kustomize-controller", "roles", "reader");
    expect(&run, "valid-run", Pass, "changed it");
}

#[test]
fn an_upgrade_from_a_release_that_never_worked_is_not_valid() {
    let mut run = clean();
    run.object(4.0, failed("web", "1.0.0")).object(3.0, ready("db", "1.0.0", "old"));
    expect(&run, "valid-run", Inconclusive, "never settled: HelmRelease/a/web has Ready=False");
}

#[test]
fn a_cluster_in_which_everything_was_broken_is_not_valid() {
    let mut run = empty();
    expect(run.object(3.0, failed("db", "1.0.0")), "valid-run", Inconclusive, "never settled");
}

#[test]
fn a_kustomization_that_never_applied_spoils_the_run() {
    let state = kustomization("False", "BuildFailed", "");
    expect(clean().object(3.0, state), "valid-run", Inconclusive, "Kustomization/a/apps has Ready=False");
}

#[test]
fn a_helm_action_is_a_change_unless_a_broken_release_only_retried() {
    expect(settled().upgrade("web", 20.0, 1.0), "valid-run", Pass, "");
    let mut run = settled();
    run.object(3.0, failed("db", "1.0.0")).upgrade("db", 20.0, 1.0);
    expect(&run, "valid-run", Inconclusive, "changed nothing");
}

#[test]
fn only_what_flux_wrote_outside_its_sources_is_a_change() {
    let applied = |it| with(it, "/metadata/labels", json!({"kustomize.toolkit.fluxcd.io/name": "apps"}));
    let map = object("v1", "ConfigMap", "new", json!({}));
    let owned: Value = with(map.clone(), "/metadata/ownerReferences", json!([{"uid": "other"}]));
    expect(settled().object(20.0, applied(map.clone())), "valid-run", Pass, "");
    for other in [map, applied(owned), applied(repository("main@sha1:a"))] {
        expect(settled().object(20.0, other), "valid-run", Inconclusive, "changed nothing");
    }
    let mut run = settled();
    write(&mut run, 20.0, "operator", "roles", "reader");
    write(&mut run, 21.0, "kustomize-controller", "leases", "leader");
    expect(&run, "valid-run", Inconclusive, "changed nothing");
}

#[test]
fn a_version_that_breaks_before_anything_is_written_is_a_change() {
    expect(settled().object(20.0, failed("web", "1.0.0")), "valid-run", Pass, "");
}
