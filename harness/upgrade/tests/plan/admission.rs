use serde_json::{Value, json};
use upgauge_model::plan::{Guard, Topic};
use upgauge_upgrade::guard::{MISSING_ANNOTATION, admit};

/// Also shows that an update leaves the result alone.
fn admitted(api_version: &str, kind: &str, spec: Value, topic: Topic) -> Value {
    let guard =
        Guard { time_scale: 10.0, nowhere: "http://127.0.0.1:1/git/missing".into(), ..Guard::default() };
    let mut object =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    assert!(
        admit(&guard, &mut object, &Value::Null).iter().any(|done| done.topic == topic),
        "{kind} is not listed"
    );
    let mut again = object.clone();
    admit(&guard, &mut again, &object);
    assert_eq!(again, object);
    object
}

#[test]
fn nothing_that_names_another_system_is_admitted_as_it_is() {
    let far = "https://u:hunter2@production.invalid/a";
    for (api_version, kind, spec) in [
        (
            "helm.toolkit.fluxcd.io/v2",
            "HelmRelease",
            json!({"kubeConfig": {"secretRef": {"name": "production"}}}),
        ),
        (
            "kustomize.toolkit.fluxcd.io/v1",
            "Kustomization",
            json!({"kubeConfig": {"configMapRef": {"name": "production"}}}),
        ),
        (
            "source.toolkit.fluxcd.io/v1",
            "GitRepository",
            json!({"url": far, "secretRef": {"name": "production"}}),
        ),
        (
            "source.toolkit.fluxcd.io/v1",
            "HelmRepository",
            json!({"url": "oci://production.invalid", "type": "oci"}),
        ),
        ("source.toolkit.fluxcd.io/v1", "OCIRepository", json!({"url": "oci://production.invalid/a"})),
        ("fluxcd.controlplane.io/v1", "FluxInstance", json!({"sync": {"url": far}})),
        ("apiregistration.k8s.io/v1", "APIService", json!({"service": {"name": "production"}})),
        (
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            json!({"conversion": {"strategy": "Webhook", "webhook": far}}),
        ),
    ] {
        let object = admitted(api_version, kind, spec, Topic::Disarmed);
        assert!(
            !object["spec"].to_string().contains("production") && !object.to_string().contains("hunter2"),
            "{object}"
        );
        assert_eq!(
            object["metadata"]["annotations"][MISSING_ANNOTATION].is_string(),
            kind.ends_with("Repository")
        );
    }
    for (group, kind) in [
        ("notification", "Alert"),
        ("notification", "Provider"),
        ("image", "ImageUpdateAutomation"),
        ("source", "Bucket"),
    ] {
        let object = admitted(&format!("{group}.toolkit.fluxcd.io/v1"), kind, json!({}), Topic::Disarmed);
        assert_eq!(object["spec"]["suspend"], true);
    }
}

#[test]
fn timeouts_are_scaled_once_and_defaults_too() {
    let spec =
        json!({"interval": "1h", "upgrade": {"timeout": "30m", "strategy": {"name": "RetryOnFailure"}}});
    let release = admitted("helm.toolkit.fluxcd.io/v2", "HelmRelease", spec, Topic::Scaled);
    let upgrade = json!({"timeout": "3m", "strategy": {"name": "RetryOnFailure", "retryInterval": "30s"}});
    assert_eq!(release["spec"], json!({"interval": "1h", "timeout": "30s", "upgrade": upgrade}));
}

#[test]
fn a_health_check_does_not_wait_for_an_operator_that_does_not_run() {
    let repo = crate::repository::Repo::new();
    let checks = "[{apiVersion: example.com/v1, kind: Store, current: status.ok, failed: status.bad}, \
                  {apiVersion: apps/v1, kind: Deployment, current: status.replicas == 2}]";
    let spec = format!(
        "spec: {{path: ./app, sourceRef: {{kind: GitRepository, name: flux-system}}, healthCheckExprs: {checks}}}"
    );
    let manifest = crate::fleet::object("kustomize.toolkit.fluxcd.io/v1 Kustomization", "app", &spec);
    repo.write("cluster/app.yaml", &manifest)
        .write("app/a.yaml", &crate::fleet::object("v1 ConfigMap", "a", ""))
        .tag("v1.0.0");
    let upgrade = crate::fleet::auto_stubbed(&repo);
    crate::repository::assert_says(&upgrade, "every Store counts as healthy");

    let mut object = upgauge_model::yaml::documents(&manifest).unwrap().pop().unwrap();
    for _ in 0..2 {
        upgauge_model::disarm::admit(
            crate::repository::guard(&upgrade),
            &mut object,
            &serde_json::Value::Null,
        );
    }
    let checks = &object["spec"]["healthCheckExprs"];
    assert_eq!(
        [&checks[0]["current"], &checks[0]["failed"]],
        ["true || (status.ok\n)", "false && (status.bad\n)"]
    );
    assert_eq!(checks[1]["current"], "status.replicas == 2");
}
