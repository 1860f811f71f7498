//! All that was measured of a recording, which every check is put to.

use upgauge_model::policy::FindingWaiver;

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
