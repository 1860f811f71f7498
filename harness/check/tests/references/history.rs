//! What shows only in the order of a recording, and what a recording cannot answer.

use serde_json::{Value, json};
use upgauge_model::recording::{Event, FreshInstall};
use upgauge_model::result::Verdict::{self, Fail, Inconclusive, NotApplicable, Pass, Warn};

use crate::run::{Run, assert_says, condition, release, status, watch};
use crate::table::{edited, judged, objects, upgrade};

const BASE: &str = "
== v1 ServiceAccount robot
== v1 Secret login
data: {password: x}
== v1 Pod operator
spec:
  serviceAccountName: robot
  containers: [{name: c, envFrom: [{secretRef: {name: login}}]}]
  volumes: [{name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}]
";
const BOUND: &str = "rbac.authorization.k8s.io/v1 RoleBinding views
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: robot}]";

fn one(manifest: &str) -> Value {
    objects(&format!("== {manifest}")).remove(0)
}

/// It starts at 12 s and, unless it is stuck, has completed at 13 s.
fn with_hook(mut run: Run, spec: &str, is_stuck: bool) -> Run {
    let labels = "{helm.toolkit.fluxcd.io/name: app, helm.toolkit.fluxcd.io/namespace: a}";
    let mut job = one(&format!(
        "batch/v1 Job migrate\nmetadata: {{labels: {labels}, annotations: {{helm.sh/hook: pre-upgrade}}}}\nspec: {{template: {{spec: {{{spec}}}}}}}"
    ));
    run.object(12.0, job.clone());
    if !is_stuck {
        job["status"] = json!({"succeeded": 1, "conditions": [condition("Complete", "True", "", "")]});
        run.object(13.0, job.clone()).event(13.5, Event::Deleted(job));
    }
    run
}

#[test]
fn a_hook_needs_its_objects_while_it_runs() {
    let reads = |name: &str, key: &str| {
        format!(
            "containers: [{{name: c, env: [{{name: E, valueFrom: {{secretKeyRef: {{name: {name}, key: {key}}}}}}}]}}]"
        )
    };
    let new =
        edited(BASE, &[("{password: x}", "{password: x, user: y}"), ("+", "v1 Secret later\ndata: {k: v}")]);
    let rows: [(String, bool, Verdict, &str); 5] = [
        (reads("login", "password"), false, Pass, ""),
        (
            reads("later", "k"),
            false,
            Fail,
            "Secret/a/later at spec.template.spec.containers[c].env[E], which was created only after it",
        ),
        (reads("login", "user"), false, Fail, "key `user`"),
        (reads("by-hand", "k"), false, Warn, "neither version provides"),
        ("serviceAccountName: migrator, containers: []".to_owned(), true, Fail, "ServiceAccount/a/migrator"),
    ];
    for (spec, is_stuck, verdict, words) in rows {
        assert_says(&judged(&with_hook(upgrade(BASE, &new), &spec, is_stuck)), verdict, words);
    }
}

#[test]
fn a_hook_may_bring_its_own_account_but_needs_its_binding_too() {
    let own_account = |new: &str| {
        let mut run = with_hook(upgrade(BASE, new), "serviceAccountName: migrator, containers: []", false);
        let account = one("v1 ServiceAccount migrator");
        run.object(11.0, account.clone()).event(13.6, Event::Deleted(account));
        judged(&run)
    };
    assert_says(&own_account(BASE), Pass, "");
    let bound_later = edited(BASE, &[("+", &BOUND.replace("robot", "migrator"))]);
    assert_says(&own_account(&bound_later), Fail, "since RoleBinding/a/views was created only after it");
}

