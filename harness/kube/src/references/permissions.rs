//! What RBAC allows each ServiceAccount, and through which binding and role.

use std::collections::HashMap;
use std::fmt;

use k8s_openapi::api::rbac::v1::PolicyRule;

use super::rbac;
use super::snapshot::Snapshot;
use super::workload::Workload;
use crate::object::{self, Key};

pub struct Permissions<'s> {
    snapshot: &'s Snapshot<'s>,
    /// Bindings with their roles, by account. An account without a name stands for a group of them.
    bindings: HashMap<Key, Vec<(&'s Key, Key)>>,
}

/// One role that is bound to an account. The parts of an aggregated role are grants of their own.
pub struct Grant<'s> {
    pub binding: &'s Key,
    pub role: Key,
    /// Unset if the role is not there, or if its rules were not recorded.
    pub rules: Option<Vec<PolicyRule>>,
}

/// One verb on one resource. A non-resource URL has no group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permission<'g> {
    /// Empty for the whole cluster.
    pub namespace: &'g str,
    pub verb: &'g str,
    pub group: Option<&'g str>,
    pub resource: &'g str,
    pub name: Option<&'g str>,
}

impl<'s> Permissions<'s> {
    /// There are none unless all of RBAC's kinds were watched.
    pub fn new(snapshot: &'s Snapshot<'s>) -> Option<Self> {
        let kinds = ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"];
        kinds.iter().all(|kind| snapshot.watches(rbac::GROUP, kind)).then_some(())?;
        let mut bindings: HashMap<Key, Vec<_>> = HashMap::new();
        for (own, object) in
            snapshot.objects().filter(|(own, it)| own.group == rbac::GROUP && !is_built_in(it))
        {
            let Some(binding) = rbac::binding(object) else { continue };
            for subject in binding.subjects.iter().flatten() {
                let group =
                    subject.name.strip_prefix("system:serviceaccounts").filter(|_| subject.kind == "Group");
                let group = group
                    .map(|namespace| Key::new("", "ServiceAccount", namespace.trim_start_matches(':'), ""));
                if let Some(account) = rbac::account_of(subject, &own.namespace).or(group) {
                    bindings.entry(account).or_default().push((own, rbac::role_of(&binding, &own.namespace)));
                }
            }
        }
        Some(Self { snapshot, bindings })
    }

    /// What is bound to the workload's account, but for what every account has.
    pub fn of(&self, workload: &Workload) -> Vec<Grant<'s>> {
        let groups =
            [&workload.key.namespace, ""].map(|namespace| Key::new("", "ServiceAccount", namespace, ""));
        let subjects = [&groups[..], &[workload.account()]].concat();
        let bound = subjects.iter().filter_map(|subject| self.bindings.get(subject)).flatten();
        bound.flat_map(|(binding, role)| self.grants(binding, role)).collect()
    }

    fn grants(&self, binding: &'s Key, role: &Key) -> Vec<Grant<'s>> {
        let grant = |role: &Key| {
            let object = self.snapshot.get(role).filter(|it| !is_built_in(it));
            Grant {
                binding,
                role: role.clone(),
                rules: object.and_then(rbac::role).map(|it| it.rules.unwrap_or_default()),
            }
        };
        let object = self.snapshot.get(role).filter(|it| !is_built_in(it));
        match object.and_then(rbac::role).and_then(|it| it.aggregation_rule?.cluster_role_selectors) {
            Some(selectors) => (selectors.iter())
                .flat_map(|selector| self.snapshot.select("ClusterRole", None, selector))
                .map(|(part, _)| grant(part))
                .collect(),
            None => vec![grant(role)],
        }
    }

    /// Whether the workload's pods have a token with which to use what they are granted.
    pub fn has_token(&self, workload: &Workload) -> bool {
        let account = self.snapshot.get(&workload.account());
        let of_account = account.and_then(|it| it["automountServiceAccountToken"].as_bool());
        let projected =
            workload.spec.volumes.iter().flatten().filter_map(|it| it.projected.as_ref()?.sources.as_ref());
        workload.spec.automount_service_account_token.or(of_account).unwrap_or(true)
            || projected.flatten().any(|source| source.service_account_token.is_some())
    }
}

fn is_built_in(object: &serde_json::Value) -> bool {
    object::label(object, "kubernetes.io/bootstrapping").is_some()
}

impl Grant<'_> {
    pub fn permissions(&self) -> Vec<Permission<'_>> {
        fn each(list: &Option<Vec<String>>) -> impl Iterator<Item = &str> {
            list.iter().flatten().map(String::as_str)
        }
        let mut all = Vec::new();
        for rule in self.rules.iter().flatten() {
            let resources = each(&rule.api_groups)
                .flat_map(|group| each(&rule.resources).map(move |it| (Some(group), it)));
            let mut names: Vec<_> = each(&rule.resource_names).map(Some).collect();
            names.extend(names.is_empty().then_some(None));
            for (group, resource) in resources.chain(each(&rule.non_resource_urls).map(|url| (None, url))) {
                for (verb, name) in
                    rule.verbs.iter().flat_map(|verb| names.iter().map(move |name| (verb, *name)))
                {
                    all.push(Permission { namespace: &self.binding.namespace, verb, group, resource, name });
                }
            }
        }
        all
    }

    pub fn allows(&self, wanted: &Permission) -> bool {
        let has = |list: &[String], wanted: &str| list.iter().any(|it| crate::selector::glob(it, wanted));
        let lists =
            |list: &Option<Vec<String>>, wanted: &str| has(list.as_deref().unwrap_or_default(), wanted);
        let covers = |rule: &PolicyRule| {
            let names = rule.resource_names.as_deref().unwrap_or_default();
            has(&rule.verbs, wanted.verb)
                && (names.is_empty() || names.iter().any(|name| Some(name.as_str()) == wanted.name))
                && wanted.group.map_or(lists(&rule.non_resource_urls, wanted.resource), |group| {
                    lists(&rule.api_groups, group) && lists(&rule.resources, wanted.resource)
                })
        };
        ["", wanted.namespace].contains(&self.binding.namespace.as_str())
            && self.rules.iter().flatten().any(covers)
    }
}

impl fmt::Display for Permission<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        self.group.filter(|group| !group.is_empty()).map_or(Ok(()), |group| write!(f, ".{group}"))?;
        self.name.map_or(Ok(()), |name| write!(f, "/{name}"))
    }
}
