//! `references-resolve`: what resolved before the upgrade still does, and what it adds resolves too.

mod breaks;
mod hooks;
mod leftovers;
mod newcomers;
mod permissions;
mod side;
mod suppliers;
mod tokens;
mod traffic;
mod wording;

use std::collections::HashSet;

use upgauge_kube::references::{Need, Snapshot};
use upgauge_model::Seconds;

use self::side::Side;
use self::suppliers::Suppliers;
use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::Findings;
use super::upgrade::Upgrade;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "references-resolve",
        description: "Whatever an object refers to is still there: objects, keys, ports, pods and permissions.",
        fails_when: Some(
            "A reference that resolved no longer does, or a new one misses a part of an object that is there; \
             policies drop traffic that they admitted; a running pod could not be created again",
        ),
        warns_when: Some(
            "A new reference names an object that neither version provides; a selector that protects or observes \
             matches nothing; a selector takes in another workload's pods",
        ),
        advice: "Change both ends of the reference in the same release.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

/// The two ends of the upgrade.
struct Comparison<'a> {
    upgrade: &'a Upgrade<'a>,
    before: Side<'a>,
    after: Side<'a>,
    suppliers: Suppliers<'a>,
}

fn judge(upgrade: &Upgrade) -> Findings {
    let snapshot = |at: Seconds| {
        let objects = upgrade.objects.all().filter_map(|timeline| timeline.at(at));
        Snapshot::new(objects, upgrade.objects.watched(at))
    };
    let [before, after] = [upgrade.window.start, upgrade.window.end].map(snapshot);
    let references = [before.references(), after.references()];
    let comparison = Comparison {
        upgrade,
        before: Side::new(upgrade, &before, &references[0]),
        after: Side::new(upgrade, &after, &references[1]),
        suppliers: Suppliers::new(upgrade, &after),
    };

    // A lost permission or dropped traffic speaks for the loose ends of the binding or the policy behind it.
    let mut explained = HashSet::new();
    let indirect =
        [permissions::lost(&comparison, &mut explained), traffic::dropped(&comparison, &mut explained)];
    let mut found = hooks::unserved(&comparison);
    found.extend(breaks::find(&comparison, &explained));
    found.extend(indirect.into_iter().flatten());
    found.extend(leftovers::find(&comparison));
    found.extend(tokens::voided(&comparison));
    found.extend(newcomers::find(&comparison));

    let resolved =
        comparison.after.judged().filter(|it| it.outcome.is_resolved() && it.need != Need::Possible);
    match resolved.count() {
        0 if found.is_empty() => Findings::not_applicable("nothing refers to anything"),
        count => {
            Findings::new(count, format!("the upgrade broke none of {}", plural(count, "reference")), found)
        }
    }
}
