//! The holds, against two signals that they are not made from.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use upgauge_kube::duration;
use upgauge_kube::object::{Key, text};
use upgauge_model::Seconds;
use upgauge_model::recording::Event;
use upgauge_model::result::Hold;

use crate::support::Workspace;
use crate::table::Table;

/// The case has installed and upgraded each of its releases once.
pub fn measure(case_dir: &Path, releases: usize, table: &mut Table) {
    let (workspace, dir) = (Workspace::new(), case_dir.to_str().unwrap());
    let (recording, result) = (workspace.recording(dir), workspace.result(dir));
    let mut holds: HashMap<&str, Vec<&Hold>> = HashMap::new();
    result.holds.iter().for_each(|hold| holds.entry(&hold.release).or_default().push(hold));

    // An action is known by the revision that it makes. The next one also writes to that, to supersede it.
    let mut writes: BTreeMap<(String, u64), Vec<Seconds>> = BTreeMap::new();
    let mut newest: HashMap<String, u64> = HashMap::new();
    let mut durations: BTreeMap<(String, u64), Seconds> = BTreeMap::new();
    for entry in &recording.entries {
        match &entry.event {
            Event::Audit(write) => {
                let storage =
                    write.name.strip_prefix("sh.helm.release.v1.").and_then(|it| it.rsplit_once(".v"));
                let Some((name, revision)) = storage else { continue };
                let release = format!("{}/{name}", write.namespace);
                let newest = newest.entry(release.clone()).or_default();
                *newest = revision.parse::<u64>().unwrap().max(*newest);
                writes.entry((release, *newest)).or_default().push(write.at);
            }
            Event::Object(state) => {
                let Ok(seconds) = duration::parse(text(state, "/status/lastAttemptedReleaseActionDuration"))
                else {
                    continue;
                };
                let Some(revision) = state["status"]["history"][0]["version"].as_u64() else { continue };
                let Key { namespace, name, .. } = Key::of(state);
                durations.entry((format!("{namespace}/{name}"), revision)).or_insert(seconds);
            }
            _ => {}
        }
    }
    assert_eq!(
        (writes.len(), durations.len()),
        (2 * releases, 2 * releases),
        "every action is in both signals"
    );

    let mut excesses: Vec<Seconds> = Vec::new();
    for (action, times) in &writes {
        let own = holds.get(action.0.as_str()).into_iter().flatten();
        let inside = |hold: &Hold, at: &Seconds| (hold.start..=hold.end()).contains(at);
        if let [hold] = own.filter(|hold| times.iter().any(|at| inside(hold, at))).collect::<Vec<_>>()[..]
            && times.iter().all(|at| inside(hold, at))
        {
            excesses.push(hold.seconds - durations[action]);
        }
    }
    let what = format!("at {releases}, Helm actions that are not inside exactly one hold");
    table.row(&what, (writes.len() - excesses.len()) as f64, ..=0.0, &format!("of {}", writes.len()));

    excesses.sort_by(f64::total_cmp);
    let percentile =
        |share: usize| format!("{share}%: {:.3} s", excesses[(excesses.len() - 1) * share / 100]);
    let outside = excesses.iter().filter(|excess| !(0.0..=1.5).contains(*excess)).count();
    let what = format!("at {releases}, holds that do not exceed their action by 0 to 1.5 s");
    table.row(&what, outside as f64, ..=0.0, &[0, 50, 90, 99, 100].map(percentile).join(", "));
}
