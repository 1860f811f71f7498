//! Which node would help a pod that has none.

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, from_value, json};
use upgauge_kube::scheduling::{Cluster, Shape};

const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn pod(spec: Value) -> Pod {
    from_value(json!({"metadata": {"namespace": "a", "labels": {"app": "web"}}, "spec": spec})).unwrap()
}

fn one_node() -> Cluster {
    Cluster { nodes: vec![Shape::standard(1, 1).node()], ..Cluster::default() }
}

fn term(app: &str, key: &str) -> Value {
    json!({REQUIRED: [{"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}]})
}

fn nodes_with(expressions: Value) -> Value {
    json!({REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": expressions}]}})
}

/// Places the pod as a run would, and says what a node had to be given, if any had to.
fn place(cluster: &mut Cluster, spec: &Value) -> Result<Option<Vec<String>>, ()> {
    let (mut pod, mut extras) = (pod(spec.clone()), None);
    if cluster.candidates(&pod).next().is_none() {
        let remedy = cluster.remedy(&pod).ok_or(())?;
        let node = remedy.node.node();
        cluster.nodes.retain(|it| it.metadata.name != node.metadata.name);
        cluster.nodes.push(node);
        extras = Some(remedy.extras);
    }
    let node = cluster.candidates(&pod).next().expect("a remedy must help").metadata.name.clone();
    pod.spec.as_mut().unwrap().node_name = node;
    cluster.pods.push(pod);
    Ok(extras)
}

#[test]
fn a_new_node_has_what_the_pod_asks_for_and_serves_the_next_like_it() {
    let expression = |operator: &str, values: Value| json!({"affinity": {"nodeAffinity": nodes_with(json!([{"key": "k", "operator": operator, "values": values}]))}});
    for (spec, extra) in [
        (json!({"nodeSelector": {"kubernetes.io/arch": "arm64"}}), "kubernetes.io/arch=arm64"),
        (json!({"nodeSelector": {HOSTNAME: "worker"}}), "kubernetes.io/hostname=worker"),
        (json!({"nodeName": "worker"}), "metadata.name=worker"),
        (expression("Exists", json!([])), "k=upgauge-2"),
        (expression("Gt", json!(["3"])), "k=4"),
        (
            json!({"containers": [{"resources": {"requests": {"a.example/gpu": "1"}}}]}),
            "room for its a.example/gpu",
        ),
        (json!({"containers": [{"resources": {"requests": {"memory": "9Ti"}}}]}), "room for its memory"),
    ] {
        let mut cluster = one_node();
        assert_eq!(place(&mut cluster, &spec), Ok(Some(vec![extra.to_owned()])), "{spec}");
        assert_eq!(place(&mut cluster, &spec), Ok(None), "{spec}");
    }
}

#[test]
fn pods_that_exclude_each_other_get_a_node_each() {
    let port = json!({"containers": [{"ports": [{"containerPort": 80, "hostPort": 80}]}]});
    let apart = |key| json!({"affinity": {"podAntiAffinity": term("web", key)}});
    for (spec, nodes) in
        [(apart(HOSTNAME), 3), (apart(ZONE), 3), (port, 3), (apart("rack"), 1), (json!({}), 1)]
    {
        let mut cluster = one_node();
        (0..3).for_each(|_| drop(place(&mut cluster, &spec).unwrap()));
        assert_eq!(cluster.nodes.len(), nodes, "{spec}");
    }
}

#[test]
fn no_node_is_added_for_a_pod_that_none_can_help() {
    let zones = nodes_with(json!([{"key": ZONE, "operator": "In", "values": ["x", "y"]}]));
    let contradiction = nodes_with(json!([{"key": "k", "operator": "DoesNotExist"}]));
    let port = json!([{"ports": [{"containerPort": 80, "hostPort": 80}]}]);
    for (spec, placed) in [
        (json!({"affinity": {"nodeAffinity": zones, "podAntiAffinity": term("web", ZONE)}}), 2),
        (json!({"nodeSelector": {"k": "v"}, "affinity": {"nodeAffinity": contradiction}}), 0),
        (json!({"affinity": {"podAffinity": term("absent", HOSTNAME)}}), 0),
        (json!({"nodeSelector": {HOSTNAME: "upgauge"}, "containers": port}), 1),
    ] {
        let mut cluster = one_node();
        assert_eq!((0..5).take_while(|_| place(&mut cluster, &spec).is_ok()).count(), placed, "{spec}");
    }
}

#[test]
fn a_pod_follows_its_partner_and_its_volume() {
    let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "disk"}}]);
    let ssd = json!({"disk": "ssd"});
    for (spec, nodes) in [
        (
            json!({"affinity": {"podAffinity": term("web", ZONE), "podAntiAffinity": term("web", HOSTNAME)}}),
            2,
        ),
        (json!({"nodeSelector": ssd, "affinity": {"podAffinity": term("web", HOSTNAME)}}), 1),
        (json!({"nodeSelector": ssd, "volumes": volumes}), 1),
    ] {
        let mut cluster = one_node();
        let disk = from_value(json!({"spec": {"accessModes": ["ReadWriteOnce"]}})).unwrap();
        cluster.volumes.insert(("a".into(), "disk".into()), disk);
        place(&mut cluster, &json!({"volumes": volumes})).unwrap();
        assert!(place(&mut cluster, &spec).unwrap().is_some(), "{spec}");
        assert_eq!(cluster.nodes.len(), nodes, "{spec}");
    }
}
