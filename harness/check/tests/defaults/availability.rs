//! `stays-available`.

use serde_json::{Value, json};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict::{Fail, NotApplicable, Pass, Warn};

use crate::objects::claim;
use crate::run::{Run, object};
use crate::running::{pod, rollout, service, shop, template, upgrade};
use crate::upgrade::{expect, kustomization, with};

const AVAILABLE: &str = "stays-available";

fn versions(kind: &str) -> [Value; 2] {
    ["1", "2"].map(|version| shop(kind, template(version)))
}

fn surging() -> Run {
    let [old, new] = versions("Deployment");
    rollout(&old, &new, 22.0)
}

#[test]
fn a_rollout_that_surges_passes_and_so_does_a_deliberate_removal() {
    expect(&surging(), AVAILABLE, Pass, "1 workload and 1 Service went on serving");
    let mut run = surging();
    let [_, new] = versions("Deployment");
    for gone in [pod(&new, "new"), new, service(json!({}))] {
        run.event(30.0, Event::Deleted(gone));
    }
    expect(&run, AVAILABLE, NotApplicable, "");
}

#[test]
fn a_workload_that_is_made_again_fails_unless_its_pods_were_left_running() {
    let [old, new] = versions("Deployment");
    let new = with(new, "/metadata/uid", "other");
    let result = expect(
        rollout(&old, &new, 19.5).event(19.0, Event::Deleted(old.clone())),
        AVAILABLE,
        Fail,
        "was deleted with its pods",
    );
    let [finding] = &result.findings[..] else { panic!("{result:#?}") };
    assert_eq!((&*finding.object, &*finding.consequences[0].object), ("Deployment/a/shop", "Service/a/door"));
    assert!(finding.consequences[0].detail.contains("for 1.5 s"), "{finding:#?}");

    let orphaning = with(
        with(old.clone(), "/metadata/finalizers", json!(["orphan"])),
        "/metadata/deletionTimestamp",
        "now",
    );
    expect(rollout(&old, &new, 22.0).object(19.0, orphaning), AVAILABLE, Pass, "");
}

#[test]
fn a_renamed_kustomization_fails_whichever_of_the_two_is_quicker() {
    let by = |object: Value, name: &str| {
        let labels =
            json!({"kustomize.toolkit.fluxcd.io/name": name, "kustomize.toolkit.fluxcd.io/namespace": "a"});
        with(object, "/metadata/labels", labels)
    };
    let [web, _] = versions("Deployment");
    let moved = |apps: Value, uid: &str| {
        let mut run = upgrade();
        run.object(3.0, apps.clone()).event(19.0, Event::Deleted(apps));
        for object in [web.clone(), claim("files")] {
            let uid = format!("{}{uid}", object["metadata"]["uid"].as_str().unwrap());
            run.object(3.0, by(object.clone(), "apps"))
                .object(20.0, with(by(object, "retail"), "/metadata/uid", uid));
        }
        run
    };
    let apps = |prune: bool| with(kustomization("True", "", ""), "/spec/prune", prune);
    expect(
        &moved(apps(true), "-2"),
        AVAILABLE,
        Fail,
        "Kustomization/a/apps was deleted, so Deployment/a/shop was deleted",
    );
    for (name, verdict) in [(AVAILABLE, Fail), ("state-survives", Fail)] {
        expect(&moved(apps(true), ""), name, verdict, "only by luck");
        expect(&moved(apps(false), ""), name, Pass, "");
        expect(&moved(with(apps(true), "/spec/suspend", true), ""), name, Pass, "");
    }
}

#[test]
fn a_selector_that_no_running_pod_has_warns_however_the_watches_lag() {
    let selecting = |version: &str| service(json!({"app": "shop", "version": version}));
    let mut run = surging();
    run.object(4.0, selecting("1"));
    let result = expect(
        run.clone().object(19.9, selecting("2")),
        AVAILABLE,
        Warn,
        "Service/a/door had no ready endpoint for 1.1 s",
    );
    let finding = &result.findings[0];
    assert_eq!(finding.field.as_deref(), Some("/spec/selector"));
    assert!(
        finding.new.as_ref().unwrap().contains("\"2\"") && finding.remedy.contains("version"),
        "{finding:#?}"
    );
    expect(run.object(21.5, selecting("2")), AVAILABLE, Warn, "as long as a new pod takes to start");
}

#[test]
fn a_selector_that_leads_nowhere_for_good_is_no_passing_outage() {
    expect(surging().object(19.0, service(json!({"app": "other"}))), AVAILABLE, Pass, "");
}

#[test]
fn a_target_port_that_only_new_pods_have_warns() {
    let [old, mut new] = versions("Deployment");
    new["spec"]["template"]["spec"]["containers"][0]["ports"][0]["name"] = "web".into();
    let renamed =
        with(service(json!({"app": "shop"})), "/spec/ports", json!([{"port": 80, "targetPort": "web"}]));
    expect(rollout(&old, &new, 22.0).object(19.9, renamed), AVAILABLE, Warn, "target port changed");
}

#[test]
fn a_strategy_that_stops_every_pod_warns_if_a_service_is_left_without_one() {
    let [old, new] = versions("Deployment");
    let recreating = with(new.clone(), "/spec/strategy/type", "Recreate");
    expect(
        &rollout(&old, &recreating, 20.5),
        AVAILABLE,
        Warn,
        "stops all its pods before it starts new ones, so Service/a/door",
    );
    let hasty = with(new, "/spec/strategy/rollingUpdate/maxUnavailable", "100%");
    expect(&rollout(&old, &hasty, 21.1), AVAILABLE, Warn, "may stop all its pods at once");
    let [old, new] = versions("StatefulSet");
    expect(&rollout(&old, &new, 20.5), AVAILABLE, Warn, "its only pod");
    let counts = json!({"observedGeneration": 1, "desiredNumberScheduled": 1, "updatedNumberScheduled": 1, "numberAvailable": 1});
    let [old, new] = versions("DaemonSet").map(|it| with(it, "/status", counts.clone()));
    expect(&rollout(&old, &new, 20.5), AVAILABLE, Pass, "");
}

#[test]
fn fewer_ready_pods_than_the_strategy_promises_warn() {
    let [old, new] = versions("Deployment");
    let result = expect(&rollout(&old, &new, 20.5), AVAILABLE, Warn, "had 0 ready pods at 20.50 s");
    assert_eq!((result.findings.len(), result.findings[0].consequences.len()), (1, 1));
}

#[test]
fn replicas_that_fall_until_an_autoscaler_acts_warn_and_a_deliberate_cut_does_not() {
    let [old, new] = versions("Deployment");
    let mut run = rollout(&with(old, "/spec/replicas", 4), &new, 22.0);
    expect(&run, AVAILABLE, Pass, "");
    let spec = json!({"spec": {"scaleTargetRef": {"kind": "Deployment", "name": "shop"}, "minReplicas": 4}});
    run.object(20.0, object("autoscaling/v2", "HorizontalPodAutoscaler", "demand", spec));
    expect(&run, AVAILABLE, Warn, "from 4 replicas to 1 until HorizontalPodAutoscaler/a/demand");
}
