//! From the kubelet of a cluster to that of its restored copy. Simulated pods go on as they were, and processes start again.

use serde_json::Value;
use upgauge_api::resource::POD;
use upgauge_kube::object::{Key, is_deleting, is_true, text};
use upgauge_kube::selector::Selector;
use upgauge_kube::workload::pod_has_ended;
use upgauge_model::plan::PodBehaviour;

use super::gate::Gate;
use super::status::{self, Container};
use super::{Kubelet, Rule};
use crate::error::Error;

impl Kubelet {
    /// The rules, and the pods that are processes. Gives nothing if a pod is on its way to another state, since no
    /// timer or back-off is handed over.
    pub fn hand_over(&self) -> Option<(Vec<Rule>, Vec<String>)> {
        let rules: Vec<Rule> = self.rules.borrow().clone();
        let stays = |pod: &Value| {
            let behaviour = rules.iter().rfind(|rule| rule.applies_to(pod)).map(|rule| rule.behaviour);
            is_true(pod, "Ready")
                && pod["spec"]["restartPolicy"] == "Always"
                && matches!(behaviour, None | Some(PodBehaviour::ReadyAfter(_)))
        };
        let processes: Option<Vec<String>> = self.informer.read(|seen| {
            let live =
                || seen.all(&POD).filter(|pod| pod["spec"]["nodeName"].is_string() && !pod_has_ended(pod));
            let running = live().filter(|pod| !self.processes_of(pod).is_empty());
            (live().all(|pod| stays(pod)) && !seen.all(&POD).any(|pod| is_deleting(pod)))
                .then(|| running.map(|pod| text(pod, "/metadata/uid").to_owned()).collect())
        });
        Some((rules, processes?))
    }

    /// Says of each pod that was a process that its containers are being restarted. None starts before [`Self::let_start`].
    pub async fn take_over(&self, rules: Vec<Rule>, processes: &[String]) -> Result<(), Error> {
        self.rules.send_replace(rules);
        self.may_start.send_replace(Vec::new());
        let pods: Vec<_> = self.informer.read(|seen| seen.all(&POD).cloned().collect());
        for pod in pods.iter().filter(|pod| processes.iter().any(|uid| pod["metadata"]["uid"] == *uid)) {
            let gate = Gate::new(self, pod);
            let mut containers: Vec<Container> =
                gate.containers().map(|spec| Container::found(spec, pod)).collect();
            containers.iter_mut().for_each(Container::restart);
            self.client.merge_status(&POD, pod, &status::of(pod, &containers)).await?;
            let key = Key::of(pod);
            self.informer
                .until(|seen| seen.by_key(&key).is_none_or(|now| !is_true(now, "Ready")).then_some(()))
                .await;
        }
        Ok(())
    }

    pub fn let_start(&self, pods: Selector) {
        self.may_start.send_modify(|all| all.push(pods));
    }

    pub(super) async fn leave_to_start(&self, pod: &Value) {
        let _ = self.may_start.subscribe().wait_for(|all| all.iter().any(|pods| pods.matches(pod))).await;
    }
}
