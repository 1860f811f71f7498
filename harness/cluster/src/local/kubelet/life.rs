//! One pod, from its arrival on a node to its deletion.

use std::collections::HashMap;
use std::ops::RangeFrom;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, pending};
use k8s_openapi::api::core::v1::Container as Spec;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;
use upgauge_api::Objects;
use upgauge_api::resource::{NODE, POD};
use upgauge_kube::kubelet::{Need, Refusal, probe_errors};
use upgauge_kube::object::{is_true, items, label, text};
use upgauge_kube::scheduling::{PODS_LABEL, REAL};
use upgauge_kube::workload::pod_has_ended;
use upgauge_model::plan::PodBehaviour;

use super::gate::Gate;
use super::status::{self, Container, Exit, State};
use super::{Kubelet, Rule, launch};
use crate::local::network::name_or_number;
use crate::local::persist::persist;
use crate::process::{Process, last_lines};
use crate::setup::Image;

/// A real kubelet's restart delay doubles from the first of these to the second.
const BACK_OFF: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(300));
const PROBE_PERIOD: Duration = Duration::from_millis(25);

struct Life<'a> {
    kubelet: &'a Kubelet,
    pod: Arc<Value>,
    gate: Gate<'a>,
    /// How many of `containers`, which come first, are init containers.
    inits: usize,
    containers: watch::Sender<Vec<Container>>,
}

/// Hands each placed pod's changes to a task of its own, whose channel closes when the pod is gone.
pub async fn run(kubelet: Arc<Kubelet>) {
    let mut changes = kubelet.informer.subscribe();
    let mut lives: JoinSet<()> = JoinSet::new();
    let mut pods: HashMap<String, watch::Sender<Arc<Value>>> = HashMap::new();
    loop {
        let mut gone = std::mem::take(&mut pods);
        for pod in placed(&changes.borrow_and_update()) {
            let uid = text(pod, "/metadata/uid");
            let (uid, sender) = gone.remove_entry(uid).unwrap_or_else(|| {
                let (sender, receiver) = watch::channel(pod.clone());
                lives.spawn(live(kubelet.clone(), receiver));
                (uid.to_owned(), sender)
            });
            sender.send_if_modified(|known| !Arc::ptr_eq(&std::mem::replace(known, pod.clone()), pod));
            pods.insert(uid, sender);
        }
        drop(gone);
        while lives.try_join_next().is_some() {}
        if changes.changed().await.is_err() {
            return;
        }
    }
}

/// A real node has a kubelet of its own.
fn placed(seen: &Objects) -> impl Iterator<Item = &Arc<Value>> {
    let is_real =
        |name: &str| seen.get(&NODE, "", name).is_some_and(|node| label(node, PODS_LABEL) == Some(REAL));
    seen.all(&POD).filter(move |pod| pod["spec"]["nodeName"].as_str().is_some_and(|name| !is_real(name)))
}

async fn live(kubelet: Arc<Kubelet>, mut updates: watch::Receiver<Arc<Value>>) {
    let pod = updates.borrow().clone();
    let gate = Gate::new(&kubelet, &pod);
    let containers = watch::Sender::new(gate.containers().map(|spec| Container::found(spec, &pod)).collect());
    let life =
        Life { kubelet: &kubelet, inits: items(&pod, "/spec/initContainers").len(), pod, gate, containers };
    let grace = |pod: &Value| pod["metadata"]["deletionGracePeriodSeconds"].as_u64();
    let grace_period = tokio::select! {
        // A pod stays until it is deleted, so this never ends.
        _ = async { tokio::join!(biased; life.report(), life.run()) } => None,
        deleted = updates.wait_for(|pod| grace(pod).is_some()) => deleted.ok().and_then(|pod| grace(&pod)),
    };
    let processes = kubelet.processes_of(&life.pod);
    let stop = |seconds: u64| {
        join_all(processes.iter().map(move |process| process.stop(Duration::from_secs(seconds))))
    };
    tokio::select! {
        _ = stop(grace_period.unwrap_or(0)) => {}
        // A forced deletion cuts the grace period short.
        () = async { drop(updates.wait_for(|pod| grace(pod) == Some(0)).await) } => drop(stop(0).await),
    }
    kubelet.network.release_ports(text(&life.pod, "/metadata/uid"));
    // A Job lets go of a pod only once it has ended.
    if !pod_has_ended(&life.pod) {
        life.set_unended(0.., &State::Ended(Exit { code: 137, message: String::new() }));
        let status = status::of(&life.pod, &life.containers.borrow());
        persist(|| kubelet.client.merge_status(&POD, &life.pod, &status)).await;
    }
    persist(|| kubelet.client.delete(&POD, &life.pod, Some(0))).await;
}

