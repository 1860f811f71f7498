//! One module for each command, or for a few that belong together.

pub mod check;
pub mod clean;
pub mod compare;
pub mod doctor;
pub mod fixture;
pub mod run;
pub mod scenarios;
