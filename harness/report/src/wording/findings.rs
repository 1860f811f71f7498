//! What is said of a finding, with no cause said twice.

use upgauge_model::result::{Cause, CheckResult, Finding, Verdict};

use super::{change, changes, clip, place, remedy};

/// The label of the line that says where the repository writes the object.
pub const FILE: &str = "File:";
pub const REMEDY: &str = "Remedy:";
const MOST_CONSEQUENCES: usize = 5;
/// A quoted error of this many bytes is worth a reference. The start of it is kept, to tell which is meant.
const LONG: usize = 100;
const KEPT: usize = 40;
/// How far back a reader can be sent.
const REMEMBERED: usize = 30;

/// The messages that a report has shown.
#[derive(Default)]
pub struct Said(Vec<String>);

impl Said {
    /// The message, in which a long error that was quoted before is cut short.
    pub fn once(&mut self, message: &str) -> String {
        let starts = message.match_indices(": ").map(|(at, _)| at + 2);
        let mut tails = starts.filter(|at| message.len() - at >= LONG).map(|at| message.split_at(at));
        let known = |tail: &str| self.0.iter().rev().take(REMEMBERED).any(|said| said.contains(tail));
        if let Some((head, tail)) = tails.find(|(_, tail)| known(tail)) {
            return format!("{head}{} (as above)", clip(tail, KEPT));
        }
        self.0.push(message.to_owned());
        message.to_owned()
    }
}

/// A line under a finding.
pub struct Detail {
    pub label: &'static str,
    pub text: String,
    /// It is names and values, and no sentence.
    pub is_code: bool,
}

/// The remedy comes last.
pub fn details(check: &CheckResult, finding: &Finding, said: &mut Said) -> Vec<Detail> {
    let code = |label, text| Detail { label, text, is_code: true };
    let prose = |label, text| Detail { label, text, is_code: false };
    let mut all = Vec::from_iter(change(finding).map(|it| code("Field:", it)));
    all.extend(finding.refused.iter().flat_map(changes::refusals).map(|it| code("Refused:", it)));
    let told = |cause: &Cause, said: &mut Said| format!("{} {}", cause.object, said.once(&cause.detail));
    for cause in deeper_causes(check, finding) {
        all.push(prose("Cause:", format!("{}: {}", cause.object, said.once(&cause.detail))));
    }
    all.extend(finding.consequences.iter().take(MOST_CONSEQUENCES).map(|it| prose("So:", told(it, said))));
    let more = finding.consequences.len().saturating_sub(MOST_CONSEQUENCES);
    all.extend((more > 0).then(|| prose("So:", format!("and {more} more, which result.json lists"))));
    all.extend(
        finding.already_broken.then(|| prose("Not new:", "it was so before the upgrade began".to_owned())),
    );
    all.extend(place(finding.file.as_deref(), finding.line).map(|it| code(FILE, it)));
    all.extend(
        Some(remedy(check, finding)).filter(|it| !it.is_empty()).map(|it| prose(REMEDY, it.to_owned())),
    );
    all
}

/// A check's causes are those of its first finding. These are the ones that the finding itself does not say.
fn deeper_causes<'a>(check: &'a CheckResult, finding: &'a Finding) -> impl Iterator<Item = &'a Cause> {
    let is_first = check.findings.first().is_some_and(|first| std::ptr::eq(first, finding));
    check.causes.iter().filter(move |cause| is_first && !finding.message.contains(&cause.detail))
}

/// The pieces of a remedy, each with whether it stood between backticks.
pub fn spans(remedy: &str) -> impl Iterator<Item = (&str, bool)> {
    remedy.split('`').zip([false, true].into_iter().cycle())
}

pub fn is_default(check: &CheckResult) -> bool {
    !check.description.is_empty()
}

/// Why a check could not be decided, without what it would have said.
pub fn doubt(check: &CheckResult) -> &str {
    check.message.split("; as recorded, ").next().unwrap_or_default()
}

/// The names of the inconclusive checks, by their reason.
pub fn undecided<'a>(checks: impl Iterator<Item = &'a CheckResult>) -> Vec<(&'a str, Vec<&'a str>)> {
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for check in checks.filter(|check| check.verdict == Verdict::Inconclusive) {
        let why = doubt(check).split(" (touches the cluster: ").next().unwrap_or_default();
        match groups.iter_mut().find(|(known, _)| *known == why) {
            Some((_, names)) => names.push(&check.name),
            None => groups.push((why, vec![&check.name])),
        }
    }
    groups
}

/// Each finding, and each check that failed or warned without listing any. The gravest come first.
pub fn ranked(checks: &[CheckResult]) -> Vec<(Verdict, &CheckResult, Option<&Finding>)> {
    let mut all = Vec::new();
    for check in checks {
        all.extend(check.findings.iter().map(|it| (it.verdict, check, Some(it))));
        if check.findings.is_empty() && matches!(check.verdict, Verdict::Fail | Verdict::Warn) {
            all.push((check.verdict, check, None));
        }
    }
    all.sort_by_key(|(verdict, ..)| rank(*verdict));
    all
}

pub fn rank(verdict: Verdict) -> usize {
    [Verdict::Fail, Verdict::Inconclusive, Verdict::Warn].iter().take_while(|it| **it != verdict).count()
}

/// `2 failures, 1 warning, 12 checks passed`.
pub fn tally<'a>(checks: impl IntoIterator<Item = &'a CheckResult> + Clone) -> String {
    let found = |verdict| -> usize {
        let of = |check: &CheckResult| match &check.findings[..] {
            [] => usize::from(check.verdict == verdict),
            findings => findings.iter().filter(|it| it.verdict == verdict).count(),
        };
        checks.clone().into_iter().map(of).sum()
    };
    let with = |verdict| checks.clone().into_iter().filter(|it| it.verdict == verdict).count();
    let parts = [
        (found(Verdict::Fail), "failure", ""),
        (found(Verdict::Warn), "warning", ""),
        (checks.clone().into_iter().map(|it| it.waived.len()).sum(), "finding", " waived"),
        (with(Verdict::Inconclusive), "check", " inconclusive"),
        (with(Verdict::Pass), "check", " passed"),
    ];
    let parts = parts.into_iter().filter(|(number, ..)| *number > 0);
    let parts = parts.map(|(number, noun, verb)| super::count(number, noun) + verb);
    parts.reduce(|all, part| format!("{all}, {part}")).unwrap_or("no check had anything to judge".to_owned())
}
