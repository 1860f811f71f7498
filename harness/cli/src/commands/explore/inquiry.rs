//! What becomes of a variant that showed harm: it is subtracted from, shrunk, repeated and written as a finding.

use futures::future::join_all;
use upgauge_explore::summary::{Finding, Outcome, TRIES, sentence};
use upgauge_explore::{Cause, Harm, Judge, Perturbation, Upgrade, Variant, smaller};
use upgauge_model::recording::Ending;
use upgauge_model::result::{CaseResult, Exit};
use upgauge_report::format::plain;

use super::lab::{Lab, RUNS, Ran};
use crate::failure::Failure;

pub const FINDINGS: &str = "findings";

pub struct Inquiry<'a, 'b> {
    lab: &'a Lab<'b>,
    judge: &'a Judge,
    /// One for each finding.
    causes: Vec<Cause>,
}

impl<'a, 'b> Inquiry<'a, 'b> {
    pub fn new(lab: &'a Lab<'b>, judge: &'a Judge) -> Self {
        Self { lab, judge, causes: Vec::new() }
    }

    /// The outcome, and a note on it.
    pub async fn conclude(
        &mut self,
        number: usize,
        variant: &Variant,
        Ran { result, starved, .. }: &Ran,
        findings: &mut Vec<Finding>,
    ) -> Result<(Outcome, String), Failure> {
        let mut harms = self.judge.harms(variant, result);
        let Some(first) = harms.first().cloned() else {
            let why = self
                .judge
                .undecided(variant, result)
                .or(starved.then(|| "the machine was starved".to_owned()));
            return Ok(why.map_or((Outcome::NoHarm, String::new()), |why| (Outcome::Undecided, why)));
        };
        let known = self.known(&variant.perturbations, &first);
        harms.retain(|harm| self.known(&variant.perturbations, harm).is_none());
        if !harms.is_empty() {
            self.lab.pool.note(&plain(&format!("looking into variant {number}: {}", harms[0].message)));
            self.subtract(number, variant, &mut harms).await?;
        }
        if harms.is_empty() {
            return Ok(known.unwrap_or((Outcome::Subtracted, first.message)));
        }
        let (variant, harms) = self.shrink(number, variant.clone(), harms).await?;
        match self.known(&variant.perturbations, &harms[0]) {
            Some(known) => Ok(known),
            None => self.repeat(number, variant, harms, findings).await,
        }
    }

    fn known(&self, set: &[Perturbation], harm: &Harm) -> Option<(Outcome, String)> {
        let index = self.causes.iter().position(|cause| cause.explains(set, harm))?;
        Some((Outcome::Finding, format!("it has the cause of finding {}", index + 1)))
    }

    /// Takes out what the perturbations do with no upgrade, and what patient waits do with no perturbation.
    async fn subtract(&self, number: usize, variant: &Variant, harms: &mut Vec<Harm>) -> Result<(), Failure> {
        let (lab, judge) = (self.lab, self.judge);
        let unperturbed = |upgrade| Variant { perturbations: Vec::new(), upgrade };
        let alone = Variant { upgrade: Upgrade::LeftOut, ..variant.clone() };
        let alone = lab.variant(&format!("variant-{number}-no-upgrade"), &alone).await?;
        if alone.starved || alone.result.ending != Some(Ending::Completed) {
            let why = alone.result.reason.as_deref().unwrap_or_default();
            return Err(Failure::broke(format!("its run with no upgrade is undecided: {why}")));
        }
        if harms.iter().any(|harm| judge.shows(&alone.result, harm)) {
            // A check that asks for the new version fails with no upgrade, whatever is perturbed.
            let idle = lab.variant("no-upgrade", &unperturbed(Upgrade::LeftOut)).await?;
            harms.retain(|harm| !judge.shows(&alone.result, harm) || judge.shows(&idle.result, harm));
        }
        let [as_here, as_written] = [variant.upgrade, Upgrade::AsWritten].map(unperturbed);
        if !harms.is_empty() && lab.base.variant("", &as_here) != lab.base.variant("", &as_written) {
            let patient = lab.variant("patient", &as_here).await?;
            harms.retain(|harm| !judge.shows(&patient.result, harm));
        }
        Ok(())
    }

