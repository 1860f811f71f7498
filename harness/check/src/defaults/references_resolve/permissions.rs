//! Permissions that a workload had through its ServiceAccount, and has lost.

use std::collections::{BTreeMap, HashMap, HashSet};

use upgauge_kube::object::Key;
use upgauge_kube::references::{Grant, Permission, Permissions, Workload};

use super::Comparison;
use super::wording::list;
use crate::defaults::finding::{Finding, Severity};

/// The workloads that went from one account to the same other one, each as it was and as it is.
type Users<'a> = Vec<(&'a Workload<'a>, &'a Workload<'a>)>;

pub fn lost(comparison: &Comparison, explained: &mut HashSet<Key>) -> Vec<Finding> {
    let Comparison { before, after, .. } = comparison;
    let (Some(had), Some(has)) = (Permissions::new(before.snapshot), Permissions::new(after.snapshot)) else {
        return Vec::new();
    };
    // A workload that was renamed is known by its program.
    let removed: Vec<_> =
        before.active_workloads().filter(|it| after.snapshot.workload(&it.key).is_none()).collect();
    let mut by_program: HashMap<_, _> = removed.iter().map(|it| (program(it), *it)).collect();
    let mut by_accounts: BTreeMap<(Key, Key), Users> = BTreeMap::new();
    for now in after.active_workloads() {
        if let Some(old) = before.snapshot.workload(&now.key).or_else(|| by_program.remove(&program(now))) {
            by_accounts.entry((old.account(), now.account())).or_default().push((old, now));
        }
    }
    let in_use = by_accounts.values().flat_map(|users| has.of(users[0].1)).map(|grant| grant.role);
    let added = after.active_workloads().filter(|it| before.snapshot.workload(&it.key).is_none());
    let losses = Losses {
        comparison,
        roles_in_use: in_use.chain(added.flat_map(|it| has.of(it)).map(|grant| grant.role)).collect(),
        thinned: by_program.values().map(|it| it.account()).collect(),
    };
    let mut found = Vec::new();
    for ((_, account), mut users) in by_accounts {
        users.retain(|(_, now)| has.has_token(now));
        // An account that is not there is reported as such.
        let is_there = account.name == "default" || after.snapshot.get(&account).is_some();
        if let Some((old, now)) = users.first().filter(|_| is_there) {
            found.extend(losses.judge(&users, &had.of(old), &has.of(now), explained));
        }
    }
    found
}

struct Losses<'c, 'a> {
    comparison: &'c Comparison<'a>,
    /// The roles that some workload has after the upgrade.
    roles_in_use: HashSet<Key>,
    /// The accounts of the workloads that were removed.
    thinned: HashSet<Key>,
}

