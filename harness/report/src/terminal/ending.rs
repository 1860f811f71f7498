//! The last lines of `upgauge upgrade`: the head of its summary, and where the rest is.

use std::path::PathBuf;

use upgauge_model::component::Fidelity;
use upgauge_model::result::CaseResult;

use super::page::{Page, Tone};
use crate::wording::findings::tally;
use crate::wording::{changes, named};

/// The text ends with a newline.
pub fn ending(results: &[CaseResult], reports: &[PathBuf], colour: bool) -> String {
    let mut page = Page::new(colour);
    for result in results {
        let (word, tone) = super::outcome(result);
        let found = format!(": {}", tally(&result.checks));
        page.line(&[
            (tone, word),
            (Tone::Strong, &format!(" {}", super::name(result))),
            (Tone::Plain, &found),
        ]);
        if let Some(changes) = &result.changes {
            page.line(&[(Tone::Faint, "  Changed: "), (Tone::Plain, &changes::overview(changes))]);
        }
        let kinds =
            [("stand-in", Fidelity::StandIn), ("simulated", Fidelity::Simulated), ("fake", Fidelity::Fake)];
        let unreal = kinds.iter().flat_map(|(word, fidelity)| {
            named(result, *fidelity).into_iter().map(move |name| format!("{name} ({word})"))
        });
        if let Some(unreal) = unreal.reduce(|all, one| format!("{all}, {one}")) {
            page.line(&[(Tone::Faint, "  Not real: "), (Tone::Plain, &unreal)]);
        }
    }
    for path in reports {
        let label = if path.extension().is_some_and(|it| it == "md") { "Summary: " } else { "Report: " };
        page.line(&[(Tone::Faint, label), (Tone::Plain, &path.display().to_string())]);
    }
    page.finish()
}
