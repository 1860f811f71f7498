//! A fault in the cluster ends in the right verdict, an inconclusive one or exit 4, and never in a wrong pass.

mod support;

use std::net::{Ipv4Addr, TcpListener};

use nix::sys::signal::Signal;
use support::small::{API_SERVER, CASE, ending, named, small, soaking};
use support::{Descendant, Workspace, check, repository, until};
use upgauge_model::check::Outcome;
use upgauge_model::recording::Ending;
use upgauge_model::result::Verdict;

fn run_data(name: &str) -> String {
    format!("run {} --out out", repository(&format!("harness/cli/tests/data/{name}.yaml")).display())
}

#[test]
fn an_api_server_that_dies_is_the_harness_s_failure() {
    let workspace = Workspace::new();
    let (running, processes) = soaking(&workspace, "--set soak=10h --setup-retries 2");
    named(&processes, API_SERVER).signal(Signal::SIGKILL);
    assert_eq!(running.wait(), Some(4));
    assert!(!processes.iter().any(Descendant::is_alive));
    assert!(matches!(ending(&workspace), Some(Ending::Broke(why)) if why.contains("kube-apiserver")));
    assert!(!workspace.path(CASE).join("setup-failure-1").exists(), "only setting up is retried");
}

#[test]
fn a_cluster_that_cannot_start_is_tried_again_as_often_as_asked() {
    let workspace = Workspace::new();
    workspace.script(
        "etcd",
        "[ \"$1\" = --version ] && echo 'etcd Version: 3.4.16' && exit\necho no disk today\nexit 1",
    );
    workspace.run(&small("--tool etcd=./etcd --setup-retries 1")).exits(4).says("no disk today");
    assert!(workspace.path(CASE).join("setup-failure-1/recording.jsonl").exists());
    assert!(!workspace.path(CASE).join("setup-failure-2").exists());
}

#[test]
fn a_port_that_is_taken_after_it_was_chosen_breaks_only_that_try() {
    let workspace = Workspace::new();
    let (real, flags, go) =
        (workspace.program("kube-apiserver"), workspace.path("flags"), workspace.path("go"));
    nix::unistd::mkfifo(&go, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let held_back = format!(
        "[ \"$1\" = --version ] || [ -e {flags:?} ] || {{ echo \"$@\" >{flags:?}; read _ <{go:?}; }}"
    );
    workspace.script("kube-apiserver", &format!("{held_back}\nexec {real:?} \"$@\""));
    let running = workspace.start(&small("--tool kube-apiserver=./kube-apiserver --setup-retries 1"));
    let port: u16 = until("a port is chosen", || {
        std::fs::read_to_string(&flags).ok()?.split_once("--secure-port=")?.1.split_once(' ')?.0.parse().ok()
    });
    let _taken = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
    std::fs::write(go, "\n").unwrap();
    assert_eq!(running.wait(), Some(0));
    workspace.run(&format!("check {CASE}/setup-failure-1")).exits(4).says("address already in use");
}

#[test]
fn stalled_metrics_make_a_hold_check_inconclusive_and_no_other() {
    let workspace = Workspace::new();
    workspace.run(&small("--set pause=controller --set soak=4m")).exits(3);
    let result = workspace.result(CASE);
    assert_eq!(
        [check(&result, "quick").verdict, check(&result, "polite").verdict],
        [Verdict::Inconclusive, Verdict::Pass]
    );
}

#[test]
fn a_watch_that_expires_leaves_only_its_own_kind_undecided() {
    let workspace = Workspace::new();
    // Depending on how far the new cache has got, the API server's answer is a 410 or a 429.
    workspace.run(&run_data("expired-watch")).exits(3).says("gap in the watch of Widget");
    let result = workspace.result("out/expired-watch/default");
    let verdicts = ["across", "afterwards", "other-kind"].map(|name| check(&result, name).verdict);
    assert_eq!(verdicts, [Verdict::Inconclusive, Verdict::Pass, Verdict::Pass]);
}

#[test]
fn a_hold_that_no_counter_ever_shows_still_fails_when_its_controller_is_killed() {
    let workspace = Workspace::new();
    workspace.run(&run_data("killed-mid-hold")).exits(1);
    let result = workspace.result("out/killed-mid-hold/default");
    assert_eq!(["before", "after"].map(|name| check(&result, name).verdict), [Verdict::Fail, Verdict::Pass]);
    let outcomes: Vec<Outcome> = result.holds.iter().filter_map(|hold| hold.outcome).collect();
    assert_eq!(outcomes, [Outcome::Succeeded, Outcome::Interrupted, Outcome::Succeeded]);
}
