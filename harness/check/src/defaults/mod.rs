//! The checks that need no scenario. Each is one file and one line below.

pub mod changes;
mod definition;
mod finding;
mod missing_fields;
mod pods;
mod pruning;
mod readiness;
mod time_scale;
mod upgrade;

use upgauge_model::check::Check;
use upgauge_model::result::{CheckResult, Verdict};
use upgauge_model::scenario::CheckDefinition;

use self::definition::DefaultCheck;
pub use self::upgrade::Upgrade;
use crate::evidence::Evidence;
use crate::history::Need;
use crate::holds::LAG;
use crate::interval::Interval;

macro_rules! registry {
    ($($check:ident,)*) => {
        $(mod $check;)*
        const REGISTRY: &[DefaultCheck] = &[$($check::CHECK),*];
    };
}

// In the order in which they are reported.
registry! {
    valid_run,
    converged,
    no_hidden_failure,
    state_survives,
    workers_available,
    green_means_working,
    stays_available,
    config_reaches_pods,
    references_resolve,
    crds_match,
    values_used,
    one_transition,
    quiet_afterwards,
    matches_fresh_install,
    second_render,
    rolls_back,
}

/// Every default check, in the order in which they are reported.
pub fn default_checks() -> Vec<CheckDefinition> {
    REGISTRY.iter().map(|check| check.definition).collect()
}

/// Empty for a check that is no default one.
pub fn description(check: &Check) -> String {
    let (name, _) = check.rule.as_default().unwrap_or_default();
    let definition = REGISTRY.iter().map(|it| it.definition).find(|it| it.name == name);
    definition.map(|it| it.description.to_owned()).unwrap_or_default()
}

/// `edge_gap` is a gap that makes one of the window's edges uncertain.
pub fn judge(evidence: &Evidence, check: &Check, window: Interval, edge_gap: Option<String>) -> CheckResult {
    let (name, canary) = check.rule.as_default().unwrap_or_default();
    let Some(DefaultCheck { definition, needs, judge }) =
        REGISTRY.iter().find(|it| it.definition.name == name)
    else {
        let message = format!("this version of upgauge has no default check `{name}`");
        return CheckResult { name: check.name.clone(), message, ..CheckResult::default() };
    };
    let upgrade = Upgrade::new(evidence, window, canary);
    let mut findings = judge(&upgrade);
    time_scale::excuse(&upgrade, &mut findings);
    findings.waive(name, &evidence.waivers);

    let gap = evidence.history.gap(needs.iter().copied(), window).or(edge_gap);
    // Upgrading a CRD cuts the watch of its kind. Such objects count only as they are at the window's ends,
    // and the list that closes a gap makes up for what was missed.
    let ends = [Interval::new(window.start, window.start), Interval::new(window.end - LAG, window.end)];
    let gap = gap.or_else(|| ends.into_iter().find_map(|end| evidence.history.gap([Need::Watches], end)));
    let mut result = findings.decide(evidence, check, window, gap);

    result.description = definition.description.to_owned();
    if matches!(result.verdict, Verdict::Fail | Verdict::Warn) {
        result.advice = definition.advice.to_owned();
    }
    for finding in result.findings.iter_mut().filter(|finding| finding.remedy.is_empty()) {
        finding.remedy = definition.advice.to_owned();
    }
    if let Some(how) = definition.touches_cluster {
        result.message += &format!(" (touches the cluster: it {how})");
    } else if canary && name == workers_available::CHECK.definition.name {
        result.message += " (touches the cluster: it adds a canary release)";
    }
    result
}
