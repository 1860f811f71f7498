//! The admission objects that disarm a cluster.

use serde_json::{Value, json};
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP};
use upgauge_kube::object::Key;

const API: &str = "admissionregistration.k8s.io/v1";
/// Of the webhook's configuration, and of the policy.
pub const NAME: &str = "upgauge";
const WORKLOADS: [&str; 3] = ["daemonsets", "deployments", "statefulsets"];
const WRITES: [&str; 2] = ["CREATE", "UPDATE"];

/// The policy refuses whatever has this label, which is how it is seen to act.
pub const REFUSED_LABEL: &str = "upgauge.invalid/refused";
pub const REFUSAL: &str = "upgauge lets nothing reach outside the test cluster";

fn rule(groups: &[&str], resources: &[&str]) -> Value {
    json!({"apiGroups": groups, "apiVersions": ["*"], "operations": WRITES, "resources": resources})
}

fn webhook_configurations() -> Value {
    rule(
        &["admissionregistration.k8s.io"],
        &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
    )
}

/// Sends everything that [`super::admit`] may change to it, and LimitRanges, to show that it answers.
pub fn webhook(client_config: Value) -> Value {
    let flux =
        ["source", "kustomize", "helm", "notification", "image"].map(|it| format!("{it}.toolkit.fluxcd.io"));
    let mut groups: Vec<&str> = flux.iter().map(String::as_str).collect();
    groups.extend(["fluxcd.controlplane.io", "apiregistration.k8s.io", "apiextensions.k8s.io"]);
    let webhook = json!({
        "name": "guard.upgauge.invalid",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "timeoutSeconds": 30,
        "clientConfig": client_config,
        "rules": [rule(&groups, &["*"]), rule(&[""], &["limitranges"]), rule(&["apps"], &WORKLOADS)],
        "matchConditions": [{
            "name": "only-crds-that-convert",
            "expression": "request.kind.kind != 'CustomResourceDefinition' \
                || (has(object.spec.conversion) && object.spec.conversion.strategy == 'Webhook')",
        }, {
            "name": "only-workloads-that-wait",
            "expression": "request.kind.group != 'apps' || has(object.spec.minReadySeconds)",
        }],
    });
    json!({"apiVersion": API, "kind": "MutatingWebhookConfiguration", "metadata": {"name": NAME}, "webhooks": [webhook]})
}

/// Gives every other webhook a condition that is never true.
pub fn skipping_webhooks(api_version: &str) -> [Value; 2] {
    skipping_webhooks_but(api_version, &[])
}

/// Likewise, but for the webhooks that one of these releases and Kustomizations applies, or that a real pod registers.
pub fn skipping_webhooks_but(api_version: &str, real: &[Key]) -> [Value; 2] {
    let labels = "(has(object.metadata.labels) ? object.metadata.labels : {})";
    let applies = |key: &Key| {
        let group = if key.kind == "Kustomization" { KUSTOMIZE_GROUP } else { HELM_GROUP };
        let is = |label: &str, value: &str| {
            format!("'{group}/{label}' in {labels} && {labels}['{group}/{label}'] == {}", json!(value))
        };
        format!("({} && {})", is("name", &key.name), is("namespace", &key.namespace))
    };
    let by_a_pod = format!(
        "(request.userInfo.username.startsWith('system:serviceaccount:') \
     && !{labels}.exists(it, it.endsWith('.toolkit.fluxcd.io/name')) \
     && !(has(object.metadata.annotations) && 'helm.sh/hook' in object.metadata.annotations))"
    );
    let spared = real
        .iter()
        .map(applies)
        .chain(real.first().map(|_| by_a_pod))
        .chain([format!("request.name == '{NAME}'")]);
    let others = format!("has(object.webhooks) && !({})", Vec::from_iter(spared).join(" || "));
    let expression = "Object{webhooks: object.webhooks.map(w, Object.webhooks{name: w.name, \
        matchConditions: [Object.webhooks.matchConditions{name: 'upgauge', expression: 'false'}]})}";
    let spec = json!({
        "failurePolicy": "Fail",
        "reinvocationPolicy": "Never",
        "matchConstraints": {"resourceRules": [webhook_configurations()]},
        "matchConditions": [{"name": "others", "expression": others}],
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}],
    });
    let object = |kind: &str, spec: Value| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": NAME}, "spec": spec});
    [
        object("MutatingAdmissionPolicy", spec),
        object("MutatingAdmissionPolicyBinding", json!({"policyName": NAME})),
    ]
}

/// Refuses remote targets and webhooks outside the cluster, where nothing has disarmed them.
pub fn refusing() -> [Value; 2] {
    let validations = [
        "!has(object.spec) || !has(object.spec.kubeConfig)".to_owned(),
        format!("!has(object.metadata.labels) || !('{REFUSED_LABEL}' in object.metadata.labels)"),
        format!(
            "request.name == '{NAME}' || !has(object.webhooks) || object.webhooks.all(w, !has(w.clientConfig.url) \
             || (has(w.matchConditions) && w.matchConditions.exists(c, c.expression == 'false')))"
        ),
    ];
    let targets = rule(&[HELM_GROUP, KUSTOMIZE_GROUP], &["*"]);
    let spec = json!({
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [targets, webhook_configurations()]},
        "validations": validations.map(|expression| json!({"expression": expression, "message": REFUSAL})),
    });
    let object = |kind: &str, spec: Value| json!({"apiVersion": API, "kind": kind, "metadata": {"name": NAME}, "spec": spec});
    let binding = json!({"policyName": NAME, "validationActions": ["Deny"]});
    [object("ValidatingAdmissionPolicy", spec), object("ValidatingAdmissionPolicyBinding", binding)]
}
