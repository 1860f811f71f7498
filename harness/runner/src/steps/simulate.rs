//! The `simulate` steps.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;
use upgauge_api::Client;
use upgauge_kube::object::{group, text};
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::plan::Simulation;
use upgauge_model::recording::Event;

use super::{CaseRun, Error};
use crate::recorder::Recorder;

impl CaseRun<'_> {
    pub(super) async fn simulate(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let declare = |name: &str, fidelity: Fidelity| {
            self.recorder.record(Event::Component(Component::built_in(name, fidelity)))
        };
        match simulation {
            Simulation::Pods { pods, behaviour, existing } => {
                if *existing {
                    self.select(pods).await;
                }
                self.cluster.simulate_pods(pods.clone(), *behaviour, *existing).await?;
            }
            Simulation::Webhook { namespace, service } => {
                self.cluster.simulate_webhook(namespace, service)?
            }
            Simulation::Certificates => {
                declare("cert-manager", Fidelity::Fake);
                if self.issuer.is_empty() {
                    self.issuer.spawn(upgauge_cluster::certificates::start(self.cluster.client())?);
                }
            }
            Simulation::Origin { path, response } => {
                declare("import origin", Fidelity::Fake);
                self.served.set_origin(path, *response)?;
            }
            Simulation::Status { objects, status, after } => {
                declare(&format!("{} status", objects.kind), Fidelity::Simulated);
                self.statuses.rules.send_modify(|rules| {
                    rules.push(Rule { objects: objects.clone(), status: status.clone(), after: *after })
                });
            }
        }
        Ok(())
    }
}

struct Rule {
    objects: Selector,
    status: Value,
    after: Seconds,
}

/// Plays the controller of kinds that have none in the cluster.
pub struct Statuses {
    rules: watch::Sender<Vec<Rule>>,
    _task: JoinSet<()>,
}

impl Statuses {
    pub fn start(client: &Client, recorder: &Arc<Recorder>) -> Self {
        let (rules, receiver) = watch::channel(Vec::new());
        let mut task: JoinSet<()> = JoinSet::new();
        task.spawn(write_statuses(client.clone(), recorder.clone(), receiver));
        Self { rules, _task: task }
    }
}

async fn write_statuses(client: Client, recorder: Arc<Recorder>, mut rules: watch::Receiver<Vec<Rule>>) {
    let mut seen = recorder.subscribe();
    let mut handled: HashSet<(String, usize)> = HashSet::new();
    let mut writes: JoinSet<()> = JoinSet::new();
    loop {
        {
            let (seen, all) = (seen.borrow_and_update(), rules.borrow_and_update());
            for (index, rule) in all.iter().enumerate() {
                let is_latest = |object: &&Arc<Value>| {
                    !all[index + 1..].iter().any(|later| later.objects.matches(object))
                };
                for object in seen.objects.select(&rule.objects).filter(is_latest) {
                    let resource = seen
                        .resources
                        .iter()
                        .find(|it| it.kind == rule.objects.kind && it.group() == group(object));
                    let Some(resource) = resource
                        .filter(|_| handled.insert((text(object, "/metadata/uid").to_owned(), index)))
                    else {
                        continue;
                    };
                    let (client, resource, object) = (client.clone(), resource.clone(), object.clone());
                    let (status, after) = (rule.status.clone(), Duration::from_secs_f64(rule.after));
                    writes.spawn(async move {
                        tokio::time::sleep(after).await;
                        // A kind with no status subresource takes its status with the rest of the object.
                        let written = match client.merge_status(&resource, &object, &status).await {
                            Err(error) if error.code() == Some(404) => {
                                client.merge(&resource, &object, &serde_json::json!({"status": status})).await
                            }
                            other => other,
                        };
                        if let Err(error) = written {
                            tracing::warn!(%error, "a simulated status was not written");
                        }
                    });
                }
            }
        }
        tokio::select! {
            _ = seen.changed() => {}
            closed = rules.changed() => if closed.is_err() { return },
        }
    }
}
