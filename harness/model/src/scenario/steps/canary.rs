//! The canaries: one release of one ConfigMap for each helm-controller, which shows how long a worker takes to come.

use serde_json::json;
use upgauge_kube::flux::SHARD_LABEL;

use crate::check::defaults::CANARY_LABEL;
use crate::plan::{Artifact, Content, FluxSetup, Serve};

const NAMESPACE: &str = "upgauge-canary";
const CHART: [(&str, &str); 2] = [
    ("Chart.yaml", "apiVersion: v2\nname: canary\nversion: 1.0.0\n"),
    ("templates/canary.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n"),
];

pub fn add(serve: &mut Serve, flux: &FluxSetup) {
    // A controller that impersonates a service account needs that account to have rights.
    let mut objects = vec![json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"namespace": NAMESPACE, "name": "canary"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "Group", "name": format!("system:serviceaccounts:{NAMESPACE}")}],
    })];
    for shard in flux.shards.iter().map(|shard| Some(&shard.name)).chain([None]) {
        let name = shard.map_or("canary".to_owned(), |shard| format!("canary-{shard}"));
        let files = CHART.map(|(path, text)| (path.to_owned(), Content(text.into()))).into();
        let artifact = Artifact { namespace: NAMESPACE.to_owned(), name, files };
        let mut release = artifact.release();
        release["metadata"]["labels"][CANARY_LABEL] = "true".into();
        shard.into_iter().for_each(|shard| release["metadata"]["labels"][SHARD_LABEL] = json!(shard));
        objects.push(release);
        serve.artifacts.push(artifact);
    }
    serve.objects.splice(..0, objects);
}
