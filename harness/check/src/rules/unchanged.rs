//! The `unchanged` check.

use serde_json::Value;
use upgauge_model::check::UnchangedRule;
use upgauge_model::result::{Cause, CheckResult};

use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::history::Need;
use crate::interval::Interval;
use crate::verdict::{Conclusion, Proof, Reading};
use crate::wording::{brief, plural};

pub fn judge(evidence: &Evidence, rule: &UnchangedRule, window: Interval) -> Result<Reading> {
    let selected = evidence.history.objects.select(&rule.objects, Interval::new(window.start, window.start));
    if selected.is_empty() {
        return Err(Error::NothingAtStart(rule.objects.clone().into()));
    }
    let changed = selected.iter().filter_map(|timeline| {
        let excerpt = timeline.excerpt(window);
        let was = excerpt.at(window.start)?;
        let mut states = excerpt.during(window);
        states.find_map(|(t, state)| Some((t, &timeline.key, difference(was, state, &rule.fields)?)))
    });
    let changed: Vec<_> = changed.collect();

    let mut result = CheckResult::default();
    let conclusion = match changed.iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((t, key, how)) => {
            result.message = format!("{key} {how} at {t:.2} s");
            if changed.len() > 1 {
                result.message += &format!(", and {} changed too", plural(changed.len() - 1, "other object"));
            }
            result.causes.push(Cause { object: key.to_string(), detail: how.clone() });
            Conclusion::Broken(Proof::Seen)
        }
        None => {
            let is_set = |field: &&String| {
                selected.iter().any(|it| it.at(window.start).is_some_and(|was| was.pointer(field).is_some()))
            };
            if let Some(field) = rule.fields.iter().find(|field| !is_set(field)) {
                return Err(Error::NoSuchField(rule.objects.clone().into(), field.clone()));
            }
            result.message =
                format!("{} of {} stayed the same", plural(selected.len(), "object"), rule.objects);
            Conclusion::Kept
        }
    };
    let gap = evidence.history.gap([Need::Watch(&rule.objects)], window);
    Ok(Reading { conclusion, result, gap, ..Reading::default() })
}

fn difference(was: &Value, now: Option<&Value>, fields: &[String]) -> Option<String> {
    let Some(now) = now else { return Some("was deleted".to_owned()) };
    if was["metadata"]["uid"] != now["metadata"]["uid"] {
        return Some("was replaced by an object with a new UID".to_owned());
    }
    let field = fields.iter().find(|field| was.pointer(field) != now.pointer(field))?;
    Some(format!("changed {field} from {} to {}", brief(was.pointer(field)), brief(now.pointer(field))))
}
