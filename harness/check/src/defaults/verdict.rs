//! From the problems that a default check found to its verdict and its message.

use upgauge_model::check::Check;
use upgauge_model::check::defaults::DefaultRule;
use upgauge_model::result::{Cause, CheckResult, Verdict};

use super::{Problem, Scene, Survey, Weight};
use crate::diagnosis;
use crate::history::release;
use crate::rules::plural;

/// How many problems a message spells out.
const SPELT_OUT: usize = 3;

pub fn weigh(
    scene: &Scene,
    check: &Check,
    rule: &DefaultRule,
    survey: Survey,
    gap: Option<String>,
) -> CheckResult {
    let Survey { subjects, summary, mut problems, undecided, figures } = survey;
    let evidence = scene.evidence;
    problems.sort_by_key(|problem| (problem.weight, problem.already_broken));
    let worst = problems.first();

    let cut_short = evidence.incomplete.clone();
    let doubt = evidence.invalid.clone().or(match worst.map(|problem| problem.weight) {
        Some(Weight::Seen) => None,
        Some(Weight::Inferred) => gap.or(cut_short.filter(|_| check.window.until.is_none())),
        Some(Weight::Warning) | None => gap.or(cut_short).or(undecided),
    });
    let found = if worst.is_some() { describe(&problems) } else { summary };
    let verdict = match worst {
        _ if doubt.is_some() => Verdict::Inconclusive,
        None if subjects == 0 => Verdict::NotApplicable,
        None => Verdict::Pass,
        Some(worst) if check.warn || worst.weight == Weight::Warning => Verdict::Warn,
        Some(_) => Verdict::Fail,
    };
    let mut message = match doubt {
        Some(why) if found.is_empty() => why,
        Some(why) => format!("{why}; as recorded, {found}"),
        None => found,
    };
    if let Some(how) = rule.touches_cluster() {
        message += &format!(" (touches the cluster: it {how})");
    }

    let window = Some((scene.window.start, scene.window.end));
    let mut result = CheckResult { name: check.name.clone(), verdict, message, window, ..figures };
    if let Some(worst) = worst.filter(|_| verdict != Verdict::Inconclusive) {
        let (blamed, at) = &worst.blamed;
        result.causes = diagnosis::causes(scene.objects, blamed, *at);
        if result.causes.first().is_none_or(|cause| cause.object != worst.object.to_string()) {
            result.causes.insert(0, Cause { object: worst.object.to_string(), detail: worst.what.clone() });
        }
        result.already_broken = worst.already_broken;
        result.release = release::is_release(&worst.object).then(|| release::name(&worst.object));
    }
    result
}

fn describe(problems: &[Problem]) -> String {
    let sentence = |problem: &Problem| {
        let old = if problem.already_broken { " (already broken before the upgrade)" } else { "" };
        format!("{} {}{old}", problem.object, problem.what)
    };
    let more = problems.len().checked_sub(SPELT_OUT).filter(|more| *more > 0);
    let more = more.map(|more| format!("and {}", plural(more, "other problem")));
    problems.iter().take(SPELT_OUT).map(sentence).chain(more).collect::<Vec<_>>().join("; ")
}
