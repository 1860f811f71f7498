//! One pod, from scheduling to deletion.

use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, pending};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;
use upgauge_api::resource::{CLAIM, POD};
use upgauge_kube::object::{items, text};
use upgauge_model::plan::PodBehaviour;

use super::status::{self, Container, Exit, State};
use super::{Kubelet, NODE_NAME, Rule, launch};
use crate::local::network::name_or_number;
use crate::process::{Process, last_lines};
use crate::setup::Image;

/// A real kubelet's restart delay doubles from the first of these to the second.
const BACK_OFF: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(300));
const PROBE_PERIOD: Duration = Duration::from_millis(25);
/// The pause after a write that did not reach the API server.
const RETRY: Duration = Duration::from_millis(200);

struct Life {
    kubelet: Arc<Kubelet>,
    pod: Arc<Value>,
    containers: watch::Sender<Vec<Container>>,
}

pub async fn live(kubelet: Arc<Kubelet>, mut updates: watch::Receiver<Arc<Value>>) {
    let pod = updates.borrow().clone();
    let creating = Container { state: State::Creating, restarts: 0 };
    let containers = watch::Sender::new(vec![creating; items(&pod, "/spec/containers").len()]);
    let life = Life { kubelet, pod, containers };
    let grace = |pod: &Value| pod["metadata"]["deletionGracePeriodSeconds"].as_u64();
    let grace_period = tokio::select! {
        () = life.run() => None,
        deleted = updates.wait_for(|pod| grace(pod).is_some()) => deleted.ok().and_then(|pod| grace(&pod)),
    };
    let processes = life.kubelet.processes_of(&life.pod);
    let stop = |seconds: u64| {
        join_all(processes.iter().map(move |process| process.stop(Duration::from_secs(seconds))))
    };
    tokio::select! {
        _ = stop(grace_period.unwrap_or(0)) => {}
        // A forced deletion cuts the grace period short.
        () = async { drop(updates.wait_for(|pod| grace(pod) == Some(0)).await) } => drop(stop(0).await),
    }
    life.kubelet.network.release_ports(text(&life.pod, "/metadata/uid"));
    // A Job lets go of a pod only once it has ended.
    let killed = State::Ended(Exit { code: 137, message: String::new() });
    let mut containers = life.containers.borrow().clone();
    containers
        .iter_mut()
        .filter(|it| !matches!(it.state, State::Ended(_)))
        .for_each(|it| it.state = killed.clone());
    let client = &life.kubelet.client;
    let status = status::of(&life.pod, &containers);
    persist(|| client.merge_status(&POD, &life.pod, &status)).await;
    persist(|| client.delete(&POD, &life.pod, Some(0))).await;
}

/// Writes until the API server has answered. A refusal means that the pod has moved on.
async fn persist<T, F: Future<Output = Result<T, upgauge_api::Error>>>(write: impl Fn() -> F) -> Option<T> {
    loop {
        match write().await {
            Ok(written) => return Some(written),
            Err(error) if error.code().is_some_and(|code| code < 429) => {
                tracing::debug!(%error, "the kubelet's write was refused");
                return None;
            }
            Err(_) => sleep(RETRY).await,
        }
    }
}

impl Life {
    /// Never ends: a pod stays until it is deleted.
    async fn run(&self) {
        self.schedule().await;
        tokio::join!(self.report(), self.follow_rules());
    }

