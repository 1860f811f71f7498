//! What followed for a workload: its images, and its pods.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::object::{is_deleting, items, text};
use upgauge_kube::workload::{self, pod_template};
use upgauge_model::result::{ImageChange, Restart};

use super::super::pods::Pods;
use super::super::upgrade::Upgrade;
use crate::history::Timeline;

pub fn images(workload: &Timeline, before: Option<&Value>, after: Option<&Value>) -> Vec<ImageChange> {
    let [old, new] = [before, after].map(|state| {
        let pod = state.and_then(pod_template).into_iter();
        let all = pod.flat_map(|pod| ["/spec/initContainers", "/spec/containers"].map(|it| items(pod, it)));
        BTreeMap::from_iter(all.flatten().map(|it| (text(it, "/name"), text(it, "/image"))))
    });
    let containers = BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter();
    let change = |container: &&str| {
        let [old, new] = [&old, &new].map(|side| side.get(container).map(|image| (*image).to_owned()));
        ImageChange { workload: workload.key.to_string(), container: (*container).to_owned(), old, new }
    };
    containers.filter(|it| old.get(*it) != new.get(*it)).map(change).collect()
}

pub fn restart(upgrade: &Upgrade, pods: &Pods, workload: &Timeline) -> Option<Restart> {
    let key = &workload.key;
    let before =
        upgrade.before(workload).filter(|_| key.group == "apps" && workload::KINDS.contains(&&*key.kind))?;
    let after = upgrade.after(workload);
    let own = [Some(before), after].into_iter().flatten().flat_map(|state| pods.of(workload, state));
    let own = BTreeMap::from_iter(own.map(|pod| (&pod.key.name, pod)));
    let mut restart = Restart { workload: key.to_string(), ..Restart::default() };
    for (name, pod) in own {
        let [was, is] = [upgrade.before(pod), upgrade.after(pod)]
            .map(|state| state.filter(|it| !is_deleting(it)).map(|it| text(it, "/metadata/uid")));
        restart.pods += usize::from(was.is_some());
        restart.stopped.extend((was.is_some() && was != is).then(|| name.clone()));
        restart.started.extend((is.is_some() && was != is).then(|| name.clone()));
    }
    let is_due = restart.pods > 0 && after.is_some_and(|after| pod_template(after) != pod_template(before));
    (is_due || !restart.stopped.is_empty()).then_some(restart)
}
