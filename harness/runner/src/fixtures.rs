//! The images behind which upgauge's own fixtures stand.

use std::path::Path;

pub use upgauge_cluster::FIXTURE_SUBCOMMAND as SUBCOMMAND;
use upgauge_cluster::Image;
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::plan::{Executable, ImageMapping, Overrides};

const NAMES: [&str; 2] = ["fake-cdi", "reference-platform"];

/// A mapping for each fixture, from `upgauge.invalid/NAME:builtin`.
pub fn mappings() -> impl Iterator<Item = ImageMapping> {
    NAMES.into_iter().map(|name| ImageMapping {
        image: format!("upgauge.invalid/{name}:builtin"),
        executable: Executable::Fixture(name.to_owned()),
        overrides: Overrides::default(),
    })
}

/// `upgauge` is the path of this program.
pub fn image(mapping: &ImageMapping, name: &str, upgauge: &Path) -> Image {
    Image {
        mapping: mapping.clone(),
        program: upgauge.to_owned(),
        leading_args: vec![SUBCOMMAND.to_owned(), name.to_owned()],
        component: Component::built_in(name, Fidelity::Fake),
    }
}
