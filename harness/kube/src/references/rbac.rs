//! What accounts, roles and bindings refer to.

use k8s_openapi::api::rbac::v1::{ClusterRole, RoleBinding, Subject};
use serde::Deserialize;
use serde_json::Value;

use super::lookup::Lookup;
use super::reference::Need;
use crate::object::{Key, items, text};

pub const GROUP: &str = "rbac.authorization.k8s.io";

/// A binding of either kind. k8s-openapi's types refuse the other kind, so only the shared fields are read.
pub fn binding(object: &Value) -> Option<RoleBinding> {
    let role_ref = Deserialize::deserialize(&object["roleRef"]).ok()?;
    Some(RoleBinding {
        role_ref,
        subjects: Deserialize::deserialize(&object["subjects"]).ok()?,
        ..Default::default()
    })
}

/// A role of either kind.
pub fn role(object: &Value) -> Option<ClusterRole> {
    let aggregation_rule = Deserialize::deserialize(&object["aggregationRule"]).ok()?;
    Some(ClusterRole {
        aggregation_rule,
        rules: Deserialize::deserialize(&object["rules"]).ok()?,
        ..Default::default()
    })
}

pub fn role_of(binding: &RoleBinding, namespace: &str) -> Key {
    let link = &binding.role_ref;
    Key::new(GROUP, &link.kind, if link.kind == "Role" { namespace } else { "" }, &link.name)
}

/// `namespace` is the binding's.
pub fn account_of(subject: &Subject, namespace: &str) -> Option<Key> {
    let (namespace, name) = match subject.kind.as_str() {
        "ServiceAccount" => {
            (subject.namespace.as_deref().filter(|it| !it.is_empty()).unwrap_or(namespace), &*subject.name)
        }
        "User" => subject.name.strip_prefix("system:serviceaccount:")?.split_once(':')?,
        _ => return None,
    };
    Some(Key::new("", "ServiceAccount", namespace, name))
}

pub fn of_binding(lookup: &mut Lookup, object: &Value) -> Option<()> {
    let (binding, namespace) = (binding(object)?, &lookup.from.namespace);
    let accounts: Vec<_> = binding.subjects.iter().flatten().map(|it| account_of(it, namespace)).collect();
    // A binding that nothing runs under is a leftover, whatever it names.
    let matters =
        accounts.iter().any(|it| it.as_ref().is_none_or(|account| lookup.snapshot.is_in_use(account)));
    lookup.object(
        "roleRef",
        if matters { Need::Function } else { Need::Oversight },
        role_of(&binding, namespace),
    );
    for account in accounts.into_iter().flatten().filter(|account| account.name != "default") {
        lookup.object("subjects", Need::Oversight, account);
    }
    Some(())
}

pub fn of_role(lookup: &mut Lookup, object: &Value) -> Option<()> {
    let role = role(object)?;
    for selector in role.aggregation_rule.iter().flat_map(|it| it.cluster_role_selectors.iter().flatten()) {
        let first = lookup.snapshot.select("ClusterRole", None, selector).into_iter().take(1);
        lookup.selection(
            "aggregationRule",
            Need::Preference,
            "ClusterRole",
            selector,
            first.map(|it| it.0).collect(),
        );
    }
    for rule in role.rules.iter().flatten().filter(|_| lookup.from.kind == "Role") {
        let kind = match rule.resources.as_deref() {
            Some([resource]) if resource == "secrets" => "Secret",
            Some([resource]) if resource == "configmaps" => "ConfigMap",
            _ => continue,
        };
        for name in rule.resource_names.iter().flatten() {
            lookup.object("rules.resourceNames", Need::Preference, lookup.local(kind, name));
        }
    }
    Some(())
}

pub fn of_account(lookup: &mut Lookup, account: &Value) -> Option<()> {
    let need = if lookup.snapshot.is_in_use(lookup.from) { Need::Function } else { Need::Preference };
    for secret in items(account, "/imagePullSecrets") {
        lookup.object("imagePullSecrets", need, lookup.local("Secret", text(secret, "/name")));
    }
    Some(())
}
