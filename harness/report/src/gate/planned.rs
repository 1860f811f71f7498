//! Every case that any shard's plan names, with its recording if one counts.

use std::collections::BTreeMap;

use upgauge_model::plan::{PlannedCase, RunPlan};
use upgauge_model::result::CaseResult;

use super::evidence::{Found, Shard};
use super::outcome::{Case, Category, Cause};

/// How many missing shards of a run are named.
const MOST_NAMED: usize = 20;

/// The cases in the order of their labels, and a cause for each run that lacks shards.
pub fn cases(shards: Vec<Shard>) -> (Vec<Case>, Vec<Cause>) {
    let mut runs: Vec<(RunPlan, BTreeMap<u32, usize>)> = Vec::new();
    let mut cases: Vec<Case> = Vec::new();
    for shard in shards {
        let plan = &shard.plan;
        let known = runs.iter().position(|(other, _)| {
            (&other.cluster, other.shards, &other.cases) == (&plan.cluster, plan.shards, &plan.cases)
        });
        let run = known.unwrap_or_else(|| {
            runs.push((plan.clone(), BTreeMap::new()));
            runs.len() - 1
        });
        *runs[run].1.entry(plan.shard).or_default() += 1;
        cases.extend(own_cases(shard));
    }

    let mut causes: Vec<Cause> = Vec::new();
    for (plan, seen) in runs {
        // Runs that differ only in their programs or their scale have one plan, and each needs all its shards.
        let copies = seen.values().max();
        let missing = |shard: &u32| seen.get(shard) != copies;
        let lost = plan.cases.iter().filter(|planned| missing(&planned.shard));
        cases.extend(lost.map(|planned| Case {
            reason: Some(format!("its shard, {}/{}, is missing", planned.shard, plan.shards)),
            ..absent(&plan, planned)
        }));
        causes.extend((1..=plan.shards).filter(missing).take(MOST_NAMED).map(|shard| {
            let subject = format!("shard {shard}/{} on {}", plan.shards, plan.cluster);
            Cause::general(Category::NotMeasured, subject, "it is missing")
        }));
    }
    cases.sort_by_cached_key(Case::label);
    (cases, causes)
}

fn own_cases(Shard { plan, recordings }: Shard) -> Vec<Case> {
    let mut recordings: BTreeMap<usize, _> = recordings.into_iter().map(|it| (it.planned, it)).collect();
    let own = plan.cases.iter().enumerate().filter(|(_, planned)| planned.shard == plan.shard);
    own.map(|(index, planned)| {
        let mut case = absent(&plan, planned);
        let Some(recorded) = recordings.remove(&index) else { return case };
        case.folder = Some(recorded.folder);
        match recorded.found {
            Found::Missing => {}
            Found::Corrupt(cause) => (case.category, case.reason) = (Category::InvalidInput, Some(cause)),
            Found::Judged(result) => match differs(&case, &result) {
                Some(what) => case.reason = Some(format!("its recording is not of the planned case: {what}")),
                None => case.result = Some(*result),
            },
        }
        case
    })
    .collect()
}

fn absent(plan: &RunPlan, planned: &PlannedCase) -> Case {
    Case {
        scenario: planned.scenario.clone(),
        case: planned.case.clone(),
        cluster: plan.cluster.clone(),
        parameters: planned.parameters.clone(),
        control: planned.control,
        category: Category::NotMeasured,
        reason: Some("it has no recording".to_owned()),
        ..Case::default()
    }
}

fn differs(case: &Case, result: &CaseResult) -> Option<String> {
    if (&result.scenario, &result.case) != (&case.scenario, &case.case) {
        Some(format!("it is of {}/{}", result.scenario, result.case))
    } else if result.parameters != case.parameters {
        let terms: String = result.parameters.iter().map(|(key, value)| format!(" {key}={value}")).collect();
        Some(format!("its parameters are [{}]", terms.trim_start()))
    } else if result.cluster != case.cluster {
        Some(format!("it ran on {}", result.cluster))
    } else if result.is_control() != case.control {
        Some("only one of the two is a control".to_owned())
    } else {
        None
    }
}
