//! The stored upgrades, as results to make reports of.

use std::io::Read;

use upgauge_model::recording::Recording;
use upgauge_model::result::{CaseResult, Change, ReleaseChanges};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/upgrades");

/// `edit` gets the recording's text.
pub fn edited(case: &str, edit: impl FnOnce(String) -> String) -> CaseResult {
    let (file, mut text) =
        (std::fs::File::open(format!("{FOLDER}/{case}/new.jsonl.gz")).unwrap(), String::new());
    flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    upgauge_check::judge(&Recording::read(edit(text).as_bytes()).unwrap())
}

pub fn stored(case: &str) -> CaseResult {
    edited(case, |text| text)
}

/// A stored upgrade as if this many releases had it, each with ten changed objects and a finding.
pub fn fleet(releases: usize) -> CaseResult {
    let mut one = stored("selector-has-version");
    let changed = &mut one.changes.as_mut().unwrap().releases[0].objects;
    changed.retain(|it| it.change == Change::Changed);
    let copies = changed.iter().cycle().take(10).enumerate().skip(changed.len());
    let copies = Vec::from_iter(copies.map(|(number, it)| {
        let mut copy = it.clone();
        copy.object += &format!("-{number}");
        copy
    }));
    changed.extend(copies);
    let (text, mut all) = (serde_json::to_string(&one).unwrap(), one);
    for number in 1..releases {
        let copy: CaseResult =
            serde_json::from_str(&text.replace("default/", &format!("tenant-{number}/"))).unwrap();
        let changed: Vec<ReleaseChanges> = copy.changes.unwrap().releases;
        all.changes.as_mut().unwrap().releases.extend(changed);
        all.holds.extend(copy.holds.into_iter().filter(|it| it.release.starts_with("tenant-")));
        all.assumptions.extend(copy.assumptions.into_iter().filter(|it| it.text.contains("tenant-")));
        all.checks.iter_mut().zip(copy.checks).for_each(|(check, copy)| check.findings.extend(copy.findings));
    }
    all.holds.sort_by(|a, b| a.start.total_cmp(&b.start));
    all
}