#[test]
fn the_diagnosis_of_a_release_that_timed_out_names_what_its_hook_lacks() {
    let mut run = with_hook(upgrade(BASE, BASE), "serviceAccountName: migrator, containers: []", true);
    run.object(
        30.0,
        release("app", status("Ready", "False", "UpgradeFailed", "pre-upgrade hooks failed: timeout")),
    );
    run.spec.checks = upgauge_check::default_checks()
        .iter()
        .filter(|it| it.name == "converged")
        .map(|it| it.check(None))
        .collect();
    let causes: Vec<String> = judged(&run).causes.into_iter().map(|cause| cause.object).collect();
    assert_eq!(causes, ["HelmRelease/a/app", "Job/a/migrate", "ServiceAccount/a/migrator"]);
}

#[test]
fn tokens_are_void_once_their_account_is_made_again() {
    let again = ("ServiceAccount robot\n", "ServiceAccount robot\nmetadata: {uid: second}\n");
    let bound = edited(BASE, &[("+", BOUND)]);
    let judge = |old: &str, edits: &[_]| judged(&upgrade(old, &edited(old, edits)));
    assert_says(
        &judge(&bound, &[again]),
        Fail,
        "ServiceAccount/a/robot was deleted and created again, so Pod/a/operator",
    );
    assert_says(&judge(&bound, &[again, ("Pod operator", "Pod restarted")]), Pass, "");
    assert_says(&judge(BASE, &[again]), Warn, "created again");
}

#[test]
fn a_kind_that_was_not_watched_is_not_missing_and_a_gap_leaves_it_open() {
    let old = edited(BASE, &[("+", BOUND)]);
    let mut run = upgrade(&old, &edited(&old, &[("-", "Secret login"), ("-", "RoleBinding views")]));
    assert_eq!(judged(&run).findings.len(), 2);
    assert_says(&judged(&run.with_gap(watch("", "Secret"), 15.0, 39.0)), Inconclusive, "gap");
    run.keeps = |event| match event {
        Event::Watching { kind, .. } => kind != "Secret" && kind != "RoleBinding",
        Event::Object(it) | Event::Deleted(it) => it["kind"] != "Secret" && it["kind"] != "RoleBinding",
        _ => true,
    };
    assert_says(&judged(&run), Pass, "none of 1 reference");
}

#[test]
fn a_key_that_only_the_upgraded_cluster_still_has_fails() {
    let by_key = "env: [{name: E, valueFrom: {secretKeyRef: {name: login, key: password}}}]";
    let old = edited(BASE, &[("envFrom: [{secretRef: {name: login}}]", by_key)]);
    let new = edited(&old, &[("{password: x}", "{password: x, pass: x}")]);
    let with_fresh = |fresh: &str| {
        let install = FreshInstall { objects: objects(fresh), ..FreshInstall::default() };
        judged(upgrade(&old, &new).event(35.0, Event::FreshInstall(install)))
    };
    assert_says(&with_fresh(&new), Pass, "");
    assert_says(
        &with_fresh(&edited(&new, &[("password: x, ", "")])),
        Fail,
        "key `password` of Secret/a/login",
    );
}

#[test]
fn fluxs_own_objects_are_not_judged() {
    let old = edited(
        BASE,
        &[("Pod operator\n", "Pod operator\nmetadata: {labels: {app.kubernetes.io/part-of: flux}}\n")],
    );
    assert_says(&judged(&upgrade(&old, &edited(&old, &[("-", "Secret login")]))), NotApplicable, "");
}

#[test]
fn one_cause_is_one_finding_however_many_refer_to_it() {
    let user = |number| {
        format!(
            "== v1 Pod p{number}\nspec: {{containers: [{{name: c, envFrom: [{{secretRef: {{name: login}}}}]}}]}}\n"
        )
    };
    let old = BASE.to_owned() + &(0..50).map(user).collect::<String>();
    let result = judged(&upgrade(&old, &edited(&old, &[("-", "Secret login")])));
    let [finding] = &result.findings[..] else { panic!("{result:#?}") };
    assert_eq!(
        (finding.consequences.len(), finding.field.as_deref()),
        (50, Some("spec.containers[c].envFrom"))
    );
    assert_eq!((finding.old.as_deref(), finding.new.as_deref()), (Some("Secret/a/login"), Some("missing")));
}
