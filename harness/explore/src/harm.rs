//! What a variant's result shows that the upgrade has added.

use std::collections::{BTreeMap, BTreeSet};

use upgauge_kube::duration;
use upgauge_kube::object::Key;
use upgauge_model::check::{Rule, StateMode};
use upgauge_model::recording::Ending;
use upgauge_model::result::{CaseResult, CheckResult, Verdict};

use crate::cast::Cast;
use crate::perturbation::{Family, Perturbation};
use crate::variant::{Upgrade, Variant};

#[derive(Clone, Debug, PartialEq)]
pub struct Harm {
    pub check: String,
    /// `Kind/namespace/name`, if the check names one.
    pub object: Option<String>,
    pub message: String,
    /// The check only warns of it.
    pub warning: bool,
}

/// What a check's failure means, the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nature {
    Loss,
    /// It is still so at the end.
    Lasting,
    Workers,
    Latency,
    MixedInputs,
    Passing,
}

/// Compares results with that of the plain run.
pub struct Judge {
    plain: CaseResult,
    rules: BTreeMap<String, Rule>,
    mixable: BTreeSet<String>,
}

impl Judge {
    pub fn new(cast: &Cast) -> Self {
        Self {
            plain: cast.result.clone(),
            rules: cast.spec.checks.iter().map(|check| (check.name.clone(), check.rule.clone())).collect(),
            mixable: cast.mixable().map(Key::to_string).collect(),
        }
    }

    /// What the plain run lacks and no perturbation excuses. The scenario's own checks come first.
    pub fn harms(&self, variant: &Variant, result: &CaseResult) -> Vec<Harm> {
        let mut harms: Vec<(bool, Nature, Harm)> = Vec::new();
        for (check, rule) in result.checks.iter().filter_map(|it| Some((it, self.rules.get(&it.name)?))) {
            let (nature, is_default) = (nature(rule), rule.as_default().is_some());
            // With its waits replaced, the scenario no longer knows what should have come by when.
            let is_moot = variant.upgrade == Upgrade::Patient
                && !is_default
                && !matches!(nature, Nature::Loss | Nature::Workers);
            let counts = |harm: &Harm| {
                let is_mixed = nature == Nature::MixedInputs
                    && harm.object.as_ref().is_some_and(|it| self.mixable.contains(it));
                (!harm.warning || is_mixed)
                    && !self.shows(&self.plain, harm)
                    && !variant.perturbations.iter().any(|it| excuses(it, nature, harm))
            };
            let found = troubles(check, rule).into_iter().filter(|it| !is_moot && counts(it));
            harms.extend(found.map(|harm| (is_default, nature, harm)));
        }
        harms.sort_by_key(|(is_default, nature, _)| (*is_default, *nature));
        harms.into_iter().map(|(.., harm)| harm).collect()
    }

    /// Whether that run has the same trouble, gravely or not.
    pub fn shows(&self, result: &CaseResult, harm: &Harm) -> bool {
        let check = result.checks.iter().find(|check| check.name == harm.check);
        let Some((check, rule)) = check.zip(self.rules.get(&harm.check)) else { return false };
        // New values on the old chart are another trouble than old values on the new one.
        let mix = |it: &Harm| {
            let words = it.message.split_once(" chart ").filter(|_| nature(rule) == Nature::MixedInputs);
            words.map(|(words, _)| words.to_owned())
        };
        let is_same = |it: &Harm| {
            rule.as_default().is_none() || lasting_name(it) == lasting_name(harm) && mix(it) == mix(harm)
        };
        troubles(check, rule).iter().any(is_same)
    }

