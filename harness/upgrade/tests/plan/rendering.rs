//! What is rendered, and that kustomize then leaves out what planning meant and nothing else.

use serde_json::json;
use upgauge_model::disarm;
use upgauge_model::plan::{Guard, Redirect};
use upgauge_upgrade::{Error, Options, plan, plan_with};

use crate::fleet::{built_as_admitted, guards, kustomization, object, release, with_helm};
use crate::repository::{Repo, assert_says, changed, guard, missing, sides};

const GIT: &str = "source.toolkit.fluxcd.io/v1 GitRepository";
const OWN: &str = "spec: {interval: 1h, url: 'https://example.invalid/fleet'}";

fn with_remote() -> Repo {
    let repo = Repo::new();
    repo.git("remote add origin https://example.invalid/fleet");
    repo
}

fn user_of(source: &str, namespace: &str) -> String {
    kustomization("empty", "")
        .replace("name: flux-system}", &format!("name: {source}, namespace: {namespace}}}"))
}

#[test]
fn an_unused_source_in_default_is_left_out_without_the_copies_in_other_namespaces() {
    let repo = with_remote();
    repo.write("cluster/all.yaml", &(kustomization("apps", "") + &user_of("shared", "media")));
    repo.write("empty/README.md", "")
        .write("common/source.yaml", &object(GIT, "shared", OWN).replace(", namespace: flux-system", ""));
    repo.write(
        "common/kustomization.yaml",
        "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [source.yaml]}",
    );
    for namespace in ["default", "media"] {
        repo.write(
            &format!("apps/{namespace}/kustomization.yaml"),
            &format!("{{namespace: {namespace}, components: [../../common]}}"),
        );
    }
    let upgrade = plan(&repo.tag("v1.0.0").of_path(&[])).unwrap();
    assert_eq!(built_as_admitted(&repo, guard(&upgrade), "apps", json!({})), ["GitRepository/media/shared"]);
}

#[test]
fn a_name_is_no_pattern_and_is_left_out_whatever_renames_it_after_the_patches() {
    let repo = with_remote();
    let spec = "targetNamespace: moved, namePrefix: p-, postBuild: {substitute: {APP: web}}";
    repo.write("cluster/all.yaml", &(kustomization("apps", spec) + &user_of("p-a-b", "moved")));
    repo.write("empty/README.md", "")
        .write("apps/all.yaml", &["a.b", "a-b", "${APP}-old"].map(|name| object(GIT, name, OWN)).concat());
    let upgrade = plan(&repo.tag("v1.0.0").of_path(&[])).unwrap();
    let spec = json!({"targetNamespace": "moved", "namePrefix": "p-"});
    assert_eq!(built_as_admitted(&repo, guard(&upgrade), "apps", spec), ["GitRepository/moved/p-a-b"]);
}

#[test]
fn flux_substitutes_every_form_of_variable() {
    let repo = Repo::new();
    repo.write("cluster/apps.yaml", &kustomization("apps", "postBuild: {substitute: {NAME: web-x}}"));
    let wants = "valuesFrom: [{kind: Secret, name: '${NAME%-x}-${NAME:0:1}-${OTHER:=${NAME/x/y}}'}], values: {a: '$${KEPT}'}";
    repo.write("apps/web.yaml", &release("web", wants)).chart("charts/web", "web", "1.0.0").tag("v1.0.0");
    let listed: Vec<String> = missing(&repo.of_path(&[])).iter().map(ToString::to_string).collect();
    assert_eq!(listed, ["Secret/flux-system/web-w-web-y, for HelmRelease/flux-system/web"]);
}

