//! `upgauge upgrade --path` with `--auto-stubs` and `--changed`, on a repository that leans on operators.

mod support;

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::support::{Running, Workspace, until};

const LINE: &str = "upgrade --repo repo --path cluster --from v1 --to WORKTREE --offline --out out";

fn kustomization(name: &str, more: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{interval: 1h, prune: true, path: ./{name}, sourceRef: {{kind: GitRepository, name: flux-system}}, {more}}}\n"
    )
}

const APPS: &str = r#"
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: db, namespace: shop}
spec: {data: [{secretKey: password, remoteRef: {key: db}}]}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: shop}
spec:
  interval: 1h
  dependsOn: [{name: far}]
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  values: {host: "one.${DOMAIN}"}
  valuesFrom: [{kind: Secret, name: db, valuesKey: password, targetPath: password}]
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: far, namespace: shop}
spec: {interval: 1h, url: "oci://charts.example.invalid/far", ref: {tag: 1.0.0}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: far, namespace: shop}
spec: {interval: 1h, chartRef: {kind: OCIRepository, name: far}}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: teams, namespace: shop}
spec:
  inputs: [{team: one}]
  resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "team-<< inputs.team >>", namespace: default}}]
"#;

const SEALED: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: sealed, namespace: default}\n\
    stringData: {a: 'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]'}\nsops: {version: 3.9.0}\n";

fn committed(files: impl IntoIterator<Item = (String, String)>) -> Workspace {
    let workspace = Workspace::new();
    for (path, content) in files {
        workspace.write(&format!("tree/{path}"), content);
    }
    workspace.commit("repo", &workspace.path("tree"), "v1");
    workspace
}

fn fleet() -> Workspace {
    let files = [
        ("cluster/apps.yaml", kustomization("apps", "postBuild: {substitute: {UNUSED: a}}")),
        ("cluster/secrets.yaml", kustomization("secrets", "decryption: {provider: sops}")),
        ("apps/all.yaml", APPS.to_owned()),
        ("secrets/sealed.yaml", SEALED.to_owned()),
        ("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}".to_owned()),
        (
            "chart/templates/a.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {host: '{{ .Values.host }}'}}"
                .to_owned(),
        ),
    ];
    committed(files.map(|(path, content)| (path.to_owned(), content)))
}

#[test]
fn a_sound_change_passes_with_no_preparation() {
    let workspace = fleet();
    workspace.write("repo/apps/all.yaml", APPS.replace("one", "two"));
    workspace.run(&format!("{LINE} --changed")).exits(2).says("error: add --auto-stubs");
    workspace.run(&format!("{LINE} --changed --auto-stubs")).exits(0);
    let notes = format!("{:?}", workspace.result("out/upgrade/default").assumptions);
    assert!(notes.contains("HelmRelease/shop/far is left out and not tested"), "{notes}");
    assert!(notes.contains("Kustomization/flux-system/secrets is left out by --changed"), "{notes}");
    let recording =
        std::fs::read_to_string(workspace.path("out/upgrade/default").join(upgauge_model::recording::FILE))
            .unwrap();
    assert!(recording.contains("team-two"), "the ResourceSet's new object must be applied");
}

#[test]
fn a_renamed_key_and_a_lost_decryption_fail() {
    let workspace = fleet();
    workspace.write("repo/apps/all.yaml", APPS.replace("secretKey: password", "secretKey: pass"));
    workspace.write("repo/cluster/secrets.yaml", kustomization("secrets", ""));
    let output = workspace.run(&format!("{LINE} --changed --auto-stubs --no-fresh-install"));
    output.exits(1).says("HelmRelease/shop/web").says("is SOPS encrypted");
}

#[test]
fn planning_keeps_its_files_private_and_leaves_none_when_it_is_interrupted() {
    let files = |number| {
        let map =
            format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a{number}, namespace: default}}}}");
        [
            (format!("cluster/a{number}.yaml"), kustomization(&format!("a{number}"), "")),
            (format!("a{number}/a.yaml"), map),
        ]
    };
    let workspace = committed((0..300).flat_map(files));
    let scratch = workspace.write("scratch/kept", "").path("scratch");
    let folders =
        || scratch.read_dir().unwrap().filter_map(|it| it.ok()?.metadata().ok()).filter(|it| it.is_dir());
    let running = Running::of(workspace.command(&format!("{LINE} --dry-run")).env("TMPDIR", &scratch));
    let folder = until("planning has a folder", || folders().next());
    assert_eq!(folder.permissions().mode() & 0o077, 0);
    running.signal(Signal::SIGINT);
    assert_eq!((running.wait(), folders().count()), (Some(130), 0));
    workspace.run(&format!("{LINE} --dry-run --only a0")).exits(3).says("and 296 more is left out by --only");
}

#[test]
fn flux_itself_is_changed_and_a_stored_version_that_it_drops_fails() {
    let workspace = Workspace::with_repository("flux-drops-version");
    let output = workspace.run("upgrade --repo repo --path cluster --from old --to new --changed --out out");
    output.exits(1).says("status.storedVersions[0]").says("run `flux migrate` first");
    let result = workspace.result("out/upgrade/default");
    assert_eq!(result.workers["helm-controller"], 9);
    assert!(
        result.checks.iter().all(|it| it.verdict != upgauge_model::result::Verdict::Inconclusive),
        "{:#?}",
        result.checks
    );
}
