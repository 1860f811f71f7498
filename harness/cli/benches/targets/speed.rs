//! How long cases and clusters take.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use nix::sys::signal::Signal;
use serde_json::Value;
use upgauge_model::Seconds;

use crate::chart::baseline;
use crate::support::{Output, Running, Workspace, check, repository};
use crate::table::{Table, alternating, median, time};

pub fn incident(out: &Path, table: &mut Table) {
    let (workspace, out) = (Workspace::new(), out.join("incident"));
    let wall = time(workspace.command("run worker-hold --case sync-late --out").arg(&out));
    let result = workspace.result(out.join("worker-hold/sync-late").to_str().unwrap());
    let span = check(&result, "worker-hold").span.unwrap().seconds;
    table.row("sync-late over its span", wall / span, ..=2.0, &format!("{wall:.1} s over {span:.1} s"));
}

pub fn start(out: &Path, table: &mut Table) {
    let workspace = Workspace::new();
    let plain = median(|_| {
        let mut script = Command::new(repository("ci/bench/plain-kind"));
        script.args(["kind", "flux", "helm-controller"].map(|name| workspace.program(name)));
        Output::of(&mut script).exits(0).stdout.trim().parse().unwrap()
    });
    for (cluster, least) in [("local", 5.0), ("kind", 0.9)] {
        let ours = median(|number| until_first_step(cluster, &out.join(format!("start-{cluster}-{number}"))));
        let what = format!("Flux ready, a plain script on kind over upgauge on {cluster}");
        table.row(&what, plain / ours, least.., &format!("{plain:.1} s over {ours:.1} s"));
    }
}

fn until_first_step(cluster: &str, out: &Path) -> Seconds {
    let workspace = Workspace::new();
    let mut command = workspace.command(&format!("run --cluster {cluster} --set soak=10h --out"));
    let began = Instant::now();
    let running = Running::of(command.arg(out).arg(repository("harness/cli/tests/data/small.yaml")));
    running.until_it_says("step 1/");
    let seconds = began.elapsed().as_secs_f64();
    running.signal(Signal::SIGINT);
    running.wait();
    seconds
}

/// The cases are those that the baseline has, and each run begins with no snapshot.
pub fn scenarios(out: &Path, pairs: usize, table: &mut Table) {
    let listed = Output::of(&mut baseline(&Workspace::new(), "list --json")).exits(0).stdout;
    let cases: Vec<Value> = serde_json::from_str(&listed).unwrap();
    let words = |field: &str, flag: &str| {
        String::from_iter(BTreeSet::from_iter(
            cases.iter().map(|case| format!(" {flag} {}", case[field].as_str().unwrap())),
        ))
    };
    let run = format!("run{}{} --out", words("scenario", ""), words("case", "--case"));
    let [theirs, ours] = alternating(pairs, |round| {
        let workspace = Workspace::new().with_own_snapshots();
        let theirs =
            time(baseline(&workspace, "run --jobs 1 --out").arg(out.join(format!("one-by-one-{round}"))));
        [theirs, time(workspace.command(&run).arg(out.join(format!("together-{round}"))))]
    });
    let basis = format!("{ours:.0} s over {theirs:.0} s for {} cases", cases.len());
    table.row("the cases of 50d95ec over its own run of them one by one", ours / theirs, ..=0.25, &basis);
}
