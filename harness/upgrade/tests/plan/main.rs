//! Plans upgrades of small repositories, with no cluster.

mod admission;
mod branches;
mod chart;
mod fleet;
mod flux;
mod inputs;
mod narrowing;
mod own_flux;
mod places;
mod refs;
mod rendering;
mod repository;
mod saved;
mod sources;
mod stubs;
