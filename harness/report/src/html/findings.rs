//! Each finding of a case, with its field, both values, its file, its diff and the remedy.

use maud::{Markup, html};
use upgauge_model::result::{CaseResult, CheckResult, Finding, Verdict};

use super::changes::Anchors;
use super::document::deferred;
use super::text::{Text, Tone, count};
use crate::wording::file_url;
use crate::wording::findings::{FILE, REMEDY, Said, details, ranked, spans};

const MOST_UNFOLDED: usize = 20;
const MOST_AT_ONCE: usize = 200;

/// `with_checks` adds the checks that failed or warned and list no findings.
pub(super) fn list(result: &CaseResult, anchors: &Anchors, with_checks: bool) -> Markup {
    let mut all = ranked(&result.checks);
    all.retain(|(_, _, finding)| with_checks || finding.is_some());
    let mut said = Said::default();
    let mut items = |some: &[(Verdict, &CheckResult, Option<&Finding>)]| {
        html! {
            ul.findings { @for (verdict, check, finding) in some { li {
                (Tone::of_finding(*verdict).badge(&verdict.to_string())) " " span.faint { (Text(&check.name)) }
                @match finding {
                    Some(finding) => (explain(result, check, finding, anchors, &mut said)),
                    None => p { (Text(&check.message)) },
                }
            } } }
        }
    };
    let (first, rest) = all.split_at(all.len().min(MOST_UNFOLDED));
    html! {
        (items(first))
        @if !rest.is_empty() {
            details.more { summary { (count(rest.len(), "more finding")) } (deferred(rest.len() > MOST_AT_ONCE, items(rest))) }
        }
    }
}

/// Nothing, unless a waiver kept a finding from deciding.
pub(super) fn waived(result: &CaseResult, anchors: &Anchors) -> Markup {
    let all =
        Vec::from_iter(result.checks.iter().flat_map(|check| check.waived.iter().map(move |it| (check, it))));
    let mut said = Said::default();
    html! {
        @if !all.is_empty() { details.more {
            summary { (count(all.len(), "waived finding")) }
            ul.findings { @for (check, finding) in all { li {
                (Tone::Quiet.badge("waived")) " " span.faint { (Text(&check.name)) }
                (explain(result, check, finding, anchors, &mut said))
            } } }
        } }
    }
}

fn explain(
    result: &CaseResult,
    check: &CheckResult,
    finding: &Finding,
    anchors: &Anchors,
    said: &mut Said,
) -> Markup {
    let url = file_url(result, finding.file.as_deref(), finding.line);
    html! {
        p { b { (Text(&finding.object)) } " " (Text(&said.once(&finding.message))) }
        dl.facts {
            @for detail in details(check, finding, said) {
                dt { (detail.label) }
                dd {
                    @match url.as_ref().filter(|_| detail.label == FILE) {
                        Some(url) => a href=(url) rel="noreferrer" { code { (Text(&detail.text)) } },
                        None if detail.label == REMEDY => @for (piece, is_code) in spans(&detail.text) {
                            @if is_code { code { (Text(piece)) } } @else { (Text(piece)) }
                        },
                        None if detail.is_code => code { (Text(&detail.text)) },
                        None => (Text(&detail.text)),
                    }
                }
            }
            @if let Some((name, id)) = anchors.of(finding) {
                dt { "Diff:" }
                dd { a href={ "#" (id) } { (Text(name)) } }
            }
        }
    }
}
