//! Plans upgrades of small repositories, with no cluster.

mod admission;
mod chart;
mod flux;
mod inputs;
mod refs;
mod repository;
mod saved;
