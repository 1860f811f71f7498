//! Who may make, in production, an object that a test never sees: a Job's program, or an operator.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use upgauge_kube::object::{Key, items, text, view};
use upgauge_kube::references::Snapshot;
use upgauge_kube::workload::selects;

use crate::defaults::upgrade::Upgrade;

/// The ends of the groups whose resources are known to make no pods, Services or accounts.
const PASSIVE: [&str; 5] = [".k8s.io", ".fluxcd.io", "cert-manager.io", "external-secrets.io", "bitnami.com"];
const PASSIVE_KINDS: [&str; 3] = ["ServiceMonitor", "PodMonitor", "PrometheusRule"];

#[derive(Default)]
pub struct Suppliers<'a> {
    /// The words in the arguments of Jobs, with their namespace.
    told_to_jobs: HashSet<(&'a str, &'a str)>,
    /// The pod templates of all the Jobs that ever ran, by namespace.
    job_templates: HashMap<&'a str, Vec<&'a Value>>,
    /// Whether each custom resource is new, by namespace and name.
    custom: HashMap<(&'a str, &'a str), bool>,
    with_new_custom: HashSet<&'a str>,
}

impl<'a> Suppliers<'a> {
    pub fn new(upgrade: &Upgrade<'a>, after: &Snapshot) -> Self {
        let mut suppliers = Self::default();
        for timeline in upgrade.objects.all() {
            let Key { group, kind, namespace, name } = &timeline.key;
            for (_, job) in timeline.creations().filter(|_| kind == "Job") {
                suppliers.job_templates.entry(namespace).or_default().push(&job["spec"]["template"]);
                let containers = items(job, "/spec/template/spec/containers").iter();
                let arguments =
                    containers.flat_map(|it| items(it, "/command").iter().chain(items(it, "/args")));
                let is_break = |it: char| !it.is_ascii_alphanumeric() && !"-.".contains(it);
                let words = arguments.filter_map(|it| it.as_str()).flat_map(|it| it.split(is_break));
                suppliers.told_to_jobs.extend(words.map(|word| (namespace.as_str(), word)));
            }
            let is_passive =
                PASSIVE.iter().any(|end| group.ends_with(end)) || PASSIVE_KINDS.contains(&kind.as_str());
            let is_custom = group.contains('.') && !is_passive && after.workload(&timeline.key).is_none();
            if is_custom && upgrade.after(timeline).is_some() {
                let is_new = upgrade.before(timeline).is_none();
                suppliers.custom.insert((namespace, name), is_new);
                suppliers.with_new_custom.extend(is_new.then_some(namespace.as_str()));
            }
        }
        suppliers
    }

    /// A Job that is told the name of a Secret or a ConfigMap usually makes it, as with a webhook's certificate.
    pub fn is_made_by_job(&self, object: &Key) -> bool {
        matches!(object.kind.as_str(), "Secret" | "ConfigMap")
            && self.told_to_jobs.contains(&(object.namespace.as_str(), object.name.as_str()))
    }

    /// Such a policy has pods to guard only now and then.
    pub fn is_policy_of_job(&self, policy: &Value) -> bool {
        let selector = &policy["spec"]["podSelector"];
        let mut templates = self.job_templates.get(text(policy, "/metadata/namespace")).into_iter().flatten();
        selector.is_object() && templates.any(|template| selects(&view(selector), template))
    }

    /// Operators name what they make after their resource, as `db-rw` after `db`. Says whether such a one is new.
    pub fn namesake(&self, object: &Key) -> Option<bool> {
        let name = object.name.as_str();
        let stems = name.match_indices('-').map(|(end, _)| &name[..end]).chain([name]);
        stems.filter_map(|stem| self.custom.get(&(object.namespace.as_str(), stem)).copied()).max()
    }

    pub fn has_new_operand(&self, namespace: &str) -> bool {
        self.with_new_custom.contains(namespace)
    }
}
