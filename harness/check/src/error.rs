//! Why a recording cannot answer a check, which is then inconclusive.

use upgauge_kube::object::Key;
use upgauge_kube::selector::Selector;
use upgauge_model::{Seconds, predicate};

use crate::wording::plural;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0} selects nothing")]
    NothingSelected(Box<Selector>),
    #[error("{0} selects nothing at the window's start")]
    NothingAtStart(Box<Selector>),
    #[error("no object of {0} had {1} at any time; is the path misspelt?")]
    NoSuchField(Box<Selector>, String),
    #[error("`{0}` needs one object, and {1} selects {2}")]
    NotOneObject(String, Box<Selector>, usize),
    #[error("the expression does not parse: {0}")]
    Parse(predicate::Error),
    #[error("the expression cannot be evaluated for {0}: {1}")]
    Evaluate(Key, String),
    #[error("the moment {0} cannot be found: {1}")]
    FindMoment(String, Box<Self>),
    #[error("the moment {0} never came")]
    NeverCame(String),
    #[error("the window ends at {end:.2} s, before it starts at {start:.2} s")]
    ReversedWindow { start: Seconds, end: Seconds },
    #[error("the latency from {from} to {to} is unknown: {source}")]
    Latency { from: String, to: String, source: Box<Self> },
    #[error("it has no start")]
    NoStart,
    #[error("no helm-controller was observed for {0}")]
    NoController(Box<Selector>),
    #[error("the number of workers of {0} was never read")]
    NoWorkers(String),
    #[error("a duty cycle takes two attempts, and {0} made {made} in the window", made = plural(*.1, "attempt"))]
    NoCycle(String, usize),
    #[error("Helm's storage Secrets were not watched")]
    StorageUnwatched,
    #[error("the Helm storage of {0} is not in the recording")]
    NoStorage(String),
    #[error("the recording has no audit entries")]
    NoAudit,
    #[error("no writer in the audit log fits {0}")]
    NoWriter(String),
    #[error("the audit log does not say what these writes resulted in")]
    NoResults,
}

impl Error {
    pub fn nothing_selected(selector: &Selector) -> Self {
        Self::NothingSelected(selector.clone().into())
    }
}
