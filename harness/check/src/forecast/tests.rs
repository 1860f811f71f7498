use serde_json::{Value, json};
use upgauge_model::forecast::{Forecast, Listed, Outlook};
use upgauge_model::object::Key;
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
    let cases: [(&[&str], Value, u8); 16] = [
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
