//! What changed, as a row for each release and a diff for each object.

use std::slice::from_ref;

use upgauge_model::result::{ObjectChange, ReleaseChanges};

use super::text::{block, code, text};
use crate::wording::{changes, clip};

pub const HEAD: &str = "| Release | Chart and images | Objects | Pods and Services |\n|---|---|---|---|\n";
const MOST_IMAGES: usize = 4;
const MOST_LINES: usize = 40;
const LONGEST: usize = 400;

/// `case` stands before the name.
pub fn row(case: &str, release: &ReleaseChanges) -> String {
    let mut images = Vec::from_iter(release.images.iter().map(changes::image));
    images.sort();
    images.dedup();
    let more = images.split_off(images.len().min(MOST_IMAGES)).len();
    let versions = changes::chart(release).into_iter().chain(images).map(|it| code(&clip(&it, LONGEST)));
    let versions = versions.chain((more > 0).then(|| format!("and {more} more")));
    let followed = [changes::stopped, changes::interrupted].map(|tell| tell(from_ref(release)));
    let name =
        if release.release.is_empty() { changes::name(release).to_owned() } else { code(&release.release) };
    format!(
        "| {case}{name}{} | {} | {} | {} |\n",
        if release.unready { " **not Ready**" } else { "" },
        Vec::from_iter(versions).join("<br>"),
        changes::objects(from_ref(release)).unwrap_or_default(),
        Vec::from_iter(followed.into_iter().flatten()).join("<br>"),
    )
}

pub fn diff(case: &str, object: &ObjectChange) -> String {
    let mut lines = Vec::new();
    for field in &object.fields {
        lines.push(format!("@@ {} @@", clip(&field.path, LONGEST)));
        lines.extend(changes::diff(field));
    }
    if lines.len() > MOST_LINES || object.more_fields > 0 {
        lines.truncate(MOST_LINES);
        lines.push("…and more, which is left out here".to_owned());
    }
    let diff = if lines.is_empty() {
        String::new()
    } else {
        format!("\n{}", block("diff", lines.iter().map(|it| &**it)))
    };
    format!("**{}** {case}{}\n{diff}\n", text(&object.change.to_string()), code(&object.object))
}
