//! etcd, kube-apiserver, kube-controller-manager and kube-scheduler as processes.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use futures::FutureExt;
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::process::Command;
use upgauge_api::Client;
use upgauge_tools::Program;

use super::memory::DATA;
use super::network::EGRESS_SOCKET;
use super::pki::{Authority, new_key};
use super::ports::Port;
use crate::error::{Error, write};
use crate::process::Process;
use crate::setup::{AUDIT_POLICY, BETA_POLICIES, FEATURE_GATES, KUBECONFIG, LOGS, Setup, needs_gates};

pub const AUDIT_LOG: &str = "audit.log";

/// In the cluster's private folder; etcd wants its name to look like a host and a port. On loopback it would
/// need TLS, and the API server's hundred handshakes cost it more than a second.
const ETCD_SOCKET: &str = "etcd-client:0";

const START_DEADLINE: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_millis(25);

/// These need real nodes or a cloud, or only cost time at start-up.
const LEFT_OUT: &[&str] = &[
    "certificatesigningrequest-approving-controller",
    "certificatesigningrequest-cleaner-controller",
    "certificatesigningrequest-signing-controller",
    "horizontal-pod-autoscaler-controller",
    "legacy-serviceaccount-token-cleaner-controller",
    "node-lifecycle-controller",
    "persistentvolume-attach-detach-controller",
    "persistentvolume-expander-controller",
    "taint-eviction-controller",
    "ttl-controller",
    "validatingadmissionpolicy-status-controller",
];

pub struct ControlPlane {
    pub url: String,
    /// In the order in which they started.
    processes: Vec<Process>,
    _port: Port,
}

impl ControlPlane {
    /// The programs run in the cluster's folder, so every path in their flags is relative to it.
    pub async fn start(setup: &Setup, authority: &Authority, extender: SocketAddr) -> Result<Self, Error> {
        let port = Port::reserve()?;
        let api = port.number;
        let mut plane = Self { url: format!("https://127.0.0.1:{api}"), processes: Vec::new(), _port: port };
        write_files(&setup.dir, authority, &plane.url)?;
        write(&setup.dir.join("scheduler.json"), scheduler_config(extender).to_string())?;

        plane.spawn(setup, Program::Etcd, &etcd_flags())?;
        // An API server that finds no etcd waits a whole second before it looks again.
        plane.wait_until(async || setup.dir.join(ETCD_SOCKET).exists()).await?;
        plane.spawn(setup, Program::KubeApiserver, &(api_server_flags(api) + &gates(setup)))?;
        let client = Client::from_kubeconfig(&setup.dir.join(KUBECONFIG), "upgauge").await?;
        plane.wait_until(async || client.text("/readyz").await.is_ok()).await?;
        plane.spawn(setup, Program::KubeControllerManager, &controller_manager_flags())?;
        if setup.tools.0.contains_key(&Program::KubeScheduler) {
            plane.spawn(setup, Program::KubeScheduler, "--config=scheduler.json --secure-port=0")?;
        }
        Ok(plane)
    }

    /// Resolves when any of the programs ends.
    pub async fn exited(&self) -> Error {
        let exits = self.processes.iter().map(|process| process.exited().boxed());
        let (status, index, _) = futures::future::select_all(exits).await;
        self.processes[index].failure(&format!("ended with {status}")).into()
    }

    /// A copy of its files is then what a crash would have left, from which etcd recovers.
    pub fn with_etcd_paused<T>(&self, copy: impl FnOnce() -> T) -> T {
        self.processes[0].pause();
        let copied = copy();
        self.processes[0].signal(Signal::SIGCONT);
        copied
    }

    pub async fn stop(&self) {
        for process in self.processes.iter().rev() {
            process.stop(Duration::ZERO).await;
        }
    }

    fn spawn(&mut self, setup: &Setup, program: Program, flags: &str) -> Result<(), Error> {
        let mut command = Command::new(setup.tools.path(program)?);
        command.args(flags.split_whitespace()).current_dir(&setup.dir).env_clear();
        // A webhook with no caBundle is checked against the system's roots, which are then ours alone.
        command.env("SSL_CERT_FILE", "pki/ca.crt").env("SSL_CERT_DIR", "pki/none");
        // Collecting garbage less often saves a good part of the start-up. At 400, two clusters of 100 releases pass 3 GiB.
        command.env("GOGC", "300");
        let log = setup.dir.join(LOGS).join(format!("{}.log", program.name()));
        self.processes.push(Process::start(command, &log)?);
        Ok(())
    }

