//! `quiet-afterwards` and `second-render`.

use serde_json::json;
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass, Warn};

use crate::run::{FAILED, running};
use crate::upgrade::{begun, clean, expect, failed, ready, rendered, revision, with, write};

const QUIET: &str = "quiet-afterwards";
const AGAIN: &str = "second-render";

#[test]
fn a_revision_after_convergence_fails_and_a_retry_is_left_to_converged() {
    let mut run = clean();
    expect(run.object(104.0, revision("web", 9)), QUIET, Fail, "got 1 revision after it had converged");
    expect(run.object(50.0, failed("web", "2.0.0")), QUIET, Pass, "");
}

#[test]
fn drift_that_is_corrected_again_and_again_warns() {
    let mut run = clean();
    write(&mut run, 101.0, "flux-system:helm-controller", "configmaps", "web");
    expect(&run, QUIET, Pass, "");
    write(&mut run, 106.0, "flux-system:helm-controller", "configmaps", "web");
    expect(&run, QUIET, Warn, "ConfigMap/a/web was applied again 2 times");
}

#[test]
fn a_write_storm_warns_and_a_lease_is_none() {
    for (resource, verdict, words) in
        [("configmaps", Warn, "took 40 writes from operator"), ("leases", Pass, "")]
    {
        let mut run = clean();
        (0..40).for_each(|n| write(&mut run, 101.0 + f64::from(n) / 5.0, "operator", resource, "it"));
        expect(&run, QUIET, verdict, words);
    }
}

#[test]
fn a_forced_upgrade_must_run_and_succeed() {
    let mut run = begun();
    expect(&run, AGAIN, Inconclusive, "a/web finished no forced upgrade");
    run.reconcile("web", 111.0, 1.1, &[(0.1, &running("upgrade", 300.0)), (1.0, FAILED)]);
    let result = expect(run.object(112.0, failed("web", "1.0.0")), AGAIN, Fail, "failed an upgrade");
    assert!(result.causes[0].detail.contains("field is immutable"));
}

#[test]
fn a_second_render_that_changes_or_adds_something_warns() {
    let secret = |digest: &str| rendered("v1", "Secret", "db", json!({"data": {"password": digest}}));
    expect(clean().object(111.5, secret("a")), AGAIN, Warn, "Secret/a/db was created");
    expect(
        clean().object(3.0, secret("a")).object(111.5, secret("b")),
        AGAIN,
        Warn,
        "changed at /data/password",
    );
    let entries = json!([{"id": "a_reader_rbac.authorization.k8s.io_Role"}]);
    let grown = with(ready("web", "2.0.0", "old"), "/status/inventory/entries", entries);
    expect(clean().object(112.0, grown), AGAIN, Warn, "gained a_reader");
}

#[test]
fn a_hook_that_runs_again_is_no_change() {
    let hook = json!({"metadata": {"annotations": {"helm.sh/hook": "pre-upgrade"}}});
    expect(
        clean().object(111.5, rendered("batch/v1", "Job", "migrate", hook)),
        AGAIN,
        Pass,
        "changed nothing",
    );
}
