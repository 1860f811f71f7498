//! `--auto-stubs`.

use serde_json::Value;
use upgauge_kube::object::{Key, items};
use upgauge_upgrade::{Error, Request, Upgrade, plan_with};

use crate::fleet::{auto_stubbed, guards, kustomization, object, release, stubs, with_helm};
use crate::repository::{Repo, assert_says, refusal, sides};

fn crd<'a>(upgrade: &'a Upgrade, kind: &str) -> Option<&'a Value> {
    stubs(upgrade).iter().find(|it| it["spec"]["names"]["kind"] == kind)
}

fn versions(upgrade: &Upgrade, kind: &str) -> Vec<String> {
    items(crd(upgrade, kind).unwrap(), "/spec/versions")
        .iter()
        .map(|it| it["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn what_a_chart_renders_is_found_in_the_same_round_and_in_the_version_that_it_prefers() {
    let repo = Repo::new();
    let route = "{{ if .Values.route }}\napiVersion: gateway.networking.k8s.io/{{ if .Capabilities.APIVersions.Has \
        \"gateway.networking.k8s.io/v1/HTTPRoute\" }}v1{{ else }}v1alpha2{{ end }}\nkind: HTTPRoute\nmetadata: {name: a}\n{{ end }}";
    repo.chart("charts/web", "web", "1.0.0").write("charts/web/templates/route.yaml", route);
    repo.write(
        "cluster/web.yaml",
        &release("web", "values: {route: true}, valuesFrom: [{kind: Secret, name: web}]"),
    )
    .tag("v1.0.0");
    let Err(Error::Missing(missing)) = plan_with(&repo.of_path(&[]), &with_helm()) else {
        panic!("nothing is missing")
    };
    assert_eq!(missing.len(), 2, "{missing:?}");
    let upgrade = auto_stubbed(&repo);
    assert_eq!(versions(&upgrade, "HTTPRoute"), ["v1"]);
    assert_says(&upgrade, "a placeholder stands for Secret/flux-system/web, for HelmRelease/flux-system/web");
}

#[test]
fn what_only_the_new_ref_lacks_gets_no_placeholder() {
    let repo = Repo::new();
    let map = |name| object("v1 ConfigMap", name, "data: {a: 'x${DOMAIN}'}");
    let all = |set: &str| {
        kustomization("a", "postBuild: {substitute: {B: b}}")
            + &kustomization("b", &format!("postBuild: {{substitute: {{{set}: b}}}}"))
    };
    repo.write("a/a.yaml", &map("a"))
        .write("b/b.yaml", &map("b"))
        .write("cluster/all.yaml", &all("DOMAIN"))
        .tag("v1.0.0");
    repo.write("cluster/all.yaml", &all("RENAMED"))
        .write("b/thing.yaml", &object("a.example/v1 Thing", "a", ""));
    let upgrade = auto_stubbed(&repo);
    assert_eq!(Vec::from_iter(guards(&upgrade)[1].variables.keys()), ["flux-system/a"]);
    assert_says(&upgrade, "the new ref needs variable DOMAIN, for Kustomization/flux-system/b");
    assert!(crd(&upgrade, "Thing").is_none());
}

#[test]
fn each_ref_gets_the_secrets_that_it_promises_with_its_own_keys() {
    let repo = Repo::new();
    let promises = |key: &str| {
        object(
            "external-secrets.io/v1 ExternalSecret",
            "a",
            &format!("spec: {{target: {{name: db}}, data: [{{secretKey: {key}}}]}}"),
        ) + &object(
            "external-secrets.io/v1 ExternalSecret",
            "shaped",
            "spec: {dataFrom: [{}], target: {template: {data: {url: 'a/{{ .b }}'}}}}",
        ) + &object("external-secrets.io/v1 ExternalSecret", "unknown", "spec: {dataFrom: [{}]}")
            + &object("bitnami.com/v1alpha1 SealedSecret", "sealed", "spec: {encryptedData: {token: AA}}")
            + &object("cert-manager.io/v1 Certificate", "a", "spec: {secretName: tls}")
    };
    repo.write("cluster/all.yaml", &promises("password"))
        .tag("v1.0.0")
        .write("cluster/all.yaml", &promises("pass"));
    let upgrade = auto_stubbed(&repo);
    let made = |side: usize| {
        let secrets = sides(&upgrade)[side].objects.iter().filter(|it| it["kind"] == "Secret");
        let keys = |it: &Value| Vec::from_iter(it["data"].as_object().unwrap().keys().cloned()).join(" ");
        Vec::from_iter(secrets.map(|it| format!("{}: {}", Key::of(it).name, keys(it))))
    };
    assert_eq!(made(0), ["db: password", "sealed: token", "shaped: url", "tls: ca.crt tls.crt tls.key"]);
    assert_eq!(made(1)[0], "db: pass");
}

#[test]
fn a_crd_anywhere_in_the_repository_is_used_in_place_of_a_stub() {
    let repo = Repo::new();
    for (path, kind) in [("définitions/a.json", "One"), ("boot/b.YAML", "Two")] {
        let spec = format!(
            r#"{{"group": "a.example", "names": {{"kind": "{kind}"}}, "versions": [{{"name": "v1"}}, {{"name": "v7"}}]}}"#
        );
        let head = r#""apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition""#;
        repo.write(path, &format!(r#"{{{head}, "metadata": {{"name": "{kind}"}}, "spec": {spec}}}"#));
        repo.write(&format!("cluster/{kind}.yaml"), &object(&format!("a.example/v1 {kind}"), "a", ""));
    }
    let upgrade = auto_stubbed(repo.tag("v1.0.0"));
    assert_eq!([versions(&upgrade, "One"), versions(&upgrade, "Two")], [["v1", "v7"]; 2]);
}

#[test]
fn a_stub_that_is_not_base64_is_refused_with_its_line_and_without_its_value() {
    let repo = Repo::new();
    repo.chart("chart", "web", "1.0.0")
        .tag("v1.0.0")
        .write("../stubs.yaml", &object("v1 Secret", "a", "data: {password: hunter2!}"));
    let why = refusal(&Request { stubs: vec![repo.path("../stubs.yaml")], ..repo.of_chart() });
    assert!(
        why.contains("stubs.yaml:5")
            && why.contains("`data.password` is not base64")
            && !why.contains("hunter2"),
        "{why}"
    );
}
