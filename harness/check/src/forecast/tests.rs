use serde_json::{Value, json};
use upgauge_kube::object::Key;
use upgauge_model::forecast::{Forecast, Listed, Outlook};
use upgauge_model::result::Exit;

const DISKS: (&str, &str) = ("cdi.kubevirt.io", "DataVolume");

fn controller(name: &str, args: &[&str]) -> Value {
    let containers = json!([{"image": "ghcr.io/fluxcd/helm-controller:v1.6.3", "args": args}]);
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "flux", "name": name},
        "spec": {"template": {"spec": {"containers": containers}}}})
}

/// It has a disk and a Secret.
fn release(name: &str, spec: Value) -> Value {
    let entries = json!([{"id": "t_disk_cdi.kubevirt.io_DataVolume"}, {"id": "t_password__Secret"}]);
    json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "spec": spec,
        "metadata": {"namespace": "t", "name": name}, "status": {"inventory": {"entries": entries}}})
}

fn disk(status: Value) -> Value {
    json!({"apiVersion": "cdi.kubevirt.io/v1beta1", "kind": "DataVolume", "status": status,
        "metadata": {"namespace": "t", "name": "disk", "generation": 2}})
}

fn stuck() -> Value {
    let running = json!({"type": "Running", "status": "False", "reason": "Error", "message": "got 404"});
    disk(json!({"phase": "ImportInProgress", "conditions": [{"type": "Ready", "status": "False"}, running]}))
}

fn listed(objects: Vec<Value>) -> Listed {
    let mut listed = Listed::from([super::RELEASES, DISKS].map(|of| (super::kind(of), Ok(Vec::new()))));
    for object in objects {
        let Key { group, kind, .. } = Key::of(&object);
        listed.entry((group, kind)).or_insert(Ok(Vec::new())).as_mut().unwrap().push(object);
    }
    listed
}

fn one(args: &[&str], release: Value, object: Value) -> Forecast {
    super::of(&listed(vec![controller("main", args), release, object]))
}

fn expression(name: &str, cel: &str) -> Value {
    let mut entry = json!({"apiVersion": "cdi.kubevirt.io/v1", "kind": "DataVolume", "current": "true"});
    entry[name] = cel.into();
    json!({"healthCheckExprs": [entry]})
}

#[test]
fn a_stuck_disk_comes_with_its_error_and_its_cost() {
    let upgrade = json!({"timeout": "10m0s", "strategy": {"name": "RetryOnFailure", "retryInterval": "30s"}});
    let mut state = release("a", json!({"timeout": "1m", "upgrade": upgrade}));
    let forecast = one(&["--concurrent", "5"], state.clone(), stuck());
    let (found, shard) = (&forecast.releases[0], &forecast.shards[0]);
    assert_eq!(
        (found.outlook, found.timeout, found.duty_cycle),
        (Outlook::WouldHold, 600.0, Some(600.0 / 630.0))
    );
    assert_eq!(found.objects[0].error.as_deref(), Some("Running=False (Error): got 404"));
    assert_eq!((shard.workers, shard.spoken_for, shard.room), (5, 1, 3));

    state["spec"]["suspend"] = true.into();
    state["status"]["conditions"] =
        json!([{"type": "Ready", "status": "Unknown", "message": "Running 'upgrade'"}]);
    assert_eq!(one(&[], state, stuck()).releases[0].outlook, Outlook::HoldsNow);
}

