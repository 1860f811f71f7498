//! `--cluster kind`. The tests that need Docker take their node image from `UPGAUGE_NODE_IMAGE`.

mod support;

use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::json;
use support::observer::{Cleaned, kept_kubeconfig, observer};
use support::small::{CASE, small};
use support::{Output, Workspace, until};
use upgauge_api::Client;
use upgauge_api::resource::HELM_RELEASE;
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::object::{label, text};
use upgauge_model::recording::{Ending, Entry, Event, Source};
use upgauge_model::result::Verdict;

const ONE_CASE: &str = "run worker-hold --case sync-first --cluster kind --out out";

fn docker(line: &str) -> String {
    Output::of(Command::new("docker").args(line.split_whitespace())).exits(0).stdout.trim().to_owned()
}

/// The names of the containers, running or not, that belong to a cluster.
fn containers(cluster: &str) -> Vec<String> {
    let names = docker(&format!("ps --all --filter name={cluster} --format {{{{.Names}}}}"));
    names.lines().map(str::to_owned).collect()
}

/// Waits until the workspace's one cluster has a name.
fn cluster_of(workspace: &Workspace) -> String {
    until("the cluster has a name", || {
        let folder = std::fs::read_dir(workspace.path("cache/clusters")).ok()?.next()?.ok()?;
        std::fs::read_to_string(folder.path().join("kind-cluster")).ok().filter(|name| !name.is_empty())
    })
}

#[track_caller]
fn assert_gone(workspace: &Workspace, cluster: &str) {
    assert_eq!(containers(cluster), [""; 0]);
    assert_eq!(std::fs::read_dir(workspace.path("cache/clusters")).unwrap().count(), 0);
}

/// A Docker object that a test made, with the command that removes it.
struct Made(String);

impl Drop for Made {
    fn drop(&mut self) {
        let _ = Command::new("docker").args(self.0.split_whitespace()).output();
    }
}

#[test]
fn without_docker_the_run_breaks_and_names_the_cure() {
    let workspace = Workspace::new();
    for line in [ONE_CASE, "doctor --cluster kind"] {
        let mut command = workspace.command(line);
        let socket = format!("unix://{}", workspace.path("no-such.sock").display());
        command.env("DOCKER_HOST", socket).env_remove("DOCKER_CONTEXT");
        Output::of(&mut command).exits(4).says("kind needs Docker").says("--cluster local");
    }
}

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn worker_hold_has_the_same_verdicts_and_attempts_as_on_local() {
    let workspace = Workspace::new();
    // The recordings are wanted after the test too, if a folder is named for them.
    let out = std::env::var_os("UPGAUGE_KIND_OUT").map_or_else(|| workspace.path("kind"), Into::into);
    let cases = "run worker-hold --case sync-late --case sync-first";
    // A starting node would take the cores that another case is timed on.
    Output::of(workspace.command(&format!("{cases} --cluster kind --jobs 1 --out")).arg(&out)).exits(0);
    for (case, verdict) in [("sync-late", Verdict::Fail), ("sync-first", Verdict::Pass)] {
        let result = workspace.result(out.join("worker-hold").join(case).to_str().unwrap());
        assert_eq!((result.verdict, result.as_expected, result.cluster.as_str()), (verdict, true, "kind"));
        let component = |name: &str| result.components.iter().find(|it| it.name == name);
        for name in ["kind", "kubernetes", "helm-controller", "reference-platform", "fake-cdi", "workload"] {
            assert!(component(name).is_some(), "no {name} in {:?}", result.components);
        }
        assert!(component("kubernetes").unwrap().digest.as_ref().unwrap().starts_with("sha256:"));
        assert_eq!(component("kubelet"), None);
    }
    workspace.run(&format!("{cases} --jobs 1 --out local")).exits(0);
    for case in ["worker-hold/sync-late", "worker-hold/sync-first"] {
        let [on_kind, on_local] = [out.join(case), workspace.path("local").join(case)].map(|dir| {
            let result = workspace.result(dir.to_str().unwrap());
            let mut attempts: Vec<_> = result
                .holds
                .iter()
                .filter_map(|it| Some((it.release.clone(), it.action?, it.outcome)))
                .collect();
            attempts.sort_by(|a, b| a.0.cmp(&b.0));
            (result.checks.iter().map(|check| check.verdict).collect::<Vec<_>>(), attempts)
        });
        assert_eq!(on_kind, on_local, "{case}");
    }
}

const CHART: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app, version: "{{ .Chart.AppVersion }}"}}
    spec:
      containers:
        - name: app
          image: upgauge.invalid/workload:builtin
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
"#;

const FAULTS: &str = r#"
upgauge: 1
name: faults
description: Each wait shows that the step before it really happened.
timeScale: 60
x-spec: &spec
  restartPolicy: Never
  containers: [{name: main, image: "upgauge.invalid/workload:builtin"}]
