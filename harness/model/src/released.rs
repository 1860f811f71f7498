//! Items that have moved, at the paths under which they were released.

#[deprecated(note = "use `upgauge_kube`")]
pub use upgauge_kube::{duration, flux, object, selector};
