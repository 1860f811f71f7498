//! How long the default checks take to judge a large chart, and with how much memory.
//!
//! A chart of ten objects is upgraded on a cluster, and all that its recording says of them is then copied.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;
use upgauge_kube::object::text;
use upgauge_model::recording::{self, Entry, Event, Recording};
use upgauge_model::result::CaseResult;

use crate::chart::{UPGRADE, with_versions};
use crate::support::{Output, Running, Workspace};
use crate::table::{Table, median, peak_memory_of, time};

const UNIT: &str = "unit-0";
const OBJECTS_IN_A_UNIT: usize = 10;
const OBJECTS: usize = 2000;

pub fn measure(out: &Path, table: &mut Table) {
    let workspace = with_versions(Workspace::new(), "harness/cli/benches/targets/wide-chart", "unit.yaml");
    workspace.run(&format!("upgrade {UPGRADE} --time-scale 30 --out out")).exits(0);
    let (small, result) =
        (workspace.recording("out/upgrade/default"), workspace.result("out/upgrade/default"));

    let [(once, memory, events), (tenfold, tenfold_memory, _)] = [OBJECTS, 10 * OBJECTS].map(|objects| {
        let dir = out.join(format!("wide-{objects}"));
        let events = widen(&small, objects / OBJECTS_IN_A_UNIT, &dir);
        let check = |flags: &str| {
            let mut command = workspace.command(&format!("check {flags}"));
            command.arg(&dir);
            command
        };
        let judged: CaseResult =
            serde_json::from_str(&Output::of(&mut check("--json")).exits(0).stdout).unwrap();
        let verdicts = |result: &CaseResult| Vec::from_iter(result.checks.iter().map(|check| check.verdict));
        assert_eq!(verdicts(&judged), verdicts(&result), "the copies are judged as the original is");
        (
            median(|_| time(&mut check(""))),
            peak_memory_of(Running::of(check("").stdout(Stdio::null()))),
            events,
        )
    });
    let basis = format!("{events} events, {} checks", result.checks.len());
    table.row("seconds to judge a chart of 2,000 objects", once, ..2.0, &basis);
    table.row(
        "peak memory in MiB",
        memory,
        ..200.0,
        &format!("{tenfold_memory:.0} MiB at ten times the objects"),
    );
    table.row(
        "the time at ten times the objects, over that",
        tenfold / once,
        ..=12.0,
        &format!("{tenfold:.2} s"),
    );
}

/// Writes the recording as if the chart had this many units. Returns its number of events.
fn widen(small: &Recording, units: usize, to: &Path) -> usize {
    let is_of_unit = |object: &Value| object["kind"] != "HelmRelease" && object.to_string().contains(UNIT);
    let mut ids: Vec<&str> = (small.entries.iter())
        .filter_map(|entry| match &entry.event {
            Event::Object(object) if is_of_unit(object) => Some(text(object, "/metadata/uid")),
            Event::Audit(write) if write.name.contains(UNIT) => Some(&write.id),
            _ => None,
        })
        .collect();
    ids.sort_unstable();
    ids.dedup();
    let copies = |value: &Value| -> Vec<Value> {
        let original = value.to_string();
        let own: Vec<&&str> = ids.iter().filter(|id| original.contains(**id)).collect();
        let copy = |unit: usize| {
            let renamed = original.replace(UNIT, &format!("unit-{unit}x"));
            own.iter().fold(renamed, |copy, id| copy.replace(**id, &format!("{unit:08x}{}", &id[8..])))
        };
        (0..units).map(|unit| serde_json::from_str(&copy(unit)).unwrap()).collect()
    };

    std::fs::create_dir_all(to).unwrap();
    let mut file = BufWriter::new(File::create_new(to.join(recording::FILE)).unwrap());
    let mut events = 0;
    for entry in
        [Entry { t: 0.0, event: Event::Header(Box::new(small.header.clone())) }].iter().chain(&small.entries)
    {
        let mut event = serde_json::to_value(&entry.event).unwrap();
        let body = event.as_object().and_then(|fields| fields.values().next()).unwrap_or(&Value::Null);
        let names_unit =
            |it: &str| it.contains(UNIT) || it.strip_prefix("pvc-").is_some_and(|it| ids.contains(&it));
        let is_copied = body["kind"].is_string() && is_of_unit(body) || names_unit(text(body, "/name"));
        let all = match is_copied {
            true => copies(&event),
            false => {
                lengthen_lists(&mut event, &copies);
                vec![event]
            }
        };
        for event in all {
            let entry = Entry { t: entry.t, event: serde_json::from_value(event).unwrap() };
            writeln!(file, "{}", serde_json::to_string(&entry).unwrap()).unwrap();
            events += 1;
        }
    }
    file.flush().unwrap();
    events
}

/// Such as a release's inventory. Its conditions only speak of the unit.
fn lengthen_lists(value: &mut Value, copies: &dyn Fn(&Value) -> Vec<Value>) {
    match value {
        Value::Array(items) => {
            let widened =
                |item: Value| if item.to_string().contains(UNIT) { copies(&item) } else { vec![item] };
            *items = items.drain(..).flat_map(widened).collect();
        }
        Value::Object(fields) => {
            let others = fields.iter_mut().filter(|(name, _)| *name != "conditions");
            others.for_each(|(_, field)| lengthen_lists(field, copies));
        }
        _ => {}
    }
}
