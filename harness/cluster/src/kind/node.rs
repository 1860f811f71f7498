//! Creating the one node of a cluster.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;
use upgauge_tools::Program;

use super::options::{is_loopback, without_scheme};
use super::{docker, owned};
use crate::error::{Error, write};
use crate::process::Process;
use crate::setup::{AUDIT_POLICY, BETA_POLICIES, FEATURE_GATES, KUBECONFIG, LOGS, Setup, needs_gates};

/// The Docker network that kind puts its nodes on.
pub const NETWORK: &str = "kind";

pub const PODS: &str = "10.244.0.0/16";
pub const SERVICES: &str = "10.96.0.0/16";
const CREATE_DEADLINE: Duration = Duration::from_secs(240);
const APPEAR_DEADLINE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(250);

/// Below the cluster's folder, and in the node and the API server's pod.
const AUDIT: (&str, &str) = ("audit", "/var/log/upgauge");
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

pub fn audit_log(dir: &Path) -> PathBuf {
    dir.join(AUDIT.0).join("audit.log")
}

/// A `kind` command that can see no kubeconfig but the cluster's own.
pub fn kind(program: &Path, dir: &Path) -> Command {
    let mut command = Command::new(program);
    command.env("KUBECONFIG", dir.join(KUBECONFIG)).env("KIND_EXPERIMENTAL_PROVIDER", "docker");
    command.env_remove("KIND_EXPERIMENTAL_DOCKER_NETWORK");
    command
}

/// Returns when the API server answers.
pub async fn create(setup: &Setup, name: &str) -> Result<(), Error> {
    let (dir, options) = (&setup.dir, &setup.kind_options);
    // The API server would create its log for root alone, but keeps the owner of one that is there.
    write(&audit_log(dir), "")?;
    write(&dir.join(AUDIT.0).join("policy.yaml"), AUDIT_POLICY)?;
    let config = dir.join("kind.json");
    write(&config, configuration(dir, &options.node_version).to_string())?;

    let mut command = kind(setup.tools.path(Program::Kind)?, dir);
    // A node that fails is retained for its logs.
    command.args(["create", "cluster", "--retain", "--name", name]);
    command.arg(format!("--image={}", options.node_image)).arg("--config").arg(config);
    command.arg("--kubeconfig").arg(dir.join(KUBECONFIG));
    // kind hands these to the node, which needs them only to pull, and has a loopback of its own.
    for variable in PROXIES {
        let proxy = std::env::var(variable).unwrap_or_default();
        if !options.registries || is_loopback(without_scheme(&proxy).rsplit('@').next().unwrap_or_default()) {
            command.env_remove(variable);
        }
    }
    let process =
        owned::creating(dir, start(command, dir.join(LOGS).join("kind.log"), name.to_owned())).await?;
    let created = tokio::time::timeout(CREATE_DEADLINE, process.succeed()).await;
    created
        .unwrap_or_else(|_| Err(process.failure(&format!("did not end within {CREATE_DEADLINE:?}"))))
        .map_err(|error| never_ready(&error.to_string()))
}

pub fn never_ready(cause: &str) -> Error {
    Error::Other(format!(
        "the kind cluster did not get ready: {cause}\n\
         Check that --node-image names a kind node image, and that Docker can run privileged containers and \
         has 2 GB of memory to spare. The node's logs are in the case's `{LOGS}` folder."
    ))
}

/// Returns when the node's container exists, from which moment kind can be killed safely.
async fn start(command: Command, log: PathBuf, name: String) -> Result<Process, Error> {
    let process = Process::start(command, &log)?;
    let appeared = async {
        while docker::labelled(owned::NODE_LABEL, &name).await.is_ok_and(|nodes| nodes.is_empty()) {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::select! {
        _ = process.exited() => {}
        _ = tokio::time::timeout(APPEAR_DEADLINE, appeared) => {}
    }
    Ok(process)
}

fn configuration(dir: &Path, kubernetes: &str) -> Value {
    let (folder, mounted) = AUDIT;
    let kubeadm = json!({
        "kind": "ClusterConfiguration",
        "apiServer": {
            "extraArgs": {
                "audit-policy-file": format!("{mounted}/policy.yaml"),
                "audit-log-path": format!("{mounted}/audit.log"),
                "audit-log-maxsize": "1000000",
            },
            "extraVolumes": [{"name": "audit", "hostPath": mounted, "mountPath": mounted}],
        },
        // There is one of each, and on a busy machine a lost lease would only end it.
        "controllerManager": {"extraArgs": {
            "leader-elect": "false",
            "kube-api-qps": "500",
            "kube-api-burst": "1000",
            // A simulated node sends no heartbeats.
            "node-monitor-grace-period": "720h",
        }},
        "scheduler": {"extraArgs": {"leader-elect": "false"}},
    });
    // Lines can be lost when a log that is being followed is rotated.
    let kubelet = json!({"kind": "KubeletConfiguration", "containerLogMaxSize": "10Gi"});
    let mut cluster = json!({
        "apiVersion": "kind.x-k8s.io/v1alpha4",
        "kind": "Cluster",
        "networking": {"apiServerAddress": "127.0.0.1", "podSubnet": PODS, "serviceSubnet": SERVICES},
        "kubeadmConfigPatches": [kubeadm.to_string(), kubelet.to_string()],
        "nodes": [{"role": "control-plane", "extraMounts": [{"hostPath": dir.join(folder), "containerPath": mounted}]}],
    });
    if needs_gates(kubernetes) {
        cluster["featureGates"] = Value::from_iter(FEATURE_GATES);
        cluster["runtimeConfig"][BETA_POLICIES] = "true".into();
    }
    cluster
}
