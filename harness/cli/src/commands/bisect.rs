//! `upgauge bisect`: finds where, in a row of versions or commits, a check's verdict changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use upgauge_model::plan::RunPlan;
use upgauge_model::result::{Exit, Verdict};
use upgauge_report::format::plain;
use upgauge_upgrade::repository::Repository;

use super::check::judge;
use crate::failure::Failure;
use crate::files::read_json;
use crate::{console, run};

pub const EXAMPLES: &str = "\
Examples:
  upgauge bisect --check sync-latency --versions 1.2.0,1.3.0 -- run worker-hold --case sync-first --set to={}
  upgauge bisect --check converged --commits v1.4.0..main -- upgrade --repo . --chart chart --from v1.4.0 --to {}";

const PLACEHOLDER: &str = "{}";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "NAME")]
    check: String,
    /// The candidates, oldest first
    #[arg(
        long,
        value_name = "V1,V2,...",
        value_delimiter = ',',
        required_unless_present = "commits",
        conflicts_with = "commits"
    )]
    versions: Vec<String>,
    /// The candidates, along first parents; the check is taken to pass at GOOD
    #[arg(long, value_name = "GOOD..BAD")]
    commits: Option<String>,
    /// The repository of --commits
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// The folder for the results of every try [default: upgauge-out/DATE-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A `run` of one case, or an `upgrade`, in which {} stands for the candidate
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

/// It exits with 0 if it names one candidate, and with 3 otherwise.
pub async fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let is_run = arguments.command.first().is_some_and(|word| word == "run" || word == "upgrade");
    if !is_run || !arguments.command.iter().any(|word| word.contains(PLACEHOLDER)) {
        return Err(Failure::input(
            "the command must be a `run` or an `upgrade`, with {} where the candidate goes",
        ));
    }
    let mut search = Search::default();
    let candidates = match &arguments.commits {
        None => arguments.versions.clone(),
        Some(range) => {
            search.tried.insert(0, Some(Verdict::Pass));
            commits(&arguments.repo, range)?
        }
    };
    let out = run::out_dir(arguments.out.as_deref())?;
    while let Some(index) = search.next(candidates.len()) {
        console::note(&plain(&format!("bisect: trying {}", candidates[index])));
        let verdict = try_one(arguments, &candidates[index], &out.join(format!("try-{}", index + 1))).await?;
        search.tried.insert(index, verdict);
    }
    console::print("");
    for (index, verdict) in &search.tried {
        let verdict = verdict.map_or("skipped as inconclusive".to_owned(), |verdict| verdict.to_string());
        console::print(&plain(&format!("{}: {verdict}", candidates[*index])));
    }
    let check = &arguments.check;
    let Some((last_same, first_other, verdict)) = search.change() else {
        console::print(&plain(&format!("No change in the verdict of {check} was found.")));
        return Ok(Exit::Inconclusive);
    };
    let verb = if verdict == Verdict::Fail { "fails" } else { "passes" };
    let suspects = &candidates[last_same + 1..=first_other];
    console::print(&plain(&match suspects {
        [one] => format!("{one} is the first at which {check} {verb}."),
        several => format!("The first at which {check} {verb} is one of {}.", several.join(", ")),
    }));
    Ok(if suspects.len() == 1 { Exit::AsExpected } else { Exit::Inconclusive })
}

