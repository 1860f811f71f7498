//! What a workload's pods refer to, as its template describes them and as they are running.

use std::collections::HashSet;

use super::lookup::Lookup;
use super::reference::Need;
use super::workload::{Activity, Workload};
use super::{admission, container, selectors, volumes};
use crate::object::Key;

pub fn of_workload<'s>(lookup: &mut Lookup<'s, '_>, workload: &Workload) {
    if workload.activity == Activity::Finished {
        return;
    }
    let first = lookup.found.len();
    of_spec(lookup, workload);
    selectors::of_workload(lookup, workload);
    admission::of_workload(lookup, workload);
    if workload.key.kind == "Pod" {
        return;
    }

    // A pod of an earlier template still needs what that template named.
    let mut named: HashSet<_> = lookup.found[first..].iter().map(|it| it.target.clone()).collect();
    let mut revisions = HashSet::new();
    let distinct = workload.pods.iter().filter(|pod| {
        let metadata = &pod["metadata"];
        let revision =
            [&metadata["ownerReferences"][0]["uid"], &metadata["labels"]["controller-revision-hash"]];
        revisions.insert(revision.map(|it| it.as_str()))
    });
    for pod in distinct.filter_map(|pod| Workload::of(pod)) {
        let mut of_pod = Vec::new();
        of_spec(&mut Lookup::new(lookup.snapshot, lookup.from, &mut of_pod), &pod);
        for mut reference in of_pod {
            let is_outside = reference.target.object != *lookup.from;
            if reference.need == Need::Start && is_outside && named.insert(reference.target.clone()) {
                reference.field = format!("{} of its running pod {}", reference.field, pod.key.name);
                lookup.found.push(reference);
            }
        }
    }
}

fn of_spec(lookup: &mut Lookup, workload: &Workload) {
    let (spec, path) = (&workload.spec, workload.path);
    // Every namespace gets this account, a moment after it is made.
    if let Some(account) = Some(workload.account()).filter(|account| account.name != "default") {
        lookup.object(&format!("{path}.serviceAccountName"), Need::Start, account);
    }
    for secret in spec.image_pull_secrets.iter().flatten() {
        lookup.object(
            &format!("{path}.imagePullSecrets"),
            Need::Function,
            lookup.local("Secret", &secret.name),
        );
    }
    if let Some(name) = &spec.priority_class_name {
        let class = Key::new("scheduling.k8s.io", "PriorityClass", "", name);
        lookup.object(&format!("{path}.priorityClassName"), Need::Start, class);
    }
    if let Some(name) = &spec.runtime_class_name {
        lookup.object(
            &format!("{path}.runtimeClassName"),
            Need::Start,
            Key::new("node.k8s.io", "RuntimeClass", "", name),
        );
    }
    for claim in spec.resource_claims.iter().flatten() {
        let sources = [
            ("ResourceClaim", &claim.resource_claim_name),
            ("ResourceClaimTemplate", &claim.resource_claim_template_name),
        ];
        for (kind, name) in sources {
            let source = Key::new(
                "resource.k8s.io",
                kind,
                &lookup.from.namespace,
                name.as_deref().unwrap_or_default(),
            );
            lookup.object(&format!("{path}.resourceClaims[{}]", claim.name), Need::Start, source);
        }
    }
    if let Some(name) = &spec.subdomain {
        lookup.object(&format!("{path}.subdomain"), Need::Possible, lookup.local("Service", name));
    }
    volumes::of_volumes(lookup, workload);
    let lists = [
        ("initContainers", spec.init_containers.as_deref().unwrap_or_default()),
        ("containers", &spec.containers),
    ];
    for (list, containers) in lists {
        for it in containers {
            let path = format!("{path}.{list}[{}]", it.name);
            container::of_container(lookup, workload, it, &path);
            volumes::of_mounts(lookup, workload, it, &path);
        }
    }
}
