//! The objects of one instant, indexed by the ways in which references look them up.

use std::collections::{HashMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;

use super::labels::LabelIndex;
use super::workload::{self, Activity, Workload};
use crate::flux::inventory_key;
use crate::object::{self, Key, items, text};

/// The kinds, besides pods, that are chosen by their labels.
const SELECTED: [&str; 3] = ["Service", "Namespace", "ClusterRole"];

#[derive(Default)]
pub struct Snapshot<'a> {
    objects: Vec<(Key, &'a Value)>,
    by_key: HashMap<Key, usize>,
    /// By kind and namespace.
    by_kind: HashMap<(&'a str, &'a str), Vec<usize>>,
    by_labels: HashMap<&'a str, LabelIndex<'a>>,
    watched: HashMap<&'a str, HashSet<&'a str>>,
    workloads: Vec<Workload<'a>>,
    workload_by_key: HashMap<Key, usize>,
    templates: LabelIndex<'a>,
    /// The Secrets that an operator makes, each with the object that asks for it.
    ordered_secrets: HashMap<Key, &'a Value>,
    /// How many active workloads read each ConfigMap.
    readers: HashMap<Key, usize>,
    accounts_in_use: HashSet<Key>,
    /// The API version in which Flux has applied each object.
    applied_versions: HashMap<Key, &'a str>,
    /// By group and kind.
    definitions: HashMap<(&'a str, &'a str), usize>,
}

impl<'a> Snapshot<'a> {
    /// `watched` has each group and kind whose objects are all given. Of any other, nothing is called missing.
    /// An object that is being deleted counts as gone.
    pub fn new(
        objects: impl IntoIterator<Item = &'a Value>,
        watched: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut snapshot = Self::default();
        for (group, kind) in watched {
            snapshot.watched.entry(group).or_default().insert(kind);
        }
        let lasting = objects.into_iter().filter(|object| !object::is_deleting(object));
        lasting.for_each(|object| snapshot.add(object));
        snapshot.gather_workloads();
        snapshot
    }

    fn add(&mut self, object: &'a Value) {
        let (number, own) = (self.objects.len(), Key::of(object));
        let (kind, namespace) = (text(object, "/kind"), text(object, "/metadata/namespace"));
        self.by_kind.entry((kind, namespace)).or_default().push(number);
        if SELECTED.contains(&kind) && matches!(own.group.as_str(), "" | "rbac.authorization.k8s.io") {
            self.by_labels.entry(kind).or_default().add(number, namespace, object);
        }
        if kind == "CustomResourceDefinition" {
            self.definitions.insert((text(object, "/spec/group"), text(object, "/spec/names/kind")), number);
        }
        for name in ordered_secrets(&own, object) {
            self.ordered_secrets.insert(Key::new("", "Secret", namespace, name), object);
        }
        let applied = items(object, "/status/inventory/entries").iter();
        self.applied_versions.extend(
            applied.filter_map(|entry| Some((inventory_key(text(entry, "/id"))?, entry["v"].as_str()?))),
        );
        self.by_key.insert(own.clone(), number);
        self.objects.push((own, object));
    }

    fn gather_workloads(&mut self) {
        let with_templates = self.objects.iter().filter(|(_, object)| workload::template(object).is_some());
        let topmost: Vec<_> = with_templates.filter_map(|(_, it)| Some((*it, self.topmost(it)?))).collect();
        let own = topmost.iter().filter(|(object, top)| std::ptr::eq(*object, *top));
        self.workloads = own.filter_map(|(object, _)| Workload::of(object)).collect();
        for (number, it) in self.workloads.iter().enumerate() {
            self.workload_by_key.insert(it.key.clone(), number);
            if !matches!(it.activity, Activity::Hook | Activity::Finished) {
                self.templates.add(number, text(it.object, "/metadata/namespace"), it.template);
            }
            if it.is_active() {
                self.accounts_in_use.insert(it.account());
                for name in it.config_maps().into_iter().map(|(name, _)| name).collect::<HashSet<_>>() {
                    *self.readers.entry(Key::new("", "ConfigMap", &it.key.namespace, name)).or_default() += 1;
                }
            }
        }
        for (pod, top) in
            topmost.into_iter().filter(|(it, _)| it["kind"] == "Pod" && !workload::has_ended(it))
        {
            if let Some(number) = self.workload_by_key.get(&Key::of(top)) {
                self.workloads[*number].pods.push(pod);
            }
        }
    }

    /// The last owner that has a pod template. There is none for what the garbage collector is about to take.
    fn topmost(&self, mut object: &'a Value) -> Option<&'a Value> {
        /// Owners can form a circle, and no real chain is this long.
        const DEPTH: usize = 8;
        for _ in 0..DEPTH {
            let Some(owner) = workload::controller(object) else { break };
            let (group, kind, name) = (object::group(owner), text(owner, "/kind"), text(owner, "/name"));
            match self.get(&Key::new(group, kind, text(object, "/metadata/namespace"), name)) {
                Some(owner) if workload::template(owner).is_some() => object = owner,
                None if matches!(group, "apps" | "batch") && self.watches(group, kind) => return None,
                _ => break,
            }
        }
        Some(object)
    }

    pub fn objects(&self) -> impl Iterator<Item = (&Key, &'a Value)> {
        self.objects.iter().map(|(key, object)| (key, *object))
    }

    pub fn get(&self, key: &Key) -> Option<&'a Value> {
        self.by_key.get(key).map(|number| self.objects[*number].1)
    }

    pub fn watches(&self, group: &str, kind: &str) -> bool {
        self.watched.get(group).is_some_and(|kinds| kinds.contains(kind))
    }

    pub fn of_kind(&self, group: &str, kind: &str, namespace: &str) -> Vec<(&Key, &'a Value)> {
        let numbers = self.by_kind.get(&(kind, namespace)).into_iter().flatten();
        numbers.map(|number| self.entry(*number)).filter(|(key, _)| key.group == group).collect()
    }

    pub fn workloads(&self) -> &[Workload<'a>] {
        &self.workloads
    }

    pub fn workload(&self, key: &Key) -> Option<&Workload<'a>> {
        self.workload_by_key.get(key).map(|number| &self.workloads[*number])
    }

    /// How many active workloads read the ConfigMap.
    pub fn readers(&self, config_map: &Key) -> usize {
        self.readers.get(config_map).copied().unwrap_or_default()
    }

    /// The workloads whose templates match, in one namespace or in all. Hooks and finished Jobs are left out.
    pub(super) fn select_workloads<'s: 'q, 'q>(
        &'s self,
        namespace: Option<&'q str>,
        selector: &'q LabelSelector,
    ) -> impl Iterator<Item = &'s Workload<'a>> + 'q {
        self.templates.select(namespace, selector).map(move |number| &self.workloads[number])
    }

    /// The Services, Namespaces or ClusterRoles that match.
    pub(super) fn select(
        &self,
        kind: &str,
        namespace: Option<&str>,
        selector: &LabelSelector,
    ) -> Vec<(&Key, &'a Value)> {
        let numbers =
            self.by_labels.get(kind).into_iter().flat_map(|index| index.select(namespace, selector));
        numbers.map(|number| self.entry(number)).collect()
    }

    pub(super) fn namespace(&self, namespace: &str) -> &'a Value {
        self.get(&Key::new("", "Namespace", "", namespace)).unwrap_or(&Value::Null)
    }

    /// The object, or for a Secret that an operator has yet to make, the object that asks for it.
    pub fn provider(&self, key: &Key) -> Option<&'a Value> {
        self.get(key).or_else(|| self.ordered_secrets.get(key).copied())
    }

    /// Whether an active workload runs as this ServiceAccount.
    pub fn is_in_use(&self, account: &Key) -> bool {
        self.accounts_in_use.contains(account)
    }

    pub(super) fn applied_version(&self, key: &Key) -> Option<&'a str> {
        self.applied_versions.get(key).copied()
    }

    pub(super) fn definition(&self, group: &str, kind: &str) -> Option<(&Key, &'a Value)> {
        self.definitions.get(&(group, kind)).map(|number| self.entry(*number))
    }

    fn entry(&self, number: usize) -> (&Key, &'a Value) {
        let (key, object) = &self.objects[number];
        (key, object)
    }
}

