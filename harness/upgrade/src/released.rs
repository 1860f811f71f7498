//! Items that have moved, at the paths under which they were released.

#[deprecated(note = "use `upgauge_kube::address::public`")]
pub use upgauge_kube::address::public as public_url;
#[deprecated(note = "use `upgauge_model::archive` and `upgauge_model::disarm`")]
pub use upgauge_model::{archive, disarm as guard, disarm::policy};
