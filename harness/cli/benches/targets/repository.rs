//! A Flux repository of many releases: how long planning takes, one bump's verdict, and the memory of them all.
//!
//! The charts come from a Helm repository on loopback, and every figure is taken with the source cache warm.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Output, Running, Workspace, repository};
use crate::table::{Table, family, median, time};

const RELEASES: usize = 100;
const UPGRADE: &str = "upgrade --repo repo --path cluster --from old";

/// flux-local must be on the `PATH`, with the `kustomize` that it calls.
pub fn planning(table: &mut Table) {
    let [hundred, thousand] = [RELEASES, 10 * RELEASES].map(Fleet::new);
    let (once, tenfold) = (hundred.plan(), thousand.plan());
    table.row("seconds to plan both refs of 100 releases", once, ..10.0, "each in its own Kustomization");
    table.row("the time at 1,000, over that", tenfold / once, ..=12.0, &format!("{tenfold:.2} s"));
    let theirs = median(|_| time(&mut hundred.flux_local()));
    table.row(
        "that time, over flux-local's to build one ref",
        once / theirs,
        ..=1.0,
        &format!("{theirs:.2} s"),
    );
}

pub fn running(out: &Path, table: &mut Table) {
    let fleet = Fleet::new(RELEASES);
    fleet.plan();
    let upgrade = |flags: &str, name: &str| {
        let mut command = fleet.workspace.command(&format!("{UPGRADE} {flags} --out"));
        command.arg(out.join(name));
        command
    };
    let bump = median(|round| time(&mut upgrade("--to one --changed", &format!("bump-{round}"))));
    table.row("seconds to the verdict on one bump", bump, ..60.0, "with --changed and the fresh install");

    let began = Instant::now();
    let mut running = Running::of(upgrade("--to all", "all").stdout(Stdio::null()));
    let mut peak: f64 = 0.0;
    let status = loop {
        if let Some(status) = running.ended() {
            break status;
        }
        peak = peak.max(memory_below(&running.id().to_string()));
        std::thread::sleep(Duration::from_millis(500));
    };

    let basis = format!(
        "the sum of every process's PSS, both clusters included; {:.0} s",
        began.elapsed().as_secs_f64()
    );
    table.row("peak memory in GiB when all 100 are bumped", peak / (1 << 20) as f64, ..3.0, &basis);
    assert!(status.success(), "the upgrade of all releases must pass: {status}");
}

/// In KiB, of a process and of all that it has started. Pages that they share count once.
fn memory_below(process: &str) -> f64 {
    let own = |dir: &PathBuf| {
        let rollup = std::fs::read_to_string(dir.join("smaps_rollup")).ok()?;
        rollup.split_once("\nPss:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    family(process).iter().filter_map(own).sum()
}

/// Its repository has the tag `old`, then `one` with one release bumped, and `all` with every one.
struct Fleet {
    workspace: Workspace,
    helm: PathBuf,
    server: Child,
}

impl Fleet {
    fn new(releases: usize) -> Self {
        let workspace = Workspace::new();
        let helm = workspace.program("helm");
        let run_helm = |line: &str| {
            Output::of(Command::new(&helm).args(line.split(' ')).current_dir(workspace.path(""))).exits(0)
        };
        let template = std::fs::read(repository("harness/cli/benches/targets/application.yaml")).unwrap();
        workspace
            .write("app/templates/all.yaml", template)
            .write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 0.0.0\n");
        for version in ["1.0.0", "1.1.0"] {
            run_helm(&format!("package app --version {version} --destination served"));
        }
        run_helm("repo index served");
        let (server, url) = serve(&workspace.path("served"));

        let source = format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\n\
             metadata: {{name: charts, namespace: flux-system}}\nspec:\n  interval: 1h\n  url: {url}\n"
        );
        workspace.write("tree/infrastructure/charts.yaml", source);
        workspace.write("tree/cluster/charts.yaml", kustomization("charts", "infrastructure"));
        for (tag, bumped) in [("old", 0), ("one", 1), ("all", releases)] {
            for number in 0..releases {
                let (name, version) =
                    (format!("app-{number}"), if number < bumped { "1.1.0" } else { "1.0.0" });
                workspace.write(
                    &format!("tree/cluster/{name}.yaml"),
                    kustomization(&name, &format!("apps/{name}")),
                );
                workspace.write(&format!("tree/apps/{name}/release.yaml"), release(&name, version));
            }
            workspace.commit("repo", &workspace.path("tree"), tag);
        }
        Self { workspace, helm, server }
    }

    /// The first run warms the cache.
    fn plan(&self) -> f64 {
        let once = |_| {
            let began = Instant::now();
            self.workspace.run(&format!("{UPGRADE} --to one --dry-run")).exits(3).says("Nothing ran");
            began.elapsed().as_secs_f64()
        };
        once(0);
        median(once)
    }

    /// With upgauge's own `flux` and `helm`, and Helm's files kept in the workspace.
    fn flux_local(&self) -> Command {
        let programs =
            [self.helm.clone(), self.workspace.program("flux")].map(|it| it.parent().unwrap().to_owned());
        let path = programs
            .into_iter()
            .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap()))
            .collect::<Vec<_>>();
        let mut command = Command::new("flux-local");
        command.args(["build", "all", "cluster", "--enable-helm"]).current_dir(self.workspace.path("repo"));
        command
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("XDG_CACHE_HOME", self.workspace.path("helm"));
        command
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Python is there, since flux-local needs it.
fn serve(dir: &Path) -> (Child, String) {
    let mut python = Command::new("python3");
    python.args(["-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]).current_dir(dir);
    let mut server = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let greeting = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, greeting.split(['(', ')']).nth(1).unwrap().to_owned())
}

fn kustomization(name: &str, path: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{interval: 1h, prune: true, path: ./{path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}\n"
    )
}

fn release(name: &str, version: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: default}}\n\
         spec:\n  interval: 1h\n  values: {{greeting: {name}}}\n  chart:\n    spec: {{chart: app, version: {version}, \
         sourceRef: {{kind: HelmRepository, name: charts, namespace: flux-system}}}}\n"
    )
}
