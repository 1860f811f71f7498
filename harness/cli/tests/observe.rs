//! `upgauge observe` reads a starved cluster under the documented role, and writes nothing to it.

mod support;

use std::sync::atomic::Ordering;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use support::observer::{Cleaned, kept_kubeconfig, observer, proxy_to};
use support::{Workspace, check, until};
use upgauge_api::Client;
use upgauge_api::resource::{CONFIG_MAP, SECRET};
use upgauge_model::forecast::Forecast;
use upgauge_model::recording::Ending;
use upgauge_model::result::Verdict;

const USER: &str = "system:serviceaccount:default:observer";
const OBSERVE: &str = "observe --kubeconfig observer.json --context observer";

#[test]
fn the_cluster_must_be_named_in_full() {
    let workspace = Workspace::new();
    workspace.write("empty", "apiVersion: v1\nkind: Config\n");
    workspace.run("observe --context a").exits(2).says("--kubeconfig");
    workspace.run("observe --kubeconfig empty").exits(2).says("--context");
    workspace.run("observe --kubeconfig empty --context absent").exits(2).says("context `absent`");
    workspace.run("observe --kubeconfig empty --context a --for 1s").exits(2).says("--record");
}

#[test]
fn it_finds_five_stuck_disks_and_writes_nothing() {
    let cleaned = Cleaned(Workspace::with_own_clusters());
    let workspace = &cleaned.0;
    let kept =
        workspace.run("run shard-starvation --case five-stuck --keep --out kept").says("export KUBECONFIG=");
    let kubeconfig = kept_kubeconfig(&kept);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut config = runtime.block_on(observer(kubeconfig));
    workspace.write("observer.json", config.to_string());
    let client =
        runtime.block_on(Client::from_context(&workspace.path("observer.json"), "observer")).unwrap();
    until("the role is in force", || runtime.block_on(client.list(&CONFIG_MAP)).ok());
    assert_eq!(runtime.block_on(client.list(&SECRET)).unwrap_err().code(), Some(403));

    let forecast: Forecast =
        serde_json::from_str(&workspace.run(&format!("{OBSERVE} --json")).exits(1).stdout).unwrap();
    assert_eq!((forecast.holders().count(), forecast.releases.len()), (5, 5), "{forecast:#?}");
    assert!(forecast.unknown.is_empty(), "{forecast:#?}");
    for found in &forecast.releases {
        assert!(found.release.starts_with("tenant-a/vm-disk-stuck-"), "{found:?}");
        let objects: Vec<&str> = found.objects.iter().map(|it| it.object.as_str()).collect();
        assert_eq!(objects, [format!("DataVolume/{}", found.release)]);
        assert_eq!((found.timeout, (found.duty_cycle.unwrap() * 100.0).round()), (10.0, 95.0));
    }
    let shards: Vec<_> =
        forecast.shards.iter().map(|it| (it.name.as_str(), it.workers, it.spoken_for, it.room)).collect();
    assert_eq!(
        shards,
        [("flux-system/helm-controller", 4, 0, 3), ("flux-system/helm-controller-shard0", 5, 5, 0)]
    );
    println!("{}", workspace.run(OBSERVE).exits(1).says("5 of 5 workers spoken for; can take 0 more").stdout);

    // As with a managed cluster behind a bastion: a plugin gives the token, and a proxy the way.
    let status = config["users"][1]["user"].take();
    let api_version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": status});
    workspace.script("plugin", &format!("echo '{credential}'"));
    config["users"][1]["user"]["exec"] =
        json!({"apiVersion": api_version, "command": workspace.path("plugin"), "interactiveMode": "Never"});
    let (proxy, tunnels) = proxy_to(config["clusters"][0]["cluster"]["server"].as_str().unwrap());
    config["clusters"][0]["cluster"]["proxy-url"] = proxy.into();
    workspace.write("behind.json", config.to_string());
    workspace.run("observe --kubeconfig behind.json --context observer").exits(1).says("5 of 5 workers");
    assert!(tunnels.load(Ordering::Relaxed) > 0);

    println!("{}", workspace.run(&format!("{OBSERVE} --record --for 2s --out timed")).exits(3).stdout);
    let result = workspace.result("timed/observe/default");
    for name in ["valid-run", "no-hidden-failure", "workers-available", "one-transition"] {
        assert_eq!(check(&result, name).verdict, Verdict::Inconclusive, "{name}");
    }
    assert_eq!(check(&result, "state-survives").verdict, Verdict::Pass, "the watches have no gap");
    let running = workspace.start(&format!("{OBSERVE} --record --out stopped"));
    running.until_it_says("recording:");
    running.signal(Signal::SIGINT);
    assert_eq!(running.wait(), Some(3));
    assert_eq!(workspace.result("stopped/observe/default").ending, Some(Ending::Completed));

    // The log has writes only, refused ones too. Once it shows this one, it would show any before it.
    let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": "probe"}});
    assert_eq!(runtime.block_on(client.apply(&CONFIG_MAP, &probe)).unwrap_err().code(), Some(403));
    let requests = until("the refused write is logged", || {
        let log = std::fs::read(kubeconfig.with_file_name("audit.log")).unwrap();
        let log = String::from_utf8_lossy(&log);
        let lines = log.lines().filter(|line| line.contains(USER));
        let entries = lines.filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let own: Vec<Value> = entries.filter(|entry| entry["user"]["username"] == USER).collect();
        own.iter().any(|entry| entry["objectRef"]["name"] == "probe").then_some(own)
    });
    assert_eq!(requests.len(), 1, "{requests:#?}");
}
