//! Watches every kind that the cluster serves, those that appear later too.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use tokio::task::{AbortHandle, JoinSet};
use upgauge_api::resource::CRD;
use upgauge_api::{Change, Client, Error, Resource};
use upgauge_kube::object::is_true;
use upgauge_kube::selector::Selector;
use upgauge_model::check::{Counted, Rule, Subject};
use upgauge_model::plan::{Action, CasePlan, Simulation};

use super::finish::Finish;
use crate::recorder::Recorder;

/// Kinds that are busy or bulky and say nothing about an upgrade. They are watched only if a case names them.
const NOISE: [&str; 15] = [
    "APIService",
    "CertificateSigningRequest",
    "ClusterRole",
    "ClusterRoleBinding",
    "ControllerRevision",
    "EndpointSlice",
    "Endpoints",
    "Event",
    "FlowSchema",
    "IPAddress",
    "Lease",
    "PriorityLevelConfiguration",
    "Role",
    "RoleBinding",
    "ServiceCIDR",
];

pub fn is_watched(plan: &CasePlan, resource: &Resource) -> bool {
    let built_in = !resource.group().contains('.') || resource.group().ends_with(".k8s.io");
    !(built_in && NOISE.contains(&resource.kind.as_ref()))
        || selectors(plan).iter().any(|it| it.matches_kind(resource.group(), &resource.kind))
}

/// Every selector in a case that can name any kind.
fn selectors(plan: &CasePlan) -> Vec<&Selector> {
    fn of(subject: &Subject) -> Vec<&Selector> {
        subject.with.values().chain([&subject.objects]).collect()
    }
    let moments = plan.spec.moments.iter().flat_map(|moment| of(&moment.subject));
    let checks = plan.spec.checks.iter().flat_map(|check| match &check.rule {
        Rule::State(rule) => of(&rule.subject),
        Rule::Unchanged(rule) => vec![&rule.objects],
        Rule::Count(rule) => match &rule.what {
            Counted::Writes { objects, .. } => objects.iter().collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    });
    let steps = plan.steps.iter().flat_map(|step| match &step.action {
        Action::Wait { subject, .. } => of(subject),
        Action::Patch { objects, .. }
        | Action::Delete { objects, .. }
        | Action::Simulate(Simulation::Status { objects, .. }) => vec![objects],
        _ => Vec::new(),
    });
    moments.chain(checks).chain(steps).collect()
}

/// Returns once the built-in kinds have been listed, with the task that goes on.
pub async fn start(
    client: &Client,
    recorder: &Arc<Recorder>,
    plan: &CasePlan,
    finish: Finish,
) -> Result<impl Future<Output = ()> + use<>, Error> {
    let mut watches = Watches { client: client.clone(), recorder: recorder.clone(), tasks: JoinSet::new() };
    let mut resources = client.discover().await?;
    resources.retain(|resource| is_watched(plan, resource));
    resources.iter().for_each(|resource| drop(watches.add(resource.clone())));
    let _ = recorder
        .subscribe()
        .wait_for(|seen| resources.iter().all(|resource| seen.objects.knows(resource)))
        .await;
    Ok(async move {
        tokio::select! {
            () = watches.follow_crds(&resources) => {}
            () = finish.asked() => {}
        }
    })
}

struct Watches {
    client: Client,
    recorder: Arc<Recorder>,
    tasks: JoinSet<()>,
}

impl Watches {
    fn add(&mut self, resource: Resource) -> AbortHandle {
        let (mut changes, recorder) = (self.client.watch(&resource), self.recorder.clone());
        self.tasks.spawn(async move {
            while let Some(change) = changes.next().await {
                recorder.observe(&resource, change);
            }
        })
    }

    async fn follow_crds(&mut self, built_in: &[Resource]) {
        let mut seen = self.recorder.subscribe();
        let mut running: HashMap<(String, String), (Resource, AbortHandle)> = HashMap::new();
        loop {
            let mut gone = std::mem::take(&mut running);
            let served: Vec<Resource> = {
                let seen = seen.borrow_and_update();
                seen.objects
                    .all(&CRD)
                    .filter(|crd| is_true(crd, "Established"))
                    .filter_map(|crd| Resource::of_crd(crd))
                    .collect()
            };
            for resource in served.into_iter().filter(|resource| !built_in.contains(resource)) {
                let kind = (resource.group().to_owned(), resource.kind.to_string());
                let watch = match gone.remove(&kind) {
                    Some((known, watch)) if known == resource => watch,
                    // Its storage version has changed, or it is new.
                    other => {
                        other.inspect(|(_, watch)| watch.abort());
                        self.add(resource.clone())
                    }
                };
                running.insert(kind, (resource, watch));
            }
            // A kind's objects go with its definition, whether or not their watch said so in time.
            for (resource, watch) in gone.into_values() {
                watch.abort();
                self.recorder.observe(&resource, Change::Listed(Vec::new()));
            }
            if seen.changed().await.is_err() {
                return;
            }
        }
    }
}
