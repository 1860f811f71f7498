//! A small kubelet for every node. A pod whose image is mapped to a program runs as a process.
//! Any other pod is simulated: it only gets the status that it would have.

mod gate;
mod handover;
mod launch;
pub mod life;
mod mounts;
mod status;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::stream::BoxStream;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;
use upgauge_api::{Client, Informer};
use upgauge_kube::object::{Key, text};
use upgauge_kube::selector::Selector;
use upgauge_model::plan::PodBehaviour;

use self::mounts::Attachments;
use super::inventory::Inventory;
use super::network::Network;
use super::pki::Authority;
use crate::error::{Error, io};
use crate::mutex::lock;
use crate::process::Process;
use crate::setup::{Image, LOGS, Setup, Sink};
use crate::tail;

/// For a probe or a scrape.
const HTTP_DEADLINE: Duration = Duration::from_secs(5);

pub struct Kubelet {
    client: Client,
    informer: Arc<Informer>,
    inventory: Arc<Inventory>,
    attachments: Mutex<Attachments>,
    network: Arc<Network>,
    http: reqwest::Client,
    dir: PathBuf,
    server: String,
    authority: String,
    time_scale: f64,
    sink: Sink,
    images: Mutex<Vec<Image>>,
    rules: watch::Sender<Vec<Rule>>,
    may_start: watch::Sender<Vec<Selector>>,
    /// Every run of a container, by pod UID, in the order of their starts.
    processes: Mutex<HashMap<String, Vec<Arc<Process>>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Rule {
    pods: Selector,
    behaviour: PodBehaviour,
    /// The UIDs of the pods that were there before a rule that is not for them.
    exempt: HashSet<String>,
}

impl Rule {
    fn applies_to(&self, pod: &Value) -> bool {
        self.pods.matches(pod) && !self.exempt.contains(text(pod, "/metadata/uid"))
    }
}

impl Kubelet {
    pub fn new(
        setup: &Setup,
        client: Client,
        informer: Arc<Informer>,
        inventory: Arc<Inventory>,
        network: Arc<Network>,
        authority: &Authority,
        server: &str,
    ) -> Result<Arc<Self>, Error> {
        // A kubelet does not verify the certificate of what it probes.
        let http =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).tls_danger_accept_invalid_certs(true);
        let http = http.timeout(HTTP_DEADLINE).build();
        Ok(Arc::new(Self {
            client,
            informer,
            inventory,
            attachments: Mutex::default(),
            network,
            http: http.map_err(|error| Error::Other(format!("cannot make an HTTP client: {error}")))?,
            dir: setup.dir.clone(),
            server: server.to_owned(),
            authority: authority.pem(),
            time_scale: setup.time_scale,
            sink: setup.sink.clone(),
            images: Mutex::default(),
            rules: watch::Sender::default(),
            may_start: watch::Sender::new(vec![Selector::all("", "Pod")]),
            processes: Mutex::default(),
        }))
    }

    pub async fn stop(&self) {
        let all: Vec<Arc<Process>> = lock(&self.processes).values().flatten().cloned().collect();
        futures::future::join_all(all.iter().map(|process| process.stop(Duration::ZERO))).await;
    }

    pub fn map_image(&self, image: Image) {
        lock(&self.images).push(image);
    }

    pub fn simulate(&self, pods: Selector, behaviour: PodBehaviour, existing: bool) {
        let uid = |pod: &Arc<Value>| text(pod, "/metadata/uid").to_owned();
        let exempt = self.informer.read(|seen| seen.select(&pods).filter(|_| !existing).map(uid).collect());
        self.rules.send_modify(|rules| rules.push(Rule { pods, behaviour, exempt }));
    }

    pub fn set_paused(&self, pod: &Value, paused: bool) -> Result<(), Error> {
        let processes = self.processes_of(pod);
        if paused && processes.is_empty() {
            return Err(no_process(pod));
        }
        processes
            .iter()
            .for_each(|process| process.signal(if paused { Signal::SIGSTOP } else { Signal::SIGCONT }));
        Ok(())
    }

    pub fn logs(&self, pod: &Value) -> Result<BoxStream<'static, std::io::Result<String>>, Error> {
        let restarts = pod["status"]["containerStatuses"][0]["restartCount"].as_u64().unwrap_or(0);
        let log = self.log_path(pod, text(pod, "/spec/containers/0/name"), restarts);
        let process = self
            .processes_of(pod)
            .into_iter()
            .find(|process| process.log() == log)
            .ok_or_else(|| no_process(pod))?;
        tail::lines(&log, process.exited()).map_err(io(format!("read {}", log.display())))
    }

    /// A GET on a container port that the pod's mapping has put on loopback.
    pub async fn get(&self, pod: &Value, scheme: &str, port: &str, path: &str) -> Result<String, Error> {
        let failed = |cause: String| {
            Error::Other(format!("cannot get {path} from port {port} of {}: {cause}", Key::of(pod)))
        };
        let number =
            self.network.port(pod, port).ok_or_else(|| failed("no override uses that port".to_owned()))?;
        let request =
            self.http.get(format!("{scheme}://127.0.0.1:{number}/{}", path.trim_start_matches('/')));
        let page = async { request.send().await?.error_for_status()?.text().await };
        page.await.map_err(|error| failed(error.to_string()))
    }

    fn log_path(&self, pod: &Value, container: &str, restarts: u64) -> PathBuf {
        let [namespace, name, uid] =
            ["namespace", "name", "uid"].map(|field| text(&pod["metadata"], &format!("/{field}")));
        self.dir.join(LOGS).join(format!("{namespace}_{name}_{uid:.8}_{container}_{restarts}.log"))
    }

    fn processes_of(&self, pod: &Value) -> Vec<Arc<Process>> {
        lock(&self.processes).get(text(pod, "/metadata/uid")).cloned().unwrap_or_default()
    }

    fn image_of(&self, container: &Value) -> Option<Image> {
        lock(&self.images).iter().find(|image| image.mapping.matches(text(container, "/image"))).cloned()
    }
}

fn no_process(pod: &Value) -> Error {
    Error::Other(format!("{} is simulated, and has no process", Key::of(pod)))
}
