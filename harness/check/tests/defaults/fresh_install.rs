use serde_json::{Value, json};
use upgauge_model::recording::{Event, FreshInstall};
use upgauge_model::result::Verdict::{Fail, Inconclusive, NotApplicable, Pass, Warn};

use crate::run::{Run, condition, object};
use crate::upgrade::{begun, clean, expect, failed, ready, rendered, with};

const NAME: &str = "matches-fresh-install";

fn compared(mut run: Run, upgraded: &[Value], install: FreshInstall) -> Run {
    let definition = upgauge_check::default_checks().into_iter().find(|it| it.name == NAME).unwrap();
    run.spec.checks.push(definition.check(Some("second-render")));
    upgraded.iter().for_each(|object| _ = run.object(11.5, object.clone()));
    run.moment(106.0, "fresh-install").event(109.0, Event::FreshInstall(install)).clone()
}

fn run(upgraded: &[Value], fresh: &[Value]) -> Run {
    let objects = [fresh, &[ready("web", "2.0.0", "old")]].concat();
    compared(clean(), upgraded, FreshInstall { objects, ..FreshInstall::default() })
}

fn map(name: &str, data: Value) -> Value {
    rendered("v1", "ConfigMap", name, json!({"data": data}))
}

fn hook(object: Value) -> Value {
    with(object, "/metadata/annotations", json!({"helm.sh/hook": "pre-install"}))
}

fn workload(container: Value) -> Value {
    let spec = json!({"template": {"spec": {"containers": [with(container, "/name", "app")]}}});
    rendered("apps/v1", "Deployment", "app", json!({"spec": spec}))
}

#[test]
fn an_object_a_key_or_an_item_that_only_a_fresh_install_has_fails() {
    expect(&run(&[], &[map("once", json!({}))]), NAME, Fail, "ConfigMap/a/once is in a fresh install");
    let lacking = run(&[map("keys", json!({"a": "1"}))], &[map("keys", json!({"a": "1", "b": "2"}))]);
    let finding = &expect(&lacking, NAME, Fail, "lacks /data/b").findings[0];
    assert_eq!((finding.old.as_deref(), finding.new.as_deref()), (Some("absent"), Some("\"2\"")));

    let env =
        |names: &[&str]| workload(json!({"env": Vec::from_iter(names.iter().map(|it| json!({"name": it})))}));
    expect(&run(&[env(&["A"])], &[env(&["QUEUE", "A"])]), NAME, Fail, "/env/[name=QUEUE]");
    let port = |protocol| json!({"name": protocol, "containerPort": 53, "protocol": protocol});
    let ports =
        [json!([port("UDP")]), json!([port("UDP"), port("TCP")])].map(|it| workload(json!({"ports": it})));
    expect(&run(&ports[..1], &ports[1..]), NAME, Fail, "containerPort=53,protocol=TCP");
}

#[test]
fn what_only_the_upgraded_cluster_has_warns() {
    expect(&run(&[map("kept", json!({}))], &[]), NAME, Warn, "ConfigMap/a/kept is left over");
    expect(&run(&[map("keys", json!({"a": "1"}))], &[map("keys", json!({}))]), NAME, Warn, "keeps /data/a");
}

#[test]
fn random_values_generated_names_order_and_bookkeeping_are_no_differences() {
    let revision =
        |object| with(object, "/metadata/annotations", json!({"deployment.kubernetes.io/revision": "2"}));
    let env = |a: &str, b: &str| workload(json!({"env": [{"name": a}, {"name": b}]}));
    let job = |name| rendered("batch/v1", "Job", name, json!({}));
    let upgraded =
        [map("a", json!({"token": "x"})), map("run-2", json!({})), revision(env("A", "B")), job("migrate")];
    let fresh = [map("a", json!({"token": "y"})), map("run-1", json!({})), env("B", "A"), job("setup")];
    expect(&run(&upgraded, &fresh), NAME, Pass, "the same 2 objects");
}

#[test]
fn what_an_install_hook_made_is_missed_only_if_a_workload_uses_it() {
    let uses = workload(json!({"envFrom": [{"configMapRef": {"name": "seed"}}]}));
    let seed = hook(map("seed", json!({})));
    expect(&run(&[], std::slice::from_ref(&seed)), NAME, Pass, "");
    expect(&run(std::slice::from_ref(&uses), &[uses.clone(), seed]), NAME, Fail, "ConfigMap/a/seed");
}

#[test]
fn a_ref_that_cannot_be_installed_fails_unless_only_the_scale_timed_it_out() {
    let install = |message: &str, more: &[Value], scale| {
        let conditions = json!([condition("Ready", "False", "InstallFailed", message)]);
        let objects = [&[with(failed("web", "2.0.0"), "/status/conditions", conditions)], more].concat();
        let mut run = compared(clean(), &[], FreshInstall { objects, ..FreshInstall::default() });
        run.spec.time_scale = scale;
        run
    };
    expect(&install("no matches for kind", &[], 30.0), NAME, Fail, "cannot be installed on a new cluster");
    expect(&install("timeout waiting", &[], 30.0), NAME, Inconclusive, "lower --time-scale");
    expect(&install("timeout waiting", &[], 1.0), NAME, Fail, "timeout waiting");
    let waiting =
        json!({"waiting": {"reason": "CreateContainerConfigError", "message": "couldn't find key pass"}});
    let pod = object(
        "v1",
        "Pod",
        "web-1",
        json!({"status": {"containerStatuses": [{"name": "web", "state": waiting}]}}),
    );
    expect(&install("timeout waiting", &[pod], 30.0), NAME, Fail, "couldn't find key pass");
    let job = hook(object("batch/v1", "Job", "setup", json!({})));
    expect(&install("timeout waiting", &[job], 30.0), NAME, Fail, "Job/a/setup never became ready");
}

#[test]
fn nothing_is_compared_under_a_failed_upgrade_or_without_a_fresh_install() {
    let objects = vec![ready("web", "2.0.0", "old"), map("new", json!({}))];
    let refused = begun().object(12.0, failed("web", "2.0.0")).clone();
    let install = FreshInstall { objects, ..FreshInstall::default() };
    expect(&compared(refused, &[], install), NAME, NotApplicable, "nothing converged");

    let skipped =
        FreshInstall { skipped: Some("it needs the local cluster".into()), ..FreshInstall::default() };
    expect(&compared(clean(), &[], skipped), NAME, NotApplicable, "needs the local cluster");
    let mut unrecorded = run(&[], &[]);
    unrecorded.keeps = |event| !matches!(event, Event::FreshInstall(_));
    expect(&unrecorded, NAME, Inconclusive, "no fresh install was recorded");
}

#[test]
fn a_warning_fails_the_case_only_where_that_is_asked_for() {
    let mut run = run(&[map("kept", json!({}))], &[]);
    assert_eq!(run.judge().exit().code(), 0);
    run.spec.fail_on_warning = true;
    let result = run.judge();
    assert_eq!((result.verdict, result.exit().code()), (Fail, 1));
    assert!(result.reason.unwrap().starts_with("matches-fresh-install warned"));
}
