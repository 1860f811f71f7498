//! `state-survives`: data that is out of reach, addresses, and how findings are counted and grouped.

use serde_json::{Value, json};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict::{Fail, Pass, Warn};

use crate::objects::{claim, stateful, workload};
use crate::run::{Run, condition, object};
use crate::running::service;
use crate::upgrade::{clean, expect, failed, rendered, with};

const STATE: &str = "state-survives";

fn changed(old: Value, new: Value) -> Run {
    clean().object(3.0, old).object(20.0, new).clone()
}

fn database(container: Value, pod: Value) -> Value {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "files"}}, {"name": "scratch", "emptyDir": {}}]);
    let pod = with(with(pod, "/volumes", volumes), "/containers", json!([with(container, "/name", "main")]));
    workload("Deployment", "db", json!({"template": {"spec": pod}}))
}

fn at(path: &str, folder: &str) -> Value {
    json!({"volumeMounts": [{"name": "data", "mountPath": path, "subPath": folder}]})
}

#[test]
fn a_container_must_find_its_files_where_it_left_them() {
    let plain = || at("/data", "");
    let told = |path: &str| with(plain(), "/env", json!([{"name": "PGDATA", "value": path}]));
    let beside = |path: &str, data: &str| json!({"volumeMounts": [{"name": "data", "mountPath": data}, {"name": "scratch", "mountPath": path}]});
    let mover = json!({"initContainers": [with(at("/old", ""), "/name", "move")]});
    let granter = json!({"initContainers": [with(with(at("/old", ""), "/name", "own"), "/command", json!(["chown", "-R"]))]});
    let user = || with(plain(), "/securityContext/runAsUser", 1001);
    for (old, new, pod, verdict, words) in [
        (plain(), with(at("/data/", ""), "/image", "db:2"), json!({}), Pass, ""),
        (plain(), at("/data", "tables"), json!({}), Fail, "finds the volume's folder /tables at /data"),
        (at("/data", "tables"), plain(), json!({}), Fail, "its files are in /tables"),
        (at("/data/tables", "tables"), plain(), json!({}), Pass, ""),
        (plain(), at("/data", "tables"), mover, Warn, "init container move"),
        (plain(), at("/data", "tables"), granter, Fail, ""),
        (plain(), at("/var/db", ""), json!({}), Fail, "nothing tells it so"),
        (at("/db/data", ""), at("/db", ""), json!({}), Fail, "now has its files at /db"),
        (
            plain(),
            with(at("/var/db", ""), "/args", json!(["--dir=/var/db"])),
            json!({}),
            Warn,
            "must name the new path",
        ),
        (plain(), beside("/data", "/backup"), json!({}), Fail, "no longer at /data"),
        (plain(), beside("/data/tables", "/data"), json!({}), Warn, "over its folder"),
        (told("redacted:1"), told("redacted:2"), json!({}), Fail, "another PGDATA"),
        (plain(), told("redacted:2"), json!({}), Warn, "another PGDATA"),
        (plain(), user(), json!({}), Warn, "no fsGroup"),
        (plain(), user(), json!({"securityContext": {"fsGroup": 1001}}), Pass, ""),
    ] {
        expect(
            changed(database(old, json!({})), database(new, pod)).object(3.0, claim("files")),
            STATE,
            verdict,
            words,
        );
    }
}

#[test]
fn a_folder_on_the_node_that_is_left_behind_warns() {
    let on = |path: &str| {
        with(
            database(at("/data", ""), json!({})),
            "/spec/template/spec/volumes",
            json!([{"name": "data", "hostPath": {"path": path}}]),
        )
    };
    expect(&changed(on("/var/lib/db"), on("/srv/db")), STATE, Warn, "wrote to /var/lib/db");
    assert_ne!(changed(on("/run/a"), on("/run/b")).judge().checks[3].verdict, Warn);
}

#[test]
fn the_claims_of_one_template_are_one_finding() {
    let mut run = changed(stateful("db", "data"), stateful("db", "store"));
    let result = expect(run.object(3.0, claim("data-db-0")).object(3.0, claim("data-db-1")), STATE, Fail, "");
    assert_eq!(result.findings.len(), 1);
    assert!(result.findings[0].consequences.iter().any(|it| it.object.ends_with("data-db-1")), "{result:#?}");
    expect(
        run.object(21.0, with(stateful("db", "data"), "/spec/ordinals/start", 1)),
        STATE,
        Fail,
        "data-db-0 is no longer used",
    );
}

#[test]
fn what_goes_with_a_namespace_is_listed_under_it() {
    let namespace = with(object("v1", "Namespace", "a", json!({})), "/metadata/namespace", "");
    let volume = object(
        "v1",
        "PersistentVolume",
        "disk",
        json!({"metadata": {"namespace": ""}, "spec": {"claimRef": {"namespace": "a", "name": "files"}}}),
    );
    let mut run = clean();
    for object in [namespace, claim("files"), volume] {
        run.object(3.0, object.clone()).event(20.0, Event::Deleted(object));
    }
    let result = expect(&run, STATE, Fail, "Namespace/a was deleted");
    assert_eq!((result.findings.len(), result.findings[0].consequences.len()), (1, 2));
}

