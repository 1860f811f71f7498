//! Tells the recording where the cluster differs from a user's own.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use upgauge_model::plan::{Assumption, Topic};
use upgauge_model::recording::Event;

use crate::mutex::lock;
use crate::setup::Sink;

#[derive(Clone)]
pub struct Assumptions {
    sink: Sink,
    told: Arc<Mutex<HashSet<String>>>,
}

impl Assumptions {
    pub fn new(sink: Sink) -> Self {
        Self { sink, told: Arc::default() }
    }

    /// Each text is recorded once.
    pub fn add(&self, text: String) {
        if lock(&self.told).insert(text.clone()) {
            (self.sink)(Event::Assumed(Assumption { topic: Topic::Assumed, text }));
        }
    }
}
