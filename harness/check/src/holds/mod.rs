//! Who held a worker when: counters give each hold's length, and logs and conditions its place.

mod attempts;
mod counted;
mod gauge;
mod lines;
mod placed;
pub mod queue;
mod signs;
mod silent;

use std::collections::{BTreeMap, BTreeSet};

use upgauge_kube::flux::SHARD_LABEL;
use upgauge_kube::object;
use upgauge_model::Seconds;
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::result::Hold;

pub use self::gauge::Disagreement;
use self::placed::Placed;
pub use self::signs::LAG;
use self::signs::Signs;
use crate::history::{History, Process, Timeline, release};
use crate::interval::Interval;

const MAIN_CONTROLLER: &str = "helm-controller";

#[derive(Default)]
pub struct Holds {
    /// By `namespace/name`, in the order of their start.
    by_release: BTreeMap<String, Vec<Hold>>,
    /// The times at which every worker was taken, by controller.
    saturated: BTreeMap<String, Vec<Interval>>,
    pub workers: BTreeMap<String, u32>,
    pub disagreements: Vec<Disagreement>,
}

pub fn interval(hold: &Hold) -> Interval {
    Interval::new(hold.start, hold.end())
}

/// Whether the hold's Helm action ended badly.
pub fn failed(hold: &Hold) -> bool {
    matches!(hold.outcome, Some(Outcome::Failed | Outcome::Timeout))
}

/// Whether the action is one that Flux runs to undo a failure.
pub fn is_remedy(action: HelmAction) -> bool {
    matches!(action, HelmAction::Rollback | HelmAction::Uninstall)
}

impl Holds {
    pub fn measure(history: &History) -> Self {
        let signs = Signs::new(history);
        let mut holds = Self::default();
        for process in history.processes.values() {
            holds.workers.entry(process.controller.to_owned()).or_default();
        }
        let mut processes: Vec<&Process> = history.processes.values().collect();
        processes.sort_by(|a, b| a.started.total_cmp(&b.started));
        let mut placed = Vec::new();
        for process in &processes {
            let found = counted::holds(history, process, &signs);
            holds.extend(history, process, &found);
            placed.push(found);
        }
        // A release's controller is known best once every logged hold is.
        for (process, mut placed) in processes.into_iter().zip(placed) {
            let until = process.ended.unwrap_or(history.end);
            let mut releases = history.objects.select(&release::all(), Interval::new(until, until));
            releases.retain(|release| holds.controller(release, until) == Some(process.controller));
            let known = placed.len();
            silent::add(&mut placed, process, until, &releases, &signs);
            holds.extend(history, process, &placed[known..]);

            holds.disagreements.extend(gauge::disagreements(process, until, &placed));
            if let Some(workers) = process.workers() {
                let full = crate::interval::overlapping(placed.iter().map(Placed::interval), workers);
                holds.saturated.entry(process.controller.to_owned()).or_default().extend(full);
                holds.workers.insert(process.controller.to_owned(), workers);
            }
        }
        holds
    }

    fn extend(&mut self, history: &History, process: &Process, placed: &[Placed]) {
        let cut = if process.ended.is_some() { Outcome::Interrupted } else { Outcome::Unfinished };
        for placed in placed {
            let attempts = attempts::of(placed, history.objects.release(&placed.release), cut);
            let first = attempts.iter().find(|attempt| attempt.action != HelmAction::Unlock);
            let hold = Hold {
                release: placed.release.clone(),
                controller: process.controller.to_owned(),
                start: placed.start,
                seconds: placed.seconds,
                finished: placed.finished,
                action: first.map(|attempt| attempt.action),
                outcome: if placed.finished { first.map(|attempt| attempt.outcome) } else { Some(cut) },
                attempts,
            };
            let holds = self.by_release.entry(placed.release.clone()).or_default();
            holds.insert(holds.partition_point(|other| other.start <= hold.start), hold);
        }
    }

    pub fn of(&self, release: &Timeline) -> &[Hold] {
        // A HelmChart or a Kustomization may have a release's name.
        let holds = self.by_release.get(&release::name(&release.key));
        holds.filter(|_| release::is_release(&release.key)).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &Hold> {
        self.by_release.values().flatten()
    }

    /// The controller that would take the release at this time: the one that its shard label names, or
    /// else the one that held it last.
    pub fn controller(&self, release: &Timeline, at: Seconds) -> Option<&str> {
        let state = release.peek(at);
        let shard = state.as_ref().and_then(|state| object::label(state.value(), SHARD_LABEL));
        let named = |name: &str| self.workers.get_key_value(name).map(|(name, _)| name.as_str());
        let holds = self.of(release);
        let last = holds.iter().rfind(|hold| hold.start <= at).or(holds.first());
        shard
            .and_then(|shard| named(&format!("{MAIN_CONTROLLER}-{shard}")))
            .or(last.map(|hold| hold.controller.as_str()))
            .or_else(|| named(MAIN_CONTROLLER).filter(|_| shard.is_none()))
    }

    /// The controllers that held these releases in the window, or would have.
    pub fn controllers(&self, releases: &[&Timeline], window: Interval) -> BTreeSet<&str> {
        let held = releases.iter().flat_map(|release| self.of(release));
        let held = held.filter(|hold| interval(hold).touches(window)).map(|hold| hold.controller.as_str());
        held.chain(releases.iter().filter_map(|release| self.controller(release, window.end))).collect()
    }
}
