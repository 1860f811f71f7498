//! What helm-controller's log lines say about the reconcile that wrote them.

use std::collections::{BTreeMap, HashMap};

use upgauge_kube::duration;
use upgauge_kube::flux;
use upgauge_model::Seconds;
use upgauge_model::check::HelmAction;
use upgauge_model::recording::LogLine;

use crate::interval::Interval;

/// The lines of one reconcile.
pub struct Group<'a> {
    pub lines: Vec<&'a LogLine>,
    /// From the first line to the last.
    pub logged: Interval,
}

impl Group<'_> {
    /// The last action, if no line tells of its end. The API server's warnings may follow it at any time.
    pub fn pending(&self) -> Option<HelmAction> {
        let since =
            self.lines.iter().rev().take_while(|line| finds_sound(line).is_none() && !says_error(line));
        since.filter_map(|line| announced(line)).map(|(action, _)| action).next()
    }

    /// Whether the last line is one that a reconcile writes on its way out.
    pub fn is_closed(&self) -> bool {
        const LAST_WORDS: [&str; 10] = [
            "release in-sync",
            "release is in a failed state",
            "detected changes in cluster state",
            "dependencies do not meet ready condition",
            "reconciliation is suspended",
            "Reconciler error",
            "failed to run",
            "New reconciliation triggered",
            "Source not ready",
            "' is not ready",
        ];
        let last = self.lines.last().map_or("", |line| line.message.as_str());
        self.is_farewell() || LAST_WORDS.iter().any(|words| last.contains(words))
    }

    /// The reconcile that lets a deleted release go also deletes its series, so it is never counted.
    pub fn is_farewell(&self) -> bool {
        let farewell = |line: &&LogLine| {
            says_uninstalled(line) || line.message.starts_with("skipping Helm release uninstallation")
        };
        self.lines.iter().any(farewell) && !self.lines.iter().any(|line| says_error(line))
    }
}

/// By release, in order. The lines must be in order.
pub fn groups<'a>(lines: &[&'a LogLine]) -> BTreeMap<&'a str, Vec<Group<'a>>> {
    let mut groups: BTreeMap<&str, Vec<Group>> = BTreeMap::new();
    let mut places: HashMap<(&str, &str), usize> = HashMap::new();
    for line in lines.iter().filter(|line| !line.reconcile.is_empty()) {
        let of_release = groups.entry(&line.release).or_default();
        let place = *places.entry((&line.release, &line.reconcile)).or_insert_with(|| {
            of_release.push(Group { lines: Vec::new(), logged: Interval::new(line.at, line.at) });
            of_release.len() - 1
        });
        of_release[place].lines.push(line);
        of_release[place].logged.end = line.at.max(of_release[place].logged.end);
    }
    groups
}

/// The Helm action that the line announces, with its timeout.
pub fn announced(line: &LogLine) -> Option<(HelmAction, Option<Seconds>)> {
    if line.message.ends_with("running uninstall for current release") {
        return Some((HelmAction::Uninstall, None));
    }
    let (name, timeout) = flux::announcement(&line.message)?;
    let action = match name {
        "install" => HelmAction::Install,
        "upgrade" => HelmAction::Upgrade,
        "rollback" => HelmAction::Rollback,
        "uninstall" => HelmAction::Uninstall,
        "test" => HelmAction::Test,
        "unlock" => HelmAction::Unlock,
        _ => return None,
    };
    Some((action, duration::parse(timeout).ok()))
}

/// Whether the line finds the release in good order, if it is one of those that report on it.
pub fn finds_sound(line: &LogLine) -> Option<bool> {
    const FINDINGS: [(&str, bool); 6] = [
        ("release in-sync", true),
        ("release has not been tested", true),
        ("detected changes in cluster state", true),
        ("release is in a failed state", false),
        ("failed to run", false),
        ("New reconciliation triggered", false),
    ];
    FINDINGS.iter().find(|(words, _)| line.message.starts_with(words)).map(|(_, sound)| *sound)
}

pub fn says_error(line: &LogLine) -> bool {
    line.message == "Reconciler error"
}

/// A controller that is asked to stop abandons its wait and says so.
pub fn says_stopped(line: &LogLine) -> bool {
    line.error.as_deref().is_some_and(|error| error.contains("context canceled"))
}

pub fn says_uninstalled(line: &LogLine) -> bool {
    line.message.starts_with("uninstalled Helm release")
}
