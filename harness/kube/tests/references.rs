//! What is read as a reference, and how it comes out in one set of objects.

use serde::Deserialize;
use serde_json::Value;
use upgauge_kube::references::{Address, Outcome, Snapshot, addresses, addresses_in_variable};

const WATCHED: [(&str, &str); 8] = [
    ("", "ConfigMap"),
    ("", "PersistentVolumeClaim"),
    ("", "Service"),
    ("", "ServiceAccount"),
    ("node.k8s.io", "RuntimeClass"),
    ("resource.k8s.io", "ResourceClaimTemplate"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("storage.k8s.io", "StorageClass"),
];

/// Each reference of a pod that has this spec, beside a ConfigMap `settings` with the key `a`.
fn of_pod(spec: &str) -> Vec<String> {
    let text = format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{namespace: n, name: p}}, spec: {{{spec}}}}}\n---\n\
         {{apiVersion: v1, kind: ConfigMap, metadata: {{namespace: n, name: settings}}, data: {{a: b}}}}"
    );
    let objects: Vec<Value> =
        serde_yaml::Deserializer::from_str(&text).map(|it| Value::deserialize(it).unwrap()).collect();
    let snapshot = Snapshot::new(&objects, WATCHED);
    let outcome = |it: &Outcome| if it.is_resolved() { "Resolved".to_owned() } else { format!("{it:?}") };
    snapshot.references().iter().map(|it| format!("{}: {}", it.target, outcome(&it.outcome))).collect()
}

#[test]
fn a_pod_refers_to_what_its_spec_names() {
    let mounted = "containers: [{name: c, volumeMounts: [{name: v, mountPath: /v}]}], volumes: [{name: v,";
    for (spec, expected) in [
        ("containers: [], serviceAccountName: x", "ServiceAccount/n/x: NoObject"),
        ("containers: [], priorityClassName: x", "PriorityClass/x: NoObject"),
        ("containers: [], runtimeClassName: x", "RuntimeClass/x: NoObject"),
        ("containers: [], imagePullSecrets: [{name: x}]", "Secret/n/x: Unknown"),
        (
            "containers: [], resourceClaims: [{name: c, resourceClaimTemplateName: x}]",
            "ResourceClaimTemplate/n/x: NoObject",
        ),
        (
            &format!("{mounted} persistentVolumeClaim: {{claimName: x}}}}]"),
            "PersistentVolumeClaim/n/x: NoObject",
        ),
        (&format!("{mounted} configMap: {{name: settings}}}}]"), "ConfigMap/n/settings: Resolved"),
        (
            &format!(
                "{mounted} projected: {{sources: [{{configMap: {{name: settings, items: [{{key: z, path: z}}]}}}}]}}}}]"
            ),
            "the key `z` of ConfigMap/n/settings: NoPart",
        ),
        (
            &format!("{mounted} ephemeral: {{volumeClaimTemplate: {{spec: {{storageClassName: x}}}}}}}}]"),
            "StorageClass/x: NoObject",
        ),
        (
            "containers: [{name: c, env: [{name: E, valueFrom: {resourceFieldRef: {containerName: d, resource: limits.cpu}}}]}]",
            "the container `d` of Pod/n/p: NoPart",
        ),
        (
            "containers: [{name: c, lifecycle: {preStop: {httpGet: {port: admin}}}}]",
            "the port `admin` of Pod/n/p: NoPart",
        ),
        (
            "containers: [{name: c, volumeMounts: [{name: v, mountPath: /v, subPathExpr: $(POD)}]}]",
            "the variable `POD` of Pod/n/p: NoPart",
        ),
        (
            "containers: [{name: c, args: [$(KUBERNETES_SERVICE_HOST)]}]",
            "the variable `KUBERNETES_SERVICE_HOST` of Pod/n/p: Resolved",
        ),
    ] {
        assert_eq!(of_pod(spec), [expected], "{spec}");
    }
}

#[test]
fn a_variable_may_come_from_env_from_with_its_prefix() {
    let found = of_pod(
        "containers: [{name: c, args: [$(X_a), $(a)], envFrom: [{prefix: X_, configMapRef: {name: settings}}]}]",
    );
    assert_eq!(
        found[1..],
        ["the variable `X_a` of Pod/n/p: Resolved", "the variable `a` of Pod/n/p: NoPart"]
    );
}

#[test]
fn what_is_optional_escaped_or_the_clusters_own_is_no_reference() {
    for spec in [
        "containers: [], serviceAccountName: default",
        "containers: [{name: c, envFrom: [{configMapRef: {name: x, optional: true}}]}]",
        "containers: [{name: c, env: [{name: E, valueFrom: {configMapKeyRef: {name: settings, key: z, optional: true}}}]}]",
        "containers: [{name: c, args: [$$(ESCAPED), '$(seq 3)']}]",
        "containers: [], volumes: [{name: v, configMap: {name: kube-root-ca.crt}}]",
    ] {
        assert_eq!(of_pod(spec), [""; 0], "{spec}");
    }
}

fn written(found: Vec<Address>) -> String {
    found.iter().map(Address::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn addresses_are_found_in_text_and_read_back_as_they_are_written() {
    for (setting, text, expected) in [
        ("", "--db=postgres://user:word@db:5432/app", "@db:5432"),
        ("", "http://api:8080/v1", "//api:8080"),
        ("", "api.shop.svc.cluster.local:80", "//api.shop.svc:80"),
        ("", "$(POD).peers.shop.svc", "//peers.shop.svc"),
        ("", "kafka-0.peers:9092,kafka-1.peers.bus:9092", "@peers:9092 @peers.bus:9092"),
        ("--cache-host", "cache", "@cache"),
        ("app.yaml", "db:\n  host: \"ledger\"\n  name: other\n# old: http://gone:80\n", "@ledger"),
        ("--name", "cache", ""),
        ("", "image: redis:7.2-alpine", ""),
        ("", "https://db.example.com:5432 http://localhost:80 10.0.0.1:80", ""),
        ("", "$(RELEASE)-db.shop.svc", ""),
    ] {
        assert_eq!(written(addresses(setting, text)), expected, "{text}");
        assert_eq!(written(addresses_in_variable("DB_HOST", &format!("redacted:0a1b {expected}"))), expected);
    }
}

#[test]
fn nothing_that_could_be_a_password_is_an_address_in_a_variable() {
    for (name, value, expected) in [
        ("DB_URL", "postgres://admin:1234/x@db/app?password=abc", "@db"),
        ("DB_URL", "jdbc:mysql://db/app?password=abc:1234", "@db"),
        ("DB_URL", "mysql://db/app?password=abc@def", ""),
        ("DB", "Server=db;Password=abc", "@db"),
        ("BASIC_AUTH", "admin:1234", ""),
        ("LOGIN", "@abc", ""),
        ("TOKEN_URL", "http://issuer:80", ""),
    ] {
        assert_eq!(written(addresses_in_variable(name, value)), expected, "{value}");
    }
}
