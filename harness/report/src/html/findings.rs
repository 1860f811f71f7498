//! Each finding of a case, with its field, both values and the remedy.

use maud::{Markup, html};
use upgauge_model::result::{CaseResult, Verdict};

use super::text::{Text, Tone};
use crate::wording::{change, remedy};

pub(super) fn list(result: &CaseResult) -> Markup {
    html! {
        @for check in result.checks.iter().filter(|check| !check.findings.is_empty()) {
            h3 { "What " (Text(&check.name)) " found" }
            ul.findings { @for finding in &check.findings { li {
                @let tone = if finding.verdict == Verdict::Fail { Tone::Bad } else { Tone::Unsure };
                (tone.badge(&finding.verdict.to_string())) " " b { (Text(&finding.object)) } " " (Text(&finding.message))
                @if finding.already_broken { small { "It was so before the upgrade began." } }
                @if let Some(change) = change(finding) { small { code { (Text(&change)) } } }
                @for cause in &finding.consequences {
                    small { "So " (Text(&cause.object)) " " (Text(&cause.detail)) }
                }
                @if !remedy(check, finding).is_empty() { small { b { "Remedy: " } (Text(remedy(check, finding))) } }
            } } }
        }
    }
}
