//! Builds the recording that a run would leave, from what truly happened in it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use upgauge_model::check::{Bounds, CaseSpec, Check, Rule, Window};
use upgauge_model::flux::HELM_GROUP;
use upgauge_model::recording::{
    Ending, Entry, Event, Header, LogLine, Reconciles, Recording, Scrape, Source,
};
use upgauge_model::result::{CaseResult, CheckResult, Verdict};
use upgauge_model::selector::Selector;

pub const CONTROLLER: &str = "helm-controller";
pub const IN_SYNC: &str = "release in-sync with desired state";
pub const FAILED: &str = "release is in a failed state";

#[derive(Clone)]
struct Reconcile {
    release: String,
    start: f64,
    seconds: f64,
    counted: bool,
}

/// The first step starts at 1 s. Every object is in the namespace `a`.
#[derive(Clone)]
pub struct Run {
    pub spec: CaseSpec,
    pub window: Window,
    pub ending: Option<Ending>,
    pub workers: u32,
    pub scrape_every: f64,
    /// The events that the recording has.
    pub keeps: fn(&Event) -> bool,
    end: f64,
    entries: Vec<Entry>,
    reconciles: Vec<Reconcile>,
    /// When the controller was killed. Its successor starts a second later.
    killed: Option<f64>,
}

pub fn object(api_version: &str, kind: &str, name: &str, more: Value) -> Value {
    let metadata = json!({"namespace": "a", "name": name, "uid": format!("{kind}-{name}"), "generation": 1});
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), more)
}

fn merged(mut base: Value, more: Value) -> Value {
    match more {
        Value::Object(fields) if base.is_object() => {
            fields.into_iter().for_each(|(name, value)| base[&name] = merged(base[&name].take(), value));
            base
        }
        other => other,
    }
}

pub fn release(name: &str, more: Value) -> Value {
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, more)
}

pub fn condition(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "message": message})
}

pub fn status(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"status": {"conditions": [condition(kind, status, reason, message)]}})
}

pub fn select(kind: &str, name: &str) -> Selector {
    Selector { kind: kind.to_owned(), name: Some(name.to_owned()), ..Selector::default() }
}

pub fn at_most(max: f64) -> Bounds {
    Bounds { min: None, max: Some(max) }
}

pub fn at_least(min: f64) -> Bounds {
    Bounds { min: Some(min), max: None }
}

pub fn running(action: &str, timeout: f64) -> String {
    format!("running '{action}' action with timeout of {timeout}s")
}

