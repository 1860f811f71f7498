//! `upgauge upgrade` on a cluster. Planning is tested in its own crate, with none.

mod support;

use std::process::Command;

use upgauge_model::check::Outcome;
use upgauge_model::result::{CaseResult, Verdict};

use crate::support::{Workspace, check};

const CASE: &str = "out/upgrade/default";
const CHART: &str = "apiVersion: v2\nname: app\nversion: 0.0.0\n";
const PASSWORD: &str = "correct-horse-battery";

fn tag(workspace: &Workspace, tag: &str) {
    for line in ["init --quiet", "add --all", "commit --quiet --message=next", &format!("tag {tag}")] {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(line.split(' '));
        assert!(
            git.current_dir(workspace.path("repo"))
                .env("GIT_CONFIG_GLOBAL", "/dev/null")
                .status()
                .unwrap()
                .success()
        );
    }
}

#[track_caller]
fn assert_lists(result: &CaseResult, text: &str) {
    assert!(
        result.assumptions.iter().any(|it| it.text.contains(text)),
        "no {text:?} in {:#?}",
        result.assumptions
    );
}

/// Everything here that must be disarmed exists only once Helm has rendered it.
const UNTIDY_TEMPLATE: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {password: "{{ .Values.password }}", greeting: "{{ .Values.greeting }}"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: app}
webhooks:
  - name: app.example.invalid
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: default, name: absent}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.invalid}
spec: {group: metrics.example.invalid, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: absent}}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata: {name: chat}
spec: {type: slack}
"#;

const UNTIDY_CLUSTER: &str = r#"
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: ./apps
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild: {substitute: {UNUSED: "1"}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: production, namespace: flux-system}
spec: {interval: 1h, prune: true, sourceRef: {kind: GitRepository, name: flux-system}, kubeConfig: {secretRef: {name: production}}}
"#;

const UNTIDY_APPS: &str = r#"
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: default}
spec: {interval: 1h, url: "https://charts.example.invalid", secretRef: {name: absent}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: default}
spec:
  interval: 1h
  chart: {spec: {chart: app, version: 0.x, sourceRef: {kind: HelmRepository, name: charts}}}
  valuesFrom: [{kind: Secret, name: app, valuesKey: password, targetPath: password}, {kind: ConfigMap, name: values}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: values, namespace: default}
data: {values.yaml: "greeting: hello-${WHO}"}
"#;

#[test]
fn an_untidy_flux_repository_gets_its_stubs_is_disarmed_and_passes() {
    let workspace = Workspace::new();
    workspace.write("copy/Chart.yaml", CHART).write("copy/templates/all.yaml", UNTIDY_TEMPLATE);
    workspace.write("repo/cluster/all.yaml", UNTIDY_CLUSTER).write("repo/apps/all.yaml", UNTIDY_APPS);
    tag(&workspace, "v1.0.0");
    workspace.write("repo/apps/all.yaml", UNTIDY_APPS.replace("hello", "goodbye"));
    let line = "upgrade --repo repo --path cluster --from v1.0.0 --to WORKTREE --time-scale 10 --out out \
        --source https://charts.example.invalid=copy";
    workspace
        .run(line)
        .exits(2)
        .says("Secret/default/app")
        .says("variable WHO")
        .says("--stubs out/stubs.yaml");
    let stubs = std::fs::read_to_string(workspace.path("out/stubs.yaml")).unwrap();
    workspace.write("stubs.yaml", stubs.replace("password: stub", &format!("password: {PASSWORD}")));

    let output = workspace.run(&format!("{line} --stubs stubs.yaml")).exits(0).says("Disarmed");
    let result = workspace.result(CASE);
    assert_eq!(check(&result, "converged").verdict, Verdict::Pass);
    assert_lists(&result, "Provider/default/chat: suspended");
    assert_lists(&result, "APIService/v1.metrics.example.invalid: serves nothing");
    assert_lists(&result, "Kustomization/flux-system/production: left out");
    assert_lists(&result, "HelmRelease/default/app: spec.timeout from 5m to 30s");
    let files = std::fs::read_dir(workspace.path(CASE)).unwrap();
    let written: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(
        written.contains(r#""greeting":"goodbye-stub""#),
        "the changed valuesFrom must reach the release"
    );
    assert!(![written, output.stdout, output.stderr].concat().contains(PASSWORD));
}

#[test]
fn a_stuck_import_holds_a_worker_and_the_saved_scenario_lints() {
    let disk = "apiVersion: cdi.kubevirt.io/v1beta1\nkind: DataVolume\nmetadata: {name: disk, labels: {release: one}}\n\
        spec:\n  source: {http: {url: 'https://images.example.invalid/a.img'}}\n  storage: {resources: {requests: {storage: 1Gi}}}\n";
    let workspace = Workspace::new();
    workspace.write("repo/chart/Chart.yaml", CHART).write("repo/chart/templates/disk.yaml", disk);
    tag(&workspace, "v1.0.0");
    workspace.write("repo/chart/templates/disk.yaml", disk.replace("one", "two"));
    tag(&workspace, "v1.1.0");
    let line =
        "upgrade --repo repo --chart chart --from previous-minor --to HEAD --stuck-imports --time-scale 30";
    workspace.run(&format!("{line} --out out --save saved")).exits(1).says("DataVolume");
    let result = workspace.result(CASE);
    assert_eq!(check(&result, "workers-available").verdict, Verdict::Fail);
    assert!(
        result
            .holds
            .iter()
            .any(|hold| hold.release == "default/app" && hold.outcome == Some(Outcome::Timeout))
    );
    workspace.run("gate out --allow-stand-in --out gate").exits(1);
    for report in ["gate/gate.md", "gate/gate.html"] {
        assert!(
            std::fs::read_to_string(workspace.path(report)).unwrap().contains("from 5m to 10s"),
            "{report}"
        );
    }
    workspace.run("lint saved/scenario.yaml").exits(0);
}

#[test]
fn what_only_helm_shows_to_be_missing_is_invalid_input_too() {
    let template = "{{ if true }}\napiVersion: a.example/v1\nkind: Thing\nmetadata: {name: a}\n{{ end }}\n";
    let workspace = Workspace::new();
    workspace.write("repo/Chart.yaml", CHART).write("repo/templates/a.yaml", template);
    tag(&workspace, "v1.0.0");
    let line = "upgrade --repo repo --chart . --from v1.0.0 --to HEAD --no-canary";
    workspace.run(&format!("{line} --out first")).exits(2).says("CRD of Thing (a.example/v1)");
    workspace.write("repo/README.md", "Only words.");
    tag(&workspace, "v1.0.1");
    workspace.run(&format!("{line} --out out --stubs first/stubs.yaml")).exits(3).says("changed nothing");
}
