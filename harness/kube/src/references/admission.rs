//! What a namespace demands of new pods. Running pods are never checked, so a new demand shows only when one
//! has to be created again.

use k8s_openapi::api::core::v1::{Container, LimitRangeItem, LimitRangeSpec, ResourceQuotaSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube_quantity::ParsedQuantity;

use super::lookup::{Has, Lookup, typed};
use super::reference::{Need, Part, Target};
use super::workload::Workload;
use crate::object::{Key, label};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
/// The capabilities that the baseline level lets a container add.
const BASELINE: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

pub fn of_workload(lookup: &mut Lookup, workload: &Workload) {
    let (snapshot, namespace) = (lookup.snapshot, &workload.key.namespace);
    let mut demand = |object: Key, refusals: Vec<String>| {
        let has = if refusals.is_empty() { Has::Yes } else { Has::No(refusals) };
        let part = Part::Admission(format!("the pods of {}", workload.key.name));
        lookup.answer(workload.path, Need::Start, Target { object, part }, has);
    };
    if let Some(level @ ("baseline" | "restricted")) = label(snapshot.namespace(namespace), ENFORCE) {
        let refusals = pod_security(workload, level == "restricted").into_iter();
        demand(
            Key::new("", "Namespace", "", namespace),
            refusals.map(|it| format!("{ENFORCE}={level} forbids {it}")).collect(),
        );
    }
    let mut limits = Vec::new();
    for (range, object) in snapshot.of_kind("", "LimitRange", namespace) {
        let mut own = typed::<LimitRangeSpec>(&object["spec"]).unwrap_or_default().limits;
        own.retain(|limit| limit.type_ == "Container");
        let pairs = own.iter().flat_map(|limit| workload.containers().map(move |it| (limit, it)));
        demand(range.clone(), pairs.flat_map(|(limit, container)| out_of_range(limit, container)).collect());
        limits.extend(own);
    }
    for (quota, object) in snapshot.of_kind("", "ResourceQuota", namespace) {
        let spec = typed::<ResourceQuotaSpec>(&object["spec"]).unwrap_or_default();
        if spec.scopes.is_none() && spec.scope_selector.is_none() && workload.spec.resources.is_none() {
            let counted = spec.hard.iter().flat_map(|hard| hard.keys());
            demand(quota.clone(), counted.filter_map(|name| unstated(workload, name, &limits)).collect());
        }
    }
}

/// The rules that charts commonly meet. A pod that breaks one is refused, whatever the others say.
fn pod_security(workload: &Workload, is_restricted: bool) -> Vec<&'static str> {
    let (spec, pod) = (&workload.spec, workload.spec.security_context.clone().unwrap_or_default());
    let mut broken = vec![
        ("host namespaces", [spec.host_network, spec.host_pid, spec.host_ipc].contains(&Some(true))),
        ("hostPath volumes", spec.volumes.iter().flatten().any(|it| it.host_path.is_some())),
        ("host ports", workload.ports().any(|it| it.host_port.is_some_and(|port| port != 0))),
    ];
    let is_linux = spec.os.as_ref().is_none_or(|os| os.name != "windows");
    for container in workload.containers() {
        let own = container.security_context.clone().unwrap_or_default();
        let capabilities = own.capabilities.unwrap_or_default();
        let allowed: &[&str] = if is_restricted { &["NET_BIND_SERVICE"] } else { &BASELINE };
        let seccomp =
            own.seccomp_profile.as_ref().or(pod.seccomp_profile.as_ref()).map(|it| it.type_.as_str());
        broken.extend([
            ("privileged containers", own.privileged == Some(true)),
            (
                "the added capabilities",
                capabilities.add.iter().flatten().any(|it| !allowed.contains(&it.as_str())),
            ),
            ("an unconfined seccompProfile", seccomp == Some("Unconfined")),
        ]);
        if is_restricted && is_linux {
            broken.extend([
                (
                    "pods without allowPrivilegeEscalation: false",
                    own.allow_privilege_escalation != Some(false),
                ),
                ("pods without runAsNonRoot", own.run_as_non_root.or(pod.run_as_non_root) != Some(true)),
                ("runAsUser: 0", own.run_as_user.or(pod.run_as_user) == Some(0)),
                ("pods without a seccompProfile", seccomp.is_none()),
                (
                    "pods that do not drop ALL capabilities",
                    !capabilities.drop.iter().flatten().any(|it| it == "ALL"),
                ),
            ]);
        }
    }
    let mut broken: Vec<_> =
        broken.into_iter().filter(|(_, is_broken)| *is_broken).map(|(rule, _)| rule).collect();
    broken.sort_unstable();
    broken.dedup();
    broken
}

fn out_of_range(limit: &LimitRangeItem, container: &Container) -> Vec<String> {
    let exceeds = |a: &Quantity, b: &Quantity| matches!((ParsedQuantity::try_from(a), ParsedQuantity::try_from(b)), (Ok(a), Ok(b)) if a > b);
    let resources = container.resources.clone().unwrap_or_default();
    let (name, limits) = (&container.name, resources.limits.unwrap_or_default());
    let mut refusals = Vec::new();
    for (resource, amount) in resources.requests.iter().flatten().chain(&limits) {
        let [min, max, default] =
            [&limit.min, &limit.max, &limit.default].map(|it| it.as_ref()?.get(resource));
        let most = if limits.contains_key(resource) { max } else { default.or(max) };
        let above = most.filter(|most| exceeds(amount, most)).map(|it| ("above", it));
        let below = min.filter(|min| exceeds(min, amount)).map(|it| ("below", it));
        refusals.extend(
            above
                .or(below)
                .map(|(side, bound)| format!("{resource} {} of {name} is {side} {}", amount.0, bound.0)),
        );
    }
    refusals
}

/// A quota on processor time or memory refuses a pod that does not say how much it takes.
fn unstated(workload: &Workload, counted: &str, limits: &[LimitRangeItem]) -> Option<String> {
    let (side, resource) = counted.split_once('.').unwrap_or(("requests", counted));
    let states = |container: &&Container| {
        let own = container.resources.iter().map(|it| (&it.limits, &it.requests));
        own.chain(limits.iter().map(|it| (&it.default, &it.default_request))).any(|(limits, requests)| {
            limits
                .iter()
                .chain(requests.iter().filter(|_| side == "requests"))
                .any(|it| it.contains_key(resource))
        })
    };
    let silent = workload.containers().find(|it| matches!(resource, "cpu" | "memory") && !states(it))?;
    Some(format!("the container {} states no {counted}", silent.name))
}
