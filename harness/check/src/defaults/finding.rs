//! What a default check returns, and how that is reported.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::check::Check;
use upgauge_model::policy::FindingWaiver;
use upgauge_model::result::{self, Cause, CheckResult, Verdict};

use crate::evidence::Evidence;
use crate::history::release;
use crate::interval::Interval;
use crate::verdict::{self, Conclusion, Proof, Reading};
use crate::wording::plural;

/// How many findings a message spells out.
const SPELT_OUT: usize = 3;

/// What a check found, taking the recording at its word.
#[derive(Default)]
pub struct Findings {
    /// How many things it looked at. With none, the check does not apply.
    pub subjects: usize,
    /// The message if nothing was found.
    pub summary: String,
    pub found: Vec<Finding>,
    /// Why it cannot pass, even if nothing was found.
    pub undecided: Option<String>,
    /// The check's figures, if it has any.
    pub figures: CheckResult,
}

pub struct Finding {
    pub object: Key,
    /// The rest of a sentence that starts with the object.
    pub what: String,
    pub severity: Severity,
    pub already_broken: bool,
    /// The object to diagnose, and as of when.
    pub blamed: (Key, Seconds),
    /// Its own words give the whole cause, so nothing is diagnosed.
    pub is_explained: bool,
    /// Its field, values, remedy and consequences.
    pub details: result::Finding,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A failure that was seen, and that nothing unseen can undo.
    Failure,
    /// A failure that a gap or a slow machine could explain.
    InferredFailure,
    /// What would be a failure, if the run could show that the upgrade caused it.
    Doubtful,
    Warning,
}

impl Finding {
    pub fn new(severity: Severity, object: &Key, at: Seconds, what: String) -> Self {
        let (blamed, details) = ((object.clone(), at), result::Finding::default());
        Self {
            object: object.clone(),
            what,
            severity,
            already_broken: false,
            blamed,
            is_explained: false,
            details,
        }
    }

    pub fn explained(self) -> Self {
        Self { is_explained: true, ..self }
    }

    /// The same trouble was there before the upgrade, so it is no regression and only warns.
    pub fn unless_old(self, already_broken: bool) -> Self {
        Self {
            already_broken,
            severity: if already_broken { Severity::Warning } else { self.severity },
            ..self
        }
    }

    /// A JSON pointer into the object.
    pub fn field(mut self, pointer: impl ToString) -> Self {
        self.details.field = Some(pointer.to_string());
        self
    }

    /// Never those of a Secret.
    pub fn values(mut self, old: impl ToString, new: impl ToString) -> Self {
        (self.details.old, self.details.new) = (Some(old.to_string()), Some(new.to_string()));
        self
    }

    /// Takes the place of the check's advice.
    pub fn remedy(mut self, remedy: impl ToString) -> Self {
        self.details.remedy = remedy.to_string();
        self
    }

    /// `what` is the rest of a sentence that starts with the other object.
    pub fn consequence(mut self, object: &Key, what: impl ToString) -> Self {
        self.details.consequences.push(Cause { object: object.to_string(), detail: what.to_string() });
        self
    }

    /// Takes the other finding, and what follows from it, as consequences of this one.
    pub fn absorb(&mut self, other: Self) {
        self.severity = self.severity.min(other.severity);
        if other.object != self.object {
            self.details.consequences.push(Cause { object: other.object.to_string(), detail: other.what });
        }
        self.details.consequences.extend(other.details.consequences);
    }

    /// Adds it to findings of which each object has one.
    pub fn file(self, found: &mut BTreeMap<Key, Self>) {
        match found.entry(self.object.clone()) {
            Entry::Occupied(mut first) => first.get_mut().absorb(self),
            Entry::Vacant(place) => drop(place.insert(self)),
        }
    }

    fn sentence(&self) -> String {
        let old = if self.already_broken { " (already broken before the upgrade)" } else { "" };
        let so = match &self.details.consequences[..] {
            [] => String::new(),
            [only] => format!(", so {} {}", only.object, only.detail),
            [first, rest @ ..] => {
                format!(
                    ", so {} {} (and {})",
                    first.object,
                    first.detail,
                    plural(rest.len(), "other consequence")
                )
            }
        };
        format!("{} {}{so}{old}", self.object, self.what)
    }