steps:
  - simulate: {pods: default/fails, failAfter: 1m}
  - apply: {create: {apiVersion: v1, kind: Pod, metadata: {name: fails, namespace: default}, spec: *spec}}
  - apply: {create: {apiVersion: v1, kind: Pod, metadata: {name: ends, namespace: default}, spec: *spec}}
  - wait: {object: Pod/default/fails, until: {cel: self.status.phase == "Failed"}}
  - wait: {object: Pod/default/ends, until: {cel: self.status.phase == "Succeeded"}}

  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply:
      create:
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: app, namespace: default}
        spec: {interval: 60m, timeout: 60m, install: {disableWait: true}, chartRef: {kind: ExternalArtifact, name: app}}
      wait: true
  - fault: {pause: helm-controller}
  - soak: 3m
  - fault: undo

  - simulate: {pods: {labels: {app: app}}, readyAfter: 10h}
  - apply: {chart: chart, artifact: default/app, version: 1.1.0}
  - wait: {object: {kind: Pod, labels: {version: 1.1.0}}, until: {Ready: false}}
  - fault: {kill: helm-controller}
  - wait: {object: Secret/default/sh.helm.release.v1.app.v3, until: {}}

  - apply:
      create:
        apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: foreign, namespace: default}
        spec:
          selector: {matchLabels: {foreign: "true"}}
          template:
            metadata: {labels: {app: app, foreign: "true"}}
            spec: {containers: [{name: main, image: "upgauge.invalid/other:1", imagePullPolicy: Never}]}
  - soak: 30m
checks:
  - name: never-judged
    state: {object: Pod/default/ends, eventually: {}}
"#;

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn faults_are_real_and_a_rule_with_no_real_equivalent_ends_the_case() {
    let workspace = Workspace::with_own_clusters();
    workspace
        .write("faults/scenario.yaml", FAULTS)
        .write("faults/chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n")
        .write("faults/chart/templates/app.yaml", CHART);
    let run = workspace.start("run faults --cluster kind --out out");
    let cluster = cluster_of(&workspace);
    let code = run.wait();
    let (result, recording) =
        (workspace.result("out/faults/default"), workspace.recording("out/faults/default"));
    let Some(Ending::Skipped(reason)) = &result.ending else { panic!("{:?}", result.ending) };
    assert!(
        reason.contains("needs the local cluster") && reason.contains("upgauge.invalid/other:1"),
        "{reason}"
    );
    assert_eq!(code, Some(3));
    assert_gone(&workspace, &cluster);

    // A controller that had a chance to tidy up would have logged the end of its upgrade.
    let interrupted = result.holds.iter().filter(|hold| hold.outcome == Some(Outcome::Interrupted));
    assert_eq!(interrupted.count(), 1, "{:?}", result.holds);
    let gaps = recording.entries.iter().filter_map(|entry| match &entry.event {
        Event::Gap { source, from, .. } => Some((source, entry.t - from)),
        _ => None,
    });
    let gaps: Vec<(&Source, f64)> = gaps.collect();
    // A frozen process answers no scrape.
    assert!(gaps.iter().any(|(source, seconds)| matches!(source, Source::Metrics { .. }) && *seconds >= 3.0));
    assert!(!gaps.iter().any(|(source, _)| matches!(source, Source::Logs { .. })), "{gaps:?}");
}

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn an_api_server_that_restarts_makes_the_case_inconclusive() {
    let workspace = Workspace::with_own_clusters();
    let run = workspace.start(&small("--cluster kind --set soak=20m"));
    run.until_it_says(": soak");
    let cluster = cluster_of(&workspace);
    let id = workspace.recording(CASE).entries.iter().rev().find_map(|entry| match &entry.event {
        Event::Object(pod) if label(pod, "component") == Some("kube-apiserver") => {
            text(pod, "/status/containerStatuses/0/containerID")
                .strip_prefix("containerd://")
                .map(str::to_owned)
        }
        _ => None,
    });
    docker(&format!(
        "exec {cluster}-control-plane ctr --namespace k8s.io tasks kill --signal SIGKILL {}",
        id.unwrap()
    ));
    assert_eq!(run.wait(), Some(3));
    for check in workspace.result(CASE).checks {
        assert!(check.verdict == Verdict::Inconclusive && check.message.contains("gap"), "{check:#?}");
    }
    assert_gone(&workspace, &cluster);
}

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn observe_records_an_upgrade_through_a_real_kubelet() {
    let cleaned = Cleaned(Workspace::with_own_clusters());
    let workspace = &cleaned.0;
    let kept =
        workspace.run("run climbing-revisions --case settles --cluster kind --keep --out kept").exits(0);
    let (kubeconfig, runtime) = (kept_kubeconfig(&kept), tokio::runtime::Runtime::new().unwrap());
    workspace.write("observer.json", runtime.block_on(observer(kubeconfig)).to_string());
    let admin = runtime.block_on(Client::from_kubeconfig(kubeconfig, "test")).unwrap();

    let running = workspace.start("observe --kubeconfig observer.json --context observer --record --out out");
    running.until_it_says("recording:");
    let release = runtime.block_on(admin.list(&HELM_RELEASE)).unwrap().remove(0);
    runtime
        .block_on(admin.merge(&HELM_RELEASE, &release, &json!({"spec": {"values": {"new": true}}})))
        .unwrap();
    until("the upgrade is recorded", || {
        let says =
            |entry: &Entry, words| matches!(&entry.event, Event::Log(line) if line.message.contains(words));
        // A reconcile that began before the change also finds the release in sync.
        let entries = workspace.recording("out/observe/default").entries;
        let mut upgrade = entries.iter().skip_while(|entry| !says(entry, "running 'upgrade'"));
        upgrade.any(|entry| says(entry, "in-sync")).then_some(())
    });
    running.signal(Signal::SIGINT);
    running.wait();
    let holds = workspace.result("out/observe/default").holds;
    assert!(
        holds
            .iter()
            .any(|it| it.action == Some(HelmAction::Upgrade) && it.outcome == Some(Outcome::Succeeded)),
        "{holds:#?}"
    );
}

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn a_simulated_webhook_is_skipped_before_any_cluster_starts() {
    let workspace = Workspace::new();
    let scenario = "upgauge: 1\nname: hook\ndescription: A webhook.\nsteps: [{simulate: {webhook: default/hook}}]\n\
                    checks: [{name: none, count: {writes: all, max: 0}}]\n";
    workspace.write("hook.yaml", scenario);
    workspace.run("run hook.yaml --cluster kind --out out").exits(3).says("needs the local cluster");
    assert_eq!(workspace.result("out/hook/default").components, []);
}

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn a_missing_node_image_breaks_the_run_and_names_the_cure() {
    let workspace = Workspace::new();
    let mut command = workspace.command(&format!("{ONE_CASE} --node-image upgauge.invalid/no-such:1"));
    Output::of(command.env("UPGAUGE_NO_REGISTRY", "1"))
        .exits(4)
        .says("no node image upgauge.invalid/no-such:1")
        .says("--node-image");
}

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn a_node_that_never_boots_breaks_the_run_and_leaves_only_its_logs() {
    let workspace = Workspace::with_own_clusters();
    let image = format!("upgauge.invalid/empty:{}", std::process::id());
    workspace.write("empty.tar", [0; 1024]);
    let mut import = Command::new("docker");
    import.args(["import", "--change", "ENTRYPOINT /none"]).arg(workspace.path("empty.tar")).arg(&image);
    Output::of(&mut import).exits(0);
    let _image = Made(format!("rmi --force {image}"));
    workspace
        .run(&format!("{ONE_CASE} --node-image {image}"))
        .exits(4)
        .says("did not get ready")
        .says("--node-image");
    assert!(workspace.path("out/worker-hold/sync-first/logs/kind.log").is_file());
    assert_eq!(docker(&format!("ps --all --quiet --filter ancestor={image}")), "");
}

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn ctrl_c_while_the_cluster_is_created_leaves_nothing() {
    for node_exists in [false, true] {
        let workspace = Workspace::with_own_clusters();
        let run = workspace.start(ONE_CASE);
        let cluster = cluster_of(&workspace);
        until("the node exists", || (!node_exists || !containers(&cluster).is_empty()).then_some(()));
        let processes = run.descendants();
        run.signal(Signal::SIGINT);
        assert_eq!(run.wait(), Some(130));
        until("its processes have ended", || processes.iter().all(|it| !it.is_alive()).then_some(()));
        assert_gone(&workspace, &cluster);
    }
}

