//! What the user's files mean, what is said of broken ones, and what is kept of them.

use upgauge_model::scenario::{self, Library, Options, Origin};
use upgauge_upgrade::fingerprint::of_inputs;
use upgauge_upgrade::{Request, Subject, plan};

use crate::repository::{Repo, changed, missing, refusal};

const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
const RELEASE: &str = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: flux-system}\n\
    spec: {interval: 1h, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}}\n";

#[test]
fn a_new_version_counts_in_every_chart_yaml_that_helm_reads() {
    let twice = |text: &str| format!("version: 0.1.0\n{text}").into_bytes();
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for save in [twice, utf16] as [fn(&str) -> Vec<u8>; 2] {
        let repo = Repo::new();
        repo.write("cluster/web.yaml", RELEASE).write("chart/templates/a.yaml", "");
        std::fs::write(repo.path("chart/Chart.yaml"), save(CHART)).unwrap();
        repo.tag("v1.0.0");
        std::fs::write(repo.path("chart/Chart.yaml"), save(&CHART.replace("1.0.0", "1.0.1"))).unwrap();
        assert!(changed(&repo.of_path(&[])));
    }
}

#[test]
fn a_charts_metadata_that_cannot_be_read_is_refused_on_its_line() {
    for (path, text, line) in [
        ("chart/Chart.yaml", "name: web\nversion: a: b\n", 2),
        ("chart/Chart.yaml", "", 1),
        ("chart/Chart.lock", "\n\n- a\n", 3),
        ("chart/charts/db/Chart.yaml", "name: db\n\tversion: 1.0.0\n", 2),
    ] {
        let repo = Repo::new();
        repo.write("cluster/web.yaml", RELEASE)
            .write("chart/Chart.yaml", CHART)
            .tag("v1.0.0")
            .write(path, text);
        for request in [repo.of_chart(), repo.of_path(&[])] {
            assert!(refusal(&request).contains(&format!("{path}:{line}:")), "{}", refusal(&request));
        }
    }
}

#[test]
fn kustomizes_error_loses_a_urls_password() {
    let repo = Repo::new();
    let base = "resources: ['https://user:hunter2@127.0.0.1:0/a/b.git//base?token=hunter2']\n";
    repo.write("cluster/kustomization.yaml", base).tag("v1.0.0");
    let why = refusal(&repo.of_path(&[]));
    assert!(why.contains("https://127.0.0.1:0/a/b") && !why.contains("hunter2"), "{why}");
    let apps = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps, namespace: flux-system}\n\
        spec: {interval: 1h, prune: true, path: ./apps, sourceRef: {kind: GitRepository, name: flux-system}}\n";
    repo.write("apps/kustomization.yaml", base).write("cluster/kustomization.yaml", "resources: [apps.yaml]");
    repo.write("cluster/apps.yaml", apps).tag("v1.0.1");
    let lacking = missing(&Request { from: "v1.0.1".into(), ..repo.of_path(&[]) })[0].to_string();
    assert!(lacking.starts_with("source https://127.0.0.1:0/a/b"), "{lacking}");
}

#[test]
fn an_edit_changes_the_digest_of_that_input_alone() {
    let repo = Repo::new();
    repo.write("chart/Chart.yaml", CHART).tag("v1.0.0").chart("../far", "far", "1.0.0");
    repo.write("../values.yaml", "a: 1").write("../stubs.yaml", "");
    let request = Request {
        subject: Subject::Chart {
            dir: "chart".into(),
            values: vec![repo.path("../values.yaml")],
            namespace: "a".into(),
        },
        stubs: vec![repo.path("../stubs.yaml")],
        sources: vec![("https://u:hunter2@example.invalid".into(), repo.path("../far"))],
        ..repo.of_chart()
    };
    let upgrade = plan(&request).unwrap();
    let digests = || of_inputs(&request, [&upgrade.from, &upgrade.to]).unwrap();
    for (path, expected) in [
        ("README.md", None),
        ("../values.yaml", Some("--values")),
        ("../stubs.yaml", Some("--stubs")),
        ("../far/values.yaml", Some("--source https://example.invalid=")),
        ("chart/values.yaml", Some("WORKTREE")),
    ] {
        let before = digests();
        repo.write(path, "# edited");
        let differing: Vec<String> =
            digests().into_iter().filter(|(name, it)| before[name] != *it).map(|it| it.0).collect();
        assert_eq!(differing.len(), usize::from(expected.is_some()), "{path}");
        assert!(differing.iter().zip(expected).all(|(name, start)| name.starts_with(start)), "{differing:?}");
    }
}

#[test]
fn waivers_are_in_the_plan_and_in_the_saved_scenario() {
    let repo = Repo::new();
    repo.write("chart/Chart.yaml", CHART).tag("v1.0.0");
    repo.write("../waivers.yaml", "- {check: converged, object: Job/a/*, reason: '${known}'}");
    let mut upgrade = plan(&repo.of_chart()).unwrap();
    upgrade.waive(&repo.path("../waivers.yaml")).unwrap();
    upgrade.save(&repo.path("../saved")).unwrap();
    let library = Library::default().with_checks(upgauge_check::default_checks());
    let saved =
        scenario::load(&library, &Origin::File(repo.path("../saved/scenario.yaml")), &Options::default());
    assert_eq!(upgrade.plan.spec.waivers[0].reason, "${known}");
    assert_eq!(saved.unwrap().plans[0].spec, upgrade.plan.spec);
}
