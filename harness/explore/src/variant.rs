//! Writes perturbations into a scenario, which gives another scenario.

use serde_json::{Value, json};
use upgauge_kube::duration;
use upgauge_kube::time_scale::{SHORTEST_BUDGET, exceeded};
use upgauge_model::Seconds;
use upgauge_model::check::defaults::{LONGEST_WAIT, UPGRADE};
use upgauge_model::plan::CasePlan;
use upgauge_model::scenario::{Item, Script};
use upgauge_model::yaml::Spelt;

use crate::harm::Harm;
use crate::perturbation::{Family, Perturbation};

/// The moment at which the perturbations are in place, and the upgrade begins.
pub const BEGINS: &str = "perturbed";
const INSTALLED: &str = "unperturbed";
/// They see harm that a scenario's own checks were not written for.
const ADDED_CHECKS: [&str; 5] =
    ["converged", "green-means-working", "state-survives", "one-transition", "workers-available"];
/// In measured time, for a run with no upgrade to show what the perturbations do by themselves.
const IDLE: Seconds = 5.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub perturbations: Vec<Perturbation>,
    pub upgrade: Upgrade,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upgrade {
    AsWritten,
    /// Each wait lasts until Flux is at rest. A wait that fails would end the run, and leave the checks undecided.
    Patient,
    LeftOut,
}

impl Variant {
    pub fn of(perturbations: Vec<Perturbation>) -> Self {
        let blocks = perturbations.iter().any(Perturbation::blocks);
        Self { perturbations, upgrade: if blocks { Upgrade::Patient } else { Upgrade::AsWritten } }
    }

