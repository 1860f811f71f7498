//! Registers nodes, adds one when a pod has none, and binds the pods that kube-scheduler never would.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use upgauge_api::resource::{CLAIM, NODE, POD};
use upgauge_api::{Client, Informer, Objects};
use upgauge_kube::object::{Key, condition, text};
use upgauge_kube::scheduling::{Cluster, PODS_LABEL, Remedy, SIMULATED, Shape, claims, is_live, workload};
use upgauge_tools::Program;

use super::snapshot;
use crate::assumptions::Assumptions;
use crate::flux;
use crate::kind::workload;
use crate::local::inventory::Inventory;
use crate::local::persist::persist;
use crate::volumes::SELECTED_NODE;

/// A pod with this `schedulerName` is never placed, so that a fake controller can write its status.
const NO_SCHEDULER: &str = "none.upgauge.invalid";
const MOST_NODES: usize = 100;
/// A fixed number of nodes is spread over this many zones.
const ZONES: usize = 3;
/// A rollout makes its new pod a moment before it deletes the old one that is in the way.
const SETTLE: Duration = Duration::from_millis(200);
/// How long the scheduler may take to see that a node has become free.
const SCHEDULER_LAG: Duration = Duration::from_secs(1);
/// How often pods that wait are looked at again.
const PERIOD: Duration = Duration::from_millis(100);
/// What the scheduler says when it is short of something that [`Cluster::candidates`] does not count.
const SHORTAGES: [&str; 3] = ["Insufficient", "Too many pods", "topology spread"];

pub struct Nodes {
    pub client: Client,
    pub informer: Arc<Informer>,
    pub inventory: Arc<Inventory>,
    pub assumptions: Assumptions,
    /// With this, no node is added or changed.
    pub fixed: Option<u32>,
    pub has_scheduler: bool,
    /// The cluster has a real node too, and the nodes and pods of this one are told apart by [`PODS_LABEL`].
    pub beside_real: bool,
}

/// A pod that has no node.
struct Waiting {
    since: Instant,
    /// The last node that was added or changed for it.
    offered: Option<String>,
}

impl Nodes {
    pub async fn register_first(&self) {
        if let Some(count) = self.fixed {
            self.assumptions.add(format!(
                "the number of nodes is fixed at {count}; they are simulated, with standard labels only"
            ));
        }
        for index in 0..self.fixed.unwrap_or(1) as usize {
            let shape = Shape::standard(index + 1, index % ZONES + 1);
            // A restored cluster has it already, and may have changed it.
            if self.informer.read(|seen| seen.get(&NODE, "", shape.name()).is_none()) {
                self.register(&shape).await;
            }
        }
    }

    pub async fn run(self) {
        let mut waiting: HashMap<String, Waiting> = HashMap::new();
        loop {
            let some = |seen: &Objects| Some(self.unplaced(seen)).filter(|pods| !pods.is_empty());
            let mut known = std::mem::take(&mut waiting);
            for pod in self.informer.until(some).await {
                let uid = text(&pod, "/metadata/uid");
                let mut entry = known.remove(uid).unwrap_or(Waiting { since: Instant::now(), offered: None });
                self.help(&pod, &mut entry).await;
                waiting.insert(uid.to_owned(), entry);
            }
            sleep(PERIOD).await;
        }
    }

    fn unplaced(&self, seen: &Objects) -> Vec<Arc<Value>> {
        let is_stuck = |pod: &&Arc<Value>| match pod["spec"]["nodeName"].as_str() {
            Some(name) => seen.get(&NODE, "", name).is_none(),
            None if pod["spec"]["schedulerName"] == NO_SCHEDULER
                || pod["spec"]["schedulingGates"][0].is_object() =>
            {
                false
            }
            None => !self.is_the_schedulers(pod) || complaint(pod).is_some(),
        };
        let is_simulated =
            |pod: &Value| !self.beside_real || pod["spec"]["nodeSelector"][PODS_LABEL] == SIMULATED;
        seen.all(&POD).filter(is_stuck).filter(|pod| is_live(pod) && is_simulated(pod)).cloned().collect()
    }

    fn is_the_schedulers(&self, pod: &Value) -> bool {
        self.has_scheduler && pod["spec"]["schedulerName"] == "default-scheduler"
    }

