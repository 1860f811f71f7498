//! How long the page of an upgrade of 1,000 releases takes to open.

#[allow(dead_code, reason = "the report's tests use the rest")]
#[path = "../../../report/tests/html/chromium.rs"]
mod chromium;
#[path = "../../../report/tests/html/upgrades.rs"]
mod upgrades;

use std::path::Path;

use self::chromium::Chromium;
use crate::table::{Table, median};

/// By the browser's own clock, from the start of navigation to the end of the first frame after the page has loaded.
const OPENED: &str = "requestAnimationFrame(() => setTimeout(() => window.opened = performance.now()))";

pub fn measure(out: &Path, table: &mut Table) {
    let page = upgauge_report::html::case(&upgrades::fleet(1000));
    std::fs::create_dir_all(out).unwrap();
    std::fs::write(out.join("page.html"), &page).unwrap();
    let seconds = median(|_| {
        let mut browser = Chromium::start();
        browser.open(&page);
        browser.evaluate(OPENED);
        browser.wait_for("window.opened");
        assert_eq!(browser.count(".release"), 1000);
        browser.evaluate("window.opened").as_f64().unwrap() / 1000.0
    });
    let basis = format!("{:.1} MB, 10,000 changed objects and 1,000 findings", page.len() as f64 / 1e6);
    table.row("seconds to open the page of 1,000 releases", seconds, ..2.0, &basis);
}