/// The kinds for which [`ordered_secrets`] can have an answer.
pub const SECRET_ORDERS: [&str; 5] = ["Certificate", "ExternalSecret", "SealedSecret", "Ingress", "Gateway"];

/// The operators that make these do not run in a test, so the request stands for the Secret.
pub fn ordered_secrets<'a>(own: &Key, object: &'a Value) -> Vec<&'a str> {
    let or_own_name = |name: &'a Value| vec![name.as_str().unwrap_or(text(object, "/metadata/name"))];
    let asks_cert_manager = || {
        let mut annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
        annotations.any(|(name, _)| name.starts_with("cert-manager.io/") || name == "kubernetes.io/tls-acme")
    };
    let spec = &object["spec"];
    match own.kind.as_str() {
        "Certificate" => or_own_name(&spec["secretName"]),
        "ExternalSecret" => or_own_name(&spec["target"]["name"]),
        "SealedSecret" => or_own_name(&spec["template"]["metadata"]["name"]),
        "Ingress" if asks_cert_manager() => {
            items(spec, "/tls").iter().map(|it| text(it, "/secretName")).collect()
        }
        "Gateway" if asks_cert_manager() => (items(spec, "/listeners").iter())
            .flat_map(|listener| items(listener, "/tls/certificateRefs"))
            .map(|it| text(it, "/name"))
            .collect(),
        _ => Vec::new(),
    }
}
