//! Lists what a case's waivers came to.

use upgauge_model::plan::{Assumption, Topic};
use upgauge_model::recording::Header;
use upgauge_model::result::CheckResult;

/// Each finding that was waived, and each waiver that has expired or matched nothing.
pub fn listed(header: &Header, results: &[CheckResult]) -> Vec<Assumption> {
    let mut texts = Vec::new();
    for waiver in &header.spec.waivers {
        let of_check = header
            .spec
            .checks
            .iter()
            .zip(results)
            .filter_map(|(check, result)| Some((check.rule.as_default()?.0, result)));
        let waived = of_check.flat_map(|(name, result)| {
            result.waived.iter().filter(move |it| waiver.covers(name, &it.object, it.field.as_deref()))
        });
        let until = waiver.expires.map(|last| format!(", until {last}")).unwrap_or_default();
        let waived = waived
            .map(|it| format!("{}: {} {} ({}{until})", waiver.check, it.object, it.message, waiver.reason));
        match (waiver.expires.filter(|_| waiver.has_expired(&header.started_at)), Vec::from_iter(waived)) {
            (Some(last), _) => texts.push((Topic::UnusedWaiver, format!("{waiver} expired after {last}"))),
            (None, waived) if waived.is_empty() => {
                texts.push((Topic::UnusedWaiver, format!("{waiver} matched nothing")))
            }
            (None, waived) => texts.extend(waived.into_iter().map(|text| (Topic::Waived, text))),
        }
    }
    texts.into_iter().map(|(topic, text)| Assumption { topic, text }).collect()
}
