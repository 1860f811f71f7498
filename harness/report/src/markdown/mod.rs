//! Reports for a pull request or a job summary.

mod changes;
mod gate;
mod section;
mod summary;
mod text;

pub use self::gate::gate;
pub use self::summary::{MARK, Summary, summary};
