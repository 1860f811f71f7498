//! All that was measured of a recording, which every check is put to.

use upgauge_model::policy::FindingWaiver;
use upgauge_model::recording::{Ending, Header};

use crate::history::History;
use crate::holds::Holds;
use crate::holds::queue::Queue;
use crate::moments::Moments;

pub struct Evidence<'a> {
    pub history: &'a History<'a>,
    pub holds: &'a Holds,
    pub queue: &'a Queue,
    pub moments: &'a Moments,
    pub scale: f64,
    /// Those that held on the day of the run.
    pub waivers: Vec<&'a FindingWaiver>,
    /// Why nothing in the run can be judged.
    pub invalid: Option<String>,
    /// Why nothing in it can pass.
    pub incomplete: Option<String>,
}

/// The part of it that holds on to no state of an object.
pub struct Measured {
    pub holds: Holds,
    pub queue: Queue,
    pub moments: Moments,
    pub invalid: Option<String>,
}

impl Measured {
    pub fn evidence<'a>(&'a self, history: &'a History, header: &'a Header) -> Evidence<'a> {
        Evidence {
            history,
            holds: &self.holds,
            queue: &self.queue,
            moments: &self.moments,
            scale: header.spec.time_scale,
            waivers: header.spec.waivers.iter().filter(|it| !it.has_expired(&header.started_at)).collect(),
            invalid: self.invalid.clone(),
            incomplete: incomplete(history.ending),
        }
    }
}

fn incomplete(ending: Option<&Ending>) -> Option<String> {
    match ending {
        Some(Ending::Completed) => None,
        Some(Ending::Skipped(why)) => Some(format!("the case was skipped: {why}")),
        Some(Ending::StepFailed(why)) => Some(format!("a step failed: {why}")),
        Some(Ending::Broke(why)) => Some(format!("the harness broke: {why}")),
        Some(Ending::Interrupted) => Some("the run was interrupted".to_owned()),
        None => Some("the recording was cut short".to_owned()),
    }
}