impl Life<'_> {
    async fn run(&self) {
        // Only in a restored cluster does a pod arrive that has ended or is ready.
        if pod_has_ended(&self.pod) {
            return;
        }
        let node = text(&self.pod, "/spec/nodeName");
        self.kubelet.informer.until(|seen| seen.get(&NODE, "", node).map(drop)).await;
        let (assumed, is_running) = (self.gate.assumed().await, is_true(&self.pod, "Ready"));
        if is_running {
            self.gate.attach();
        } else {
            self.kubelet.leave_to_start(&self.pod).await;
            self.gate.mount(|refusal| self.set_unended(0.., &State::Refused(refusal.clone()))).await;
            self.set_unended(0.., &State::Creating);
            for (index, spec) in self.gate.containers().enumerate().take(self.inits) {
                self.initialise(index, spec).await;
            }
        }
        self.follow_rules(assumed, is_running).await;
        // A sidecar ends with the containers that it serves.
        self.set_unended(0.., &State::Ended(Exit::default()));
    }

    /// An init container never runs, even if its image is mapped.
    async fn initialise(&self, index: usize, spec: &Spec) {
        self.gate.create(spec, |refusal| self.set(index, State::Refused(refusal.clone()))).await;
        let is_sidecar = spec.restart_policy.as_deref() == Some("Always");
        self.set(
            index,
            if is_sidecar { State::Running { ready: true } } else { State::Ended(Exit::default()) },
        );
        // Whatever follows a sidecar waits for its startup probe.
        if probe_errors(spec).iter().any(|error| error.never_started) {
            pending().await
        }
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

    /// Runs the containers until they end, and starts them afresh whenever another rule comes to apply.
    async fn follow_rules(&self, mut assumed: Vec<Need>, mut is_running: bool) {
        let mut rules = self.kubelet.rules.subscribe();
        let applying = |rules: &[Rule]| rules.iter().rposition(|rule| rule.applies_to(&self.pod));
        loop {
            let current = applying(&rules.borrow_and_update());
            let behaviour = current.map(|index| rules.borrow()[index].behaviour);
            let containers = self.gate.containers().enumerate().skip(self.inits);
            let disproved = tokio::select! {
                _ = join_all(containers.map(|(index, spec)| self.keep_running(index, spec, behaviour))), if !is_running => return,
                () = async { drop(rules.wait_for(|rules| applying(rules) != current).await) } => false,
                () = self.gate.disproved(&mut assumed) => true,
            };
            let processes = self.kubelet.processes_of(&self.pod);
            join_all(processes.iter().map(|process| process.stop(Duration::ZERO))).await;
            if disproved {
                let refuse =
                    |refusal: &Refusal| self.set_unended(self.inits.., &State::Refused(refusal.clone()));
                self.gate.meet(&assumed, refuse).await;
            }
            self.containers.send_modify(|all| all[self.inits..].iter_mut().for_each(Container::restart));
            is_running = false;
        }
    }

    async fn keep_running(&self, index: usize, typed: &Spec, behaviour: Option<PodBehaviour>) {
        let spec = &self.pod["spec"]["containers"][index - self.inits];
        let mut delay = BACK_OFF.0;
        loop {
            self.gate.create(typed, |refusal| self.set(index, State::Refused(refusal.clone()))).await;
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
        let process: Arc<Process> = match launch::start(self.kubelet, &self.pod, spec, image, restarts).await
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

    /// Waits for the first success of an HTTP readiness probe, if the mapping has moved its port.
    async fn probe(&self, spec: &Value) {
        let probe = &spec["readinessProbe"]["httpGet"];
        let port = name_or_number(&probe["port"]);
        if probe.is_object() && self.kubelet.network.port(&self.pod, &port).is_some() {
            while self
                .kubelet
                .get(&self.pod, text(probe, "/scheme"), &port, text(probe, "/path"))
                .await
                .is_err()
            {
                sleep(PROBE_PERIOD).await;
            }
        }
    }

    fn set_unended(&self, range: RangeFrom<usize>, state: &State) {
        self.containers.send_if_modified(|all| {
            let open =
                all[range].iter_mut().filter(|it| !matches!(it.state, State::Ended(_)) && it.state != *state);
            open.map(|it| it.state = state.clone()).count() > 0
        });
    }

    fn set(&self, index: usize, state: State) {
        self.containers.send_modify(|all| all[index].state = state);
    }
}
