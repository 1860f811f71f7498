//! What cases need to know from every state of every HelmRelease, noted as the states go by.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::flux::{self, FORCE_AT, REQUESTED_AT};
use upgauge_kube::object::{self, Key};
use upgauge_model::Seconds;

use super::release;
use crate::interval::Interval;

/// Each list is in order.
#[derive(Default)]
pub struct Activity {
    /// When it was seen where there had been none.
    pub appeared: Vec<Seconds>,
    /// When it got a new spec or a request, or was replaced.
    pub asked: Vec<Seconds>,
    /// For how long it [was preparing](release::is_preparing). The last may have no end.
    pub preparing: Vec<Interval>,
    /// When its deletion began.
    pub deleting: Vec<Seconds>,
    /// Each source that it had, and since when.
    pub sources: Vec<(Seconds, Option<Key>)>,
    /// Each namespace and name under which Helm has kept it.
    pub storage: BTreeSet<(String, String)>,
    last: Option<Marks>,
}

struct Marks {
    requests: [Value; 4],
    is_preparing: bool,
    is_deleting: bool,
}

impl Activity {
    /// A deletion has no state.
    pub(super) fn note(&mut self, t: Seconds, key: &Key, state: Option<&Value>) {
        self.storage.extend(state.into_iter().flat_map(|state| release::storage_places(key, state)));
        let source = state.and_then(flux::source);
        if self.sources.last().is_none_or(|(_, last)| *last != source) {
            self.sources.push((t, source));
        }
        let before = std::mem::replace(&mut self.last, state.map(Marks::of));
        match [&before, &self.last].map(|marks| marks.as_ref().is_some_and(|it| it.is_preparing)) {
            [false, true] => self.preparing.push(Interval::new(t, Seconds::INFINITY)),
            [true, false] => self.preparing.last_mut().into_iter().for_each(|last| last.end = t),
            _ => {}
        }
        let (before, Some(now)) = (before.as_ref(), &self.last) else { return };
        for (times, happened) in [
            (&mut self.appeared, before.is_none()),
            (&mut self.asked, before.is_some_and(|before| before.requests != now.requests)),
            (&mut self.deleting, now.is_deleting && !before.is_some_and(|before| before.is_deleting)),
        ] {
            times.extend(happened.then_some(t));
        }
    }
}

impl Marks {
    fn of(state: &Value) -> Self {
        let (metadata, annotations) = (&state["metadata"], &state["metadata"]["annotations"]);
        let requests =
            [&metadata["generation"], &metadata["uid"], &annotations[REQUESTED_AT], &annotations[FORCE_AT]];
        Self {
            requests: requests.map(Value::clone),
            is_preparing: release::is_preparing(state),
            is_deleting: object::is_deleting(state),
        }
    }
}
