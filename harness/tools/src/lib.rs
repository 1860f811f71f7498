//! Finds, installs, verifies and caches upstream programs.
//!
//! [`Toolbox::ensure`] gives a program's path, and what a result should say about it. A path that the user gives
//! wins; otherwise each source is tried in turn, and the first that works fills an entry of the cache.

mod buildinfo;
mod cache;
mod command;
mod conda;
mod download;
mod environment;
mod error;
mod fingerprint;
mod flux;
mod given;
mod go;
pub mod http;
mod image;
mod install;
mod options;
pub mod pins;
mod program;
mod recipe;
mod released;
mod status;
mod toolbox;

pub use environment::{Environment, cache_dir};
pub use error::Error;
pub use fingerprint::digest as file_digest;
pub use given::describe;
pub use options::{HelmController, Options};
pub use program::{Program, Tool};
pub use status::Status;
pub use toolbox::Toolbox;
