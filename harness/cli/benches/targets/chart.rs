//! The verdict on a clean small chart, beside that of commit 50d95ec and that of chart-testing on kind.

use std::path::Path;
use std::process::Command;

use crate::support::{Output, Workspace, repository};
use crate::table::{Table, alternating, time};

/// Names the binary of commit 50d95ec, by which several targets are set.
const BASELINE: &str = "UPGAUGE_BASELINE";
pub const UPGRADE: &str = "--repo repo --chart chart --from 1.0.0 --to 1.1.0";

/// Its folder `repo` has two versions of a chart of three Deployments and a Service.
pub fn workspace() -> Workspace {
    with_versions(Workspace::new().with_own_snapshots(), "harness/cli/tests/data/explore/chart", "all.yaml")
}

/// Commits a chart of one template as the two versions that [`UPGRADE`] names.
pub fn with_versions(workspace: Workspace, chart: &str, template: &str) -> Workspace {
    let (chart, template) = (repository(chart), format!("templates/{template}"));
    let read = |file: &str| std::fs::read_to_string(chart.join(file)).unwrap();
    for version in ["1.0.0", "1.1.0"] {
        workspace.write("tree/chart/Chart.yaml", read("Chart.yaml").replace("1.0.0", version));
        workspace.write(&format!("tree/chart/{template}"), read(&template));
        workspace.commit("repo", &workspace.path("tree"), version);
    }
    workspace
}

/// `line` is split at white space.
pub fn baseline(workspace: &Workspace, line: &str) -> Command {
    let program = std::env::var_os(BASELINE)
        .unwrap_or_else(|| panic!("{BASELINE} must name the binary of commit 50d95ec"));
    let mut command = Command::new(program);
    command.args(line.split_whitespace()).current_dir(workspace.path(""));
    command
}

pub fn against_baseline(out: &Path, pairs: usize, table: &mut Table) {
    let workspace = workspace();
    upgrade(&workspace, &out.join("chart-first"), false);
    let [theirs, installed, restored] = alternating(pairs, |round| {
        let out = |name: &str| out.join(format!("chart-{name}-{round}"));
        let theirs = time(baseline(&workspace, &format!("upgrade {UPGRADE} --out")).arg(out("baseline")));
        [theirs, upgrade(&workspace, &out("installed"), false), upgrade(&workspace, &out("restored"), true)]
    });
    table.row(
        "a small chart over 50d95ec",
        installed / theirs,
        ..=0.6,
        &format!("{installed:.1} s over {theirs:.1} s"),
    );
    table.row("the same with the old ref cached", restored / theirs, ..=0.4, &format!("{restored:.1} s"));
}

/// `ct` must be on the `PATH`.
pub fn against_chart_testing(out: &Path, pairs: usize, table: &mut Table) {
    let workspace = workspace();
    let [theirs, ours] = alternating(pairs, |round| {
        let mut script = Command::new(repository("ci/bench/chart-testing"));
        script.args(["kind", "helm"].map(|name| workspace.program(name))).current_dir(workspace.path("repo"));
        let theirs = Output::of(&mut script).exits(0).stdout.trim().parse().unwrap();
        [theirs, upgrade(&workspace, &out.join(format!("beside-ct-{round}")), false)]
    });
    table.row(
        "kind and chart-testing over upgauge",
        theirs / ours,
        4.0..,
        &format!("{theirs:.1} s over {ours:.1} s"),
    );
}

fn upgrade(workspace: &Workspace, out: &Path, restored: bool) -> f64 {
    if !restored {
        let _ = std::fs::remove_dir_all(workspace.path("cache/snapshots/installed"));
    }
    let seconds = time(workspace.command(&format!("upgrade {UPGRADE} --out")).arg(out));
    assert_eq!(workspace.result(out.join("upgrade/default").to_str().unwrap()).restored.is_some(), restored);
    seconds
}
