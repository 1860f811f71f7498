//! One module for each command, or for a few that belong together.

pub mod bisect;
pub mod check;
pub mod clean;
pub mod compare;
pub mod doctor;
pub mod explore;
pub mod fixture;
pub mod gate;
pub mod install;
pub mod observe;
pub mod report;
pub mod repro;
pub mod resolve;
pub mod run;
pub mod scenarios;
pub mod upgrade;
