//! The toolbox as its callers use it. Every test has its own cache, and every server is on loopback.

mod cache;
mod given;
mod images;
mod layers;
mod machine;
mod registry;
mod sources;
