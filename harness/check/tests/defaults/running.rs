//! A Deployment with pods and a Service, for the checks that look at what runs.

use serde_json::{Value, json};
use upgauge_model::check::defaults::SECOND_RENDER;
use upgauge_model::recording::Event;

use crate::objects::{owned_by, workload};
use crate::run::{Run, object, status};
use crate::upgrade::{clean, rendered, with};

/// A clean upgrade that is judged by every default check.
pub fn upgrade() -> Run {
    let mut run = clean();
    let checks = upgauge_check::default_checks().into_iter().filter(|check| check.since != SECOND_RENDER);
    run.spec.checks = checks.map(|check| check.check(Some(SECOND_RENDER))).collect();
    run
}

pub fn template(version: &str) -> Value {
    let container = json!({"name": "main", "image": format!("shop:{version}"), "ports": [{"name": "http", "containerPort": 8080}]});
    json!({"metadata": {"labels": {"app": "shop", "version": version}}, "spec": {"containers": [container]}})
}

pub fn shop(kind: &str, template: Value) -> Value {
    workload(kind, "shop", json!({"selector": {"matchLabels": {"app": "shop"}}, "template": template}))
}

/// A ready pod of the workload.
pub fn pod(workload: &Value, name: &str) -> Value {
    let template = &workload["spec"]["template"];
    let pod = with(object("v1", "Pod", name, status("Ready", "True", "", "")), "/status/phase", "Running");
    owned_by(
        with(
            with(pod, "/spec", template["spec"].clone()),
            "/metadata/labels",
            template["metadata"]["labels"].clone(),
        ),
        workload,
    )
}

pub fn service(selector: Value) -> Value {
    rendered(
        "v1",
        "Service",
        "door",
        json!({"spec": {"selector": selector, "ports": [{"port": 80, "targetPort": "http"}]}}),
    )
}

/// The new pod is ready at 21 s, and the old one goes at the given time.
pub fn rollout(old: &Value, new: &Value, goes: f64) -> Run {
    let mut run = upgrade();
    run.object(3.0, old.clone()).object(3.0, pod(old, "old")).object(3.0, service(json!({"app": "shop"})));
    run.object(20.0, new.clone()).object(21.0, pod(new, "new")).event(goes, Event::Deleted(pod(old, "old")));
    run
}
