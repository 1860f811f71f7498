//! What autoscalers scale, and what they need of it in order to measure it.

use k8s_openapi::api::autoscaling::v2::{
    CrossVersionObjectReference, HorizontalPodAutoscalerSpec, MetricTarget,
};
use k8s_openapi::api::core::v1::{Container, LimitRangeSpec, ResourceRequirements};
use serde_json::Value;

use super::lookup::{Has, Lookup, typed};
use super::reference::{Need, Outcome, Part, Target};
use super::workload::Workload;
use crate::object::{self, Key, text};

pub fn of_horizontal(lookup: &mut Lookup, autoscaler: &Value) -> Option<()> {
    let spec: HorizontalPodAutoscalerSpec = typed(&autoscaler["spec"])?;
    let scaled = named(lookup, &spec.scale_target_ref);
    // A workload's kind in a group that has lost it is not watched, and yet is known to lead nowhere.
    if matches!(scaled.group.as_str(), "" | "extensions") && lookup.snapshot.watches("apps", &scaled.kind) {
        let (object, part) = (Key { group: "apps".to_owned(), ..scaled }, spec.scale_target_ref.api_version);
        let target = Target { object, part: Part::Version(part.unwrap_or_default()) };
        lookup.note("spec.scaleTargetRef", Need::Function, target, Outcome::NoPart).offered =
            vec!["apps/v1".to_owned()];
        return None;
    }
    lookup.object("spec.scaleTargetRef", Need::Function, scaled.clone());
    let workload = lookup.snapshot.workload(&scaled).filter(|it| it.is_active());
    for metric in spec.metrics.iter().flatten() {
        if let Some(it) = metric.object.as_ref().filter(|it| it.described_object.kind != "Namespace") {
            lookup.object("spec.metrics.object", Need::Likely, named(lookup, &it.described_object));
        }
        let Some(workload) = workload else { continue };
        if let Some(it) =
            metric.resource.as_ref().filter(|it| !has_request(&workload.spec.resources, &it.name))
        {
            let field = format!("spec.metrics[{}]", it.name);
            requests(lookup, &field, workload, workload.serving_containers().collect(), &it.name, &it.target);
        }
        if let Some(it) = &metric.container_resource {
            let field = format!("spec.metrics[{}].container", it.name);
            let has = Has::among(&it.container, workload.serving_containers().map(|it| &it.name));
            let target = Target { object: scaled.clone(), part: Part::Container(it.container.clone()) };
            lookup.answer(&field, Need::Function, target, has);
            let measured = workload.serving_containers().filter(|container| container.name == it.container);
            requests(lookup, &field, workload, measured.collect(), &it.name, &it.target);
        }
    }
    Some(())
}

fn named(lookup: &Lookup, it: &CrossVersionObjectReference) -> Key {
    let group = it.api_version.as_deref().and_then(|it| it.split_once('/')).map_or("", |(group, _)| group);
    lookup.scoped(group, &it.kind, &lookup.from.namespace, &it.name)
}

/// A pod's request defaults to its limit.
fn has_request(resources: &Option<ResourceRequirements>, resource: &str) -> bool {
    resources.iter().flat_map(|it| [&it.requests, &it.limits]).flatten().any(|it| it.contains_key(resource))
}

/// Utilization is a share of the request, so one container without it leaves the autoscaler with no figure.
fn requests(
    lookup: &mut Lookup,
    field: &str,
    workload: &Workload,
    mut containers: Vec<&Container>,
    resource: &str,
    target: &MetricTarget,
) {
    if target.average_utilization.is_none() || containers.is_empty() {
        return;
    }
    containers.retain(|it| !has_request(&it.resources, resource));
    let ranges = lookup.snapshot.of_kind("", "LimitRange", &lookup.from.namespace);
    let mut limits =
        ranges.iter().filter_map(|(_, it)| typed::<LimitRangeSpec>(&it["spec"])).flat_map(|it| it.limits);
    let has = match containers.is_empty()
        || limits.any(|it| it.default_request.is_some_and(|it| it.contains_key(resource)))
    {
        true => Has::Yes,
        false => Has::No(containers.iter().map(|it| format!("none in the container {}", it.name)).collect()),
    };
    let target = Target { object: workload.key.clone(), part: Part::Request(resource.to_owned()) };
    lookup.answer(field, Need::Function, target, has);
}

/// A VerticalPodAutoscaler, or KEDA's ScaledObject, whose target is a Deployment unless it says otherwise.
pub fn of_custom(lookup: &mut Lookup, autoscaler: &Value) -> Option<()> {
    let field = ["targetRef", "scaleTargetRef"].into_iter().find(|it| autoscaler["spec"][it].is_object())?;
    let it = &autoscaler["spec"][field];
    let group = if it["apiVersion"].is_string() { object::group(it) } else { "apps" };
    let scaled = Key::new(
        group,
        it["kind"].as_str().unwrap_or("Deployment"),
        &lookup.from.namespace,
        text(it, "/name"),
    );
    lookup.object(&format!("spec.{field}"), Need::Function, scaled).map(drop)
}
