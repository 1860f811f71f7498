//! Searches for the conditions under which an upgrade does harm. Nothing here runs anything.
//!
//! A plain run's recording says what took part (`cast`). That gives the perturbations (`derive`), which are
//! combined and put in order (`rank`), and written into the scenario as steps (`variant`). A variant's result is
//! compared with the plain one (`harm`), and a harmful variant is made smaller (`shrink`). `summary` tells of it all.

mod cast;
mod derive;
mod harm;
mod perturbation;
mod rank;
mod shrink;
pub mod summary;
mod variant;

pub use self::cast::Cast;
pub use self::derive::{Derived, derive};
pub use self::harm::{Harm, Judge};
pub use self::perturbation::{Family, Perturbation};
pub use self::rank::{Ranking, rank};
pub use self::shrink::{Cause, smaller};
pub use self::variant::{BEGINS, Base, NoUpgrade, Upgrade, Variant};
