//! Which variants there are, and in which order they are tried.
//!
//! The order rests on the seed and on how the objects hang together, and never on a time that was measured. So
//! shards, which each make a plain run of their own, come to the same list.

use std::collections::{BTreeMap, BTreeSet};

use upgauge_kube::object::Key;
use upgauge_model::archive;

use crate::cast::{Cast, is_workload};
use crate::derive::Derived;
use crate::perturbation::{Family, Perturbation};

/// Only this many of the likeliest perturbations are paired.
const PAIRED: usize = 24;
/// What a pair is worth beside the product of its parts.
const PAIR: f64 = 0.8;
/// The same for two of one family: two delays often cancel, and two kills do what one does.
const LIKE_PAIR: f64 = 0.4;
/// What a variant is worth beside the one before it of the same classes, which would probably have shown the same.
const AGAIN: f64 = 0.7;
/// By how much a seed can raise or lower a likelihood.
const CHANCE: f64 = 0.2;

type Set = Vec<Perturbation>;

pub struct Ranking {
    /// The likeliest first.
    pub variants: Vec<Set>,
    /// Those that would give the order of the plain run, or of a variant before them.
    pub same_order: Vec<Set>,
}

pub fn rank(cast: &Cast, derived: &Derived, seed: u64) -> Ranking {
    let singles = derived.perturbations.iter().map(|it| (it.likelihood, vec![it.clone()]));
    let singles = in_order(singles.chain(derived.groups.iter().cloned()).collect(), seed);
    let mut orders = Orders::new(cast);
    let (mut all, same_order): (Vec<_>, Vec<_>) =
        singles.into_iter().partition(|(_, set)| orders.is_new(set));

    let parts = all.iter().filter_map(|(_, set)| set.first().filter(|it| set.len() == 1 && !it.goes_alone()));
    let parts: Vec<Perturbation> = parts.take(PAIRED).cloned().collect();
    for (index, first) in parts.iter().enumerate() {
        for second in parts[index + 1..].iter().filter(|second| go_together(first, second)) {
            let pair = vec![first.clone(), second.clone()];
            if orders.is_new(&pair) {
                let worth = if first.family == second.family { LIKE_PAIR } else { PAIR };
                all.push((worth * first.likelihood * second.likelihood, pair));
            }
        }
    }
    let sets = |ranked: Vec<(f64, Set)>| ranked.into_iter().map(|(_, set)| set).collect();
    Ranking { variants: sets(in_order(all, seed)), same_order: sets(same_order) }
}

/// Two things that are stuck do not interact until they take every worker, which is a group of its own.
fn go_together(a: &Perturbation, b: &Perturbation) -> bool {
    !(a.stands() && b.stands()) && (a.family, &a.subject) != (b.family, &b.subject)
}

fn in_order(all: Vec<(f64, Set)>, seed: u64) -> Vec<(f64, Set)> {
    let mut scored: Vec<(f64, (f64, Set))> =
        all.into_iter().map(|it| (it.0 * luck(&it.1, seed), it)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut earlier: BTreeMap<Vec<(Family, String)>, i32> = BTreeMap::new();
    for (score, (_, set)) in &mut scored {
        let mut classes: Vec<_> = set.iter().map(|it| (it.family, it.subject.kind.clone())).collect();
        classes.sort();
        let count = earlier.entry(classes).or_default();
        *score *= AGAIN.powi(*count);
        *count += 1;
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, variant)| variant).collect()
}

fn luck(set: &[Perturbation], seed: u64) -> f64 {
    let clauses: BTreeSet<&str> = set.iter().map(|it| it.clause.as_str()).collect();
    let digest = archive::digest(format!("{seed} {clauses:?}").as_bytes());
    let drawn = f64::from(u32::from_str_radix(&digest[..8], 16).unwrap_or_default()) / f64::from(u32::MAX);
    1.0 + CHANCE * (2.0 * drawn - 1.0)
}

/// The orders that variants give, each as the objects that come after all the others.
struct Orders<'a> {
    needs: BTreeMap<&'a Key, BTreeSet<Key>>,
    /// What feeds a release from two sides races, whatever needs what.
    racing: BTreeSet<Key>,
    seen: BTreeSet<BTreeSet<&'a Key>>,
}

impl<'a> Orders<'a> {
    fn new(cast: &'a Cast) -> Self {
        let ordered = cast.moved.iter().filter(|key| !is_workload(key));
        Self {
            needs: ordered.map(|key| (key, cast.needs(key))).collect(),
            racing: cast.mixable().flat_map(|it| &cast.needs(it) - &[it.clone()].into()).collect(),
            seen: BTreeSet::new(),
        }
    }

    /// True of any variant that does more than put things off.
    fn is_new(&mut self, set: &[Perturbation]) -> bool {
        if set.iter().any(|it| it.family != Family::Late) {
            return true;
        }
        let follows = |needed: &BTreeSet<Key>| set.iter().any(|it| needed.contains(&it.subject));
        let (last, first): (Vec<_>, Vec<_>) = self.needs.iter().partition(|(_, needed)| follows(needed));
        let is_last_anyway = |late: &Perturbation| {
            let needed = self.needs.get(&late.subject);
            !self.racing.contains(&late.subject)
                && first.iter().all(|(key, _)| needed.is_some_and(|needed| needed.contains(key)))
        };
        !set.iter().all(is_last_anyway) && self.seen.insert(last.into_iter().map(|(key, _)| *key).collect())
    }
}