    /// Why a variant that shows no harm may have hidden some.
    pub fn undecided(&self, variant: &Variant, result: &CaseResult) -> Option<String> {
        if result.ending != Some(Ending::Completed) {
            return Some(result.reason.clone().unwrap_or_default());
        }
        let is_open = |check: &&CheckResult| check.verdict == Verdict::Inconclusive;
        let was_open = |name: &str| self.plain.checks.iter().filter(is_open).any(|it| it.name == name);
        // Under something that stays stuck, a check that waits for the upgrade's end is sure to wait in vain.
        let stands = variant.perturbations.iter().any(Perturbation::stands);
        let matters = |name: &str| {
            !stands
                || self.rules.get(name).is_some_and(|it| matches!(nature(it), Nature::Loss | Nature::Workers))
        };
        let open = result.checks.iter().filter(is_open).find(|it| !was_open(&it.name) && matters(&it.name));
        open.map(|check| format!("{}: {}", check.name, check.message))
    }
}

fn nature(rule: &Rule) -> Nature {
    match (rule, rule.as_default().map_or("", |(name, _)| name)) {
        (Rule::Unchanged(_), _) | (_, "state-survives") => Nature::Loss,
        (Rule::Hold(_), _) | (_, "workers-available") => Nature::Workers,
        (Rule::Latency(_), _) => Nature::Latency,
        (Rule::State(rule), _) if rule.mode == (StateMode::Eventually { within: None }) => Nature::Lasting,
        (_, "one-transition") => Nature::MixedInputs,
        (_, "" | "no-hidden-failure" | "stays-available") => Nature::Passing,
        _ => Nature::Lasting,
    }
}

/// All that a check failed for or warned of. Less work than a scenario expects is no trouble.
fn troubles(check: &CheckResult, rule: &Rule) -> Vec<Harm> {
    let harm = |verdict: Verdict, object: Option<String>, message: String| {
        let is_trouble = matches!(verdict, Verdict::Fail | Verdict::Warn);
        is_trouble.then(|| Harm {
            check: check.name.clone(),
            object,
            message,
            warning: verdict == Verdict::Warn,
        })
    };
    if rule.as_default().is_some() {
        let found = check.findings.iter();
        return found
            .filter_map(|it| {
                harm(it.verdict, Some(it.object.clone()), format!("{} {}", it.object, it.message))
            })
            .collect();
    }
    let is_too_little = matches!(rule, Rule::Count(_) | Rule::Hold(_))
        && check.measured.zip(check.minimum).is_some_and(|(measured, least)| measured < least);
    let release = check.release.as_ref().map(|it| format!("HelmRelease/{it}"));
    let object = release.or(check.causes.first().map(|cause| cause.object.clone()));
    let projected =
        check.projection.map(|it| format!(" (about {} in production)", duration::format(it.seconds.round())));
    let message = format!("{}{}", check.message, projected.unwrap_or_default());
    harm(check.verdict, object, message).into_iter().filter(|_| !is_too_little).collect()
}

/// Pods and ReplicaSets have other names in each run.
fn lasting_name(harm: &Harm) -> Option<&str> {
    let object = harm.object.as_deref()?;
    Some(if is_generated(object) { object.rsplit_once('/')?.0 } else { object })
}

fn is_generated(object: &str) -> bool {
    object.starts_with("Pod/") || object.starts_with("ReplicaSet/")
}

/// Whether the harm is no more than the perturbation itself.
fn excuses(perturbation: &Perturbation, nature: Nature, harm: &Harm) -> bool {
    let names = |object: &str, key: &Key| {
        object == key.to_string()
            || is_generated(object) && object.contains(&format!("/{}/{}-", key.namespace, key.name))
    };
    let touched =
        harm.object.as_ref().map(|object| perturbation.touches.iter().any(|key| names(object, key)));
    match (perturbation.family, nature) {
        (Family::NoRoom, _) | (_, Nature::Loss | Nature::MixedInputs) => false,
        // Waiting for a workload is what Helm is for, but a worker is everybody's.
        (Family::StuckResource, Nature::Workers | Nature::Latency) => false,
        (Family::StuckWorkload, Nature::Latency) => true,
        (Family::StuckResource | Family::StuckWorkload, _) => touched.unwrap_or(true),
        (_, Nature::Lasting | Nature::Latency) => false,
        (_, Nature::Workers | Nature::Passing) => touched.unwrap_or(false),
    }
}
