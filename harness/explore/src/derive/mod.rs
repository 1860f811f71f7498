//! The perturbations that a plain run suggests. They rest on what Kubernetes, Helm and Flux mean, and on no platform.

mod faults;
mod history;
mod order;
mod room;
mod state;

use serde_json::{Value, json};
use upgauge_kube::duration;
use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::plan::{Action, CasePlan};

use crate::cast::Cast;
use crate::perturbation::Perturbation;

/// In measured time. Flux looks at what it waits for this often, at any scale.
const POLL: Seconds = 5.0;
/// Long enough for all else to go first, in measured time.
const WHILE: Seconds = 8.0;

#[derive(Default)]
pub struct Derived {
    pub perturbations: Vec<Perturbation>,
    /// Sets of them that mean something only together, each with its likelihood.
    pub groups: Vec<(f64, Vec<Perturbation>)>,
    /// What took part and cannot be perturbed, and why.
    pub left_out: Vec<String>,
}

pub fn derive(cast: &Cast, plan: &CasePlan) -> Derived {
    let mut derived = Derived::default();
    order::add(cast, &mut derived);
    state::add(cast, &mut derived);
    history::add(cast, &mut derived);
    room::add(cast, &mut derived);
    room::add_full_node(cast, &mut derived);
    faults::add(cast, &mut derived);
    // `undo` would end the scenario's own faults too.
    if plan.steps.iter().any(|step| matches!(step.action, Action::Fault(_) | Action::Meanwhile(_))) {
        derived.left_out.push("a source that is away, since the scenario has faults of its own".to_owned());
    } else {
        faults::add_sources(cast, &mut derived);
    }
    derived
}

/// How long a passing fault lasts, in production time, if the waiters may have to sit it out `times` times.
///
/// Any fault that outlasts a timeout fails any upgrade, which would say nothing of this one.
fn a_while(cast: &Cast, waiters: impl IntoIterator<Item = Key>, times: f64) -> String {
    let measured = WHILE.min((cast.timeout(waiters) - POLL).max(1.0) / (3.0 * times));
    duration::format((measured * cast.spec.time_scale).ceil())
}

fn soak(length: &str) -> Value {
    json!({"soak": length})
}

/// The name under which upgauge's server has a GitRepository's repository.
fn repository(source: &Value) -> Option<&str> {
    let (_, name) = source["spec"]["url"].as_str()?.rsplit_once("/git/")?;
    (source["kind"] == "GitRepository" && !name.contains('/')).then_some(name)
}
