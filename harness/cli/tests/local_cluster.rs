//! The kubelet, the nodes, the volumes and the load balancer of `local`, many behaviours to a cluster.

mod support;

use support::{Workspace, repository};

/// Runs the case, and gives its assumptions.
fn run(scenario: &str, case: &str) -> Vec<String> {
    let (workspace, file) =
        (Workspace::new(), repository(&format!("harness/cli/tests/data/local-cluster/{scenario}.yaml")));
    workspace.run(&format!("run {} --case {case} --out out", file.display())).exits(0);
    let result = workspace.result(&format!("out/{scenario}/{case}"));
    assert!(result.components.iter().any(|it| it.name == "kube-scheduler"));
    result.assumptions.into_iter().map(|it| it.text).collect()
}

#[track_caller]
fn assert_names(assumptions: &[String], subjects: &[&str]) {
    let all_named = subjects.iter().all(|subject| assumptions.iter().any(|it| it.contains(subject)));
    assert!(all_named && assumptions.len() == subjects.len(), "{assumptions:#?}");
}

#[test]
fn pods_fail_where_a_kubelet_would_and_what_nothing_provides_is_assumed() {
    assert_names(
        &run("kubelet", "default"),
        &["Secret/default/late", "Ingress/default/site", "PersistentVolumeClaim/default/by-hand"],
    );
}

#[test]
fn a_node_is_added_when_a_pod_has_none() {
    assert_names(
        &run("nodes", "added"),
        &["Deployment/default/apart", "helm-controller", "scheduler own", "StorageClass/own"],
    );
}

#[test]
fn with_a_fixed_number_of_nodes_a_rollout_stalls() {
    assert_names(&run("nodes", "fixed"), &["fixed at 3", "scheduler own", "StorageClass/own"]);
}

#[test]
fn an_isolated_program_serves_an_aggregated_api_and_a_webhook() {
    let (workspace, outside) = (Workspace::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let file = repository("harness/cli/tests/data/local-cluster/servers.yaml");
    let set = format!(
        "--set program={} --set outside={}",
        workspace.path("server").display(),
        outside.local_addr().unwrap()
    );
    let output = workspace.sample_server("server").run(&format!("run {} {set} --out out", file.display()));
    output
        .exits(3)
        .says("(ask for what the webhook forbids)")
        .says("\"server.upgauge.invalid\" denied the request");
    assert!(workspace.result("out/servers/default").components.iter().any(|it| it.name == "cert-manager"));
}
