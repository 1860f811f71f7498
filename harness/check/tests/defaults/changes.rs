//! What an upgrade changed, and where its findings belong.

use serde_json::{Value, json};
use upgauge_model::check::Place;
use upgauge_model::recording::{Event, FreshInstall};
use upgauge_model::result::{Change, FieldChange, ReleaseChanges};

use crate::objects::stateful;
use crate::run::{Run, condition, watch};
use crate::running::{rollout, shop, template};
use crate::upgrade::{begun, clean, ready, rendered, with};

fn web(run: &Run) -> ReleaseChanges {
    let releases = run.judge().changes.unwrap().releases;
    releases.into_iter().find(|it| it.release == "HelmRelease/a/web").unwrap_or_default()
}

fn lines(fields: &[FieldChange]) -> Vec<String> {
    fields.iter().map(|it| format!("{}: {}", it.path, it.diff.join("|"))).collect()
}

fn diff(kind: &str, old: Value, new: Value) -> Vec<String> {
    let [old, new] = [old, new].map(|more| rendered("v1", kind, "it", more));
    web(clean().object(3.0, old).object(20.0, new)).objects.iter().flat_map(|it| lines(&it.fields)).collect()
}

#[test]
fn objects_are_added_removed_replaced_and_changed_within_the_upgrade_alone() {
    let map = |name: &str, value: &str| rendered("v1", "ConfigMap", name, json!({"data": {"a": value}}));
    let mut run = clean();
    for name in ["removed", "replaced", "changed", "same", "later"] {
        run.object(3.0, map(name, "1"));
    }
    run.object(20.0, map("added", "1")).object(20.0, map("changed", "2")).object(20.0, map("brief", "1"));
    for name in ["removed", "replaced", "brief"] {
        run.event(21.0, Event::Deleted(map(name, "1")));
    }
    run.object(22.0, with(map("replaced", "1"), "/metadata/uid", "other")).object(112.0, map("later", "2"));
    let release = web(&run);
    let found = Vec::from_iter(release.objects.iter().map(|it| format!("{} {}", it.change, it.object)));
    let expected = ["removed", "replaced", "added", "changed"].map(|it| format!("{it} ConfigMap/a/{it}"));
    assert_eq!(found, [&expected[..], &["temporary ConfigMap/a/brief".to_owned()]].concat());
    assert_eq!(release.unchanged, 2);
}

#[test]
fn noise_is_no_change() {
    let state = |number: &str| {
        let annotations =
            json!({"deployment.kubernetes.io/revision": number, "reconcile.fluxcd.io/requestedAt": number});
        let more = json!({"metadata": {"resourceVersion": number, "annotations": annotations}, "status": {"a": number}});
        let mut object = rendered("v1", "ConfigMap", "it", more);
        object["metadata"]["labels"]["helm.sh/chart"] = number.into();
        object
    };
    let release = web(clean().object(3.0, state("1")).object(20.0, state("2")));
    assert_eq!((release.objects, release.relabelled), (vec![], 1));
}

#[test]
fn items_are_matched_by_name_and_their_order_counts() {
    let env = |names: &[&str]| json!({"env": Vec::from_iter(names.iter().map(|it| json!({"name": it})))});
    assert_eq!(diff("Thing", env(&["A", "B"]), env(&["C", "A", "B"])), ["env[C]: +name: C"]);
    assert!(diff("Thing", env(&["A", "B"]), env(&["B", "A"]))[0].starts_with("env (order): "));
    assert_eq!(diff("Thing", json!({"port": 80}), json!({"port": "80"})), ["port: -80|+\"80\""]);
    assert_eq!(diff("Thing", json!({}), json!({"emptyDir": {}})), ["emptyDir: +{}"]);
}

#[test]
fn a_long_text_shows_the_lines_that_differ() {
    let file = |at: &str| json!({"data": {"app.conf": String::from_iter((0..500).map(|n| format!("{n}\n"))).replace("\n250\n", at)}});
    let expected = "data[\"app.conf\"]:  248| 249|-250|+new| 251| 252";
    assert_eq!(diff("ConfigMap", file("\n250\n"), file("\nnew\n")), [expected]);
}

#[test]
fn a_secret_value_never_shows_and_its_change_does() {
    let open = |value: &str| json!({"data": {"password": value}});
    assert_eq!(diff("Secret", open("hunter2"), open("hunter3")), ["data.password: -(hidden)|+(hidden)"]);
    assert_eq!(diff("Secret", json!({}), open("hunter3")), ["data.password: +(hidden)"]);
    let digest = |digit: &str| json!({"url": format!("db://u:redacted:{}@host", digit.repeat(16))});
    assert_eq!(diff("Thing", digest("a"), digest("b")), ["url: -db://u:(hidden)@host|+db://u:(hidden)@host"]);
}

#[test]
fn a_rollout_has_its_image_its_pods_and_its_services_availability() {
    let [old, new] = ["1", "2"].map(|version| shop("Deployment", template(version)));
    let release = web(&rollout(&old, &new, 22.0));
    let ([image], [restart], [door]) = (&release.images[..], &release.restarts[..], &release.services[..])
    else {
        panic!("{release:#?}")
    };
    assert_eq!((image.old.as_deref(), image.new.as_deref()), (Some("shop:1"), Some("shop:2")));
    assert_eq!(
        (restart.pods, restart.stopped.join(","), restart.started.join(",")),
        (1, "old".into(), "new".into())
    );
    assert_eq!((&door.ready[..], door.outages()), (&[(10.0, 1), (21.0, 2), (22.0, 1)][..], vec![]));
    assert_eq!(web(&rollout(&old, &new, 19.5)).services[0].outages(), [(19.5, Some(21.0))]);
}

#[test]
fn a_refused_stateful_set_names_its_field_and_its_file() {
    let error = "Helm upgrade failed: cannot patch \"db\" with kind StatefulSet: StatefulSet.apps \"db\" is invalid: \
                 spec: Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden";
    let conditions = json!([condition("Ready", "False", "UpgradeFailed", error)]);
    let db = |service: &str, replicas| {
        with(with(stateful("db", "data"), "/spec/serviceName", service), "/spec/replicas", replicas)
    };
    let mut run = begun();
    run.object(3.0, db("db", 1))
        .object(12.0, with(ready("web", "2.0.0", "old"), "/status/conditions", conditions));
    run.spec.places.insert("StatefulSet/a/db".into(), Place { file: "chart/db.yaml".into(), line: Some(2) });
    let finding = |run: &Run| {
        run.judge().checks.into_iter().find(|it| it.name == "converged").unwrap().findings.remove(0)
    };
    assert_eq!(finding(&run).refused.unwrap().fields, [], "only a fresh install has the new values");

    run.event(
        109.0,
        Event::FreshInstall(FreshInstall { objects: vec![db("peers", 3)], ..FreshInstall::default() }),
    );
    let finding = finding(&run);
    assert_eq!(lines(&finding.refused.unwrap().fields), ["spec.serviceName: -db|+peers"]);
    assert_eq!((finding.file.as_deref(), finding.line), (Some("chart/db.yaml"), Some(2)));
    assert_eq!(web(&run).objects[0].change, Change::Refused);
}

#[test]
fn a_gap_or_a_short_recording_casts_doubt() {
    assert_eq!(clean().judge().changes.unwrap().doubt, None);
    for run in [clean().with_gap(watch("", "Pod"), 20.0, 21.0), clean().cut_short()] {
        assert!(run.judge().changes.unwrap().doubt.is_some());
    }
}
