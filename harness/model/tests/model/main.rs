//! The tests of this crate, as one program so that they link once.

mod cases;
mod defaults;
mod formats;
mod helm_yaml;
mod input;
mod language;
mod project;
mod properties;
mod recordings;
mod refusals;
mod scaling;
mod shipped;
mod syntax;