#[test]
fn the_settings_of_the_release_and_its_controller_decide() {
    let helm3 = &["--feature-gates=ExternalArtifact=true,UseHelm3Defaults=true"][..];
    let cases: [(&[&str], Value, u8); 18] = [
        (&[], json!({}), 1),
        (&[], json!({"upgrade": {"disableWait": true}}), 0),
        (&[], json!({"install": {"disableWait": true}}), 1),
        (&[], json!({"waitStrategy": {"name": "legacy"}}), 0),
        (&[], json!({"suspend": true}), 0),
        (helm3, json!({}), 0),
        (helm3, json!({"waitStrategy": {"name": "poller"}}), 1),
        (&[], expression("current", "true"), 0),
        (&[], expression("current", "status.phase == 'Succeeded'"), 1),
        (&[], expression("inProgress", "status.phase == 'ImportInProgress'"), 1),
        (&[], expression("failed", "status.conditions.exists(c, c.type == 'Running')"), 0),
        (&[], expression("current", "status.misspelt == 1"), 3),
        (&[], json!({"kubeConfig": {}}), 3),
        (&["--concurrent=$(WORKERS)"], json!({}), 3),
        (&["--watch-label-selector=key=$(SHARD)"], json!({}), 3),
        (&["--watch-label-selector=key!=$(SHARD)"], json!({}), 3),
        (&["--watch-label-selector=!$(KEY)"], json!({}), 3),
        (&["--watch-all-namespaces=false"], json!({}), 3),
    ];
    for (args, spec, code) in cases {
        assert_eq!(one(args, release("a", spec.clone()), stuck()).exit().code(), code, "{args:?} {spec}");
    }
}

#[test]
fn a_custom_resource_goes_by_kstatus() {
    let condition = |kind: &str, status: &str| json!({"conditions": [{"type": kind, "status": status}]});
    let cases = [
        (Value::Null, None),
        (condition("Ready", "True"), None),
        (condition("Ready", "Unknown"), Some(Outlook::WouldHold)),
        (condition("Reconciling", "True"), Some(Outlook::WouldHold)),
        (json!({"observedGeneration": 1}), Some(Outlook::WouldHold)),
        (condition("Stalled", "True"), Some(Outlook::FailsEarly)),
    ];
    for (status, outlook) in cases {
        let forecast = one(&[], release("a", json!({})), disk(status.clone()));
        assert_eq!(forecast.releases.first().map(|it| it.outlook), outlook, "{status}");
        assert!(forecast.unknown.is_empty());
    }
}

#[test]
fn either_waiter_waits_for_a_rollout() {
    for (strategy, ready, exit) in
        [("poller", 1, Exit::Failed), ("legacy", 1, Exit::Failed), ("poller", 2, Exit::AsExpected)]
    {
        let mut state = release("a", json!({"waitStrategy": {"name": strategy}}));
        state["status"]["inventory"]["entries"] = json!([{"id": "t_db_apps_StatefulSet"}]);
        let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "spec": {"replicas": 2},
            "metadata": {"namespace": "t", "name": "db", "generation": 1},
            "status": {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": ready}});
        assert_eq!(one(&[], state, set).exit(), exit, "{strategy} {ready}");
    }
}

#[test]
fn a_stateful_set_fails_early_if_a_pod_of_its_own_keeps_crashing() {
    let mut state = release("a", json!({}));
    state["status"]["inventory"]["entries"] = json!([{"id": "t_db_apps_StatefulSet"}]);
    let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"namespace": "t", "name": "db"},
        "spec": {"selector": {"matchLabels": {"app": "db"}}}, "status": {"observedGeneration": 1, "replicas": 1}});
    for (app, outlook) in [("db", Outlook::FailsEarly), ("web", Outlook::WouldHold)] {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "t", "labels": {"app": app}},
            "status": {"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}});
        let listed = listed(vec![controller("main", &[]), state.clone(), set.clone(), pod]);
        assert!(super::kinds(&listed).contains(&super::kind(super::PODS)));
        assert_eq!(super::of(&listed).releases[0].outlook, outlook);
    }
}