    async fn shrink(
        &self,
        number: usize,
        mut variant: Variant,
        mut harms: Vec<Harm>,
    ) -> Result<(Variant, Vec<Harm>), Failure> {
        for round in 1.. {
            let try_one = async |(perturbations, index): (Vec<Perturbation>, usize)| {
                let smaller = Variant { perturbations, upgrade: variant.upgrade };
                let ran =
                    self.lab.variant(&format!("variant-{number}-smaller-{round}-{index}"), &smaller).await?;
                let mut left = self.judge.harms(&smaller, &ran.result);
                left.retain(|it| harms.iter().any(|harm| harm.check == it.check));
                Ok(left.first().is_some_and(|it| it.check == harms[0].check).then_some((smaller, left)))
            };
            let tried = join_all(smaller(&variant.perturbations).into_iter().zip(1..).map(try_one)).await;
            match tried.into_iter().collect::<Result<Vec<_>, Failure>>()?.into_iter().flatten().next() {
                Some(smaller) => (variant, harms) = smaller,
                None => break,
            }
        }
        Ok((variant, harms))
    }

    /// The runs are of the finding's own folder. One that is interrupted stays, with the tries that it had.
    async fn repeat(
        &mut self,
        number: usize,
        variant: Variant,
        harms: Vec<Harm>,
        findings: &mut Vec<Finding>,
    ) -> Result<(Outcome, String), Failure> {
        let (lab, place, perturbations) = (self.lab, findings.len() + 1, variant.clauses());
        let (part, scenario) = (format!("finding-{place}"), format!("{FINDINGS}/{place}"));
        let (dir, sentence) = (lab.out.join(&scenario), plain(&sentence(&perturbations, &harms[0])));
        let file = lab.folder.copy_to(&dir)?.join("scenario.yaml");
        let text = lab.base.finding(&lab.name(&part), &variant, &harms, &sentence);
        std::fs::write(&file, text).map_err(Failure::io(format!("write {}", file.display())))?;

        let outs: Vec<_> =
            (1..=TRIES).map(|it| lab.out.join(RUNS).join(format!("repeat-{number}-{it}"))).collect();
        let ran = join_all(outs.iter().map(|out| lab.run_file(&file, out))).await;
        let results: Vec<&CaseResult> = ran.iter().flatten().map(|it| &it.result).collect();
        let recurs = |result: &&&CaseResult| {
            result.exit() == Exit::Failed
                && self.judge.harms(&variant, result).iter().any(|it| it.check == harms[0].check)
        };
        let (reproduced, tries) = (results.iter().filter(recurs).count(), results.len());
        let is_interrupted = ran.iter().any(|it| it.as_ref().is_err_and(|it| it.exit == Exit::Interrupted));
        if reproduced < if is_interrupted { tries } else { TRIES } {
            std::fs::remove_dir_all(&dir).map_err(Failure::io(format!("remove {}", dir.display())))?;
            let outcome = if reproduced == 0 { Outcome::Undecided } else { Outcome::Unsteady };
            let note = format!("this recurred in {reproduced} of {tries} runs: {}", harms[0].message);
            return ran.into_iter().find_map(Result::err).map_or(Ok((outcome, note)), Err);
        }
        let mut checks: Vec<String> = harms.iter().map(|it| it.check.clone()).collect();
        checks.dedup();
        lab.pool.note(&format!("found: {sentence}"));
        findings.push(Finding {
            check: checks[0].clone(),
            scenario,
            perturbations,
            reproduced,
            tries,
            sentence,
            checks,
        });
        self.causes.push(Cause { perturbations: variant.perturbations, harms });
        if is_interrupted {
            return Err(Failure::interrupted());
        }
        lab.declare(&outs[0], &[part], 1)?;
        Ok((Outcome::Finding, format!("it led to finding {place}")))
    }
}
