//! A recording, sorted by what its entries are about.

mod activity;
mod objects;
pub mod release;
mod store;
mod timeline;

use std::collections::BTreeMap;

use upgauge_kube::object::Key;
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;
use upgauge_model::component::Component;
use upgauge_model::recording::{
    AuditWrite, ChartCrd, Ending, Event, Foregone, FreshInstall, LogLine, Recording, ReleaseValues, Scrape,
    Source,
};

pub use self::activity::Activity;
pub use self::objects::Objects;
use self::store::State;
pub use self::store::Store;
pub use self::timeline::Timeline;
use crate::interval::Interval;

#[derive(Default)]
pub struct History<'a> {
    pub objects: Objects<'a>,
    /// By name.
    pub processes: BTreeMap<&'a str, Process<'a>>,
    pub components: Vec<&'a Component>,
    /// The moments that steps named.
    pub moments: Vec<(&'a str, Seconds)>,
    pub deploys: Vec<Deploy<'a>>,
    pub audit: Vec<&'a AuditWrite>,
    pub fresh_installs: Vec<(Seconds, &'a FreshInstall)>,
    pub foregone: Vec<(Seconds, &'a Foregone)>,
    /// The releases and Kustomizations whose pods are real, among simulated ones.
    pub real: &'a [Key],
    pub charts: Vec<Chart<'a>>,
    pub values: Vec<(Seconds, &'a [ReleaseValues])>,
    /// A step made simulated pods take their time.
    pub delays_pods: bool,
    /// When the snapshot was taken from which the run went on, by the calendar and by the recording's clock.
    pub restored: Option<(&'a str, Seconds)>,
    pub ending: Option<&'a Ending>,
    /// When the first step started.
    pub start: Seconds,
    pub end: Seconds,
    gaps: Vec<Gap<'a>>,
    /// When a probe found the machine slow, and its slowdown.
    slow: Vec<(Seconds, f64)>,
}

/// One life of one helm-controller.
pub struct Process<'a> {
    pub controller: &'a str,
    pub started: Seconds,
    pub ended: Option<Seconds>,
    /// Each with the time from its request to its answer.
    pub scrapes: Vec<(Interval, &'a Scrape)>,
    /// As they were written. Their timestamps have whole milliseconds, so sorting would shuffle them.
    pub logs: Vec<&'a LogLine>,
}

pub struct Deploy<'a> {
    pub version: &'a str,
    pub changed: bool,
    pub began: Seconds,
}

/// The CRDs that a release's chart shipped at one time, or why they are not known.
pub struct Chart<'a> {
    pub at: Seconds,
    pub release: &'a str,
    pub crds: Result<&'a [ChartCrd], &'a str>,
}

struct Gap<'a> {
    source: &'a Source,
    during: Interval,
    reason: &'a str,
}

/// What a measurement relies on having been observed.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    Watch(&'a Selector),
    /// The logs and metrics of every process of this controller.
    Controller(&'a str),
    /// The watch of every kind.
    Watches,
    /// The watches of Flux's kinds, of CRDs, and of the core and workload kinds.
    CoreWatches,
    /// The logs and metrics of every controller.
    Controllers,
    Audit,
    Recorder,
}

impl<'a> History<'a> {
    /// `objects` has the states that were left out of `recording`.
    pub fn new(recording: &'a Recording, objects: Objects<'a>) -> Self {
        let mut history = Self { end: objects.latest, objects, ..Self::default() };
        let (mut first_step, mut step) = (None, 0.0);
        for entry in &recording.entries {
            let t = entry.t;
            history.end = history.end.max(t);
            match &entry.event {
                Event::Component(component) if !history.components.contains(&component) => {
                    history.components.push(component);
                }
                Event::StepStarted { title, .. } => {
                    history.delays_pods |= title.starts_with("simulate Pod") && title.contains(" after ");
                    step = t;
                    first_step.get_or_insert(t);
                }
                Event::Moment { name } => history.moments.push((name, t)),
                Event::Deployed { version, changed } => {
                    history.deploys.push(Deploy { version, changed: *changed, began: step });
                }
                Event::Watching { group, kind, resource } => history.objects.watch(t, group, kind, resource),
                Event::Object(object) => history.objects.add(t, object, Some(State::Given(object))),
                Event::Deleted(object) => history.objects.add(t, object, None),
                Event::ProcessStarted { process, controller } => {
                    history.process(process, t).controller = controller;
                }
                Event::ProcessEnded { process } => history.process(process, t).ended = Some(t),
                Event::Log(line) => history.process(&line.process, t).logs.push(line),
                Event::Scrape(scrape) => {
                    let during = Interval::new(scrape.asked, t);
                    history.process(&scrape.process, t).scrapes.push((during, scrape));
                }
                Event::ChartCrds { release, crds, error } => {
                    history.charts.push(Chart {
                        at: t,
                        release,
                        crds: error.as_deref().map_or(Ok(crds), Err),
                    });
                }
                Event::FreshInstall(install) => history.fresh_installs.push((t, install)),
                Event::Foregone(foregone) => history.foregone.push((t, foregone)),
                Event::RealPods(real) => history.real = real,
                Event::Restored { taken_at } => history.restored = Some((taken_at, t)),
                Event::Values(releases) => history.values.push((t, releases)),
                Event::Audit(write) => history.audit.push(write),
                Event::Gap { source, from, reason } => {
                    history.gaps.push(Gap { source, during: Interval::new(*from, t), reason });
                }
                Event::Slow { slowdown } => history.slow.push((t, *slowdown)),
                Event::End(ending) => {
                    // What follows is the teardown, in which processes end and objects go.
                    history.ending = Some(ending);
                    break;
                }
                Event::Header(_)
                | Event::Assumed(_)
                | Event::Component(_)
                | Event::Override { .. }
                | Event::StepFinished { .. } => {}
            }
        }
        history.start = first_step.unwrap_or(0.0);
        history.audit.sort_by(|a, b| a.at.total_cmp(&b.at));
        for process in history.processes.values_mut() {
            process.started =
                process.logs.first().map_or(process.started, |line| line.at.min(process.started));
        }
        history
    }

    fn process(&mut self, name: &'a str, t: Seconds) -> &mut Process<'a> {
        let new = || Process { controller: name, started: t, ended: None, scrapes: vec![], logs: vec![] };
        self.processes.entry(name).or_insert_with(new)
    }

    /// From the recording's start to its end.
    pub fn whole(&self) -> Interval {
        Interval::new(0.0, self.end)
    }

    /// The last instant before the last `deploy`, if there was an earlier one to upgrade from.
    pub fn before_upgrade(&self) -> Option<Seconds> {
        self.deploys.get(1..)?.last().map(|deploy| deploy.began)
    }

    /// Describes the first gap in anything needed that touches the interval.
    pub fn gap<'n>(&self, needs: impl IntoIterator<Item = Need<'n>>, during: Interval) -> Option<String> {
        needs.into_iter().find_map(|need| {
            let gap =
                self.gaps.iter().find(|gap| gap.during.touches(during) && self.hits(gap.source, need))?;
            let what = match gap.source {
                Source::Watch { kind, .. } => format!("the watch of {kind}"),
                Source::Metrics { process } => format!("the metrics of {process}"),
                Source::Logs { process } => format!("the log of {process}"),
                Source::Audit => "the audit log".to_owned(),
                Source::Recorder => "the recorder's own running".to_owned(),
            };
            let Interval { start, end } = gap.during;
            Some(format!("there is a gap in {what} from {start:.2} s to {end:.2} s ({})", gap.reason))
        })
    }

    /// The greatest slowdown of the machine in or next to the interval.
    pub fn slowdown(&self, during: Interval) -> f64 {
        /// A little more than the time between two probes.
        const NEAR: Seconds = 2.0;
        let near = Interval::new(during.start - NEAR, during.end + NEAR);
        self.slow.iter().filter(|(at, _)| near.contains(*at)).fold(1.0, |most, (_, it)| it.max(most))
    }

    fn hits(&self, source: &Source, need: Need) -> bool {
        match (source, need) {
            (Source::Watch { group, kind }, Need::Watch(selector)) => selector.matches_kind(group, kind),
            (Source::Metrics { process } | Source::Logs { process }, Need::Controller(controller)) => {
                self.processes.get(process.as_str()).is_none_or(|process| process.controller == controller)
            }
            (Source::Watch { group, .. }, Need::CoreWatches) => {
                ["", "apps", "batch", "apiextensions.k8s.io"].contains(&group.as_str())
                    || group.ends_with(".toolkit.fluxcd.io")
            }
            (Source::Watch { .. }, Need::Watches)
            | (Source::Metrics { .. } | Source::Logs { .. }, Need::Controllers)
            | (Source::Audit, Need::Audit)
            | (Source::Recorder, Need::Recorder) => true,
            _ => false,
        }
    }
}

impl Process<'_> {
    pub fn workers(&self) -> Option<u32> {
        // The gauge is 0 until the controller has started its workers.
        self.scrapes.iter().map(|(_, scrape)| scrape.max_workers).max().filter(|workers| *workers > 0)
    }
}