/// Gives `pass` or `fail`, or nothing if the try decides neither.
async fn try_one(arguments: &Arguments, candidate: &str, out: &Path) -> Result<Option<Verdict>, Failure> {
    let words = arguments.command.iter().map(|word| word.replace(PLACEHOLDER, candidate));
    let words: Vec<String> = words.chain(["--out".to_owned(), out.display().to_string()]).collect();
    match crate::run_words(&words).await {
        Ok(Exit::Interrupted) => return Err(Failure::interrupted()),
        Ok(_) => {}
        // A commit in the middle may well be one that cannot be planned.
        Err(failure) if failure.exit == Exit::InvalidInput && arguments.commits.is_some() => {
            console::note(&failure.to_string());
            return Ok(None);
        }
        Err(failure) => return Err(failure),
    }
    let plan: RunPlan = read_json(&out.join(RunPlan::FILE))?;
    let [case] = plan.cases.as_slice() else {
        return Err(Failure::input(format!(
            "the command runs {} cases; choose one with --case",
            plan.cases.len()
        )));
    };
    let Ok(result) = judge(&out.join(&case.scenario).join(&case.case)) else { return Ok(None) };
    let check = result.checks.iter().find(|check| check.name == arguments.check).ok_or_else(|| {
        let names: Vec<&str> = result.checks.iter().map(|check| check.name.as_str()).collect();
        Failure::input(format!(
            "--check {}: the case has no such check; there are: {}",
            arguments.check,
            names.join(", ")
        ))
    })?;
    Ok(match check.verdict {
        Verdict::Fail => Some(Verdict::Fail),
        Verdict::Pass | Verdict::Warn | Verdict::NotApplicable => Some(Verdict::Pass),
        Verdict::Inconclusive | Verdict::Skipped => None,
    })
}

/// GOOD, and then what follows it, oldest first.
fn commits(repo: &Path, range: &str) -> Result<Vec<String>, Failure> {
    let refuse = |why: &str| Failure::input(plain(&format!("--commits {range}: {why}")));
    let (good, _) = range.split_once("..").ok_or_else(|| refuse("expected GOOD..BAD"))?;
    let later = Repository::open(repo)?.commits(range).map_err(|error| refuse(&error.to_string()))?;
    Ok([vec![good.to_owned()], later].concat())
}

/// A binary search that steps around the candidates that decide nothing.
#[derive(Default)]
struct Search {
    tried: BTreeMap<usize, Option<Verdict>>,
}

impl Search {
    fn decided(&self) -> impl DoubleEndedIterator<Item = (usize, Verdict)> {
        self.tried.iter().filter_map(|(index, verdict)| Some((*index, (*verdict)?)))
    }

    /// The last candidate known to be as the oldest, the first known to differ, and that one's verdict.
    fn change(&self) -> Option<(usize, usize, Verdict)> {
        let mut neighbours = self.decided().zip(self.decided().skip(1));
        neighbours
            .find(|(earlier, later)| earlier.1 != later.1)
            .map(|(earlier, later)| (earlier.0, later.0, later.1))
    }

    fn next(&self, count: usize) -> Option<usize> {
        let untried = |index: &usize| !self.tried.contains_key(index);
        if let Some((low, high, _)) = self.change() {
            return (low + 1..high).filter(untried).min_by_key(|index| index.abs_diff(low.midpoint(high)));
        }
        match self.decided().next_back() {
            None => (0..count).find(untried),
            Some((newest, _)) => (newest..count).rfind(untried),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the suspects and the number of tries, for candidates that (p)ass, (f)ail or are (i)nconclusive.
    fn bisect(row: &str) -> (Option<std::ops::RangeInclusive<usize>>, usize) {
        let mut search = Search::default();
        while let Some(index) = search.next(row.len()) {
            let verdict = [(b'p', Verdict::Pass), (b'f', Verdict::Fail)]
                .into_iter()
                .find(|it| it.0 == row.as_bytes()[index]);
            assert!(search.tried.insert(index, verdict.map(|it| it.1)).is_none());
        }
        (search.change().map(|(low, high, _)| low + 1..=high), search.tried.len())
    }

    #[test]
    fn the_change_is_found_in_either_direction_in_few_tries() {
        assert_eq!(bisect("ppppppppppfffffff"), (Some(10..=10), 6));
        assert_eq!(bisect("fppp").0, Some(1..=1));
        assert_eq!(bisect("pppp"), (None, 2));
    }

    #[test]
    fn inconclusive_candidates_are_skipped_and_widen_the_answer_only_where_they_must() {
        assert_eq!(bisect("ipipffi").0, Some(4..=4));
        assert_eq!(bisect("ppiiff").0, Some(2..=4));
        assert_eq!(bisect("iii"), (None, 3));
    }
}
