//! Fetches from git, Helm repositories, OCI registries and buckets, into a cache addressed by digest.
//!
//! Every call blocks, and may be made from any thread, inside a tokio runtime or not. A [`Fetcher`] asks each
//! question once, so that both refs of an upgrade see the same versions.

mod bucket;
mod cache;
mod credentials;
mod error;
mod fetcher;
mod git;
mod helm;
mod helm_repository;
mod http;
pub mod ignore;
mod once;
mod program;
pub mod reach;
mod registry;
mod settings;

pub use self::bucket::Bucket;
pub use self::error::Error;
pub use self::fetcher::{Artifact, Fetcher, OciReference};
pub use self::helm::Helm;
pub use self::once::in_parallel;
pub use self::settings::Settings;
