//! Installs happen once, survive damage, and leave nothing when they are cut short.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use upgauge_tools::{Environment, Options, Program, Toolbox, pins};

use crate::machine::{Machine, assert_says, until};

/// Makes the conda client wait for a child of its own, whose id it writes down.
const HANG: &str = r#"sleep 600 & echo $! >"$0.tmp"; mv "$0.tmp" "$0.child"; wait"#;

#[tokio::test]
async fn one_package_is_installed_once_for_both_of_its_programs() {
    let (machine, options) = (Machine::new(), Options::default());
    machine.conda("", pins::KUBERNETES);
    let first = machine.ensure(&options, Program::KubeApiserver).await.unwrap();
    let other = machine.ensure(&options, Program::KubeControllerManager).await.unwrap();
    assert_eq!(machine.ensure(&options, Program::KubeApiserver).await.unwrap(), first);
    assert!(other.path.ends_with("kube-controller-manager"));
    assert_eq!(first.component.version, format!("v{}", pins::KUBERNETES));
    let [call] = &machine.conda_calls()[..] else { panic!("{:?}", machine.conda_calls()) };
    assert_says(call, &["--override-channels --channel conda-forge --no-rc", "kubernetes-server=="]);
}

#[tokio::test]
async fn a_second_run_waits_for_the_first() {
    let (machine, options) = (Machine::new(), Options::default());
    machine.conda(r#"until [ -e "$0.go" ]; do sleep 0.01; done"#, pins::ETCD);
    let release = async {
        until("one run waits", || machine.said("waiting for another install") == 1).await;
        fs::write(machine.path("micromamba.go"), "").unwrap();
    };
    let ensure = || machine.ensure(&options, Program::Etcd);
    let (first, second, ()) = tokio::join!(ensure(), ensure(), release);
    assert_eq!(first.unwrap(), second.unwrap());
    assert_eq!(machine.conda_calls().len(), 1);
}

#[tokio::test]
async fn a_damaged_entry_is_installed_again() {
    let damages: [fn(&Path); 5] = [
        |binary| fs::write(binary, vec![0; fs::read(binary).unwrap().len()]).unwrap(),
        |binary| fs::remove_file(binary).unwrap(),
        |binary| fs::set_permissions(binary, fs::Permissions::from_mode(0o644)).unwrap(),
        |binary| fs::write(binary.with_file_name("receipt.json"), "{").unwrap(),
        |binary| fs::remove_file(binary.with_file_name("receipt.json")).unwrap(),
    ];
    let (machine, options) = (Machine::new(), Options::default());
    machine.conda("", pins::ETCD);
    let tool = machine.ensure(&options, Program::Etcd).await.unwrap();
    let content = fs::read(&tool.path).unwrap();
    for (before, damage) in damages.into_iter().enumerate() {
        damage(&tool.path);
        assert_eq!(machine.ensure(&options, Program::Etcd).await.unwrap(), tool);
        assert_eq!(machine.said("damaged"), before + 1);
        assert_eq!(fs::read(&tool.path).unwrap(), content);
    }
}

#[tokio::test]
async fn a_restored_cache_is_not_mistaken_for_a_damaged_one() {
    let (machine, options) = (Machine::new(), Options::default());
    machine.conda("", pins::ETCD);
    let tool = machine.ensure(&options, Program::Etcd).await.unwrap();
    File::open(&tool.path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(machine.ensure(&options, Program::Etcd).await.unwrap(), tool);
    assert_eq!(machine.conda_calls().len(), 1);
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_names_the_cure() {
    let machine = Machine::new();
    fs::write(machine.path("cache"), "").unwrap();
    assert_says(
        &machine.failure(&Options::default(), Program::Etcd).await,
        &["cannot write", "UPGAUGE_CACHE"],
    );
}

#[tokio::test]
async fn a_cancelled_install_leaves_no_process_and_no_file() {
    let (machine, options) = (Machine::new(), Options::default());
    machine.conda(HANG, pins::ETCD);
    tokio::select! {
        ended = machine.ensure(&options, Program::Etcd) => panic!("{ended:?}"),
        () = until("the client has a child", || child_runs(&machine)) => {}
    }
    until("the child is gone", || !child_runs(&machine)).await;
    assert_eq!(machine.entries(), [""; 0]);
}

/// The run that gets killed is this same test, in another process.
#[tokio::test]
async fn a_killed_install_leaves_no_process_and_is_done_again() {
    const ROOT: &str = "KILLED_INSTALL_ROOT";
    if let Some(root) = std::env::var_os(ROOT) {
        let environment =
            Environment { cache_dir: Path::new(&root).join("cache"), registries: false, search_path: root };
        let toolbox = Toolbox::with_environment(Options::default(), environment).unwrap();
        panic!("the install ended: {:?}", toolbox.ensure(Program::Etcd, &|_| {}).await);
    }
    let machine = Machine::new();
    machine.conda(HANG, pins::ETCD);
    let mut run = tokio::process::Command::from(Command::new(std::env::current_exe().unwrap()))
        .arg("a_killed_install_leaves_no_process")
        .env(ROOT, machine.root.path())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    until("the client has a child", || child_runs(&machine)).await;
    run.kill().await.unwrap();
    until("the child is gone", || !child_runs(&machine)).await;

    machine.conda("", pins::ETCD);
    machine.ensure(&Options::default(), Program::Etcd).await.unwrap();
    assert_eq!(machine.entries(), [format!("etcd-{}-conda", pins::ETCD)]);
}

/// A process that has ended has no command line, even if nobody has reaped it.
fn child_runs(machine: &Machine) -> bool {
    fs::read_to_string(machine.path("micromamba.child"))
        .and_then(|id| fs::read(format!("/proc/{}/cmdline", id.trim())))
        .is_ok_and(|line| line.starts_with(b"sleep"))
}
