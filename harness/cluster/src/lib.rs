//! Starts clusters and installs Flux.