    async fn schedule(&self) {
        let namespace = text(&self.pod, "/metadata/namespace");
        let volumes = items(&self.pod, "/spec/volumes").iter();
        for claim in volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str()) {
            let bound = |seen: &upgauge_api::Objects| {
                (seen.get(&CLAIM, namespace, claim)?["status"]["phase"] == "Bound").then_some(())
            };
            self.kubelet.informer.until(bound).await;
        }
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": self.pod["metadata"]["name"], "uid": self.pod["metadata"]["uid"]},
            "target": {"kind": "Node", "name": NODE_NAME},
        });
        persist(|| self.kubelet.client.post(&POD, &self.pod, "binding", &binding)).await;
    }

    async fn report(&self) {
        let mut containers = self.containers.subscribe();
        let mut pod = Value::clone(&self.pod);
        while containers.changed().await.is_ok() {
            let status = status::of(&pod, &containers.borrow_and_update());
            let written = persist(|| self.kubelet.client.merge_status(&POD, &pod, &status)).await;
            pod = written.unwrap_or(pod);
        }
    }

    /// Runs the containers, and starts them afresh whenever another rule comes to apply.
    async fn follow_rules(&self) {
        let mut rules = self.kubelet.rules.subscribe();
        let uid = text(&self.pod, "/metadata/uid");
        let applying = |rules: &[Rule]| {
            rules.iter().rposition(|rule| rule.pods.matches(&self.pod) && !rule.exempt.contains(uid))
        };
        loop {
            let current = applying(&rules.borrow_and_update());
            let behaviour = current.map(|index| rules.borrow()[index].behaviour);
            let containers = items(&self.pod, "/spec/containers").iter().enumerate();
            tokio::select! {
                _ = join_all(containers.map(|(index, spec)| self.keep_running(index, spec, behaviour))) => return,
                () = async { drop(rules.wait_for(|rules| applying(rules) != current).await) } => {}
            }
            let processes = self.kubelet.processes_of(&self.pod);
            join_all(processes.iter().map(|process| process.stop(Duration::ZERO))).await;
            self.containers.send_modify(|all| {
                all.iter_mut()
                    .for_each(|it| *it = Container { state: State::Creating, restarts: it.restarts + 1 })
            });
        }
    }

    async fn keep_running(&self, index: usize, spec: &Value, behaviour: Option<PodBehaviour>) {
        let mut delay = BACK_OFF.0;
        loop {
            let exit = match (self.kubelet.image_of(spec), behaviour) {
                (Some(image), None) => self.execute(index, spec, &image, 0.0).await,
                (Some(image), Some(PodBehaviour::ReadyAfter(seconds))) => {
                    self.execute(index, spec, &image, seconds).await
                }
                _ => self.simulate(index, behaviour).await,
            };
            let ends_pod =
                matches!(behaviour, Some(PodBehaviour::FailAfter(_) | PodBehaviour::SucceedAfter(_)));
            let policy = text(&self.pod, "/spec/restartPolicy");
            if ends_pod || policy == "Never" || (policy == "OnFailure" && exit.code == 0) {
                return self.set(index, State::Ended(exit));
            }
            self.set(index, State::BackingOff(exit));
            sleep(delay.div_f64(self.kubelet.time_scale)).await;
            delay = (delay * 2).min(BACK_OFF.1);
            self.containers.send_modify(|all| all[index].restarts += 1);
        }
    }

    async fn simulate(&self, index: usize, behaviour: Option<PodBehaviour>) -> Exit {
        let finite = self.pod["spec"]["restartPolicy"] != "Always";
        let usual = if finite { PodBehaviour::SucceedAfter(0.0) } else { PodBehaviour::ReadyAfter(0.0) };
        let (seconds, code) = match behaviour.unwrap_or(usual) {
            PodBehaviour::ReadyAfter(seconds) => (seconds, None),
            PodBehaviour::SucceedAfter(seconds) => (seconds, Some(0)),
            PodBehaviour::FailAfter(seconds) => (seconds, Some(1)),
            PodBehaviour::Crash => (0.0, Some(1)),
        };
        if seconds > 0.0 {
            self.set(index, State::Running { ready: code.is_some() });
            sleep(Duration::from_secs_f64(seconds)).await;
        }
        let Some(code) = code else {
            self.set(index, State::Running { ready: true });
            return pending().await;
        };
        Exit { code, message: if code == 0 { "" } else { "simulated failure" }.to_owned() }
    }

    async fn execute(&self, index: usize, spec: &Value, image: &Image, unready_seconds: f64) -> Exit {
        let restarts = self.containers.borrow()[index].restarts;
        let process: Arc<Process> = match launch::start(&self.kubelet, &self.pod, spec, image, restarts).await
        {
            Ok(process) => process,
            Err(error) => return Exit { code: 128, message: error.to_string() },
        };
        self.set(index, State::Running { ready: false });
        let becomes_ready = async {
            tokio::join!(sleep(Duration::from_secs_f64(unready_seconds)), self.probe(spec));
            self.set(index, State::Running { ready: true });
            pending().await
        };
        let status = tokio::select! { status = process.exited() => status, never = becomes_ready => never };
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
        Exit { code, message: last_lines(process.log(), 3) }
    }

    /// Waits for the first success of a plain HTTP readiness probe, if the mapping has moved its port.
    async fn probe(&self, spec: &Value) {
        let probe = &spec["readinessProbe"]["httpGet"];
        let port = name_or_number(&probe["port"]);
        if probe["scheme"] == "HTTP" && self.kubelet.network.port(&self.pod, &port).is_some() {
            while self.kubelet.get(&self.pod, &port, text(probe, "/path")).await.is_err() {
                sleep(PROBE_PERIOD).await;
            }
        }
    }

    fn set(&self, index: usize, state: State) {
        self.containers.send_modify(|all| all[index].state = state);
    }
}
