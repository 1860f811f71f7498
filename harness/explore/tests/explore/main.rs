//! The search's decisions, on stored recordings of the scenarios in `harness/cli/tests/data/explore`.

mod harm;
mod ranking;
mod variants;

use std::io::BufReader;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use upgauge_explore::{BEGINS, Cast, Derived, Perturbation, derive};
use upgauge_model::plan::CasePlan;
use upgauge_model::recording::Recording;
use upgauge_model::result::CaseResult;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

struct Run {
    recording: Recording,
    result: CaseResult,
    begins: &'static str,
}

impl Run {
    fn stored(name: &str) -> Self {
        Self::read(&format!("fixtures/recordings/explore/{name}.jsonl.gz"), BEGINS)
    }

    fn read(path: &str, begins: &'static str) -> Self {
        let file = std::fs::File::open(repository(path)).unwrap();
        let recording = Recording::read(BufReader::new(GzDecoder::new(file))).unwrap();
        Self { result: upgauge_check::judge(&recording), recording, begins }
    }

    fn cast(&self) -> Cast<'_> {
        Cast::learn(&self.recording, &self.result, self.begins)
    }

    fn derived(&self) -> Derived {
        derive(&self.cast(), &CasePlan::default())
    }

    /// The one whose clause starts like this.
    fn perturbation(&self, start: &str) -> Perturbation {
        let all = self.derived().perturbations;
        let found = all.iter().find(|it| it.clause.starts_with(start));
        found.unwrap_or_else(|| panic!("no {start:?} in {:#?}", clauses(&all))).clone()
    }
}

fn clauses(set: &[Perturbation]) -> Vec<&str> {
    set.iter().map(|it| it.clause.as_str()).collect()
}
