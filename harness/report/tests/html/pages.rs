//! What the pages say before any script runs.

use serde_json::Value;
use upgauge_model::result::{CaseResult, Hold};
use upgauge_report::gate::{Case, Comparison, Gate};
use upgauge_report::{format, html};

use crate::samples::{self, HOSTILE};

/// The words of the body, without its tags.
pub fn words(page: &str) -> String {
    let body = &page[page.find("<main>").unwrap()..page.find("</main>").unwrap()];
    body.split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).collect()
}

#[track_caller]
pub fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} at its place in {text}")).1;
    }
}

#[test]
fn the_decision_comes_before_its_evidence() {
    let mut gate = samples::gate(vec![samples::recorded("sync-first"), samples::regression()]);
    let comparison = Comparison { runs: 3, median: 0.5, noise: 0.25, change: 20.0, worse: true };
    gate.cases[1].baseline.insert("worker-hold".to_owned(), comparison);
    let page = html::gate(&gate);
    let parts = [
        "The gate is closed",
        "1 regression, 1 as expected",
        "a check failed",
        "to 1.2.0to 1.3.0from 1.1.0",
        "Not as expected",
        "5 s0.5 s ± 0.25 s ! worsemedian of 3 runs; now +20 s",
        "DataVolume/tenant-a/vm-disk-broken",
        "upgauge run worker-hold",
        "As expected",
        "helm-controllerupstreamv1.6.3",
    ];
    assert_in_order(&words(&page), &parts);
    assert!(page.contains(r#"id="case-1" open>"#) && page.contains(r#"id="case-0">"#));
    assert!(!words(&page).contains("Stand-in"));
}

#[test]
fn the_caption_tells_the_incident_from_the_data() {
    let result = samples::recorded("sync-late");
    let measured = |name| {
        format::duration(result.checks.iter().find(|check| check.name == name).unwrap().measured.unwrap())
    };
    let parts = [
        "tenant-a/vm-disk-broken took a worker",
        &format!("for {} in all, and twice kept it until Helm timed out", measured("worker-hold")),
        "Projected to production time",
        "got 404",
        &format!("spec-synced came {} after artifact-changed", measured("sync-latency")),
        "Meanwhile cozy-system/network held a worker",
        "Afterwards, the next Helm action",
        "No release was seen to queue",
    ];
    assert_in_order(&words(&html::case(&result)), &parts);
    assert!(!words(&html::case(&samples::recorded("sync-first"))).contains("until Helm timed out"));
    let never = words(&html::case(&samples::recorded("sync-never")));
    assert_in_order(&never, &["took a worker", "for at least", "spec-synced had not come", "seen to queue"]);
    assert_in_order(
        &words(&html::case(&samples::crowded())),
        &["4 other releases", "1000 releases had to queue"],
    );
}

#[test]
fn a_stand_in_is_named_before_the_evidence() {
    let gate = samples::saying("x");
    for page in [html::gate(&gate), html::case(gate.cases[0].result.as_ref().unwrap())] {
        assert_in_order(&words(&page), &["Stand-in: x was upgauge’s stand-in", "took a worker"]);
    }
}

#[test]
fn versions_are_in_their_order_and_a_missing_case_says_why() {
    let case = |to: &str| Case {
        parameters: [("from", "1.0.0"), ("to", to)]
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .into(),
        reason: Some("its shard is missing".to_owned()),
        ..Case::default()
    };
    let gate =
        Gate { cases: ["main", "v1.10.0", "v1.10.0-rc.1", "v1.9.0"].map(case).into(), ..Gate::default() };
    let parts = ["to v1.9.0to v1.10.0-rc.1to v1.10.0to main", "not measured", "its shard is missing"];
    assert_in_order(&words(&html::gate(&gate)), &parts);
}

#[test]
fn a_run_with_nothing_in_it_still_has_a_page() {
    assert_in_order(&words(&html::gate(&Gate::default())), &["The gate is closed", "0 cases"]);
    assert_in_order(&words(&html::case(&CaseResult::default())), &["inconclusive", "Nothing was recorded"]);
}

#[test]
fn holds_that_overlap_get_lanes_of_their_own() {
    let hold = |(start, seconds): (f64, f64)| Hold {
        release: start.to_string(),
        controller: "c".to_owned(),
        start,
        seconds,
        ..Hold::default()
    };
    let holds = [(0.0, 10.0), (1.0, 2.0), (2.99, 4.0), (5.0, 1.0), (11.0, 1.0)].map(hold).into();
    let page =
        html::case(&CaseResult { holds, workers: [("c".to_owned(), 2)].into(), ..CaseResult::default() });
    let data = page.split_once("data-picture=\"").unwrap().1.split_once('"').unwrap().0;
    let picture: Value = serde_json::from_str(&data.replace("&quot;", "\"")).unwrap();
    let rows = picture["groups"][0]["rows"].as_array().unwrap().iter().map(|row| {
        let starts = row["bars"].as_array().unwrap().iter().map(|bar| format!(" {}", bar[0]));
        format!("{}:{}", row["label"].as_str().unwrap(), starts.collect::<String>())
    });
    assert_eq!(rows.collect::<Vec<_>>(), ["worker 1: 0.0 11.0", "worker 2: 1.0 2.99", "overlap: 5.0"]);
}

#[test]
fn hostile_text_adds_no_markup() {
    let pages = |text| {
        let gate = samples::saying(text);
        [html::gate(&gate), html::case(gate.cases[0].result.as_ref().unwrap())]
    };
    for (hostile, harmless) in pages(HOSTILE).iter().zip(pages("harmless")) {
        for mark in ['<', '>', '"'] {
            assert_eq!(hostile.matches(mark).count(), harmless.matches(mark).count(), "{mark}");
        }
        assert!(!hostile.contains(['\u{0}', '\u{1b}', '\u{202e}']));
        assert!(hostile.contains("&lt;/script&gt;&lt;script&gt;alert(1)"));
    }
}
