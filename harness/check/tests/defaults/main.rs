//! The default checks, each put to a clean upgrade in which one thing is changed.

mod afterwards;
mod arrival;
mod availability;
mod changes;
mod configuration;
mod crds;
mod excuses;
mod failures;
mod foregone;
mod fresh_install;
mod not_tested;
mod objects;
mod placement;
mod reach;
mod registry;
mod rollback;
#[allow(dead_code, reason = "the tests of the other checks use the rest")]
#[path = "../judge/run.rs"]
mod run;
mod running;
mod upgrade;
mod validity;
mod values;
mod waivers;
mod workloads;
