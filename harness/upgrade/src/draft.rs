//! What a chart or a Flux repository comes to, before it is written as a scenario.

use serde_json::Value;
use upgauge_model::plan::{FluxSetup, Guard, Serve};

pub struct Draft {
    /// The old one, then the new one.
    pub refs: [Ref; 2],
    pub flux: FluxSetup,
    /// Set if the new ref changes Flux itself.
    pub new_flux: Option<NewFlux>,
    /// What is applied before the old ref.
    pub prerequisites: Vec<Value>,
}

pub struct NewFlux {
    pub setup: FluxSetup,
    /// They replace those of the Flux that runs.
    pub crds: Vec<Value>,
}

#[derive(Default)]
pub struct Ref {
    /// Each of its commits holds the whole repository.
    pub serve: Serve,
    pub disarm: Guard,
    /// Everything that will be applied, as far as that is known before Helm renders, and not yet scaled.
    pub rendered: Vec<Value>,
}

impl Draft {
    pub fn rendered(&self) -> impl Iterator<Item = &Value> {
        self.refs.iter().flat_map(|it| &it.rendered)
    }
}
