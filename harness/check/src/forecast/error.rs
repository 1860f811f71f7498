//! What a forecast could not find out.

use upgauge_model::predicate;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// In the words of whoever tried.
    #[error("{0}")]
    List(String),
    #[error("its kind was not listed")]
    NotListed,
    #[error("it does not exist, and an upgrade would make it anew")]
    Missing,
    #[error("its `{0}` expression cannot be evaluated: {1}")]
    Evaluate(&'static str, predicate::Error),
    #[error("--concurrent={0} is not a number")]
    Concurrent(String),
    #[error("--watch-label-selector={0} cannot be read")]
    LabelSelector(String),
}