#[test]
#[ignore = "needs Docker; run make test-kind"]
fn clean_removes_what_a_killed_supervisor_left_and_nothing_else() {
    let workspace = Workspace::with_own_clusters();
    let run = workspace.start(ONE_CASE);
    run.until_it_says("installing Flux");
    let cluster = cluster_of(&workspace);
    assert_eq!(docker(&format!("port {cluster}-files")), "");
    assert!(docker(&format!("port {cluster}-control-plane")).lines().all(|line| line.contains("127.0.0.1:")));
    // It looks like the node of another user's run.
    let image = docker(&format!("inspect --format {{{{.Image}}}} {cluster}-control-plane"));
    let foreign = docker(&format!("create --label io.x-k8s.kind.cluster=upgauge-000000000000 {image}"));
    let _foreign = Made(format!("rm --force --volumes {foreign}"));

    workspace.run("clean").exits(0).says("still running");
    run.descendants().iter().find(|it| it.command.contains("__supervise")).unwrap().signal(Signal::SIGKILL);
    assert_eq!(run.wait(), Some(4));
    assert_eq!(containers(&cluster).len(), 2);
    // This is how runc leaves a pod if it is killed as it starts one.
    let freeze = "pods=$(find /sys/fs/cgroup/freezer/ -type d -name '*kubepods*' | head -n 1)
        if [ -d /sys/fs/cgroup/freezer ]; then echo FROZEN >\"${pods:?}/freezer.state\"; fi";
    Output::of(Command::new("docker").args([
        "exec",
        &format!("{cluster}-control-plane"),
        "sh",
        "-c",
        freeze,
    ]))
    .exits(0);

    workspace.run("clean").exits(0).says("removed");
    assert_gone(&workspace, &cluster);
    assert_ne!(docker(&format!("ps --all --quiet --filter id={foreign}")), "");
}