    /// No finding is worse than its check's verdict.
    fn report(self, of_check: Verdict) -> result::Finding {
        let verdict = match self.severity {
            _ if of_check == Verdict::Inconclusive => of_check,
            Severity::Failure | Severity::InferredFailure => of_check,
            Severity::Doubtful => Verdict::Inconclusive,
            Severity::Warning => Verdict::Warn,
        };
        let (object, already_broken) = (self.object.to_string(), self.already_broken);
        result::Finding { object, verdict, message: self.what, already_broken, ..self.details }
    }
}

impl Findings {
    pub fn new(subjects: usize, summary: String, found: Vec<Finding>) -> Self {
        Self { subjects, summary, found, ..Self::default() }
    }

    pub fn not_applicable(why: &str) -> Self {
        Self::new(0, why.to_owned(), Vec::new())
    }

    /// Sets aside what a waiver covers. What could not be decided stays so.
    pub fn waive(&mut self, check: &str, waivers: &[&FindingWaiver]) {
        let is_waived = |it: &mut Finding| {
            waivers
                .iter()
                .any(|waiver| waiver.covers(check, &it.object.to_string(), it.details.field.as_deref()))
        };
        self.figures.waived =
            self.found.extract_if(.., is_waived).map(|it| it.report(Verdict::Fail)).collect();
        if !self.figures.waived.is_empty() {
            self.summary = format!("{} waived", plural(self.figures.waived.len(), "finding"));
        }
    }

    pub fn decide(
        self,
        evidence: &Evidence,
        check: &Check,
        window: Interval,
        gap: Option<String>,
    ) -> CheckResult {
        let Self { subjects, summary, mut found, undecided, figures } = self;
        found.sort_by_key(|finding| (finding.severity, finding.already_broken));
        let worst = found.first();
        // A gap, or a run that was cut short, says more of why than the check itself can.
        let undecided = undecided.map(|why| gap.clone().or(evidence.incomplete.clone()).unwrap_or(why));
        let conclusion = match (worst.map(|finding| finding.severity), undecided) {
            (Some(Severity::Failure), _) => Conclusion::Broken(Proof::Seen),
            (Some(Severity::InferredFailure), _) if check.window.until.is_some() => {
                Conclusion::Broken(Proof::Overdue)
            }
            (Some(Severity::InferredFailure), _) => Conclusion::Broken(Proof::Whole),
            (_, Some(why)) => Conclusion::Undecided(why),
            (Some(_), None) => Conclusion::Risky,
            (None, None) if subjects == 0 => Conclusion::NotApplicable,
            (None, None) => Conclusion::Kept,
        };
        let more = found.len().checked_sub(SPELT_OUT).filter(|more| *more > 0);
        let more = more.map(|more| format!("and {}", plural(more, "other problem")));
        let sentences: Vec<String> =
            found.iter().take(SPELT_OUT).map(Finding::sentence).chain(more).collect();
        let message = if sentences.is_empty() { summary } else { sentences.join("; ") };
        let (result, blamed) = (
            CheckResult { message, ..figures },
            worst.filter(|it| !it.is_explained).map(|it| it.blamed.clone()),
        );
        let reading = Reading { conclusion, result, gap, blamed, ..Reading::default() };

        let mut result = verdict::decide(evidence, check, window, reading);
        if let Some(worst) = worst.filter(|_| result.verdict != Verdict::Inconclusive) {
            if result.causes.first().is_none_or(|cause| cause.object != worst.object.to_string()) {
                result
                    .causes
                    .insert(0, Cause { object: worst.object.to_string(), detail: worst.what.clone() });
            }
            result.already_broken = worst.already_broken;
            result.release = release::is_release(&worst.object).then(|| release::name(&worst.object));
        }
        result.findings = found.into_iter().map(|finding| finding.report(result.verdict)).collect();
        result
    }
}
