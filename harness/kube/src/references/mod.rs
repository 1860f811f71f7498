//! What an object refers to, and whether that resolves in a set of objects.
//!
//! A [`Snapshot`] indexes the objects of one instant, and [`Snapshot::references`] lists what they refer to.
//! Whether an unresolved reference is anyone's fault is for the caller to say, by comparing two snapshots.

mod address;
mod admission;
mod autoscaling;
mod container;
mod extensions;
mod gateway;
mod ingress;
mod labels;
mod lookup;
mod monitoring;
mod permissions;
mod pod;
mod rbac;
mod reference;
mod selectors;
mod service;
mod snapshot;
mod storage;
mod traffic;
mod volumes;
mod workload;

use serde_json::Value;

pub use self::address::{Address, addresses, addresses_in_variable};
pub use self::container::variables;
pub use self::extensions::DISARMED_SERVICE;
use self::lookup::Lookup;
pub use self::permissions::{Grant, Permission, Permissions};
pub use self::reference::{Need, Outcome, Part, Reference, Target};
pub use self::service::{Backend, Port};
pub use self::snapshot::{SECRET_ORDERS, Snapshot, ordered_secrets};
pub use self::traffic::{Policies, Reach};
pub use self::workload::{Activity, Workload};
use crate::object::Key;

impl<'a> Snapshot<'a> {
    /// Every reference of every object, in the order of the objects.
    pub fn references(&self) -> Vec<Reference<'_>> {
        let mut all = Vec::new();
        for (from, object) in self.objects() {
            references_of(&mut Lookup::new(self, from, &mut all), object);
        }
        all
    }
}

fn references_of<'s>(lookup: &mut Lookup<'s, '_>, object: &'s Value) {
    if let Some(workload) = lookup.snapshot.workload(lookup.from) {
        pod::of_workload(lookup, workload);
    }
    extensions::of_any(lookup, object);
    let Key { group, kind, .. } = lookup.from;
    match (group.as_str(), kind.as_str()) {
        ("", "ConfigMap") => address::of_config_map(lookup, object),
        ("", "Service") => service::of_service(lookup, object),
        ("", "ServiceAccount") => rbac::of_account(lookup, object),
        ("", "PersistentVolumeClaim") => storage::of_claim(lookup, object),
        ("", "PersistentVolume") => storage::of_volume(lookup, object),
        ("apps", "StatefulSet") => {
            service::of_stateful_set(lookup, object);
            storage::of_stateful_set(lookup, object)
        }
        ("networking.k8s.io", "Ingress") => ingress::of_ingress(lookup, object),
        ("networking.k8s.io", "IngressClass") => ingress::of_class(lookup, object),
        ("networking.k8s.io", "NetworkPolicy") => selectors::of_network_policy(lookup, object),
        ("policy", "PodDisruptionBudget") => selectors::of_disruption_budget(lookup, object),
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaling::of_horizontal(lookup, object),
        ("autoscaling.k8s.io", "VerticalPodAutoscaler") | ("keda.sh", "ScaledObject") => {
            autoscaling::of_custom(lookup, object)
        }
        (rbac::GROUP, "RoleBinding" | "ClusterRoleBinding") => rbac::of_binding(lookup, object),
        (rbac::GROUP, "Role" | "ClusterRole") => rbac::of_role(lookup, object),
        ("admissionregistration.k8s.io", _) => extensions::of_admission(lookup, object),
        ("apiregistration.k8s.io", "APIService") => extensions::of_api_service(lookup, object),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => extensions::of_definition(lookup, object),
        ("cert-manager.io", "Certificate") | ("external-secrets.io", "ExternalSecret") => {
            extensions::of_secret_maker(lookup, object)
        }
        ("monitoring.coreos.com", "ServiceMonitor" | "PodMonitor") => monitoring::of_monitor(lookup, object),
        (gateway::GROUP, _) => gateway::of_any(lookup, object),
        _ => None,
    };
}
