//! `summary.md`: the decision on an upgrade, its findings, its limits and what it changed, within one comment.

use std::collections::BTreeSet;

use upgauge_model::component::Fidelity;
use upgauge_model::plan::Topic;
use upgauge_model::result::{CaseResult, Changes, CheckResult, Exit, Finding, Verdict};

use super::changes::{self, HEAD};
use super::section::Section;
use super::text::{block, code, text};
use crate::format::command;
use crate::wording::findings::{FILE, REMEDY, Said, details, rank, ranked, spans, tally, undecided};
use crate::wording::{self, clip, file_url, headline, named};

/// The first line of every summary.
pub const MARK: &str = "<!-- upgauge summary -->";
/// In bytes, which are never fewer than characters. A comment on GitHub takes 65,536, and whoever posts it adds some.
const ROOM: usize = 60_000;
/// What each section gets before any gets more, so that a flood of findings cannot crowd out the limits.
const SHARE: usize = 5_000;
/// In characters, of one message.
const LONGEST: usize = 1_000;
const MOST_ERROR_LINES: usize = 40;

pub struct Summary<'a> {
    /// How the command ends.
    pub exit: Exit,
    pub results: &'a [CaseResult],
    /// Sentences about what did not run.
    pub notes: &'a [String],
    /// Why the command could not do its work.
    pub error: Option<&'a str>,
}

pub fn summary(summary: &Summary) -> String {
    let Summary { results, notes, .. } = summary;
    let cases = Vec::from_iter(results.iter().map(|result| {
        let label = if results.len() > 1 { format!("{}: ", prose(&result.case)) } else { String::new() };
        (label, result)
    }));
    let each = |items: &dyn Fn(&str, &CaseResult) -> Vec<String>| -> Vec<String> {
        cases.iter().flat_map(|(label, result)| items(label, result)).collect()
    };
    let notes = notes.iter().map(|note| format!("- **Note:** {}\n", prose(note)));
    let verdicts = each(&|label, result| vec![verdict(label, result)]);
    let stand_ins = unreal(results, Fidelity::StandIn, "Stand-in");
    let imitated = [(Fidelity::Simulated, "Simulated"), (Fidelity::Fake, "Fake")];
    let imitated = imitated.into_iter().filter_map(|(fidelity, label)| unreal(results, fidelity, label));
    let mut sections = [
        Section::untitled(stand_ins.into_iter().chain(verdicts).chain(notes)),
        Section::untitled(summary.error.map(error)),
        Section::new("Findings", findings(&cases)),
        Section::new("Simulated, or not tested", imitated.chain(each(&not_tested))),
        Section::new("What changed", each(&overview)),
        Section::untitled(each(&rows)).leading(HEAD),
        Section::folded("Each object, and its fields", each(&diffs)),
        Section::folded("What was assumed, disarmed, scaled and waived", each(&assumptions)),
        Section::folded("Run it again", each(&again)),
    ];
    let head = format!("{MARK}\n## {}\n", headline(summary.exit, results));
    let mut room = ROOM - head.len() - sections.iter().map(Section::frame).sum::<usize>();
    for share in [SHARE, ROOM] {
        sections.iter_mut().for_each(|section| section.grow(&mut room, share));
    }
    sections.iter().fold(head, |page, section| page + &section.render())
}

fn prose(foreign: &str) -> String {
    text(&clip(foreign, LONGEST))
}

/// The headline has the verdict of a case that is the only one, and so has no label.
fn verdict(label: &str, result: &CaseResult) -> String {
    let word = match result.exit() {
        Exit::AsExpected => "passed",
        Exit::Failed => "failed",
        _ => "no verdict",
    };
    let reason = wording::reason(result).map(|it| format!("<br>Reason: {}", prose(it))).unwrap_or_default();
    let own = if label.is_empty() { String::new() } else { format!("**{label}{word}.** ") };
    format!("- {own}**{}.** {}{reason}\n", tally(&result.checks), prose(&result.description))
}

fn error(message: &str) -> String {
    let lines = message.lines().take(MOST_ERROR_LINES).map(|line| clip(line, LONGEST / 4));
    let more = message.lines().count().checked_sub(MOST_ERROR_LINES).filter(|more| *more > 0);
    let lines = Vec::from_iter(lines.chain(more.map(|more| format!("…and {more} more lines"))));
    block("text", lines.iter().map(String::as_str))
}