    pub fn clauses(&self) -> Vec<String> {
        self.perturbations.iter().map(|it| it.clause.clone()).collect()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot tell at which step the upgrade begins; give that step `as: {UPGRADE}`")]
pub struct NoUpgrade;

/// The scenario that is explored.
pub struct Base {
    script: Script,
    /// The index of the upgrade's first step.
    upgrade: usize,
    /// How long the plain run's upgrade took, once that is known.
    pub usual: Seconds,
}

impl Base {
    pub fn new(script: Script) -> Result<Self, NoUpgrade> {
        let steps = || script.steps.iter().enumerate().filter(|(_, step)| step.applies);
        // The moment of a step that waits is its end.
        let at =
            |(index, step): (usize, &Item)| index + usize::from(has(step, "wait") || has(step, "settle"));
        let named = steps().find(|(_, step)| step.name.as_deref() == Some(UPGRADE));
        let second = steps().filter(|(_, step)| has(step, "deploy") || has(step, "serve")).nth(1);
        let is_watched = |step: &Item| {
            step.name.is_some() && script.plan.spec.checks.iter().any(|it| it.window.since == step.name)
        };
        let upgrade = named.or(second).or(steps().find(|(_, step)| is_watched(step))).map(at);
        Ok(Self { upgrade: upgrade.ok_or(NoUpgrade)?, script, usual: 0.0 })
    }

    pub fn plan(&self) -> &CasePlan {
        &self.script.plan
    }

    /// The run from which the perturbations are learnt. Only the scenario's own checks can fail it.
    pub fn plain(&self, name: &str) -> String {
        let added = self.added_checks().map(|(_, check)| check.with("warn", json!(true)));
        let checks = self.script.checks.iter().map(|it| it.spelt.clone()).chain(added);
        self.scenario(name, &Variant::of(Vec::new()), checks.collect()).to_yaml()
    }

    pub fn variant(&self, name: &str, variant: &Variant) -> String {
        // It renders each chart many times, and no perturbation bears on what it finds.
        let bears = |check: &&Item| check.name.as_deref() != Some("values-used") || !has(check, "default");
        let checks = self.script.checks.iter().filter(bears).map(|it| it.spelt.clone());
        self.scenario(name, variant, checks.chain(self.added_checks().map(|it| it.1)).collect()).to_yaml()
    }

    /// It has only the checks that showed the harm, so that it passes once that is mended.
    pub fn finding(&self, name: &str, variant: &Variant, harms: &[Harm], sentence: &str) -> String {
        let own = self.script.checks.iter().filter_map(|it| Some((it.name.as_deref()?, it.spelt.clone())));
        let checks =
            own.chain(self.added_checks()).filter(|(name, _)| harms.iter().any(|it| it.check == *name));
        let warns = harms.first().is_some_and(|it| it.warning);
        let scenario = self.scenario(name, variant, checks.map(|it| it.1).collect()).without("failOnWarning");
        let scenario = scenario.with("description", json!(sentence.replace("${", "$ {")));
        if warns { scenario.with("failOnWarning", json!(true)) } else { scenario }.to_yaml()
    }

    fn added_checks(&self) -> impl Iterator<Item = (&str, Spelt)> {
        let spec = &self.plan().spec;
        let is_missing = move |name: &&str| {
            let is_it = |it: &upgauge_model::check::Check| {
                it.name == *name || it.rule.as_default().is_some_and(|(default, _)| default == *name)
            };
            let is_too_quick = exceeded(spec.time_scale, LONGEST_WAIT, SHORTEST_BUDGET).is_some();
            !(spec.checks.iter().any(is_it) || *name == "workers-available" && is_too_quick)
        };
        let missing = ADDED_CHECKS.into_iter().filter(is_missing);
        missing.map(|name| (name, json!({"default": name, "since": BEGINS}).into()))
    }

    fn scenario(&self, name: &str, variant: &Variant, checks: Vec<Spelt>) -> Spelt {
        let (install, upgrade) = self.script.steps.split_at(self.upgrade);
        let mut steps: Vec<Spelt> = install.iter().map(|it| it.spelt.clone()).collect();
        // What comes before a scenario's first moment is alike in all variants, and so is restored from one snapshot.
        steps.push(json!({"soak": "1ms", "as": INSTALLED, "title": "the old version is installed"}).into());
        let each = || variant.perturbations.iter();
        steps.extend(each().flat_map(|it| &it.before).map(|step| Spelt::from(step.clone())));
        for perturbation in each().filter(|it| !it.meanwhile.is_empty()) {
            let cue = perturbation.cue.iter().filter(|_| variant.upgrade != Upgrade::LeftOut);
            let cue = cue.map(|cue| json!({"wait": cue, "deadline": self.deadline()}));
            let beside: Value = cue.chain(perturbation.meanwhile.iter().cloned()).collect();
            steps.push(json!({"meanwhile": beside, "title": perturbation.clause}).into());
        }
        steps.push(json!({"soak": "1ms", "as": BEGINS, "title": "the upgrade begins"}).into());
        for step in upgrade {
            match variant.upgrade {
                Upgrade::AsWritten if variant.perturbations.is_empty() => steps.push(step.spelt.clone()),
                Upgrade::AsWritten => steps.push(self.bounded(step)),
                Upgrade::Patient => steps.extend(patient(step)),
                Upgrade::LeftOut => steps.extend(in_place_of(step, json!({"soak": "1ms"}))),
            }
        }
        if variant.upgrade == Upgrade::LeftOut {
            steps.extend([settle().into(), json!({"soak": self.written(IDLE)}).into()]);
        } else if !upgrade.iter().any(|step| step.applies && has(step, "settle")) {
            steps.push(settle().into());
        }
        let mut top = self.script.top.clone().with("name", json!(name));
        // Otherwise a node is added for each pod that has no room.
        if each().any(|it| it.family == Family::FullNodes) {
            top = top.without("nodes").with("nodes", json!(1));
        }
        top.with("steps", Spelt::List(steps)).with("checks", Spelt::List(checks))
    }

    /// The usual half hour would be spent on each variant that never gets there.
    fn bounded(&self, step: &Item) -> Spelt {
        match ["wait", "deploy", "apply"].iter().any(|key| has(step, key)) && !has(step, "deadline") {
            true => step.spelt.clone().with("deadline", json!(self.deadline())),
            false => step.spelt.clone(),
        }
    }

    fn deadline(&self) -> String {
        self.written(2.0 * self.usual)
    }

    fn written(&self, measured: Seconds) -> String {
        duration::format((measured * self.plan().spec.time_scale).ceil().max(1.0))
    }
}

fn has(step: &Item, key: &str) -> bool {
    step.spelt.get(key).is_some()
}

fn settle() -> Value {
    json!({"settle": "upgrade"})
}

fn keeping(step: &Item, keys: &[&str], new: Value) -> Spelt {
    let kept = keys.iter().filter_map(|key| Some((key, step.spelt.get(key)?.clone())));
    kept.fold(new.into(), |new: Spelt, (key, value)| new.with(key, value))
}

/// Checks may name the step's moments.
fn in_place_of(step: &Item, new: Value) -> Option<Spelt> {
    has(step, "as").then(|| keeping(step, &["as", "repeat", "when", "unless"], new))
}

fn patient(step: &Item) -> Vec<Spelt> {
    let at_once = |key: &str, value: Spelt| {
        let step_itself = step.spelt.clone().with(key, value.with("wait", json!(false)));
        vec![step_itself, keeping(step, &["when", "unless"], settle())]
    };
    let waits = |apply: &Spelt| apply.get("wait").is_some() || apply.get("reconcile").is_some();
    match (step.spelt.get("deploy"), step.spelt.get("apply")) {
        _ if has(step, "wait") => vec![keeping(step, &["as", "repeat", "when", "unless"], settle())],
        (Some(deploy @ Spelt::Map(_)), _) => at_once("deploy", deploy.clone()),
        (Some(versions), _) => at_once("deploy", Spelt::Map(vec![("version".to_owned(), versions.clone())])),
        (_, Some(apply)) if waits(apply) => at_once("apply", apply.clone()),
        _ => vec![step.spelt.clone()],
    }
}