impl Losses<'_, '_> {
    fn judge(
        &self,
        users: &Users,
        had: &[Grant],
        has: &[Grant],
        explained: &mut HashSet<Key>,
    ) -> Option<Finding> {
        let after = self.comparison.after.snapshot;
        let is_kept = |it: &Permission| has.iter().any(|grant| grant.allows(it));
        let is_held = |old: &Grant| {
            has.iter().any(|it| it.role == old.role && it.binding.namespace == old.binding.namespace)
        };
        let keeps_any = had.iter().any(|old| match old.rules {
            Some(_) => old.permissions().iter().any(is_kept),
            None => is_held(old),
        });
        // A role whose rules are not known may give back anything, and anything may take the place of such a role.
        let gained: Vec<_> = has.iter().filter(|it| had.iter().all(|old| old.role != it.role)).collect();
        let is_unclear = |old: &Grant| {
            gained
                .iter()
                .any(|it| after.get(&it.role).is_some() && (old.rules.is_none() || it.rules.is_none()))
        };
        let dangling = gained.iter().find(|it| after.get(&it.role).is_none());
        let is_same_program = users.iter().all(|(old, now)| images(old).eq(images(now)));
        let (old_account, account) = (users[0].0.account(), users[0].1.account());

        let weigh = |old: &Grant| {
            let mut lost = old.permissions();
            lost.retain(|it| !is_kept(it) && it.verb != "use");
            let lost: Vec<String> = match old.rules {
                Some(_) => lost.iter().map(Permission::to_string).collect(),
                None => Vec::from_iter((!is_held(old)).then(|| "all that the role grants".to_owned())),
            };
            let (binding, role) = (old.binding, &old.role);
            let (has_binding, has_role) = (after.get(binding).is_some(), after.get(role).is_some());
            let is_unbound = old.rules.is_some() && has.iter().all(|it| it.role != *role);
            let is_grave = !keeps_any || is_same_program || dangling.is_some();
            let is_replaced = gained.iter().any(|it| it.binding.namespace == binding.namespace);
            let was_dangling = self.comparison.before.snapshot.get(role).is_none();
            let (is_broken, why) = match (has_binding, has_role) {
                _ if lost.is_empty() || was_dangling && !gained.is_empty() => return None,
                (true, false) if is_held(old) => (true, format!("{role} is gone")),
                // A new version of a program often needs less, and its role is trimmed to match.
                (_, true) if is_held(old) && has.iter().any(|it| !it.permissions().is_empty()) => {
                    is_same_program
                        .then(|| (false, format!("{role} has fewer rules, though the images are the same")))?
                }
                (_, true) if is_held(old) => (true, format!("{role} has no rules left")),
                (true, _) => {
                    (!self.roles_in_use.contains(role), format!("{binding} no longer gives it {role}"))
                }
                (false, true) if is_unbound => {
                    (!self.roles_in_use.contains(role), format!("{binding} is gone, which gave it {role}"))
                }
                _ if self.thinned.contains(&old_account) || is_replaced && !is_grave => return None,
                (false, true) => (is_grave, format!("{binding} is gone, which gave it {role}")),
                (false, false) => (is_grave, format!("{role} and {binding} are gone")),
            };
            Some((is_broken && !is_unclear(old), why, lost, binding.clone()))
        };
        let mut losses: Vec<_> = had.iter().filter_map(weigh).collect();
        losses.sort_by_key(|(is_broken, ..)| !is_broken);
        let (is_broken, _, lost, _) = losses.first()?;
        explained.extend(losses.iter().map(|(.., binding)| binding.clone()));

        let severity = if *is_broken { Severity::InferredFailure } else { Severity::Warning };
        explained.extend(dangling.map(|it| it.binding.clone()));
        let in_vain = dangling.map(|it| format!("{} names {}, which is not there", it.binding, it.role));
        let reasons = list(&losses.iter().map(|(_, why, ..)| why).chain(&in_vain).collect::<Vec<_>>());
        let what = match old_account == account {
            true => format!("has lost permissions ({}): {reasons}", list(lost)),
            false => format!("lacks permissions that {old_account} had ({}): {reasons}", list(lost)),
        };
        let roles = |grants: &[Grant]| match grants {
            [] => "no role".to_owned(),
            _ => list(&grants.iter().map(|it| &it.role).collect::<Vec<_>>()),
        };
        let finding = Finding::new(severity, &account, self.comparison.upgrade.window.end, what)
            .values(roles(had), roles(has))
            .remedy("Render the role and its binding on upgrades too, and name this account in the binding's `subjects`.");
        Some(users.iter().fold(finding, |finding, (_, now)| {
            finding.consequence(&now.key, "is forbidden what it was allowed")
        }))
    }
}

fn images<'w>(workload: &'w Workload) -> impl Iterator<Item = &'w str> {
    workload.containers().filter_map(|container| container.image.as_deref())
}

/// Its namespace, and the name and the image of its main container, without the image's registry and version.
fn program<'w>(workload: &'w Workload) -> (&'w str, Option<(&'w str, &'w str)>) {
    let main = workload.spec.containers.first().and_then(|it| {
        Some((it.name.as_str(), it.image.as_deref()?.rsplit('/').next()?.split([':', '@']).next()?))
    });
    (&workload.key.namespace, main)
}
