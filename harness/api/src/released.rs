//! Items that have been renamed, at the paths under which they were released.

#[deprecated(note = "use `Informer`")]
pub type Mirror = crate::informer::Informer;
