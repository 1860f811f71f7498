//! How a broken reference is told: what it names, what was there before, and the usual remedy.

use upgauge_kube::references::{Need, Outcome, Part, Reference};

use super::Comparison;
use super::breaks::{Break, Past};
use super::side::selected;
use crate::defaults::finding::Finding;
use crate::wording::plural;

/// How many items of a list are spelt out.
const SPELT_OUT: usize = 6;

pub fn finding(comparison: &Comparison, first: &Break, others: &[Break]) -> Finding {
    let Reference { from, field, target, .. } = first.reference;
    let (old, new) = match first.past {
        Past::Resolved(old) => (resolution(old), lack(first.reference)),
        Past::Elsewhere(old) => (old.target.to_string(), target.to_string()),
        Past::Absent => ("no such reference".to_owned(), target.to_string()),
    };
    let finding =
        Finding::new(first.severity, from, comparison.upgrade.window.end, sentence(comparison, first));
    let mut finding = finding.field(field).values(old, new).remedy(remedy(first));
    for Break { reference, .. } in others {
        finding = finding
            .consequence(reference.from, format!("misses {} at {} too", reference.target, reference.field));
    }
    // Whatever leads to a Service is cut off with it.
    let services =
        [first].into_iter().chain(others).map(|it| it.reference.from).filter(|it| it.kind == "Service");
    let mut users: Vec<_> = services.flat_map(|service| comparison.after.to_object(service)).collect();
    users.retain(|it| it.outcome == Outcome::Resolved && it.from.kind != "EndpointSlice");
    users.dedup_by_key(|it| it.from);
    users.iter().fold(finding, |finding, it| {
        finding.consequence(it.from, format!("relies on {} in vain", it.target.object))
    })
}

fn sentence(comparison: &Comparison, found: &Break) -> String {
    let Reference { field, target, need, outcome, offered, .. } = found.reference;
    let before = match found.past {
        Past::Elsewhere(old) => format!("; before, it had {}", old.target),
        _ => String::new(),
    };
    let object = &target.object;
    match (outcome, &target.part) {
        (Outcome::NoObject, _) => {
            let (fate, is_lost) = match comparison.before.snapshot.provider(object) {
                Some(_) => ("the upgrade removed it", true),
                None => ("neither version provides it", false),
            };
            let stray = found.stray.map(|stray| format!(" ({stray} is new)")).unwrap_or_default();
            let effect = if is_lost && *need == Need::Start { "cannot start a pod without" } else { "names" };
            format!("{effect} {object} at {field}, and {fate}{stray}{before}")
        }
        (Outcome::NoMatch, _) => {
            format!("selects {target} at {field}, and none match{before}{}", lost(comparison, found))
        }
        (_, Part::Admission(_)) if *need == Need::Start => {
            format!("cannot create a pod, since {object} would refuse it: {}", list(offered))
        }
        (_, part) => {
            let effect = if *need == Need::Start { "cannot start a pod without" } else { "needs" };
            let wanted =
                if object == found.reference.from { format!("the {part}") } else { target.to_string() };
            let state = if matches!(found.past, Past::Resolved(_)) { "no longer there" } else { "not there" };
            let instead =
                if offered.is_empty() { String::new() } else { format!(" (found: {})", list(offered)) };
            format!("{effect} {wanted} at {field}, which is {state}{instead}{before}")
        }
    }
}

/// What became of the first thing that a selector used to match.
fn lost(comparison: &Comparison, found: &Break) -> String {
    let Some(had) = found.past.reference().and_then(|old| selected(old).first()) else {
        return String::new();
    };
    let Comparison { before, after, .. } = comparison;
    let [old, new] = [before, after].map(|side| {
        let labelled = side.snapshot.workload(had).map(|it| it.template).or(side.snapshot.get(had));
        labelled.map(|it| &it["metadata"]["labels"])
    });
    let (Some(old), Some(new)) = (old, new) else { return format!("; it matched {had}, which is gone") };
    let labels = new.as_object().into_iter().flatten();
    let labels: Vec<String> =
        labels.map(|(name, value)| format!("{name}={}", value.as_str().unwrap_or_default())).collect();
    let has_old_pods = after.snapshot.workload(had).is_some_and(|it| {
        it.pods.iter().any(|pod| {
            new.as_object()
                .into_iter()
                .flatten()
                .any(|(name, value)| pod["metadata"]["labels"][name] != *value)
        })
    });
    let pods = if has_old_pods { ", and pods that were not replaced" } else { "" };
    format!(
        "; it matched {had}, which {} `{}`{pods}",
        if old == new { "has" } else { "now has" },
        labels.join(",")
    )
}

fn resolution(reference: &Reference) -> String {
    match selected(reference) {
        [] => reference.target.to_string(),
        chosen => list(chosen),
    }
}

fn lack(reference: &Reference) -> String {
    match reference.outcome {
        Outcome::NoMatch => "no match".to_owned(),
        _ if reference.offered.is_empty() => "missing".to_owned(),
        _ => list(&reference.offered),
    }
}

pub fn list<T: ToString>(items: &[T]) -> String {
    let more = items
        .len()
        .checked_sub(SPELT_OUT)
        .filter(|more| *more > 0)
        .map(|more| format!("and {}", plural(more, "other")));
    items.iter().take(SPELT_OUT).map(T::to_string).chain(more).collect::<Vec<_>>().join(", ")
}

fn remedy(found: &Break) -> &'static str {
    match (&found.reference.outcome, &found.reference.target.part, found.past) {
        (Outcome::NoObject, _, Past::Resolved(_)) => {
            "Keep the object under its old name, or change every reference to it."
        }
        (Outcome::NoObject, ..) => {
            "Correct the name, or create the object before the upgrade. If production has it, give it as a stub."
        }
        (_, Part::Labels(_), _) => {
            "Give the selector and the pod template the same labels, and keep the old ones until no old pod is left."
        }
        (_, Part::Key(_) | Part::File(_), _) => {
            "Use a key that is there, or provide both the old key and the new one for a release."
        }
        (_, Part::Port(_), _) => "Give the port the same name or number at both ends.",
        (_, Part::Variable(_), _) => {
            "Define the variable in `env`, above the entry that uses it. Write `$$(` for a literal."
        }
        (_, Part::Container(_) | Part::Volume(_) | Part::Whole, _) => {
            "Use the name that the pod template has now."
        }
        (_, Part::Request(_), _) => {
            "Set the request in every container, or measure one with a ContainerResource metric."
        }
        (_, Part::Listener(_), _) => {
            "Match the route's `parentRefs` and `hostnames` to a listener whose `allowedRoutes` admit it."
        }
        (_, Part::Grant(_), _) => {
            "Add a ReferenceGrant in the target's namespace for this kind and namespace."
        }
        (_, Part::Version(_), _) => "Move to a version that is served, before the old one is withdrawn.",
        (_, Part::Uid(_), _) => "Update the object in place, so that it keeps its UID.",
        (_, Part::Admission(_), _) => "Make the pods meet the demand in the same release, or relax it.",
    }
}