#[test]
fn only_the_user_s_objects_are_counted() {
    let mut run = clean();
    run.object(0.5, object("v1", "Namespace", "before-any-step", json!({})))
        .object(3.0, object("v1", "Namespace", "kube-system", json!({})));
    run.object(
        3.0,
        object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "alerts.notification.toolkit.fluxcd.io",
            json!({}),
        ),
    );
    expect(
        run.object(3.0, object("v1", "Namespace", "upgauge-canary", json!({}))).object(3.0, claim("files")),
        STATE,
        Pass,
        "1 object survived",
    );
}

#[test]
fn a_secret_loses_nothing_by_a_new_key_or_a_new_name() {
    let secret = |name: &str, data: Value| object("v1", "Secret", name, json!({"data": data}));
    let old = || secret("db", json!({"password": "a"}));
    expect(&changed(old(), secret("db", json!({"password": "a", "user": "b"}))), STATE, Pass, "");
    expect(&changed(old(), secret("db", json!({"user": "b"}))), STATE, Warn, "changed at /data/password");
    for (value, verdict) in [("a", Pass), ("b", Warn)] {
        expect(
            changed(old(), secret("db-2", json!({"password": value}))).event(21.0, Event::Deleted(old())),
            STATE,
            verdict,
            "",
        );
    }
}

fn crd(fields: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"properties": {"spec": fields}}});
    let spec = json!({"group": "example.com", "names": {"kind": "Widget"}, "versions": [{"name": "v1", "storage": true, "schema": schema}]});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "widgets.example.com",
        json!({"spec": spec}),
    )
}

#[test]
fn a_schema_must_keep_the_fields_that_are_stored() {
    let widget = |spec: Value| {
        rendered("example.com/v1", "Widget", "first", json!({"spec": spec, "status": {"old": 1}}))
    };
    let ports = |names: Value| json!({"properties": {"ports": {"items": {"properties": names}}}});
    let old = || crd(ports(json!({"name": {}, "weight": {"default": 1}})));
    for (new, weight, verdict) in [
        (ports(json!({"name": {}})), 5, Fail),
        (ports(json!({"name": {}})), 1, Pass),
        (ports(json!({"name": {}, "weight": {}, "colour": {}})), 5, Pass),
        (json!({"x-kubernetes-preserve-unknown-fields": true}), 5, Pass),
    ] {
        let mut run = changed(old(), crd(new));
        run.object(4.0, widget(json!({"ports": [{"name": "a", "weight": weight}]})));
        expect(
            &run,
            STATE,
            verdict,
            if verdict == Fail { "Widget/a/first loses its /spec/ports/0/weight" } else { "" },
        );
        let migrated = with(widget(json!({"ports": [{"name": "a", "share": 5}]})), "/metadata/generation", 2);
        expect(run.object(21.0, migrated), STATE, Pass, "");
    }
}

#[test]
fn a_custom_resource_that_asks_for_storage_must_stay() {
    for (spec, verdict) in [(json!({"storage": {"size": "1Gi"}}), Fail), (json!({"storage": "memory"}), Pass)]
    {
        let old = rendered("example.com/v1", "Widget", "first", json!({"spec": spec}));
        expect(
            changed(old.clone(), with(old, "/metadata/uid", "other")).object(2.0, crd(json!({}))),
            STATE,
            verdict,
            "",
        );
    }
}

#[test]
fn an_address_that_will_change_warns() {
    let of_type = |kind: &str| {
        with(with(service(json!({"app": "shop"})), "/spec/type", kind), "/spec/clusterIP", "10.0.0.1")
    };
    let again = |it| with(it, "/metadata/uid", "other");
    let pinned = || with(of_type("LoadBalancer"), "/spec/loadBalancerIP", "192.0.2.1");
    for (old, new, verdict) in [
        (of_type("LoadBalancer"), again(of_type("LoadBalancer")), Warn),
        (of_type("LoadBalancer"), of_type("ClusterIP"), Warn),
        (of_type("ClusterIP"), of_type("LoadBalancer"), Pass),
        (pinned(), again(pinned()), Pass),
        (of_type("ClusterIP"), with(again(of_type("ClusterIP")), "/spec/clusterIP", "10.0.0.2"), Warn),
    ] {
        expect(changed(old, new).object(3.0, claim("files")), STATE, verdict, "");
    }
    let mut run = changed(of_type("LoadBalancer"), with(of_type("LoadBalancer"), "/metadata/name", "gate"));
    expect(run.event(21.0, Event::Deleted(of_type("LoadBalancer"))), STATE, Warn, "it was renamed");
}

#[test]
fn what_waits_for_a_release_that_failed_is_listed_under_it() {
    let waiting = |name: &str, on: &str| {
        let conditions = json!([condition("Ready", "False", "DependencyNotReady", "")]);
        with(
            with(failed(name, "1.0.0"), "/status/conditions", conditions),
            "/spec/dependsOn",
            json!([{"name": on}]),
        )
    };
    let mut run = clean();
    run.object(20.0, failed("db", "1.0.0"))
        .object(20.0, waiting("api", "db"))
        .object(20.0, waiting("ui", "api"));
    let result = expect(&run, "converged", Fail, "HelmRelease/a/db has Ready=False");
    assert_eq!((result.findings.len(), result.findings[0].consequences.len()), (1, 2));
    assert_eq!(expect(run.object(21.0, waiting("db", "ui")), "converged", Fail, "").findings.len(), 3);
}
