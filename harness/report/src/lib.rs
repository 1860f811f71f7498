//! Reports and the release gate.
