//! The `fault` steps.

use serde_json::{Value, json};
use upgauge_api::Resource;
use upgauge_api::resource::POD;
use upgauge_kube::object::{Key, text};
use upgauge_kube::selector::Selector;
use upgauge_model::plan::Fault;

use super::{CaseRun, Error};

/// What `undo` has to put back.
#[derive(Default)]
pub struct ActiveFaults {
    /// Deployments, as they were before.
    stopped: Vec<Value>,
    paused: Vec<Value>,
}

impl CaseRun<'_> {
    pub(super) async fn fault(&mut self, fault: &Fault) -> Result<(), Error> {
        match fault {
            Fault::Kill(controller) => {
                let pods = self.pods_of(controller).await;
                for (_, pod) in &pods {
                    self.cluster.kill(pod).await?;
                }
                self.gone(&pods, false).await;
            }
            Fault::Stop(controller) => {
                let pods = self.pods_of(controller).await;
                let deployments = self.select(controller).await;
                self.faults.stopped.extend(deployments.into_iter().map(|(_, deployment)| deployment));
                self.patch(controller, &json!({"spec": {"replicas": 0}})).await?;
                self.gone(&pods, false).await;
            }
            Fault::Pause(controller) => {
                for (_, pod) in self.pods_of(controller).await {
                    self.cluster.set_paused(&pod, true).await?;
                    self.faults.paused.push(pod);
                }
            }
            Fault::Source { kind, name, response } => self.served.add_fault(*kind, name, *response)?,
            Fault::Undo => self.undo().await?,
        }
        Ok(())
    }

    async fn undo(&mut self) -> Result<(), Error> {
        self.served.clear_faults()?;
        let ActiveFaults { stopped, paused } = std::mem::take(&mut self.faults);
        for pod in &paused {
            self.cluster.set_paused(pod, false).await?;
        }
        for deployment in &stopped {
            let replicas = json!({"spec": {"replicas": deployment["spec"]["replicas"]}});
            self.patch(&Selector::only(&Key::of(deployment)), &replicas).await?;
        }
        self.ready(&stopped.iter().map(Key::of).collect::<Vec<_>>()).await
    }

    async fn pods_of(&self, controller: &Selector) -> Vec<(Resource, Value)> {
        let mut pods: Vec<(Resource, Value)> = Vec::new();
        for (_, deployment) in self.select(controller).await {
            let selector = Selector {
                namespace: Some(text(&deployment, "/metadata/namespace").to_owned()),
                labels: serde_json::from_value(deployment["spec"]["selector"]["matchLabels"].clone())
                    .unwrap_or_default(),
                ..Selector::all("", &POD.kind)
            };
            pods.extend(self.select(&selector).await);
        }
        pods
    }
}