#[test]
fn what_cannot_be_read_is_unknown_and_takes_room() {
    let mut bare = release("a", json!({}));
    bare["status"] = Value::Null;
    let missing = listed(vec![controller("main", &[]), release("a", json!({}))]);
    let mut forbidden = missing.clone();
    forbidden.insert(super::kind(DISKS), Err("forbidden".to_owned()));
    let cases = [
        (one(&[], bare, stuck()), "no inventory"),
        (super::of(&missing), "not exist"),
        (super::of(&forbidden), "forbidden"),
    ];
    for (forecast, why) in cases {
        assert!(forecast.unknown[0].why.contains(why), "{forecast:?}");
        assert_eq!((forecast.exit(), forecast.shards[0].room), (Exit::Inconclusive, 2));
    }
    assert_eq!(super::of(&Listed::new()).exit(), Exit::Inconclusive);
    let kinds: Vec<String> = super::kinds(&missing).into_iter().map(|(_, kind)| kind).collect();
    assert_eq!(kinds, ["Deployment", "DataVolume", "HelmRelease"], "Secrets are not read");
}

#[test]
fn each_shard_counts_the_releases_that_it_selects() {
    let selectors = ["!key", "key=a", "key in (a, b),key!=a", "key notin (b)", "key"];
    let mut objects: Vec<Value> =
        selectors.iter().map(|it| controller(it, &[&format!("--watch-label-selector={it}")])).collect();
    for (index, key) in
        [None, Some("a"), Some("a"), Some("b"), Some("b"), Some("b"), Some("b")].iter().enumerate()
    {
        let mut state = release(&index.to_string(), json!({}));
        state["metadata"]["labels"] = json!({"key": key});
        objects.push(state);
    }
    objects.push(stuck());
    let shards: Vec<_> =
        super::of(&listed(objects)).shards.iter().map(|it| (it.spoken_for, it.room)).collect();
    assert_eq!(shards, [(1, 2), (2, 1), (4, 0), (3, 0), (6, 0)]);
}

