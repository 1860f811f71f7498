//! Which kinds are recorded, and how much of each. A kind that a case names is recorded in full.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use serde_json::Value;
use upgauge_api::{Change, Client, Resource};
use upgauge_kube::object::{Key, label, text};
use upgauge_kube::selector::Selector;
use upgauge_model::check::{Counted, Rule, Subject};
use upgauge_model::plan::{Action, CasePlan, Simulation};

/// Kinds that are busy or bulky and say nothing about an upgrade.
const NOISE: [&str; 9] = [
    "CertificateSigningRequest",
    "ControllerRevision",
    "Endpoints",
    "Event",
    "FlowSchema",
    "IPAddress",
    "Lease",
    "PriorityLevelConfiguration",
    "ServiceCIDR",
];
/// Before Events are listed again. Their lists come from etcd, and not from the API server's cache.
const EVENTS_PAUSE: Duration = Duration::from_secs(2);

/// Whether an object of this kind that a step writes will be seen.
pub fn is_watched(plan: &CasePlan, resource: &Resource) -> bool {
    let built_in = !resource.group().contains('.') || resource.group().ends_with(".k8s.io");
    !(built_in && NOISE.contains(&resource.kind.as_ref())) || is_named(plan, resource)
}

/// Whether the object is recorded alike whatever kinds the case names.
pub fn is_always_whole(key: &Key) -> bool {
    let is_bootstrapped =
        ["rbac.authorization.k8s.io", "apiregistration.k8s.io"].contains(&key.group.as_str());
    !is_bootstrapped && !NOISE.contains(&key.kind.as_str())
}

/// What is recorded of a kind, if anything. No request is made until the stream is read.
pub fn watch(client: &Client, plan: &CasePlan, resource: &Resource) -> Option<BoxStream<'static, Change>> {
    if is_named(plan, resource) {
        Some(client.watch(resource))
    } else if (resource.group(), resource.kind.as_ref()) == ("", "Event") {
        Some(client.watch_where(resource, Some("type=Warning")).filter_map(without_gap).boxed())
    } else {
        is_watched(plan, resource).then(|| client.watch(resource).filter_map(without_bootstrap).boxed())
    }
}

/// A quiet watch of Events expires. That leaves no gap, because they are kept for an hour and listed again.
async fn without_gap(change: Change) -> Option<Change> {
    let Change::Lost(_) = change else { return Some(change) };
    tokio::time::sleep(EVENTS_PAUSE).await;
    None
}

/// What the API server makes for itself is alike in every cluster. Users bind to its roles, so their names stay.
async fn without_bootstrap(mut change: Change) -> Option<Change> {
    let is_bootstrap = |object: &Value| label(object, "kubernetes.io/bootstrapping") == Some("rbac-defaults");
    let is_own_api = |object: &Value| label(object, "kube-aggregator.kubernetes.io/automanaged").is_some();
    let is_internal = |object: &Value| {
        object["roleRef"].is_object() || text(object, "/metadata/name").starts_with("system:controller:")
    };
    let objects = match &mut change {
        Change::Listed(objects) => {
            objects.retain(|object| !(is_own_api(object) || is_bootstrap(object) && is_internal(object)));
            &mut objects[..]
        }
        Change::Applied(object) | Change::Deleted(object) if is_own_api(object) => return None,
        Change::Applied(object) | Change::Deleted(object) => std::slice::from_mut(object),
        Change::Lost(_) => &mut [],
    };
    for role in objects.iter_mut().filter(|object| is_bootstrap(object)).filter_map(Value::as_object_mut) {
        role.remove("rules");
    }
    Some(change)
}

fn is_named(plan: &CasePlan, resource: &Resource) -> bool {
    selectors(plan).iter().any(|it| it.matches_kind(resource.group(), &resource.kind))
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
        Action::Meanwhile(steps) => steps.as_slice(),
        _ => std::slice::from_ref(step),
    });
    let steps = steps.flat_map(|step| match &step.action {
        Action::Wait { subject, .. } => of(subject),
        Action::Patch { objects, .. }
        | Action::Delete { objects, .. }
        | Action::Simulate(Simulation::Status { objects, .. }) => vec![objects],
        _ => Vec::new(),
    });
    moments.chain(checks).chain(steps).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn of_the_bootstrap_policy_only_the_names_of_roles_stay() {
        let bootstrap =
            |name| json!({"name": name, "labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}});
        let own = json!({"metadata": {"name": "own"}, "rules": []});
        let listed = Change::Listed(vec![
            json!({"metadata": bootstrap("view"), "rules": []}),
            json!({"metadata": bootstrap("system:controller:job-controller"), "rules": []}),
            json!({"metadata": bootstrap("cluster-admin"), "roleRef": {}}),
            own.clone(),
        ]);
        let Some(Change::Listed(kept)) = without_bootstrap(listed).await else { panic!() };
        assert_eq!(kept, [json!({"metadata": bootstrap("view")}), own]);
    }
}
