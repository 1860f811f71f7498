//! `meanwhile`: steps that run beside those that follow.

use super::Titled;
use crate::plan::{Action, Step};
use crate::problem::Read;
use crate::scenario::reader::Reader;
use crate::yaml::Node;

/// They may change only what is in the cluster already, so that no later step depends on how far they have come.
pub fn checked(r: &Reader, node: &Node, steps: Vec<Step>) -> Read<Titled> {
    let fits = |step: &Step| {
        matches!(
            step.action,
            Action::Wait { .. }
                | Action::Soak(_)
                | Action::Fault(_)
                | Action::Patch { .. }
                | Action::Delete { .. }
                | Action::Reconcile { .. }
        )
    };
    if let Some(step) = steps.iter().find(|step| !fits(step)) {
        let hint = "it takes `wait`, `soak`, `fault`, and `apply` with `patch`, `delete` or `reconcile`";
        return Err(r.refuse(node, format!("`meanwhile` cannot hold the step `{}`", step.title), hint));
    }
    if steps.iter().any(|step| step.moment.is_some()) {
        return Err(r.refuse(node, "a step under `meanwhile` cannot name a moment", "use `moments`"));
    }
    let titles: Vec<&str> = steps.iter().map(|step| step.title.as_str()).collect();
    Ok((format!("meanwhile: {}", titles.join(", then ")), Action::Meanwhile(steps)))
}