#[test]
fn a_build_is_done_again_when_any_file_that_it_reads_differs() {
    let repo = Repo::new();
    repo.write("cluster/all.yaml", &["a", "b", "c", "d"].map(|name| kustomization(name, "")).concat());
    for name in ["a", "b", "c"] {
        repo.write(
            &format!("{name}/kustomization.yaml"),
            &format!("{{namespace: {name}, resources: [../base]}}"),
        );
    }
    repo.write("base/kustomization.yaml", "configMapGenerator: [{name: a, files: [key=data/file.txt]}]")
        .write("base/data/file.txt", "1");
    // Only the transformer's own configuration names the patch.
    repo.write("d/kustomization.yaml", "{resources: [map.yaml], transformers: [transformer.yaml]}");
    repo.write(
        "d/transformer.yaml",
        "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: patch.yaml}",
    );
    let map = |value: &str| object("v1 ConfigMap", "d", &format!("data: {{a: {value}}}"));
    repo.write("d/map.yaml", &map("x")).write("d/patch.yaml", &map("one")).tag("v1.0.0");
    assert!(!changed(&repo.of_path(&[])));
    assert!(changed(&repo.write("base/data/file.txt", "2").of_path(&[])));
    assert!(changed(&repo.write("base/data/file.txt", "1").write("d/patch.yaml", &map("two")).of_path(&[])));
    let upgrade = plan(&repo.write("b/kustomization.yaml", "resources: [gone.yaml]").of_path(&[])).unwrap();
    let broken = upgrade.assumptions.iter().filter(|it| it.text.contains("does not build"));
    assert_eq!(
        Vec::from_iter(broken.map(|it| &it.text)),
        ["Kustomization/flux-system/b does not build at WORKTREE"]
    );
}

#[test]
fn a_generator_follows_its_path_pattern_and_fails_on_a_source_that_is_not_there() {
    let repo = Repo::new();
    let spec = "spec: {sources: [{alias: own, kind: GitRepository, name: flux-system}], pathPattern: '@own/apps/{app}',
        artifacts: [{name: 'app-{app}', copy: [{from: '@own/apps/{app}/**', to: '@artifact/web/', exclude: ['*.md']}, {from: '@own/extra.yaml', to: '@artifact/web/'}]}]}";
    let user = kustomization("web", "")
        .replace("GitRepository, name: flux-system", "ExternalArtifact, name: app-web");
    repo.write(
        "cluster/all.yaml",
        &(object("source.extensions.fluxcd.io/v1beta1 ArtifactGenerator", "all", spec) + &user),
    );
    repo.write("apps/Web/deep/a.yaml", &object("v1 ConfigMap", "a", "")).write("apps/Web/a.md", "");
    repo.write("extra.yaml", &object("v1 ConfigMap", "b", "")).tag("v1.0.0").git("rm --quiet extra.yaml");
    let upgrade = plan(&repo.of_path(&[])).unwrap();
    assert_eq!(
        Vec::from_iter(sides(&upgrade)[0].artifacts[0].files.keys()),
        ["web/deep/a.yaml", "web/extra.yaml"]
    );
    assert_says(&upgrade, "fails at WORKTREE: `@own/extra.yaml` matches nothing");
    assert_says(&upgrade, "Kustomization/flux-system/web does not build at WORKTREE");
}

#[test]
fn a_kustomization_that_loses_its_decryption_meets_encrypted_files() {
    let repo = Repo::new();
    let sealed =
        "stringData: {a: 'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]'}\nsops: {version: 3.9.0}";
    repo.write("apps/a.yaml", &object("v1 Secret", "a", sealed));
    repo.write("cluster/apps.yaml", &kustomization("apps", "decryption: {provider: sops}")).tag("v1.0.0");
    let upgrade = plan(&repo.write("cluster/apps.yaml", &kustomization("apps", "")).of_path(&[])).unwrap();
    assert!(guards(&upgrade)[0].undecrypted.is_empty());
    assert_eq!(guards(&upgrade)[1].undecrypted, ["flux-system/apps"]);
}

#[test]
fn planning_that_is_stopped_writes_nothing_more() {
    let repo = Repo::new();
    repo.write("cluster/a.yaml", &object("v1 ConfigMap", "a", "")).tag("v1.0.0");
    let options: Options = with_helm();
    options.host.stop.stop();
    assert!(
        matches!(plan_with(&repo.of_path(&[]), &options), Err(Error::Environment(why)) if why.contains("stopped"))
    );
}

#[test]
fn a_source_with_no_ref_is_redirected_though_it_kept_the_ref_of_an_earlier_redirect() {
    let main = json!({"branch": "main"});
    let (from, url) = ("GitRepository example.invalid/b".to_owned(), "http://127.0.0.1:1/git/b".to_owned());
    let redirects = vec![Redirect { from, url: url.clone(), reference: Some(main.clone()) }];
    let guard = Guard {
        time_scale: 1.0,
        nowhere: "http://127.0.0.1:1/git/missing".into(),
        redirects,
        ..Guard::default()
    };
    let spec = json!({"url": "https://example.invalid/b", "ref": main});
    let mut source =
        json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "spec": spec});
    disarm::admit(&guard, &mut source, &json!(null));
    assert_eq!(source["spec"]["url"], url);
}
