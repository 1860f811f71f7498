//! Plans upgrades of small repositories, with no cluster.

mod admission;
mod branches;
mod chart;
mod flux;
mod inputs;
mod repository;
mod saved;