pub fn watch(group: &str, kind: &str) -> Source {
    Source::Watch { group: group.to_owned(), kind: kind.to_owned() }
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

#[track_caller]
pub fn assert_says(result: &CheckResult, verdict: Verdict, words: &str) {
    assert!(
        result.verdict == verdict && result.message.contains(words),
        "not {verdict}, {words:?}: {result:#?}"
    );
}

impl Run {
    /// These releases exist from the start.
    pub fn new(end: f64, releases: &[&str]) -> Self {
        let mut run = Self {
            spec: CaseSpec { time_scale: 1.0, ..CaseSpec::default() },
            window: Window::default(),
            ending: Some(Ending::Completed),
            workers: 5,
            scrape_every: 0.1,
            keeps: |_| true,
            end,
            entries: Vec::new(),
            reconciles: Vec::new(),
            killed: None,
        };
        for name in releases {
            run.object(0.0, release(name, json!({})));
        }
        for (group, kind) in [(HELM_GROUP, "HelmRelease"), ("", "Secret"), ("", "ConfigMap")] {
            let resource = format!("{}s", kind.to_lowercase());
            run.event(0.1, Event::Watching { group: group.to_owned(), kind: kind.to_owned(), resource });
        }
        run.event(1.0, Event::StepStarted { index: 0, title: "first".to_owned() });
        run
    }

    pub fn event(&mut self, t: f64, event: Event) -> &mut Self {
        self.entries.push(Entry { t, event });
        self
    }

    pub fn object(&mut self, t: f64, object: Value) -> &mut Self {
        self.event(t, Event::Object(object))
    }

    pub fn moment(&mut self, t: f64, name: &str) -> &mut Self {
        self.event(t, Event::Moment { name: name.to_owned() })
    }

    pub fn deploy(&mut self, t: f64, changed: bool) -> &mut Self {
        self.event(t, Event::StepStarted { index: 1, title: "deploy".to_owned() });
        self.event(t + 0.1, Event::Deployed { version: "2.0.0".to_owned(), changed })
    }

    pub fn kill(&mut self, t: f64) -> &mut Self {
        self.killed = Some(t);
        self
    }

    pub fn with_gap(&self, source: Source, from: f64, to: f64) -> Self {
        self.clone().event(to, Event::Gap { source, from, reason: "a test".to_owned() }).clone()
    }

    pub fn cut_short(&self) -> Self {
        Self { ending: None, ..self.clone() }
    }

    /// A reconcile, with its lines at these times after its start. It may outlast the run or its process.
    pub fn reconcile(&mut self, name: &str, start: f64, seconds: f64, lines: &[(f64, &str)]) -> &mut Self {
        let killed = self.killed.filter(|killed| start < *killed);
        let process = if self.killed.is_some() && killed.is_none() { "second" } else { "first" };
        let (release, reconcile) = (format!("a/{name}"), self.reconciles.len().to_string());
        for (after, message) in lines.iter().filter(|(after, _)| start + after < killed.unwrap_or(f64::MAX)) {
            let line = LogLine {
                process: process.to_owned(),
                at: start + after,
                release: release.clone(),
                reconcile: reconcile.clone(),
                message: (*message).to_owned(),
                ..LogLine::default()
            };
            self.event(line.at + 0.003, Event::Log(line));
        }
        self.reconciles.push(Reconcile { release, start, seconds, counted: true });
        self
    }

    /// The last reconcile takes a worker, but never shows in the counters.
    pub fn uncounted(&mut self) -> &mut Self {
        self.reconciles.last_mut().unwrap().counted = false;
        self
    }

    pub fn upgrade(&mut self, name: &str, start: f64, seconds: f64) -> &mut Self {
        self.reconcile(name, start, seconds, &[(0.03, &running("upgrade", 300.0)), (seconds - 0.01, IN_SYNC)])
    }

    /// An upgrade that waits out its timeout. The hold takes 0.15 s more.
    pub fn time_out(&mut self, name: &str, start: f64, timeout: f64) -> &mut Self {
        let lines = [(0.03, &*running("upgrade", timeout)), (timeout + 0.14, FAILED)];
        self.reconcile(name, start, timeout + 0.15, &lines)
    }

    fn scrapes(&self, process: &str, from: f64, until: f64) -> Vec<Entry> {
        let started =
            Event::ProcessStarted { process: process.to_owned(), controller: CONTROLLER.to_owned() };
        let mut entries = vec![Entry { t: from, event: started }];
        let mut totals: BTreeMap<String, Reconciles> = BTreeMap::new();
        let mut own: Vec<&Reconcile> =
            self.reconciles.iter().filter(|one| (from..until).contains(&one.start)).collect();
        own.sort_by(|a, b| (b.start + b.seconds).total_cmp(&(a.start + a.seconds)));
        let times = (1..).map(|tick| from + f64::from(tick) * self.scrape_every - 0.013);
        for read in times.take_while(|read| *read < until - 0.01).chain([until - 0.003]) {
            let mut reconciles = BTreeMap::new();
            while let Some(ended) = own.pop_if(|one| one.start + one.seconds <= read) {
                if ended.counted {
                    let total = totals.entry(ended.release.clone()).or_default();
                    *total = Reconciles { count: total.count + 1, sum: total.sum + ended.seconds };
                    reconciles.insert(ended.release.clone(), *total);
                }
            }
            let scrape = Scrape {
                process: process.to_owned(),
                asked: read - 0.002,
                active_workers: own.iter().filter(|one| one.start <= read).count() as u32,
                max_workers: self.workers,
                queue_depth: 0,
                reconciles,
            };
            entries.push(Entry { t: read + 0.002, event: Event::Scrape(scrape) });
        }
        entries
    }

    pub fn recording(&self) -> Recording {
        let mut entries = self.entries.clone();
        entries.extend(self.scrapes("first", 0.0, self.killed.unwrap_or(self.end)));
        if let Some(t) = self.killed {
            entries.push(Entry { t, event: Event::ProcessEnded { process: "first".to_owned() } });
            entries.extend(self.scrapes("second", t + 1.0, self.end));
        }
        entries.retain(|entry| entry.t <= self.end && (self.keeps)(&entry.event));
        entries.sort_by(|a, b| a.t.total_cmp(&b.t));
        entries.extend(self.ending.clone().map(|ending| Entry { t: self.end, event: Event::End(ending) }));
        Recording { header: Header { format: 1, spec: self.spec.clone(), ..Header::default() }, entries }
    }

    pub fn add_check(&mut self, name: &str, rule: Rule) -> &mut Self {
        self.spec.checks.push(Check {
            name: name.to_owned(),
            warn: false,
            window: self.window.clone(),
            rule,
        });
        self
    }

    pub fn judge(&self) -> CaseResult {
        upgauge_check::judge(&self.recording())
    }

    pub fn check(&self, rule: Rule) -> CheckResult {
        self.clone().add_check("it", rule).judge().checks.pop().unwrap()
    }
}
