//! `config-reaches-pods`.

use serde_json::{Value, json};
use upgauge_model::result::Verdict::{Pass, Warn};

use crate::run::Run;
use crate::running::{pod, rollout, shop, template, upgrade};
use crate::upgrade::{expect, rendered, with};

const CONFIG: &str = "config-reaches-pods";

fn settings(kind: &str, size: &str) -> Value {
    rendered("v1", kind, "settings", json!({"data": {"size": size, "name": "pool"}}))
}

fn reading(version: &str, field: &str, how: Value) -> Value {
    let mut template = with(
        template(version),
        "/spec/volumes",
        json!([{"name": "files", "configMap": {"name": "settings"}}]),
    );
    template["spec"]["containers"][0][field] = how;
    shop("Deployment", template)
}

fn from_map(version: &str) -> Value {
    reading(version, "envFrom", json!([{"configMapRef": {"name": "settings"}}]))
}

fn changed_under(workload: &Value, kind: &str) -> Run {
    let mut run = upgrade();
    run.object(3.0, workload.clone()).object(3.0, pod(workload, "old"));
    run.object(2.0, settings(kind, "ten")).object(20.0, settings(kind, "forty")).clone()
}

#[test]
fn only_what_is_read_at_start_needs_a_restart() {
    let key = |key: &str| json!([{"name": "IT", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": key}}}]);
    let mount = |file: &str| json!([{"name": "files", "mountPath": "/etc/it", "subPath": file}]);
    for (workload, verdict) in [
        (from_map("1"), Warn),
        (reading("1", "env", key("size")), Warn),
        (reading("1", "env", key("name")), Pass),
        (reading("1", "volumeMounts", mount("size")), Warn),
        (reading("1", "volumeMounts", mount("name")), Pass),
        (reading("1", "volumeMounts", mount("")), Pass),
        (
            with(
                reading("1", "env", json!([])),
                "/spec/template/spec/initContainers",
                json!([{"volumeMounts": mount("")}]),
            ),
            Warn,
        ),
    ] {
        expect(&changed_under(&workload, "ConfigMap"), CONFIG, verdict, "");
    }
}

#[test]
fn a_finding_has_a_config_map_s_values_and_not_a_secret_s() {
    let result = expect(
        &changed_under(&from_map("1"), "ConfigMap"),
        CONFIG,
        Warn,
        "ConfigMap/a/settings changed at /data/size, so Deployment/a/shop",
    );
    assert_eq!(
        [&result.findings[0].old, &result.findings[0].new].map(Option::as_deref),
        [Some("\"ten\""), Some("\"forty\"")]
    );
    let run = changed_under(&reading("1", "envFrom", json!([{"secretRef": {"name": "settings"}}])), "Secret");
    let result = expect(&run, CONFIG, Warn, "Secret/a/settings changed at /data/size");
    assert!(!format!("{result:?}").contains("forty"));
}

#[test]
fn a_restart_counts_only_after_the_change() {
    for (changed, verdict) in [(19.0, Pass), (25.0, Warn)] {
        let mut run = rollout(&from_map("1"), &from_map("2"), 22.0);
        expect(
            run.object(2.0, settings("ConfigMap", "ten")).object(changed, settings("ConfigMap", "forty")),
            CONFIG,
            verdict,
            "",
        );
    }
}

#[test]
fn reloader_is_allowed_for_where_it_would_act() {
    for (annotations, verdict) in [
        (json!({"reloader.stakater.com/auto": "true"}), Pass),
        (json!({"configmap.reloader.stakater.com/reload": "other, sett.*"}), Pass),
        (json!({"configmap.reloader.stakater.com/reload": "other"}), Warn),
        (json!({"secret.reloader.stakater.com/auto": "true"}), Warn),
        (json!({"reloader.stakater.com/search": "true"}), Warn),
        (
            json!({"reloader.stakater.com/auto": "true", "configmaps.exclude.reloader.stakater.com/reload": "settings"}),
            Warn,
        ),
    ] {
        expect(
            &changed_under(&with(from_map("1"), "/metadata/annotations", annotations), "ConfigMap"),
            CONFIG,
            verdict,
            "",
        );
    }
}

#[test]
fn a_template_that_waits_for_its_pods_to_be_deleted_warns() {
    let [old, new] = ["1", "2"]
        .map(|version| with(shop("StatefulSet", template(version)), "/spec/updateStrategy/type", "OnDelete"));
    let mut run = upgrade();
    expect(
        run.object(3.0, old).object(20.0, with(new.clone(), "/status/updatedReplicas", 0)),
        CONFIG,
        Warn,
        "OnDelete",
    );
    expect(run.object(30.0, new), CONFIG, Pass, "");
}
