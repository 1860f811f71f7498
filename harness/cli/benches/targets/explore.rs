//! What a search costs, in plain runs of the same upgrade.

use std::path::Path;
use std::process::Command;

use upgauge_explore::summary::{self, Summary};

use crate::support::{BINARY, Workspace, repository};
use crate::table::{Table, median, time};

/// Names the binary of commit 50d95ec, by whose plain run the target is set.
const BASELINE: &str = "UPGAUGE_BASELINE";
const UPGRADE: &str = "--repo repo --chart chart --from 1.0.0 --to 1.1.0 --time-scale 10 --out";
const VARIANTS: usize = 30;

pub fn measure(out: &Path, table: &mut Table) {
    let workspace = Workspace::new();
    let chart = repository("harness/cli/tests/data/explore/chart");
    let read = |file: &str| std::fs::read_to_string(chart.join(file)).unwrap();
    for version in ["1.0.0", "1.1.0"] {
        workspace.write("tree/chart/Chart.yaml", read("Chart.yaml").replace("1.0.0", version));
        workspace.write("tree/chart/templates/all.yaml", read("templates/all.yaml"));
        workspace.commit("repo", &workspace.path("tree"), version);
    }
    let baseline = std::env::var_os(BASELINE);
    let plain = median(|number| {
        let mut upgrade = Command::new(baseline.as_deref().unwrap_or(BINARY.as_ref()));
        upgrade.arg("upgrade").args(UPGRADE.split(' ')).current_dir(workspace.path(""));
        time(upgrade.arg(out.join(format!("explore-plain-{number}"))))
    });
    let dir = out.join("explore");
    let search = time(workspace.command(&format!("explore --runs {VARIANTS} {UPGRADE}")).arg(&dir));
    let summary: Summary = serde_json::from_slice(&std::fs::read(dir.join(summary::FILE)).unwrap()).unwrap();
    assert_eq!(summary.runs, VARIANTS, "the chart has too few variants");
    let whose = if baseline.is_some() { BASELINE } else { "this binary" };
    let basis = format!("{search:.0} s for {} clusters, over {plain:.1} s of {whose}", summary.clusters);
    table.row("30 variants over one plain run", search / plain, ..=10.0, &basis);
}
