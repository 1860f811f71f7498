//! The ten checks that need no scenario. Each lists the problems that it finds, and `verdict` weighs them.

mod arrival;
mod crds;
mod green;
mod hidden;
mod quiet;
mod scene;
mod second_render;
mod survival;
mod transition;
mod validity;
mod verdict;
mod workers;

use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::check::Check;
use upgauge_model::check::defaults::{DefaultCheck, DefaultRule};
use upgauge_model::result::CheckResult;

use self::scene::Scene;
use crate::history::Need;
use crate::holds::LAG;
use crate::interval::Interval;
use crate::rules::Evidence;

/// What a check found, taking the recording at its word.
#[derive(Default)]
struct Survey {
    /// How many things it looked at. With none, the check does not apply.
    subjects: usize,
    /// The message if there are no problems.
    summary: String,
    problems: Vec<Problem>,
    /// Why it cannot pass, even with no problems.
    undecided: Option<String>,
    /// The check's figures, if it has any.
    figures: CheckResult,
}

struct Problem {
    object: Key,
    /// The rest of a sentence that starts with the object.
    what: String,
    weight: Weight,
    already_broken: bool,
    /// The object to diagnose, and as of when.
    blamed: (Key, Seconds),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// A failure that was seen, and that nothing unseen can undo.
    Seen,
    /// A failure that a gap or a slow machine could explain.
    Inferred,
    Warning,
}

impl Survey {
    fn new(subjects: usize, summary: String, problems: Vec<Problem>) -> Self {
        Self { subjects, summary, problems, ..Self::default() }
    }

    fn not_applicable(why: &str) -> Self {
        Self::new(0, why.to_owned(), Vec::new())
    }
}

impl Problem {
    fn new(weight: Weight, object: &Key, at: Seconds, what: String) -> Self {
        Self { object: object.clone(), what, weight, already_broken: false, blamed: (object.clone(), at) }
    }

    /// What was broken before the upgrade is no regression, so it only warns.
    fn unless_old(self, already_broken: bool) -> Self {
        Self { already_broken, weight: if already_broken { Weight::Warning } else { self.weight }, ..self }
    }
}

/// `edge_gap` is a gap that makes one of the window's edges uncertain.
pub fn judge(
    evidence: &Evidence,
    check: &Check,
    rule: &DefaultRule,
    window: Interval,
    edge_gap: Option<String>,
) -> CheckResult {
    let scene = Scene::new(evidence, window);
    let (objects, actions) = (&[Need::CoreWatches][..], &[Need::CoreWatches, Need::Controllers][..]);
    let all = &[Need::CoreWatches, Need::Controllers, Need::Audit][..];
    let (survey, needs) = match rule.check {
        DefaultCheck::ValidRun => (validity::survey(&scene), all),
        DefaultCheck::Converged => (arrival::survey(&scene), objects),
        DefaultCheck::NoHiddenFailure => (hidden::survey(&scene), actions),
        DefaultCheck::StateSurvives => (survival::survey(&scene), objects),
        DefaultCheck::WorkersAvailable => (workers::survey(&scene, rule.canary), actions),
        DefaultCheck::GreenMeansWorking => (green::survey(&scene), objects),
        DefaultCheck::CrdsMatch => (crds::survey(&scene), objects),
        DefaultCheck::OneTransition => (transition::survey(&scene), actions),
        DefaultCheck::QuietAfterwards => (quiet::survey(&scene), all),
        DefaultCheck::SecondRender => (second_render::survey(&scene), actions),
    };
    let gap = evidence.history.gap(needs.iter().copied().chain([Need::Recorder]), window).or(edge_gap);
    // Upgrading a CRD cuts the watch of its kind. Such objects count only as they are at the window's ends,
    // and the list that closes a gap makes up for what was missed.
    let ends = [Interval::new(window.start, window.start), Interval::new(window.end - LAG, window.end)];
    let gap = gap.or_else(|| ends.into_iter().find_map(|end| evidence.history.gap([Need::Watches], end)));
    verdict::weigh(&scene, check, rule, survey, gap)
}
