//! Watches the pods: gives the built-in workload its orders, records which programs run, and notices what
//! cannot be done on kind.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde_json::Value;
use upgauge_api::Informer;
use upgauge_api::resource::POD;
use upgauge_kube::object::{items, text};
use upgauge_kube::scheduling::{PODS_LABEL, SIMULATED};
use upgauge_model::plan::PodBehaviour;
use upgauge_model::recording::Event;

use super::limits::{self, Rules};
use super::{controllers, workload};
use crate::error::{Error, write};
use crate::mutex::lock;
use crate::setup::{Image, Sink};

#[derive(Default)]
pub struct Known {
    /// Those that are in the node. The first that fits counts.
    pub images: Vec<Image>,
    pub rules: Rules,
    /// The folder of the workload's orders.
    pub orders: PathBuf,
    /// The UIDs of the pods that have been seen. A rule is for those that come after it.
    admitted: HashSet<String>,
    /// The ids of the containers that have been recorded.
    started: HashSet<String>,
}

/// Ends only with the reason why the case cannot go on.
pub async fn watch(informer: Arc<Informer>, known: Arc<Mutex<Known>>, sink: Sink) -> Error {
    informer
        .until(|seen| {
            let mut known = lock(&known);
            let mut pods = seen.all(&POD).filter(|pod| {
                pod["spec"]["schedulerName"] == "default-scheduler"
                    && pod["spec"]["nodeSelector"][PODS_LABEL] != SIMULATED
            });
            pods.try_for_each(|pod| known.admit(pod).and_then(|()| known.record(pod, &sink))).err()
        })
        .await
}

impl Known {
    pub fn image_of(&self, name: &str) -> Option<&Image> {
        self.images.iter().find(|image| image.mapping.matches(name))
    }

    fn admit(&mut self, pod: &Value) -> Result<(), Error> {
        let uid = text(pod, "/metadata/uid");
        if !self.admitted.insert(uid.to_owned()) {
            return Ok(());
        }
        let rule = limits::rule_for(&self.rules, pod);
        let unmappable =
            containers(pod).find_map(|it| limits::of_container(pod, it, self.image_of(text(it, "/image"))?));
        if let Some(reason) = unmappable.or_else(|| limits::of_rule(pod, rule?)) {
            return Err(Error::NeedsLocal(reason));
        }
        if items(pod, "/spec/initContainers").iter().any(|it| it["image"] == workload::IMAGE) {
            return Err(Error::NeedsLocal(format!("{} is an init container", workload::IMAGE)));
        }
        if containers(pod).any(|it| it["image"] == workload::IMAGE) {
            let finite = pod["spec"]["restartPolicy"] != "Always";
            let usual = if finite { PodBehaviour::SucceedAfter(0.0) } else { PodBehaviour::ReadyAfter(0.0) };
            let order = workload::Order { behaviour: rule.unwrap_or(usual), since: SystemTime::now() };
            write(&self.orders.join(uid), serde_json::json!(order).to_string())?;
        }
        Ok(())
    }

    fn record(&mut self, pod: &Value, sink: &Sink) -> Result<(), Error> {
        let statuses = ["/status/initContainerStatuses", "/status/containerStatuses"];
        for status in statuses.iter().flat_map(|pointer| items(pod, pointer)) {
            let Some(container) = containers(pod).find(|it| it["name"] == status["name"]) else { continue };
            let (name, id) = (text(container, "/image"), text(status, "/containerID"));
            let mapped = self.image_of(name).map(|image| image.component.clone());
            let of_flux = controllers::is_one(pod);
            if of_flux && mapped.is_none() {
                controllers::check_pull(name, status)?;
            }
            if id.is_empty() || !self.started.insert(id.to_owned()) {
                continue;
            }
            if let Some(component) = mapped.or_else(|| of_flux.then(|| controllers::release(name, status))) {
                sink(Event::Component(component));
            }
            if of_flux {
                sink(Event::Override {
                    pod: format!("{}/{}", text(pod, "/metadata/namespace"), text(pod, "/metadata/name")),
                    image: name.to_owned(),
                    flags: BTreeMap::from([(controllers::LEADER_ELECTION.to_owned(), None)]),
                    env: BTreeMap::new(),
                });
            }
        }
        Ok(())
    }
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(pod, "/spec/initContainers").iter().chain(items(pod, "/spec/containers"))
}
