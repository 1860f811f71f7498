//! An upgrade of 1,000 releases, with the recorder and without.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use upgauge_api::Client;
use upgauge_api::resource::EXTERNAL_ARTIFACT;
use upgauge_cluster::KUBECONFIG;
use upgauge_kube::object::{items, text};
use upgauge_model::Seconds;

use crate::support::{Running, Workspace, repository};
use crate::table::{Table, peak_memory, time};
use crate::{accuracy, judging};

const RELEASES: usize = 1000;
const CASE: &str = "fleet/default";
const DEADLINE: Duration = Duration::from_secs(1800);
/// The upgrade is timed from the audit log, so looking seldom costs no precision.
const POLL: Duration = Duration::from_secs(2);

/// A cluster that a run has left up, with nothing recording it any more.
struct Kept(Workspace);

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = self.0.command("clean").output();
    }
}

pub fn measure(out: &Path, table: &mut Table) {
    let (one, all) = (out.join("one-release"), out.join("recorded"));
    let workspace = Workspace::new();
    time(&mut run(&workspace, "--set releases=1", &one));
    accuracy::measure(&one.join(CASE), 1, table);

    let kept = Kept(Workspace::with_own_clusters());
    let (command, supervisor) = peak_memories(run(&kept.0, "--keep", &all));
    let recorded = kept.upgrade_time();
    drop(kept);
    let basis =
        format!("{command:.0} MiB for the command, which judges, and {supervisor:.0} MiB for its supervisor");
    table.row("peak memory in MiB", command.max(supervisor), ..200.0, &basis);
    accuracy::measure(&all.join(CASE), RELEASES, table);
    judging::measure(&all.join(CASE), &out.join("ten-times"), table);

    let kept = Kept(Workspace::with_own_clusters());
    time(&mut run(&kept.0, "--keep --set upgrade=false", &out.join("unrecorded")));
    let upgrade = async { tokio::time::timeout(DEADLINE, kept.upgrade()).await };
    tokio::runtime::Runtime::new().unwrap().block_on(upgrade).expect("the upgrade ends");
    let bare = kept.upgrade_time();
    let basis = format!("{recorded:.1} s over {bare:.1} s");
    table.row("an upgrade with the recorder over one without", recorded / bare, ..=1.05, &basis);
}

fn run(workspace: &Workspace, flags: &str, out: &Path) -> Command {
    let mut command = workspace.command(&format!("run {flags} --out"));
    command.arg(out).arg(repository("harness/cli/benches/targets/fleet.yaml"));
    command
}

/// The most that the command and its supervisor each had in memory, in MiB.
fn peak_memories(mut command: Command) -> (f64, f64) {
    let mut running = Running::of(command.stdout(Stdio::null()));
    running.until_it_says("step 1/");
    let supervisor = running.descendants()[0].id;
    let idle = peak_memory(running.id()).unwrap();
    let mut own = idle;
    // Every step has a deadline, so the run ends.
    loop {
        own = peak_memory(running.id()).unwrap_or(own);
        if let Some(status) = running.ended() {
            assert!(status.success(), "the run ended with {status}");
            return (own, peak_memory(supervisor).unwrap());
        }
        // Looking often before the judging has begun would count as a cost of recording.
        std::thread::sleep(Duration::from_millis(if own > 2.0 * idle { 5 } else { 200 }));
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

    /// From the new chart's publication to the last write of a release's ConfigMap.
    fn upgrade_time(&self) -> Seconds {
        let (mut published, mut written) = (Timestamp::MAX, Timestamp::MIN);
        for line in BufReader::new(File::open(self.dir().join("audit.log")).unwrap()).lines() {
            let Ok(event) = serde_json::from_str::<Value>(&line.unwrap()) else { continue };
            let at: Timestamp = text(&event, "/stageTimestamp").parse().unwrap();
            match (text(&event, "/objectRef/resource"), text(&event, "/objectRef/name")) {
                ("externalartifacts", "app") => published = at,
                ("configmaps", name) if name.starts_with("app-") => written = at,
                _ => {}
            }
        }
        assert!(published < written, "no release was upgraded");
        published.duration_until(written).as_secs_f64()
    }
}
