//! A case laid out as rows of bars, for the script to draw. `draw.js` declares the same shapes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::result::{CaseResult, Hold, Queued, Transition, Verdict};

use super::focus::{self, Focus};
use super::text::{self, count};
use crate::format::plain;

/// The ends of a hold are estimates, so two that follow each other on one worker may overlap by this much.
const SLACK: Seconds = 0.05;
/// A deeper queue is drawn as a chart of its depth.
const MOST_QUEUE_LANES: usize = 5;
const MOST_CONDITIONS: usize = 8;

#[derive(Serialize)]
pub(super) struct Picture {
    end: Seconds,
    window: (Seconds, Seconds),
    subject: Option<String>,
    moments: Vec<(Seconds, String)>,
    groups: Vec<Group>,
    /// Bars refer to these by index, because thousands of them repeat a few texts.
    texts: Vec<String>,
}

#[derive(Serialize)]
struct Group {
    title: String,
    note: String,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    label: String,
    shape: Shape,
    bars: Vec<Bar>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Shape {
    Latency,
    Worker,
    Queue,
    Depth,
    Condition,
}

/// Its start, its length, and the indices of its style, its name and what happened.
#[derive(Serialize)]
struct Bar(Seconds, Seconds, usize, usize, usize);

#[derive(Default)]
struct Texts {
    list: Vec<String>,
    indices: HashMap<String, usize>,
}

impl Texts {
    fn index(&mut self, text: &str) -> usize {
        *self.indices.entry(text.to_owned()).or_insert_with(|| {
            self.list.push(plain(text));
            self.list.len() - 1
        })
    }

    fn bar(&mut self, start: Seconds, seconds: Seconds, style: &str, name: &str, what: &str) -> Bar {
        let round = |seconds: Seconds| (seconds * 1e4).round() / 1e4;
        Bar(round(start), round(seconds), self.index(style), self.index(name), self.index(what))
    }
}

impl Picture {
    pub(super) fn of(result: &CaseResult, focus: &Focus) -> Self {
        let mut texts = Texts::default();
        let mut groups = vec![latencies(result, &mut texts)];
        let holders = result.holds.iter().map(|hold| &hold.controller);
        let waiters = result.queued.iter().map(|queued| &queued.controller);
        let mut controllers = Vec::from_iter(holders.chain(waiters).collect::<BTreeSet<_>>());
        let first = focus.longest().map(|hold| &hold.controller);
        controllers.sort_by_key(|name| Some(*name) != first);
        groups.extend(controllers.iter().map(|name| controller(result, name, focus, &mut texts)));
        groups.push(conditions(result, &mut texts));
        groups.retain(|group| !group.rows.is_empty());
        Self {
            end: focus::end(result),
            window: focus.window,
            subject: focus.release().map(plain),
            moments: result.moments.iter().map(|moment| (moment.at, plain(&moment.name))).collect(),
            groups,
            texts: texts.list,
        }
    }
}

fn latencies(result: &CaseResult, texts: &mut Texts) -> Group {
    let rows = result.checks.iter().filter_map(|check| {
        let (from, to) = focus::latency(result, check)?;
        let style = if check.verdict == Verdict::Pass { "timely" } else { "late" };
        let (start, seconds) = (from.min(to), (to - from).abs());
        let bars = vec![texts.bar(start, seconds, style, &check.name, &check.message)];
        Some(Row { label: plain(&check.name), shape: Shape::Latency, bars })
    });
    Group { title: String::new(), note: String::new(), rows: rows.collect() }
}

fn controller(result: &CaseResult, name: &str, focus: &Focus, texts: &mut Texts) -> Group {
    let workers = result.workers.get(name).map(|workers| *workers as usize);
    let holds = result.holds.iter().filter(|hold| hold.controller == name);
    let mut lanes = pack(holds, workers.unwrap_or(0), |hold| (hold.start, hold.end()), |hold| &hold.release);
    lanes.resize_with(lanes.len().max(workers.unwrap_or(0)), Vec::new);
    let mut rows = Vec::new();
    for (index, lane) in lanes.iter().enumerate() {
        // While a controller is replaced, the old pod's holds and the new one's can overlap.
        let extra = workers.is_some_and(|workers| index >= workers);
        let label = if extra { "overlap".to_owned() } else { format!("worker {}", index + 1) };
        let bars = lane
            .iter()
            .map(|hold| texts.bar(hold.start, hold.seconds, style(hold), &hold.release, &text::work(hold)));
        rows.push(Row { label, shape: Shape::Worker, bars: bars.collect() });
    }

    let waits: Vec<&Queued> = result.queued.iter().filter(|queued| queued.controller == name).collect();
    let mut row = |shape, waits: &[&Queued]| {
        let bars =
            waits.iter().map(|wait| texts.bar(wait.start, wait.seconds, "queued", &wait.release, "queued"));
        Row { label: "queue".to_owned(), shape, bars: bars.collect() }
    };
    let lanes =
        pack(waits.iter().copied(), 0, |wait| (wait.start, wait.start + wait.seconds), |wait| &wait.release);
    if lanes.len() <= MOST_QUEUE_LANES {
        rows.extend(lanes.iter().map(|lane| row(Shape::Queue, lane)));
    } else {
        let own = waits.iter().copied().filter(|wait| Some(wait.release.as_str()) == focus.release());
        let own: Vec<&Queued> = own.collect();
        rows.extend((!own.is_empty()).then(|| row(Shape::Queue, &own)));
        rows.push(row(Shape::Depth, &waits));
    }

    let workers = workers.map_or("number of workers unknown".to_owned(), |workers| count(workers, "worker"));
    let queue = match lanes.len() {
        0 => "no queue seen".to_owned(),
        depth => format!("up to {} queued", count(depth, "release")),
    };
    Group { title: plain(name), note: format!("{workers}, {queue}"), rows }
}

/// Puts each item in a free lane, if it can in the one that its release was last in. A controller does not
/// say which worker took a release, so only the number of lanes in use at a time is a fact.
fn pack<'a, T>(
    items: impl Iterator<Item = &'a T>,
    workers: usize,
    extent: impl Fn(&T) -> (Seconds, Seconds),
    release: impl Fn(&T) -> &str,
) -> Vec<Vec<&'a T>> {
    let mut items: Vec<&T> = items.collect();
    items.sort_by(|a, b| extent(a).0.total_cmp(&extent(b).0));
    let mut lanes: Vec<(Seconds, Vec<&T>)> = Vec::new();
    let mut last: HashMap<&str, usize> = HashMap::new();
    for item in items {
        let (start, end) = extent(item);
        let free_by = |time| lanes.iter().take(workers).position(|(free, _)| *free <= time);
        let own = last
            .get(release(item))
            .copied()
            .filter(|lane| *lane < workers && lanes[*lane].0 <= start + SLACK);
        let lane = own
            .or_else(|| free_by(start))
            .or_else(|| free_by(start + SLACK).filter(|_| lanes.len() >= workers))
            .or_else(|| lanes.iter().position(|(free, _)| *free <= start));
        last.insert(release(item), lane.unwrap_or(lanes.len()));
        match lane {
            Some(lane) => {
                lanes[lane].0 = lanes[lane].0.max(end);
                lanes[lane].1.push(item);
            }
            None => lanes.push((end, vec![item])),
        }
    }
    lanes.into_iter().map(|(_, items)| items).collect()
}

