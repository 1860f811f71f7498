//! Asks Helm which of a user's values a new chart ignores, and what they did under the old one.
//!
//! A chart reads a value if it renders something else when that value is changed. Values reach Helm through a
//! pipe, and only their paths leave this module.

mod helm;
mod leaves;
mod manifest;
mod probe;

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_model::recording::{IgnoredValue, ReleaseValues};

pub use self::helm::{Helm, Release};
use self::leaves::Leaf;
use self::manifest::{Field, Manifest};
pub use self::probe::MOST_RENDERS;
use self::probe::Probe;

/// Of the values that have lost their effect, how many get renders of their own to show what that was.
const MOST_TRACED: usize = 25;
/// Of the fields that differ for one value.
const MOST_FIELDS: usize = 5;
/// A text that is shorter may be found anywhere by chance.
const DISTINCTIVE: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run helm: {0}")]
    Run(#[from] std::io::Error),
    #[error("`helm template` does not render the chart, which may need to look into a cluster")]
    Render,
}

pub async fn compare(helm: &Helm, old: &Release, new: &Release) -> Result<ReleaseValues, Error> {
    let all = leaves::of(&new.values);
    let mut now = Probe::new(helm, new, new.values.clone()).await?;
    let sorted = now.sort(&Vec::from_iter(&all), &new.defaults).await?;
    let mut found =
        ReleaseValues { set: all.len(), untested: sorted.untested.len(), ..ReleaseValues::default() };
    if sorted.ignored.is_empty() {
        return Ok(found);
    }

    // Each ignored value is put to the old chart as the user has it now, among the values of that time.
    let mut values = old.values.clone();
    let (mut kept, mut added) = (Vec::new(), Vec::new());
    for &leaf in &sorted.ignored {
        match values.pointer_mut(&leaf.pointer) {
            Some(value) => {
                *value = leaf.value.clone();
                kept.push(leaf);
            }
            None => added.push(leaf),
        }
    }
    let mut before = Probe::new(helm, old, values.clone()).await?;
    let earlier = before.sort(&kept, &new.defaults).await?;
    found.untested += earlier.untested.len();
    let effective = leaves::merged(&new.defaults, &new.values);
    let is_idle = |leaf: &Leaf| leaf.is_empty() || new.defaults.pointer(&leaf.pointer) == Some(&leaf.value);
    for leaf in earlier.ignored.into_iter().chain(added) {
        let dormant = is_idle(leaf) || leaf.is_switched_off(&effective);
        found.ignored.push(IgnoredValue { path: leaf.path.clone(), dormant, ..IgnoredValue::default() });
    }

    // What the new chart would do if the user had changed no value tells the user's doing from the chart's.
    let values = leaves::merged(&new.values, &values);
    let (mut unedited, mut switched_off) = (None, Vec::new());
    if values != new.values && !earlier.used.is_empty() {
        match Probe::new(helm, new, values).await {
            Ok(mut probe) => {
                let sorted = probe.sort(&earlier.used, &new.defaults).await?;
                found.untested += sorted.untested.len();
                switched_off = [sorted.used, sorted.untested].concat();
                unedited = Some(probe.manifest);
            }
            Err(Error::Render) => {}
            Err(error) => return Err(error),
        }
    }
    let mut traced = 0..MOST_TRACED;
    for leaf in earlier.used {
        let mut value = IgnoredValue { path: leaf.path.clone(), had_effect: true, ..IgnoredValue::default() };
        if switched_off.contains(&leaf) {
            value.dormant = true;
        } else if traced.next().is_none() {
            found.untested += 1;
            continue;
        } else {
            let fields = before.fields(leaf).await?;
            let removed = |field: &&Field| {
                now.manifest.get(&field[..2]).is_none()
                    && unedited.as_ref().is_some_and(|it| it.get(&field[..2]).is_some())
            };
            let differing =
                fields.iter().filter(|field| !removed(field) && differs(leaf, field, &before.manifest, &now));
            let named: BTreeSet<(String, String)> = differing.map(|field| manifest::named(field)).collect();
            value.differences = named.into_iter().take(MOST_FIELDS).collect();
            let is_lost = fields.is_empty() && !is_kept(leaf, &before.manifest, &now.manifest);
            value.objects_differ = !value.differences.is_empty()
                || (is_lost && before.manifest.occurrences(&manifest::spelling(&leaf.value)) > 0);
            value.dormant =
                !value.objects_differ && (is_idle(leaf) || fields.iter().any(|field| removed(&field)));
        }
        found.ignored.push(value);
    }
    found.ignored.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(found)
}

/// Whether a field on which the value had an effect is now otherwise for want of it, and not for another reason.
fn differs(leaf: &Leaf, field: &Field, before: &Manifest, now: &Probe) -> bool {
    let text = manifest::spelling(&leaf.value);
    match (before.get(field), now.manifest.get(field)) {
        (None, None) | (Some(Value::Object(_)), Some(Value::Object(_))) => false,
        (Some(old), Some(new)) if old == new => false,
        // Among random text, only a marker shows that a value is read.
        _ if now.is_random(field) && !leaf.value.is_string() => false,
        (Some(Value::String(old)), Some(Value::String(new))) => {
            let count = |field: &str| manifest::occurrences(field, &text);
            leaf.is_empty() || count(old) == 0 || count(new) < count(old)
        }
        _ => !is_kept(leaf, before, &now.manifest),
    }
}

/// Whether the value's own text is rendered as often as it was, though perhaps elsewhere.
fn is_kept(leaf: &Leaf, before: &Manifest, now: &Manifest) -> bool {
    let text = manifest::spelling(&leaf.value);
    let distinctive = !leaf.value.is_boolean() && !leaf.is_empty() && text.len() >= DISTINCTIVE;
    distinctive && (1..=now.occurrences(&text)).contains(&before.occurrences(&text))
}
