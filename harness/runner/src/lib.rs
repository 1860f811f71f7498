//! Runs the steps of a case and records what happens.
