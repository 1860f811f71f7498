//! An upgrade of 1,000 releases, with the recorder and without.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use upgauge_api::Client;
use upgauge_api::resource::EXTERNAL_ARTIFACT;
use upgauge_cluster::KUBECONFIG;
use upgauge_kube::object::items;
use upgauge_model::Seconds;

use crate::support::{Running, Workspace, repository};
use crate::table::{Table, alternating, family, peak_memory, time};
use crate::{accuracy, judging};

const RELEASES: usize = 1000;
const CASE: &str = "fleet/default";
const DEADLINE: Duration = Duration::from_secs(1800);
const TICKS_A_SECOND: f64 = 100.0;
/// Each look costs the API server something, and a cluster that is done costs next to nothing.
const POLL: Duration = Duration::from_secs(2);

/// A cluster that a run has left up, with nothing recording it any more.
struct Kept(Workspace);

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = self.0.command("clean").output();
    }
}

pub fn measure(out: &Path, pairs: usize, table: &mut Table) {
    let one = out.join("one-release");
    time(&mut run(&Workspace::new(), "--set releases=1", &one));
    accuracy::measure(&one.join(CASE), 1, table);

    let [command, supervisor, recorded, own, bare, bare_own] = alternating(pairs, |round| {
        let ([command, supervisor], [recorded, own]) = with_recorder(&out.join(format!("recorded-{round}")));
        let [bare, bare_own] = without_recorder(&out.join(format!("unrecorded-{round}")));
        println!("        pair {round}: {recorded:.1} s with the recorder, and {bare:.1} s without");
        [command, supervisor, recorded, own, bare, bare_own]
    });
    let basis = format!(
        "{recorded:.1} s over {bare:.1} s, of which upgauge's own are {own:.1} s and {bare_own:.1} s"
    );
    table.row(
        "an upgrade's processor time with the recorder over that without",
        recorded / bare,
        ..=1.05,
        &basis,
    );
    let basis =
        format!("{command:.0} MiB for the command, which judges, and {supervisor:.0} MiB for its supervisor");
    table.row("peak memory in MiB", command.max(supervisor), ..200.0, &basis);
    let first = out.join("recorded-1").join(CASE);
    accuracy::measure(&first, RELEASES, table);
    judging::measure(&first, &out.join("ten-times"), table);
}

fn run(workspace: &Workspace, flags: &str, out: &Path) -> Command {
    let mut command = workspace.command(&format!("run {flags} --out"));
    command.arg(out).arg(repository("harness/cli/benches/targets/fleet.yaml"));
    command
}

/// The [`processor_time`] of the upgrade.
fn without_recorder(out: &Path) -> [Seconds; 2] {
    let kept = Kept(Workspace::with_own_clusters());
    time(&mut run(&kept.0, "--keep --set upgrade=false", out));
    let supervisor = std::fs::read_to_string(kept.dir().join("kept")).unwrap();
    let before = processor_time(&supervisor, [0.0; 2]);
    let upgrade = async { tokio::time::timeout(DEADLINE, kept.upgrade()).await };
    tokio::runtime::Runtime::new().unwrap().block_on(upgrade).expect("the upgrade ends");
    processor_time(&supervisor, before)
}

/// Of a process with all that it has started, and of itself alone, beyond an earlier reading.
fn processor_time(process: &str, before: [Seconds; 2]) -> [Seconds; 2] {
    let ticks = |dir: &PathBuf| {
        let stat = std::fs::read_to_string(dir.join("stat")).ok()?;
        stat.rsplit_once(") ")?
            .1
            .split(' ')
            .skip(11)
            .take(2)
            .map(|it| it.parse::<f64>().ok())
            .sum::<Option<f64>>()
    };
    let each = Vec::from_iter(family(process).iter().filter_map(ticks).map(|it| it / TICKS_A_SECOND));
    [each.iter().sum::<f64>() - before[0], each[0] - before[1]]
}

/// The most that the command and its supervisor each had in memory, in MiB, and the [`processor_time`] of the upgrade.
fn with_recorder(out: &Path) -> ([f64; 2], [Seconds; 2]) {
    let kept = Kept(Workspace::with_own_clusters());
    let mut running = Running::of(run(&kept.0, "--keep", out).stdout(Stdio::null()));
    running.until_it_says("publish default/app 2.0.0");
    let supervisor = running.descendants()[0].id;
    let before = processor_time(&supervisor.to_string(), [0.0; 2]);
    let mut own = peak_memory(running.id()).unwrap();
    // Every step has a deadline, so the run ends.
    loop {
        own = peak_memory(running.id()).unwrap_or(own);
        if let Some(status) = running.ended() {
            assert!(status.success(), "the run ended with {status}");
            return (
                [own, peak_memory(supervisor).unwrap()],
                processor_time(&supervisor.to_string(), before),
            );
        }
        // Judging takes under a second, and its peak must not be missed.
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Kept {
    fn dir(&self) -> PathBuf {
        std::fs::read_dir(self.0.path("cache/clusters")).unwrap().next().unwrap().unwrap().path()
    }

    /// Does what the scenario's last two steps would have.
    async fn upgrade(&self) {
        let client = Client::from_kubeconfig(&self.dir().join(KUBECONFIG), "bench").await.unwrap();
        let artifact =
            async |name: &str| client.get(&EXTERNAL_ARTIFACT, "default", name).await.unwrap().unwrap();
        let (app, next) = (artifact("app").await, artifact("next").await);
        client.merge_status(&EXTERNAL_ARTIFACT, &app, &next["status"]).await.unwrap();
        let old = "/api/v1/namespaces/default/configmaps?labelSelector=fleet%3D1.0.0&limit=1";
        while !items(&serde_json::from_str(&client.text(old).await.unwrap()).unwrap(), "/items").is_empty() {
            tokio::time::sleep(POLL).await;
        }
    }
}
