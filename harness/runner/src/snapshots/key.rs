//! Which steps a snapshot can stand for, and everything that went into it.

use serde_json::{Value, json};
use upgauge_model::archive;
use upgauge_model::check::{Rule, StateMode};
use upgauge_model::plan::{Action, CasePlan, Executable, Guard, Phase, Response, Settle, Simulation, Step};
use upgauge_tools::Program;

use crate::job::Job;

pub fn started(build: &str, job: &Job) -> String {
    let flux = job.flux_tools(job.plan.flux.version.as_ref());
    // Helm only renders, and a user's program may stand behind one of Flux's images.
    let tools = job.tools.0.iter().chain(&flux.0).filter(|(program, _)| **program != Program::Helm);
    let images = job.images.iter().filter(|it| !matches!(it.mapping.executable, Executable::Fixture(_)));
    digest(&json!([build, Vec::from_iter(tools), Vec::from_iter(images), job.plan.flux, job.plan.nodes]))
}

pub fn installed(started: &str, plan: &CasePlan, steps: usize) -> String {
    let step = |step: &Step| match &step.action {
        // These speak of both refs, and change nothing in the cluster.
        Action::Guard(guard) => digest(&json!([
            step.title,
            Guard { secrets: Vec::new(), assumptions: Vec::new(), ..Guard::clone(guard) }
        ])),
        // How long the new ref may take decides the patience of every wait.
        Action::Settle(settle) => digest(&json!([step.title, settle.phase])),
        action => digest(&json!([step.title, action])),
    };
    let steps: Vec<String> = plan.steps[..steps].iter().map(step).collect();
    digest(&json!([started, plan.spec.time_scale, plan.images, plan.components, steps]))
}

fn digest(parts: &Value) -> String {
    archive::digest(parts.to_string().as_bytes())[..32].to_owned()
}

/// How many of the first steps no check looks at, and leave nothing that a snapshot lacks.
pub fn installing_steps(plan: &CasePlan) -> usize {
    let spec = &plan.spec;
    let looks_from_the_start = spec.moments.iter().any(|moment| moment.since.is_none())
        || spec.checks.iter().any(|it| it.window.since.is_none() && would_see_a_restart(&it.rule));
    // What a user's program holds in memory is unknown.
    let runs_own_programs = plan.images.iter().any(|it| !matches!(it.executable, Executable::Fixture(_)));
    let first = plan.steps.iter().position(|step| step.moment.is_some());
    let Some(first) = first.filter(|_| !looks_from_the_start && !runs_own_programs) else { return 0 };
    let unseen = match plan.steps[first].action {
        Action::Settle(Settle { phase: Phase::Install, .. }) => first + 1,
        // Its moment is when something under way has got so far, and that would go on while the cluster is restored.
        Action::Wait { .. } | Action::Settle(_) => 0,
        _ => first,
    };
    let steps = plan.steps[..unseen].iter().take_while(|step| can_be_kept(&step.action));
    let installs =
        |step: &Step| matches!(step.action, Action::Deploy(_) | Action::Serve(_) | Action::Create { .. });
    if steps.clone().any(installs) { steps.count() } else { 0 }
}

fn would_see_a_restart(rule: &Rule) -> bool {
    match rule {
        Rule::Latency(_) => false,
        Rule::State(rule) => rule.mode != StateMode::Eventually { within: None },
        _ => true,
    }
}

fn can_be_kept(action: &Action) -> bool {
    match action {
        Action::Deploy(_)
        | Action::Create { .. }
        | Action::Patch { .. }
        | Action::Delete { .. }
        | Action::Reconcile { .. }
        | Action::Publish(_)
        | Action::Commit(_)
        | Action::Wait { .. }
        | Action::Soak(_)
        | Action::Guard(_)
        | Action::Serve(_)
        | Action::Settle(Settle { phase: Phase::Install, .. })
        | Action::Simulate(Simulation::Pods { .. } | Simulation::Webhook { .. }) => true,
        Action::Simulate(Simulation::Origin { response, .. }) => {
            matches!(response, Response::Answer { delay, .. } if *delay == 0.0)
        }
        Action::Simulate(Simulation::Status { .. } | Simulation::Certificates)
        | Action::Settle(_)
        | Action::DeployFlux { .. }
        | Action::Fault(_)
        | Action::FreshInstall(_)
        | Action::Meanwhile(_)
        | Action::RecordCrds
        | Action::RecordValues
        | Action::Exec { .. } => false,
    }
}

#[cfg(test)]
mod tests {
    use upgauge_model::check::{Check, Window};
    use upgauge_model::plan::{Fault, Serve};

    use super::*;

    fn plan(steps: &[(Action, Option<&str>)]) -> CasePlan {
        let step = |(action, moment): &(Action, Option<&str>)| Step {
            title: String::new(),
            moment: moment.map(str::to_owned),
            deadline: 1.0,
            action: action.clone(),
        };
        CasePlan { steps: steps.iter().map(step).collect(), ..CasePlan::default() }
    }

    fn serve(version: &str) -> Action {
        Action::Serve(Serve { version: version.to_owned(), ..Serve::default() })
    }

    fn upgrade(guard: Guard, from: &str, to: &str) -> CasePlan {
        let settle = Action::Settle(Settle { phase: Phase::Install, patience: to.len() as f64 });
        plan(&[
            (Action::Guard(guard.into()), None),
            (serve(from), None),
            (settle, Some("settled")),
            (serve(to), Some("upgrade")),
        ])
    }

    #[test]
    fn a_snapshot_ends_before_anything_that_a_check_sees_or_that_it_cannot_hold() {
        let (new, soak) = ((serve("new"), Some("upgrade")), (Action::Soak(1.0), None));
        assert_eq!(installing_steps(&upgrade(Guard::default(), "old", "new")), 3);
        assert_eq!(installing_steps(&plan(&[(serve("old"), None), soak.clone(), new.clone()])), 2);
        assert_eq!(
            installing_steps(&plan(&[
                (serve("old"), None),
                (Action::Fault(Fault::Undo), None),
                soak.clone(),
                new.clone()
            ])),
            1
        );
        assert_eq!(installing_steps(&plan(&[soak, new])), 0);
        assert_eq!(installing_steps(&plan(&[(serve("old"), None)])), 0);

        let mut watched = upgrade(Guard::default(), "old", "new");
        let rule = Rule::default_check("converged", false);
        watched.spec.checks.push(Check { name: String::new(), warn: false, window: Window::default(), rule });
        assert_eq!(installing_steps(&watched), 0);
    }

    #[test]
    fn the_key_follows_all_that_makes_the_old_ref_and_nothing_of_the_new_one() {
        let key = |guard, from, to| installed("flux", &upgrade(guard, from, to), 3);
        let usual = key(Guard::default(), "old", "new");
        assert_eq!(key(Guard { secrets: vec![json!({})], ..Guard::default() }, "old", "another"), usual);
        assert_ne!(key(Guard::default(), "older", "new"), usual);
        assert_ne!(key(Guard { time_scale: 2.0, ..Guard::default() }, "old", "new"), usual);
        assert_ne!(installed("another flux", &upgrade(Guard::default(), "old", "new"), 3), usual);
    }
}
