//! `explore.json`: what a search tried, what it did not, and what it found.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::result::Exit;

use crate::harm::Harm;

pub const FILE: &str = "explore.json";
pub const FORMAT: u32 = 1;
/// How often a finding is run, and must fail.
pub const TRIES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Summary {
    pub format: u32,
    pub seed: u64,
    /// As `I/N`.
    pub shard: String,
    /// How many variants were tried.
    pub runs: usize,
    /// With the plain run, and those that subtracted, shrank and repeated.
    pub clusters: usize,
    /// Why the search did not begin, or did not end.
    pub stopped: Option<String>,
    pub findings: Vec<Finding>,
    pub tried: Vec<Tried>,
    /// The perturbations that no variant here had.
    pub not_tried: Vec<String>,
    /// How many variants are left for more runs, or for other shards.
    pub variants_left: usize,
    /// The variants that would have given an order that another run gives.
    pub same_order: Vec<Vec<String>>,
    /// What took part and was not perturbed, and why.
    pub left_out: Vec<String>,
    /// Of all runs.
    pub components: Vec<Component>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Finding {
    pub check: String,
    /// Its folder, from that of the search.
    pub scenario: String,
    pub perturbations: Vec<String>,
    pub reproduced: usize,
    pub tries: usize,
    pub sentence: String,
    /// Every check that showed the harm.
    pub checks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tried {
    /// Its place among the variants of all shards, from 1.
    pub variant: usize,
    pub perturbations: Vec<String>,
    pub outcome: Outcome,
    pub note: String,
    /// The folder of its recording, from that of the search.
    pub run: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    NoHarm,
    /// It led to a finding, or has the cause of one.
    Finding,
    /// The same harm came with no upgrade, or with no perturbation.
    Subtracted,
    /// Its harm came again, but not every time.
    Unsteady,
    Undecided,
}

pub fn sentence(clauses: &[String], harm: &Harm) -> String {
    format!("If {}, then {}.", clauses.join(", and "), harm.message.trim_end_matches('.'))
}

impl Outcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::NoHarm => "no harm",
            Self::Finding => "harm",
            Self::Subtracted => "not the upgrade's harm",
            Self::Unsteady => "unsteady harm",
            Self::Undecided => "undecided",
        }
    }
}

impl Tried {
    fn is_doubtful(&self) -> bool {
        matches!(self.outcome, Outcome::Unsteady | Outcome::Undecided)
    }
}

impl Summary {
    /// Of a search that came to its end.
    pub fn exit(&self) -> Exit {
        match () {
            () if !self.findings.is_empty() => Exit::Failed,
            () if self.tried.is_empty() || self.tried.iter().any(Tried::is_doubtful) => Exit::Inconclusive,
            () => Exit::AsExpected,
        }
    }

    /// They may quote a cluster or a user, and so anything.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.stopped.iter().map(|why| format!("The search stopped: {why}.")));
        for (finding, number) in self.findings.iter().zip(1..) {
            let Finding { check, scenario, reproduced, tries, sentence, .. } = finding;
            lines.push(format!("FINDING {number} ({check}): {sentence}"));
            lines.push(format!("  It failed {reproduced} of {tries} times, as the scenario {scenario}."));
        }
        let doubtful = self.tried.iter().filter(|it| it.is_doubtful());
        for Tried { variant, perturbations, outcome, note, .. } in doubtful {
            lines.push(format!(
                "Variant {variant}, {}: {}: {note}",
                outcome.words(),
                perturbations.join(", and ")
            ));
        }
        let outcomes =
            [Outcome::Finding, Outcome::Unsteady, Outcome::Subtracted, Outcome::NoHarm, Outcome::Undecided];
        let counts = outcomes.into_iter().filter(|it| self.count(*it) > 0);
        let counts: String = counts.map(|it| format!("; {}: {}", it.words(), self.count(it))).collect();
        lines.push(format!("Variants tried with seed {}: {}{counts}.", self.seed, self.runs));
        lines.push(format!(
            "Variants not tried: {}, and {} that would repeat an order. Perturbations in no variant: {}.",
            self.variants_left,
            self.same_order.len(),
            self.not_tried.len()
        ));
        lines.extend(self.left_out.iter().map(|it| format!("Not tried: {it}.")));
        for (label, fidelity) in
            [("STAND-IN", Fidelity::StandIn), ("Fake", Fidelity::Fake), ("Simulated", Fidelity::Simulated)]
        {
            let named = self.components.iter().filter(|it| it.fidelity == fidelity);
            let names = Vec::from_iter(BTreeSet::from_iter(named.map(|it| it.name.as_str())));
            lines.extend((!names.is_empty()).then(|| format!("{label}: {}", names.join(", "))));
        }
        if self.findings.is_empty() {
            lines.push(
                "Nothing was found. That is no proof: it holds only for the variants that were tried."
                    .to_owned(),
            );
        }
        lines
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.tried.iter().filter(|it| it.outcome == outcome).count()
    }
}
