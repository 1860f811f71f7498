//! How long cases and clusters take.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use nix::sys::signal::Signal;
use upgauge_model::Seconds;

use crate::support::{Output, Running, Workspace, check, repository};
use crate::table::{Table, median, time};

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

pub fn scenarios(out: &Path, table: &mut Table) {
    let workspace = Workspace::new();
    let together = time(workspace.command("run --out").arg(out.join("together")));
    let one_by_one = time(workspace.command("run --jobs 1 --out").arg(out.join("one-by-one")));
    let basis = format!("{together:.0} s over {one_by_one:.0} s");
    table.row("all scenarios over their cases one by one", together / one_by_one, ..=0.25, &basis);
}