    async fn help(&self, object: &Arc<Value>, waiting: &mut Waiting) -> Option<()> {
        let pod = Pod::deserialize(&**object).ok()?;
        let ours = self.is_ours(object, &pod).await;
        // It may have been placed while others were helped.
        let is_current =
            |seen: &Objects| seen.by_key(&Key::of(object)).is_some_and(|now| Arc::ptr_eq(now, object));
        let cluster = self.informer.read(|seen| is_current(seen).then(|| snapshot::around(seen, &pod)))?;
        if is_infrastructure(object) && waiting.since.elapsed() >= SCHEDULER_LAG {
            return self.bind(object, &pod, cluster.nodes.first()?.metadata.name.as_ref()?).await;
        }
        let candidate = cluster.candidates(&pod).next();
        let is_short =
            || SHORTAGES.iter().any(|it| complaint(object).is_some_and(|message| message.contains(it)));
        let patience = match candidate {
            None => SETTLE,
            Some(node) if ours => {
                let node = cluster
                    .attachment(&pod)
                    .filter(|it| cluster.candidates(&pod).any(|other| other == *it))
                    .unwrap_or(node);
                return self.bind(object, &pod, node.metadata.name.as_ref()?).await;
            }
            Some(_) if is_short() => SCHEDULER_LAG,
            Some(_) => return None,
        };
        // Another node is of no use to a pod that would not take the last, unless other pods took that first.
        let refused = waiting.offered.as_ref().is_some_and(|name| is_idle(&cluster, name));
        if self.fixed.is_some() || refused || waiting.since.elapsed() < patience {
            return None;
        }
        let Remedy { node, is_new, mut extras } = cluster.remedy(&pod)?;
        extras.retain(|it| !it.starts_with(PODS_LABEL));
        if is_new && cluster.nodes.len() >= MOST_NODES {
            self.assumptions
                .add(format!("no node was added beyond {MOST_NODES}, though pods were waiting for one"));
            return None;
        }
        let how = if is_new { "was added" } else { "was changed" };
        let with = if extras.is_empty() { String::new() } else { format!(", with {}", extras.join(", ")) };
        self.assumptions.add(format!("a node {how} whenever a pod of {} had none{with}", workload(&pod)));
        self.register(&node).await;
        *waiting = Waiting { since: Instant::now(), offered: Some(node.name().to_owned()) };
        Some(())
    }

    /// Whether the pod waits for a scheduler, a claim or a device that only the user's cluster has.
    async fn is_ours(&self, object: &Value, pod: &Pod) -> bool {
        let scheduler = text(object, "/spec/schedulerName");
        if scheduler != "default-scheduler" {
            self.assumptions.add(format!(
                "the scheduler {scheduler} does not run; its pods go to the first node that fits"
            ));
        }
        let wants_devices = object["spec"]["resourceClaims"][0].is_object();
        if wants_devices {
            self.assumptions.add(format!("the devices that {} claims are taken to be there", workload(pod)));
        }
        let mut ours = wants_devices || !self.is_the_schedulers(object);
        for name in claims(pod) {
            let key = Key { kind: CLAIM.kind.to_string(), name: name.to_owned(), ..Key::of(object) };
            ours |= self.inventory.is_assumed(&key).await;
        }
        ours
    }

    async fn bind(&self, object: &Value, pod: &Pod, node: &str) -> Option<()> {
        let namespace = text(object, "/metadata/namespace");
        let selected = json!({"metadata": {"annotations": {SELECTED_NODE: node}}});
        for name in claims(pod) {
            let claim = self.informer.read(|seen| seen.get(&CLAIM, namespace, name).cloned());
            if let Some(claim) = claim.filter(|claim| claim["spec"]["volumeName"].is_null()) {
                persist(|| self.client.merge(&CLAIM, &claim, &selected)).await;
            }
        }
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": object["metadata"]["name"], "uid": object["metadata"]["uid"]},
            "target": {"kind": "Node", "name": node},
        });
        persist(|| self.client.post(&POD, object, "binding", &binding)).await?;
        let key = Key::of(object);
        self.seen(|seen| seen.by_key(&key).is_none_or(|pod| pod["spec"]["nodeName"].is_string())).await
    }

    async fn register(&self, shape: &Shape) -> Option<()> {
        let mut wanted = json!(shape.node());
        if self.beside_real {
            wanted["metadata"]["labels"][PODS_LABEL] = SIMULATED.into();
        }
        let node = persist(|| self.client.apply(&NODE, &wanted)).await?;
        let mut status = wanted["status"].clone();
        status["conditions"] =
            json!([upgauge_api::condition(&node, "Ready", "True", "KubeletReady", "upgauge's kubelet")]);
        persist(|| self.client.merge_status(&NODE, &node, &status)).await?;
        // Admission taints a new node, and the controller that would lift that does not run.
        let open = json!({"spec": {"taints": null}});
        let node = persist(|| self.client.merge(&NODE, &node, &open)).await?;
        self.seen(|seen| {
            seen.get(&NODE, "", shape.name()).is_some_and(|it| {
                it["spec"] == node["spec"]
                    && it["status"] == node["status"]
                    && it["metadata"]["labels"] == node["metadata"]["labels"]
            })
        })
        .await
    }

    /// The next decision must take this one's write into account.
    async fn seen(&self, holds: impl Fn(&Objects) -> bool) -> Option<()> {
        timeout(SCHEDULER_LAG * 5, self.informer.until(|seen| holds(seen).then_some(()))).await.ok()
    }
}

/// Flux's controllers and upgauge's fixtures are placed whatever the case has done to the nodes.
fn is_infrastructure(pod: &Value) -> bool {
    let (account, image) = (text(pod, "/spec/serviceAccountName"), text(pod, "/spec/containers/0/image"));
    let is_flux = pod["metadata"]["namespace"] == flux::NAMESPACE && account.parse::<Program>().is_ok();
    is_flux || (image.starts_with("upgauge.invalid/") && image != workload::IMAGE)
}

/// Why the scheduler has found no node.
fn complaint(pod: &Value) -> Option<&str> {
    condition(pod, "PodScheduled").filter(|it| it["status"] == "False").map(|it| text(it, "/message"))
}

/// Whether the node has nothing but what every node has.
fn is_idle(cluster: &Cluster, node: &String) -> bool {
    let mut on_it = cluster
        .pods
        .iter()
        .filter(|pod| pod.spec.as_ref().and_then(|it| it.node_name.as_ref()) == Some(node));
    on_it.all(|pod| workload(pod).kind == "DaemonSet")
}
