//! The pages in a browser, worked with real input events.

use serde_json::{Value, json};
use upgauge_model::check::Outcome;
use upgauge_report::html;

use crate::chromium::Chromium;
use crate::samples::{self, HOSTILE, HOSTILE_SHOWN};

const NONE: [Value; 0] = [];
const STUCK: &str = ".plot rect.failed.subject";

fn drawn(page: &str) -> Chromium {
    let mut browser = Chromium::start();
    browser.open(page);
    browser.wait_for("document.querySelector('.plot .bar')");
    browser
}

/// The start and the length of what a timeline under a minute long shows.
fn view(browser: &mut Chromium) -> (f64, f64) {
    let times: Vec<f64> = browser.text(".range").split(' ').filter_map(|word| word.parse().ok()).collect();
    (times[0], times[1] - times[0])
}

#[test]
fn the_timeline_zooms_moves_and_explains_a_hold() {
    let result = samples::regression();
    let (from, to) = result.checks.iter().find(|check| check.name == "worker-hold").unwrap().window.unwrap();
    let hold = result.holds.iter().find(|hold| hold.outcome == Some(Outcome::Timeout)).unwrap().clone();
    let mut browser = drawn(&html::gate(&samples::gate(vec![result])));

    let (start, length) = view(&mut browser);
    assert!(start > from - 2.0 && start <= from && start + length >= to, "{start} s, for {length} s");
    let picture = browser.text(".plot");
    for name in ["artifact-changed", "spec-synced", "WorkloadsReady=False", "worker 5", "timed out"] {
        assert!(picture.contains(name), "no {name} in {picture}");
    }

    browser.click("button[aria-label='Zoom in']");
    assert!((view(&mut browser).1 - length / 2.0).abs() < 0.05);
    browser.click(STUCK);
    let details = browser.text(".selection");
    let start_shown = format!("Start{}", hold.start.trunc());
    let held = format!("Held a worker{}", hold.seconds.trunc());
    for fact in [&hold.release, &hold.controller, &start_shown, &held, "upgrade timed out"] {
        assert!(details.contains(fact), "no {fact} in {details}");
    }
    assert_eq!(browser.count(".plot rect.selected"), 1);

    let before = view(&mut browser);
    browser.drag(".plot", 200.0);
    let dragged = view(&mut browser);
    assert!(dragged.0 < before.0 - 1.0 && (dragged.1 - before.1).abs() < 0.05, "{before:?} {dragged:?}");
    assert_eq!(browser.text(".selection"), details);

    let (x, y) = browser.middle(".plot");
    let range = browser.text(".range");
    browser.call(
        "Input.dispatchMouseEvent",
        json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": -300}),
    );
    browser.wait_for(&format!("document.querySelector('.range').textContent !== {}", json!(range)));
    assert!(view(&mut browser).1 < dragged.1 * 0.9);

    browser.press("a");
    assert_eq!(view(&mut browser).0, 0.0);
    browser.press("0");
    assert_eq!(view(&mut browser), (start, length));
    browser.press("n");
    assert_ne!(browser.text(".selection"), details);
    browser.press("p");
    assert_eq!(browser.text(".selection"), details);

    browser.resize(380);
    browser.wait_for("innerWidth === 380 && document.querySelector('.plot .lane').getBBox().width < 380");
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_eq!(browser.complaints(), NONE);
}

#[test]
fn a_thousand_releases_and_sixty_cases_draw_only_what_shows() {
    let mut results = vec![samples::crowded()];
    assert!(results[0].holds.len() > 10_000);
    results.resize(59, samples::recorded("sync-first"));
    results.push(samples::recorded("sync-late"));
    let mut browser = drawn(&html::gate(&samples::gate(results)));
    assert_eq!(browser.count(".plot[height]"), 1);
    assert!(browser.count(".plot *") < 500);
    assert!(browser.text(".plot").contains("5 workers, up to 1000 releases queued"));

    browser.click(STUCK);
    let details = browser.text(".selection");
    assert!(details.contains("tenant-0/disk-0") && details.contains("and 988 more"), "{details}");
    browser.click(".plot .depth");
    assert!(browser.text(".selection").contains("Behindtenant-0/disk-"));

    browser.press("Escape");
    browser.press("a");
    browser.click(".toolbar input");
    browser.call("Input.insertText", json!({"text": "app-777"}));
    browser.evaluate("document.querySelector('.plot').focus()");
    browser.press("n");
    for _ in 0..9 {
        browser.press("+");
    }
    assert!(browser.text(".selection").contains("Releasetenant-7/app-777"));
    assert!(browser.text(".plot").contains("app-777"));

    browser.click("a[href='#case-59']");
    browser.wait_for("document.querySelector('#case-59[open] .plot .bar')");
    assert_eq!(browser.count(".plot[height]"), 2);
    assert_eq!(browser.complaints(), NONE);
}

#[test]
fn hostile_text_stays_text_in_the_browser() {
    let mut browser = drawn(&html::gate(&samples::saying(HOSTILE)));
    browser.click(".plot rect.unfinished");
    assert_eq!(browser.text(".selection dd"), HOSTILE_SHOWN);
    assert_eq!(browser.text(".chain b"), HOSTILE_SHOWN);
    assert_eq!((browser.count("script"), browser.count("img")), (1, 0));
    assert_eq!(browser.complaints(), NONE);

    // This shows both that the policy is in force and that a complaint would have been seen.
    browser
        .evaluate("document.body.appendChild(document.createElement('script')).append('window.ran = true')");
    assert_eq!(browser.evaluate("window.ran"), Value::Null);
    assert!(json!(browser.complaints()).to_string().contains("Content Security Policy"));
}

#[test]
fn the_decision_and_the_tables_show_without_javascript() {
    let mut browser = Chromium::start();
    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.open(&html::gate(&samples::gate(vec![samples::regression()])));
    let shown = browser.evaluate("document.body.innerText").to_string();
    for words in ["The gate is closed", "sync-latency", "needs JavaScript", "sha256:"] {
        assert!(shown.contains(words), "no {words} in {shown}");
    }
    assert!(!shown.contains("Whole case"));
}