/// What each waiter, the poller first, makes of an object: it (p)asses, (w)aits or (f)ails early.
fn waits_for(api_version: &str, kind: &str, mut object: Value, upgrade: Value) -> String {
    (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
    object["metadata"] = json!({"namespace": "t", "name": "it", "generation": 1});
    let outlook = |strategy: &str| {
        let mut state = release("a", json!({"waitStrategy": {"name": strategy}, "upgrade": upgrade}));
        state["status"]["inventory"]["entries"] =
            json!([{"id": format!("t_it_{}_{kind}", Key::of(&object).group)}]);
        let forecast = one(&[], state, object.clone());
        assert!(forecast.unknown.is_empty(), "{forecast:?}");
        forecast.releases.first().map_or('p', |it| if it.outlook == Outlook::FailsEarly { 'f' } else { 'w' })
    };
    ["poller", "legacy"].map(outlook).iter().collect()
}

fn having(kind: &str, status: &str, reason: &str) -> Value {
    json!({"status": {"conditions": [{"type": kind, "status": status, "reason": reason}]}})
}

#[test]
fn each_core_kind_has_its_own_rule() {
    let status = |status: Value| json!({"status": status});
    let balancer = |ip: &str, external: &[&str]| json!({"spec": {"type": "LoadBalancer", "clusterIP": ip, "externalIPs": external}});
    for (kind, object, expected) in [
        ("PersistentVolumeClaim", status(json!({"phase": "Bound"})), "pp"),
        ("PersistentVolumeClaim", status(json!({"phase": "Pending"})), "ww"),
        ("Service", json!({}), "pp"),
        ("Service", balancer("", &[]), "ww"),
        ("Service", balancer("10.0.0.1", &[]), "pw"),
        ("Service", balancer("10.0.0.1", &["192.0.2.1"]), "pp"),
        ("Pod", having("Ready", "True", ""), "pp"),
        ("Pod", status(json!({"phase": "Succeeded"})), "pw"),
        ("Pod", status(json!({"containerStatuses": [{}]})), "ww"),
        ("Pod", having("PodScheduled", "False", "Unschedulable"), "fw"),
        (
            "Pod",
            status(json!({"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]})),
            "fw",
        ),
    ] {
        assert_eq!(waits_for("v1", kind, object.clone(), json!({})), expected, "{kind} {object}");
    }
    for (status, expected) in [("True", "pp"), ("False", "ww")] {
        let crd = having("Established", status, "");
        assert_eq!(
            waits_for("apiextensions.k8s.io/v1", "CustomResourceDefinition", crd, json!({})),
            expected
        );
    }
}

#[test]
fn a_job_is_awaited_unless_the_release_says_otherwise() {
    for (job, awaited, not_awaited) in [
        (json!({}), "ww", "wp"),
        (json!({"status": {"startTime": "now"}}), "ww", "pp"),
        (having("Complete", "True", ""), "pp", "wp"),
        (having("Failed", "True", ""), "ff", "fp"),
    ] {
        let found = [false, true]
            .map(|off| waits_for("batch/v1", "Job", job.clone(), json!({"disableWaitForJobs": off})));
        assert_eq!(found, [awaited, not_awaited], "{job}");
    }
}

#[test]
fn each_kind_of_rollout_has_its_own_counts() {
    let workload = |spec: Value, updated: u32, available: u32| {
        let mut object = having("Available", "True", "");
        object["spec"] = spec;
        for (field, count) in [
            ("observedGeneration", 1),
            ("replicas", 1),
            ("readyReplicas", 1),
            ("updatedReplicas", updated),
            ("availableReplicas", available),
        ] {
            object["status"][field] = count.into();
        }
        object
    };
    let daemons = |updated: u32| json!({"status": {"observedGeneration": 1, "desiredNumberScheduled": 2, "updatedNumberScheduled": updated, "numberAvailable": 2, "numberReady": 2}});
    let strategy = |strategy: Value| json!({"updateStrategy": strategy});
    for (kind, object, expected) in [
        ("Deployment", workload(json!({}), 1, 1), "pp"),
        ("Deployment", workload(json!({}), 0, 1), "ww"),
        ("Deployment", workload(json!({"paused": true}), 1, 0), "pp"),
        ("Deployment", having("Progressing", "False", "ProgressDeadlineExceeded"), "fw"),
        ("StatefulSet", workload(strategy(json!({"type": "OnDelete"})), 0, 1), "pp"),
        ("StatefulSet", workload(strategy(json!({"rollingUpdate": {"partition": 1}})), 0, 1), "pp"),
        ("DaemonSet", daemons(2), "pp"),
        ("DaemonSet", daemons(1), "ww"),
    ] {
        assert_eq!(waits_for("apps/v1", kind, object.clone(), json!({})), expected, "{kind} {object}");
    }
}

#[test]
fn a_pod_that_has_not_started_is_waited_for() {
    assert_eq!(waits_for("v1", "Pod", json!({"status": {"phase": "Pending"}}), json!({})), "ww");
}

#[test]
fn an_expression_for_another_kind_or_group_excuses_nothing() {
    for (field, other) in [("kind", "DataSource"), ("apiVersion", "example.com/v1")] {
        assert_eq!(one(&[], release("a", expression(field, other)), stuck()).exit(), Exit::Failed);
    }
}

#[test]
fn an_empty_release_is_in_doubt_only_on_the_poller_of_v1_5_0() {
    for (version, strategy, empty, exit) in [
        ("v1.5.0", "poller", true, Exit::Inconclusive),
        ("v1.5.0", "legacy", true, Exit::AsExpected),
        ("v1.5.0", "poller", false, Exit::AsExpected),
        ("v1.6.3", "poller", true, Exit::AsExpected),
    ] {
        let (mut main, mut state) =
            (controller("main", &[]), release("a", json!({"waitStrategy": {"name": strategy}})));
        main["spec"]["template"]["spec"]["containers"][0]["image"] =
            format!("fluxcd/helm-controller:{version}").into();
        if empty {
            state["status"]["inventory"]["entries"] = json!([]);
        }
        let forecast = super::of(&listed(vec![main, state, disk(Value::Null)]));
        let shard = &forecast.shards[0];
        assert_eq!(
            (forecast.exit(), shard.releases, shard.unknown),
            (exit, 1, usize::from(exit == Exit::Inconclusive))
        );
    }
}