fn style(hold: &Hold) -> &'static str {
    match hold.outcome {
        Some(Outcome::Failed | Outcome::Timeout | Outcome::Interrupted) => "failed",
        Some(Outcome::Unfinished) => "unfinished",
        _ if !hold.finished => "unfinished",
        Some(Outcome::Succeeded) => "succeeded",
        None => "idle",
    }
}

fn conditions(result: &CaseResult, texts: &mut Texts) -> Group {
    let mut histories: BTreeMap<(&str, &str), Vec<&Transition>> = BTreeMap::new();
    for transition in &result.transitions {
        histories.entry((&transition.object, &transition.condition)).or_default().push(transition);
    }
    let mut histories = Vec::from_iter(histories);
    let failed = || result.checks.iter().filter(|check| check.verdict == Verdict::Fail);
    histories.sort_by_cached_key(|((object, _), history)| {
        let settled = history.last().is_some_and(|last| last.status == "True");
        (!failed().any(|check| check.message.contains(object)), settled)
    });
    let note = match histories.len() {
        all if all > MOST_CONDITIONS => format!("{MOST_CONDITIONS} of the {all} that the checks look at"),
        _ => "as each object reported them".to_owned(),
    };
    let end = focus::end(result);
    let rows = histories.iter().take(MOST_CONDITIONS).map(|((object, condition), history)| {
        let ends = history.iter().skip(1).map(|next| next.at).chain([end]);
        let bars = history.iter().zip(ends).map(|(change, until)| {
            let style = match change.status.as_str() {
                "True" => "true",
                "False" => "false",
                _ => "unknown",
            };
            let name = format!("{object} {condition}={}", change.status);
            texts.bar(change.at, (until - change.at).max(0.0), style, &name, &change.message)
        });
        let label = plain(object.rsplit('/').next().unwrap_or(object));
        Row { label, shape: Shape::Condition, bars: bars.collect() }
    });
    Group { title: "Conditions".to_owned(), note, rows: rows.collect() }
}
