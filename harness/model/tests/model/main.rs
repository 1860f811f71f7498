//! The tests of this crate, as one program so that they link once.

mod project;
mod shipped;
