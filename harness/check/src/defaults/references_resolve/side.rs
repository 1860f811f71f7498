//! The references at one end of the upgrade, indexed by both of their ends.

use std::collections::HashMap;

use upgauge_kube::object::Key;
use upgauge_kube::references::{Outcome, Reference, Snapshot, Target, Workload};

use crate::defaults::upgrade::Upgrade;

type Index<'a, K> = HashMap<K, Vec<&'a Reference<'a>>>;

pub struct Side<'a> {
    upgrade: &'a Upgrade<'a>,
    pub snapshot: &'a Snapshot<'a>,
    pub all: &'a [Reference<'a>],
    by_field: Index<'a, (&'a Key, &'a str)>,
    by_target: Index<'a, &'a Target>,
    /// By the object that they name, or by each one that they select.
    by_object: Index<'a, &'a Key>,
}

impl<'a> Side<'a> {
    pub fn new(upgrade: &'a Upgrade<'a>, snapshot: &'a Snapshot<'a>, all: &'a [Reference<'a>]) -> Self {
        let (mut by_field, mut by_target, mut by_object) = (Index::new(), Index::new(), Index::new());
        for reference in all {
            by_field.entry((reference.from, reference.field.as_str())).or_default().push(reference);
            by_target.entry(&reference.target).or_default().push(reference);
            for object in selected(reference).iter().copied().chain([&reference.target.object]) {
                by_object.entry(object).or_default().push(reference);
            }
        }
        Self { upgrade, snapshot, all, by_field, by_target, by_object }
    }

    pub fn at<'q>(&'q self, from: &'q Key, field: &'q str) -> &'q [&'a Reference<'a>] {
        let by_field: &Index<'a, (&Key, &str)> = &self.by_field;
        by_field.get(&(from, field)).map_or(&[], Vec::as_slice)
    }

    pub fn to_target(&self, target: &Target) -> &[&'a Reference<'a>] {
        self.by_target.get(target).map_or(&[], Vec::as_slice)
    }

    pub fn to_object(&self, object: &Key) -> &[&'a Reference<'a>] {
        self.by_object.get(object).map_or(&[], Vec::as_slice)
    }

    /// The references of the user's objects, but for those of workloads that run nothing.
    pub fn judged(&self) -> impl Iterator<Item = &'a Reference<'a>> {
        let runs = |it: &Reference| self.snapshot.workload(it.from).is_none_or(Workload::is_active);
        self.all.iter().filter(move |it| runs(it) && self.is_users(it.from))
    }

    pub fn active_workloads(&self) -> impl Iterator<Item = &'a Workload<'a>> {
        self.snapshot.workloads().iter().filter(|it| it.is_active() && self.is_users(&it.key))
    }

    pub fn is_users(&self, key: &Key) -> bool {
        self.upgrade.objects.get(key).is_some_and(|timeline| self.upgrade.is_users(timeline))
    }
}

pub fn selected<'r, 'a>(reference: &'r Reference<'a>) -> &'r [&'a Key] {
    match &reference.outcome {
        Outcome::Selected(keys) => keys,
        _ => &[],
    }
}
