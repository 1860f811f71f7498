//! What an upgrade has that its run could not try, so that a pass is not taken for more than it is.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::crd::{defines, is_custom};
use upgauge_kube::flux::is_suspended;
use upgauge_kube::object::{Key, group, items, text};
use upgauge_kube::origin::{applied_by, is_applied_by_any, is_hook};
use upgauge_kube::scheduling::{PODS_LABEL, REAL};
use upgauge_kube::workload::pod_template;
use upgauge_model::check::CaseSpec;
use upgauge_model::check::defaults::{FRESH_INSTALL, UPGRADE};
use upgauge_model::component::Fidelity;
use upgauge_model::plan::Assumption;

use crate::history::{History, Timeline};
use crate::interval::Interval;

/// How many names a line spells out.
const NAMED: usize = 4;

pub fn lines(history: &History, spec: &CaseSpec, assumptions: &[Assumption]) -> Vec<String> {
    let moment = |wanted: &str| history.moments.iter().find(|(name, _)| *name == wanted).map(|(_, at)| *at);
    let Some(start) = moment(UPGRADE).filter(|_| spec.checks.iter().any(|it| it.rule.as_default().is_some()))
    else {
        return Vec::new();
    };
    let simulated =
        history.components.iter().any(|it| it.name == "kubelet" && it.fidelity == Fidelity::Simulated);
    let all = history.objects.all().filter_map(|it| Some((it, it.last()?)));
    let all =
        Vec::from_iter(all.filter(|(_, state)| simulated || group(state).ends_with(".toolkit.fluxcd.io")));
    let names = |test: &dyn Fn(&Timeline, &Value) -> bool| -> BTreeSet<String> {
        all.iter().filter(|(it, state)| test(it, state)).map(|(it, _)| it.key.name.clone()).collect()
    };
    let ran = |job: &Value| {
        let is_its = |pod: &Value| pod["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"];
        all.iter().any(|(_, pod)| pod["spec"]["nodeSelector"][PODS_LABEL] == REAL && is_its(pod))
    };
    let is_real = |state: &Value| {
        !history.real.is_empty() && (is_applied_by_any(state, history.real) || is_hook(state) && ran(state))
    };
    let is_users = |state: &Value| (applied_by(state).is_some() || is_hook(state)) && !is_real(state);

    let workloads = all.iter().filter(|(_, state)| is_users(state));
    let new_images = workloads.flat_map(|(it, _)| {
        let it = it.excerpt(Interval::new(start, history.end));
        let old = it.at(start).map(images).unwrap_or_default();
        let later = it.states().filter_map(|(_, state)| state);
        Vec::from_iter(later.flat_map(images).filter(|image| !old.contains(image)).map(str::to_owned))
    });
    let jobs =
        |hooks: bool| names(&|it, state| it.key.kind == "Job" && is_users(state) && is_hook(state) == hooks);
    let webhooks = names(&|it, state| it.key.kind.ends_with("WebhookConfiguration") && is_users(state));
    let custom = all.iter().filter(|(_, state)| is_custom(text(state, "/apiVersion")) && is_users(state));
    let has_operator =
        |key: &Key| all.iter().any(|(_, crd)| defines(crd, &key.group, &key.kind) && is_real(crd));
    let mut kinds: BTreeSet<&Key> = custom.map(|(it, _)| &it.key).collect();
    kinds.retain(|key| history.real.is_empty() || !has_operator(key));
    let kinds: BTreeSet<String> = kinds.into_iter().map(|key| key.kind.clone()).collect();
    let stubs = all.iter().filter(|(_, state)| !is_users(state) && takes_anything(state));
    let stubs =
        stubs.map(|(_, crd)| text(crd, "/spec/names/kind").to_owned()).filter(|kind| kinds.contains(kind));
    let suspended =
        all.iter().filter(|(it, state)| is_release_or_kustomization(&it.key.kind) && is_suspended(state));
    let left_out =
        assumptions.iter().filter(|it| it.text.contains("left out") && !it.text.contains("Flux's own"));
    let left_out = left_out.filter_map(|it| it.text.split([' ', ':']).next());
    let left_out = left_out.filter(|name| name.split('/').next().is_some_and(is_release_or_kustomization));
    let left_out = suspended.map(|(it, _)| Key::to_string(&it.key)).chain(left_out.map(str::to_owned));

    let compared =
        moment(FRESH_INSTALL).is_some() && history.fresh_installs.iter().any(|(_, it)| it.skipped.is_none());
    let lines = [
        ("pods were simulated, so these new images never started", new_images.collect()),
        ("these hook Jobs only pretended to run, and what they would make is absent", jobs(true)),
        ("these Jobs only pretended to run", jobs(false)),
        ("these admission webhooks were never called", webhooks),
        ("the CRDs of these kinds are stubs, which take any field", stubs.collect()),
        ("no operator acted on objects of these kinds", kinds.clone()),
        ("these were left out or suspended", left_out.collect()),
    ];
    let no_fresh =
        (!compared && simulated).then(|| "whether the new ref can be installed on a new cluster".to_owned());
    lines.into_iter().filter_map(|(what, names)| line(what, &names)).chain(no_fresh).collect()
}

fn is_release_or_kustomization(kind: &str) -> bool {
    matches!(kind, "HelmRelease" | "Kustomization")
}

fn images(workload: &Value) -> Vec<&str> {
    let lists = pod_template(workload)
        .into_iter()
        .flat_map(|pod| ["/spec/initContainers", "/spec/containers"].map(|it| items(pod, it)));
    lists.flatten().map(|container| text(container, "/image")).collect()
}

fn takes_anything(crd: &Value) -> bool {
    let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["x-kubernetes-preserve-unknown-fields"] == true && schema["properties"].is_null()
}

fn line(what: &str, names: &BTreeSet<String>) -> Option<String> {
    let more = (names.len() > NAMED).then(|| format!("{} more", names.len() - NAMED));
    let named = Vec::from_iter(names.iter().take(NAMED).cloned().chain(more));
    (!names.is_empty()).then(|| format!("{what}: {}", named.join(", ")))
}