fn findings(cases: &[(String, &CaseResult)]) -> Vec<String> {
    let of = cases
        .iter()
        .flat_map(|(label, it)| ranked(&it.checks).into_iter().map(move |one| ((label, *it), one)));
    let (mut all, mut said) = (Vec::from_iter(of), Said::default());
    all.sort_by_key(|(_, (verdict, ..))| rank(*verdict));
    let mut items = Vec::from_iter(all.into_iter().map(|((label, result), (verdict, check, it))| {
        (
            verdict,
            format!(
                "- **{verdict}** {label}{}: {}\n",
                code(&check.name),
                finding(result, check, it, &mut said)
            ),
        )
    }));
    for (label, result) in cases {
        items.extend(undecided(result.checks.iter()).into_iter().map(|(why, names)| {
            let (names, why) = (prose(&names.join(", ")), prose(why));
            (Verdict::Inconclusive, format!("- **inconclusive** {label}{names}: {why}\n"))
        }));
    }
    items.sort_by_key(|(verdict, _)| rank(*verdict));
    items.into_iter().map(|(_, item)| item).collect()
}

fn finding(result: &CaseResult, check: &CheckResult, finding: Option<&Finding>, said: &mut Said) -> String {
    let Some(finding) = finding else { return prose(&check.message) };
    let head = format!("{} {}", code(&finding.object), prose(&said.once(&finding.message)));
    details(check, finding, said).into_iter().fold(head, |item, detail| {
        let piece = |(piece, is_code)| if is_code { code(&clip(piece, LONGEST)) } else { prose(piece) };
        let shown = match detail.label {
            REMEDY => spans(&detail.text).map(piece).collect(),
            _ => piece((&detail.text, detail.is_code)),
        };
        match file_url(result, finding.file.as_deref(), finding.line).filter(|_| detail.label == FILE) {
            Some(url) => format!("{item}\n  - {FILE} [{}]({url})", prose(&detail.text)),
            None => format!("{item}\n  - {} {shown}", detail.label),
        }
    })
}

fn unreal(results: &[CaseResult], fidelity: Fidelity, label: &str) -> Option<String> {
    let names = Vec::from_iter(BTreeSet::from_iter(results.iter().flat_map(|it| named(it, fidelity))));
    let line = || format!("- **{label}:** {} ({})\n", prose(&names.join(", ")), wording::meaning(fidelity));
    (!names.is_empty()).then(line)
}

fn not_tested(label: &str, result: &CaseResult) -> Vec<String> {
    result.not_tested.iter().map(|line| format!("- **Not tested:** {label}{}\n", prose(line))).collect()
}

fn overview(label: &str, result: &CaseResult) -> Vec<String> {
    let line = |changes: &Changes| {
        let overview = format!("- **Changed:** {label}{}", wording::changes::overview(changes));
        let doubt = changes.doubt.as_ref().map(|it| format!("<br>This may not be all, since {}", prose(it)));
        format!("{overview}{}\n", doubt.unwrap_or_default())
    };
    result.changes.iter().map(line).collect()
}

fn rows(label: &str, result: &CaseResult) -> Vec<String> {
    let releases = wording::changes::by_concern(result);
    releases.into_iter().map(|(release, _)| changes::row(label, release)).collect()
}

fn diffs(label: &str, result: &CaseResult) -> Vec<String> {
    let objects = wording::changes::by_concern(result).into_iter().flat_map(|(release, _)| &release.objects);
    objects.map(|object| changes::diff(label, object)).collect()
}

fn assumptions(label: &str, result: &CaseResult) -> Vec<String> {
    let mut all = Vec::from_iter(&result.assumptions);
    // There is a line for every scaled timeout, and those matter least.
    all.sort_by_key(|it| it.topic == Topic::Scaled);
    all.iter().map(|it| format!("- **{}:** {label}{}\n", it.topic, prose(&it.text))).collect()
}

fn again(_: &str, result: &CaseResult) -> Vec<String> {
    let words = Some(&result.command).filter(|words| !words.is_empty());
    words.map(|words| block("sh", [command(words).as_str()])).into_iter().collect()
}