    /// Waits for the program that started last.
    async fn wait_until(&self, ready: impl AsyncFn() -> bool) -> Result<(), Error> {
        let polling = async {
            while !ready().await {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::select! {
            error = self.exited() => Err(error),
            outcome = tokio::time::timeout(START_DEADLINE, polling) => outcome.map_err(|_| {
                let last = &self.processes[self.processes.len() - 1];
                last.failure(&format!("was not ready after {START_DEADLINE:?}")).into()
            }),
        }
    }
}

fn write_files(dir: &Path, authority: &Authority, url: &str) -> Result<(), Error> {
    let server = authority.issue("control-plane", "upgauge", &["127.0.0.1", "localhost"])?;
    let tokens = new_key()?;
    // Whoever has a certificate of this authority may speak for any user, so it signs only one.
    let front = Authority::new()?;
    let proxy = front.issue("front-proxy", "upgauge", &[])?;
    let egress = json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{
            "name": "cluster",
            "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": EGRESS_SOCKET}}},
        }],
    });
    let files = [
        ("pki/ca.crt", authority.pem()),
        ("pki/server.crt", server.certificate.pem()),
        ("pki/server.key", server.key.serialize_pem()),
        ("pki/manager.kubeconfig", authority.kubeconfig(url, "system:kube-controller-manager", "upgauge")?),
        ("pki/scheduler.kubeconfig", authority.kubeconfig(url, "system:kube-scheduler", "upgauge")?),
        (KUBECONFIG, authority.kubeconfig(url, "upgauge", "system:masters")?),
        ("audit-policy.yaml", AUDIT_POLICY.to_owned()),
        ("egress.json", egress.to_string()),
    ];
    // Objects are made from these, so a restored cluster keeps those that it has.
    let lasting = [
        ("pki/front-ca.crt", front.pem()),
        ("pki/front.crt", proxy.certificate.pem()),
        ("pki/front.key", proxy.key.serialize_pem()),
        ("pki/tokens.key", tokens.serialize_pem()),
        ("pki/tokens.pub", tokens.public_key_pem()),
    ];
    let missing = lasting.iter().filter(|(name, _)| !dir.join(name).exists());
    files.iter().chain(missing).try_for_each(|(name, content)| write(&dir.join(name), content))
}

/// A single member elects itself after one election timeout, so that is kept short.
fn etcd_flags() -> String {
    let (client, peer) = (format!("unix://{ETCD_SOCKET}"), "unix://etcd-peer:0");
    format!(
        "--data-dir={DATA} --unsafe-no-fsync --logger=zap --heartbeat-interval=20 --election-timeout=100
         --listen-client-urls={client} --advertise-client-urls={client} --enable-grpc-gateway=false
         --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
    )
}

fn api_server_flags(port: u16) -> String {
    format!(
        "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} --endpoint-reconciler-type=none
         --tls-cert-file=pki/server.crt --tls-private-key-file=pki/server.key --client-ca-file=pki/ca.crt
         --etcd-servers=unix://{ETCD_SOCKET}
         --proxy-client-cert-file=pki/front.crt --proxy-client-key-file=pki/front.key
         --requestheader-client-ca-file=pki/front-ca.crt --requestheader-allowed-names=front-proxy
         --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group
         --requestheader-extra-headers-prefix=X-Remote-Extra-
         --authorization-mode=RBAC --anonymous-auth=false --allow-privileged --profiling=false
         --service-account-issuer=https://kubernetes.default.svc
         --service-account-key-file=pki/tokens.pub --service-account-signing-key-file=pki/tokens.key
         --service-cluster-ip-range=10.96.0.0/16 --egress-selector-config-file=egress.json
         --audit-policy-file=audit-policy.yaml --audit-log-path={AUDIT_LOG} --audit-log-maxsize=1000000"
    )
}

fn gates(setup: &Setup) -> String {
    let version = setup.tools.0.get(&Program::KubeApiserver).map_or("", |tool| &tool.component.version);
    let gates = FEATURE_GATES.map(|(gate, on)| format!("{gate}={on}")).join(",");
    if needs_gates(version) {
        format!(" --feature-gates={gates} --runtime-config={BETA_POLICIES}=true")
    } else {
        String::new()
    }
}

fn controller_manager_flags() -> String {
    let left_out: String = LEFT_OUT.iter().map(|name| format!(",-{name}")).collect();
    format!(
        "--kubeconfig=pki/manager.kubeconfig --secure-port=0 --leader-elect=false --controllers=*{left_out}
         --use-service-account-credentials --service-account-private-key-file=pki/tokens.key --root-ca-file=pki/ca.crt
         --kube-api-qps=500 --kube-api-burst=1000 --flex-volume-plugin-dir=flex"
    )
}

/// Preemption is off: a pod would be evicted only because this cluster has as few nodes as it can.
fn scheduler_config(extender: SocketAddr) -> Value {
    json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": "pki/scheduler.kubeconfig", "qps": 500, "burst": 1000},
        "leaderElection": {"leaderElect": false},
        "podMaxBackoffSeconds": 1,
        "profiles": [{"plugins": {"multiPoint": {"disabled": [{"name": "DefaultPreemption"}]}}}],
        "extenders": [{"urlPrefix": format!("http://{extender}"), "prioritizeVerb": "prioritize", "weight": 1000, "nodeCacheCapable": true}],
    })
}
