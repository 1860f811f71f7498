//! What a kubelet refuses.

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use serde_json::{Value, from_value, json};
use upgauge_kube::kubelet::{self, Keys, Need, Presence};

fn container(mut fields: Value) -> Container {
    fields["name"] = json!("main");
    from_value(fields).unwrap()
}

/// The first refusal if the object has the key `a` and the binary key `b`, and if it is gone.
fn messages(needs: &[Need]) -> [String; 2] {
    let present = Presence::Present(Keys::of(&json!({"data": {"a": ""}, "binaryData": {"b": ""}})));
    assert!(needs.iter().all(|need| need.refusal(&Presence::Assumed).is_none()));
    [present, Presence::Missing]
        .map(|it| needs.iter().find_map(|need| need.refusal(&it)).map(|it| it.message).unwrap_or_default())
}

#[test]
fn a_variable_needs_its_object_and_its_key_unless_it_is_optional() {
    let env = |from: Value| json!({"env": [{"name": "X", "valueFrom": from}]});
    for (fields, expected) in [
        (env(json!({"secretKeyRef": {"name": "s", "key": "a"}})), ["", "secret \"s\" not found"]),
        (
            env(json!({"secretKeyRef": {"name": "s", "key": "z"}})),
            ["couldn't find key z in Secret ns/s", "secret \"s\" not found"],
        ),
        (
            env(json!({"configMapKeyRef": {"name": "c", "key": "b"}})),
            ["couldn't find key b in ConfigMap ns/c", "configmap \"c\" not found"],
        ),
        (env(json!({"configMapKeyRef": {"name": "c", "key": "z", "optional": true}})), ["", ""]),
        (json!({"envFrom": [{"configMapRef": {"name": "c"}}]}), ["", "configmap \"c\" not found"]),
        (json!({"envFrom": [{"secretRef": {"name": "s", "optional": true}}]}), ["", ""]),
    ] {
        assert_eq!(messages(&Need::of_variables("ns", &container(fields.clone()))), expected, "{fields}");
    }
}

#[test]
fn a_volume_needs_its_object_and_its_items_if_a_container_mounts_it() {
    let item = |key: &str| json!([{"key": key, "path": "file"}]);
    let (no_secret, no_map) = ("secret \"s\" not found", "configmap \"c\" not found");
    for (mut volume, expected) in [
        (json!({"configMap": {"name": "c", "items": item("b")}}), ["", no_map]),
        (
            json!({"configMap": {"name": "c", "items": item("z")}}),
            ["configmap references non-existent config key: z", no_map],
        ),
        (json!({"secret": {"secretName": "s", "items": item("z"), "optional": true}}), ["", ""]),
        (
            json!({"projected": {"sources": [{"secret": {"name": "s", "items": item("z")}}]}}),
            ["references non-existent secret key: z", no_secret],
        ),
        (json!({"projected": {"sources": [{"configMap": {"name": "kube-root-ca.crt"}}]}}), ["", ""]),
        (json!({"csi": {"driver": "d", "nodePublishSecretRef": {"name": "s"}}}), ["", no_secret]),
    ] {
        volume["name"] = json!("v");
        let mut pod: PodSpec = from_value(json!({"volumes": [volume], "containers": []})).unwrap();
        assert_eq!(Need::of_volumes("ns", &pod), []);
        pod.init_containers =
            Some(vec![container(json!({"volumeMounts": [{"name": "v", "mountPath": "/v"}]}))]);
        let found = messages(&Need::of_volumes("ns", &pod))
            .map(|it| it.replace("MountVolume.SetUp failed for volume \"v\" : ", ""));
        assert_eq!(found, expected, "{volume}");
    }
}

fn refusal(shared: Value, fields: Value) -> Option<String> {
    let pod: Pod = from_value(json!({"spec": {"securityContext": shared, "containers": []}})).unwrap();
    kubelet::refusal(&pod, &container(fields)).map(|it| it.message)
}

#[test]
fn a_containers_own_security_context_wins_field_by_field() {
    for (shared, own, refused) in [
        (json!({"runAsNonRoot": true}), json!({"runAsUser": 0}), true),
        (json!({"runAsUser": 0}), json!({"runAsNonRoot": true}), true),
        (json!({"runAsNonRoot": true, "runAsUser": 0}), json!({"runAsUser": 7}), false),
        (json!({"runAsNonRoot": true}), json!({"runAsUser": 0, "runAsNonRoot": false}), false),
        (json!({"runAsNonRoot": true}), json!({}), false),
    ] {
        assert_eq!(
            refusal(shared.clone(), json!({"securityContext": own})).is_some(),
            refused,
            "{shared} {own}"
        );
    }
}

#[test]
fn an_image_needs_a_name_that_can_be_parsed() {
    let is_refused = |image: &str| refusal(json!({}), json!({"image": image})).is_some();
    let pinned = format!("a.example/b:1@sha256:{}", "0f".repeat(32));
    for image in
        ["nginx", "a.example:5000/b/c--d__e:v1.2_RC-3", "Host.Example/b", "[::1]:5000/b", "redis:7", &pinned]
    {
        assert!(!is_refused(image), "{image}");
    }
    for image in [
        "a/b:",
        ":1",
        "/b:1",
        "a//b",
        "a/B",
        "a/b:1:2",
        "a/b:1.0+x",
        "a/b:%!s(<nil>)",
        "a/b@sha256:0f",
        "https://a/b",
    ] {
        assert!(is_refused(image), "{image}");
    }
}

#[test]
fn a_sub_path_needs_a_value_for_each_variable() {
    let mounts = json!([{"name": "v", "mountPath": "/v", "subPathExpr": "$$(NOT)/$(POD)"}]);
    let with = |env: Value| refusal(json!({}), json!({"volumeMounts": mounts, "env": env}));
    assert_eq!(with(json!([])).as_deref(), Some("missing value for POD"));
    assert_eq!(with(json!([{"name": "POD", "value": "a"}])), None);
}

#[test]
fn a_raw_disk_cannot_be_mounted() {
    let mounts = container(json!({"volumeMounts": [{"name": "v", "mountPath": "/v"}]}));
    let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "disk"}}]);
    let pod: PodSpec = from_value(json!({"volumes": volumes, "containers": [mounts]})).unwrap();
    assert!(kubelet::wrong_volume_mode(&pod, "disk", "Block").is_some());
    assert_eq!(kubelet::wrong_volume_mode(&pod, "disk", "Filesystem"), None);
}

#[test]
fn only_a_liveness_probe_on_a_missing_port_leaves_the_container_ready() {
    for (probe, effect) in
        [("startupProbe", (true, true)), ("readinessProbe", (false, true)), ("livenessProbe", (false, false))]
    {
        let errors = |port: Value| {
            let ports = json!([{"name": "web", "containerPort": 80}]);
            kubelet::probe_errors(&container(json!({"ports": ports, probe: {"tcpSocket": {"port": port}}})))
        };
        assert_eq!([errors(json!("web")), errors(json!(81))], [[], []]);
        let [error] = &errors(json!("http"))[..] else { panic!("{probe}") };
        assert_eq!((error.never_started, error.never_ready), effect);
    }
}
