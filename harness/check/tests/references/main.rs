//! `references-resolve`, put to sound manifests in which one thing is changed.

mod access;
mod history;
mod pods;
mod routing;
#[allow(dead_code, reason = "the tests of the other checks use the rest")]
#[path = "../judge/run.rs"]
mod run;
mod table;
