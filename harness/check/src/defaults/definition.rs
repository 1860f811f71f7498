//! What a default check consists of.

pub use upgauge_model::scenario::CheckDefinition;

use super::finding::Findings;
use super::upgrade::Upgrade;
use crate::history::Need;

pub struct DefaultCheck {
    pub definition: CheckDefinition,
    /// What must have been observed with no gap for it to pass.
    pub needs: &'static [Need<'static>],
    pub judge: fn(&Upgrade) -> Findings,
}

pub const OBJECTS: &[Need] = &[Need::CoreWatches];
pub const OBJECTS_AND_ACTIONS: &[Need] = &[Need::CoreWatches, Need::Controllers];
pub const EVERYTHING: &[Need] = &[Need::CoreWatches, Need::Controllers, Need::Audit];
