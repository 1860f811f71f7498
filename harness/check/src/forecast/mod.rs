//! Which releases would hold a worker on their next upgrade, going by their objects as they are now.

mod controller;
mod error;
mod release;
#[cfg(test)]
mod tests;
mod waiter;

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use upgauge_kube::flux::{HELM_GROUP, inventory_key};
use upgauge_kube::kstatus;
use upgauge_kube::object::{Key, items, text};
use upgauge_model::forecast::{FORMAT, Forecast, Kind, Listed, Shard, Unknown};

use self::controller::Controller;
use self::error::Error;

const RELEASES: (&str, &str) = (HELM_GROUP, "HelmRelease");
const DEPLOYMENTS: (&str, &str) = ("apps", "Deployment");
const PODS: (&str, &str) = ("", "Pod");

fn kind((group, kind): (&str, &str)) -> Kind {
    (group.to_owned(), kind.to_owned())
}

/// The kinds that a forecast reads, as far as these objects tell. With none, it is the kinds to start from.
pub fn kinds(listed: &Listed) -> BTreeSet<Kind> {
    let mut kinds = BTreeSet::from([RELEASES, DEPLOYMENTS].map(kind));
    for owner in listed.values().flatten().flatten() {
        let entries = items(owner, "/status/inventory/entries").iter();
        let keys = entries.filter_map(|entry| inventory_key(text(entry, "/id")));
        kinds.extend(keys.filter(|key| waiter::reads(owner, key)).map(|key| (key.group, key.kind)));
    }
    if kinds.iter().any(|(group, kind)| kstatus::reads_pods(group, kind)) {
        kinds.insert(kind(PODS));
    }
    kinds
}

struct Objects<'a> {
    listed: &'a Listed,
    by_key: HashMap<Key, &'a Value>,
}

impl<'a> Objects<'a> {
    fn all(&self, of: (&str, &str)) -> Result<&'a [Value], Error> {
        match self.listed.get(&kind(of)) {
            Some(Ok(objects)) => Ok(objects.as_slice()),
            Some(Err(why)) => Err(Error::List(why.clone())),
            None => Err(Error::NotListed),
        }
    }

    fn get(&self, key: &Key) -> Result<&'a Value, Error> {
        self.all((&key.group, &key.kind))?;
        // An inventory may give a namespace to an object of a kind that has none.
        let global = Key { namespace: String::new(), ..key.clone() };
        let found = self.by_key.get(key).or_else(|| self.by_key.get(&global)).copied();
        found.ok_or(Error::Missing)
    }
}

pub fn of(listed: &Listed) -> Forecast {
    let by_key = listed.values().flatten().flatten().map(|object| (Key::of(object), object)).collect();
    let objects = Objects { listed, by_key };
    let mut unknown: Vec<Unknown> = Vec::new();
    let mut doubt = |subject: String, why: String| unknown.push(Unknown { subject, why });
    let [releases, deployments] = [RELEASES, DEPLOYMENTS].map(|of| {
        objects.all(of).map_err(|why| doubt(format!("every {}", of.1), why.to_string())).unwrap_or_default()
    });
    let mut controllers: Vec<Controller> = Vec::new();
    for deployment in deployments {
        match Controller::of(deployment) {
            Ok(controller) => controllers.extend(controller),
            Err(why) => doubt(Key::of(deployment).to_string(), why.to_string()),
        }
    }
    if controllers.is_empty() {
        doubt("the workers".to_owned(), "no Deployment was found to run helm-controller".to_owned());
    }

    let mut shards: Vec<Shard> = controllers.iter().map(Controller::idle_shard).collect();
    let mut found = Vec::new();
    for state in releases {
        let subject = Key::of(state).to_string();
        if !controllers.iter().any(|controller| controller.takes(state)) {
            doubt(subject.clone(), "no known helm-controller selects it".to_owned());
        }
        for (controller, shard) in controllers.iter().zip(&mut shards).filter(|(it, _)| it.takes(state)) {
            let (release, doubts) = release::examine(state, controller, &objects);
            let holds = release.as_ref().is_some_and(|release| release.outlook.takes_worker());
            shard.releases += 1;
            shard.spoken_for += usize::from(holds);
            shard.unknown += usize::from(!holds && !doubts.is_empty());
            doubts.into_iter().for_each(|why| doubt(subject.clone(), why));
            found.extend(release);
        }
    }
    for shard in &mut shards {
        shard.room = shard.workers.saturating_sub(shard.spoken_for + shard.unknown + 1);
    }
    Forecast { format: FORMAT, examined: releases.len(), releases: found, shards, unknown }
}
