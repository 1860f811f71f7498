//! Fetches from real servers on loopback, and from wiremock where a server must misbehave.

mod bucket;
mod git;
mod helm_repository;
mod machine;
mod registry;
mod rules;
mod servers;
