//! Sends each new pod to the real node or to a simulated one, by what it was applied for.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use upgauge_api::resource::{HELM_RELEASE, MUTATING_WEBHOOKS, POD};
use upgauge_api::{Client, Resource};
use upgauge_kube::flux::helm_release_name;
use upgauge_kube::object::{Key, group, items, text};
use upgauge_kube::origin::{applied_by, is_among, is_hook};
use upgauge_kube::scheduling::{PODS_LABEL, REAL, SIMULATED};

use super::loopback::Loopback;
use super::options::{Options, is_loopback};
use super::{controllers, real_pod};
use crate::assumptions::Assumptions;
use crate::error::{Error, io};
use crate::{admission, helm_storage};

/// An operator's pod is a few owners away from what Flux applied. The bound is for owners that own each other.
const MOST_OWNERS: usize = 8;
const PROBE_INTERVAL: Duration = Duration::from_millis(100);

pub struct Steering {
    pub client: Client,
    pub real: Vec<Key>,
    pub options: Options,
    pub loopback: Arc<Loopback>,
    pub assumptions: Assumptions,
}

#[derive(PartialEq)]
enum Side {
    /// The cluster's own, Flux's, or a fixture of upgauge's.
    Infrastructure,
    Real,
    Simulated,
}

impl Steering {
    /// Returns once the API server asks it.
    pub async fn start(self) -> Result<(), Error> {
        let steering = Arc::new(self);
        let Self { client, loopback, .. } = &*steering.clone();
        let listening = admission::listen(Arc::new(move |request| Box::pin(steering.clone().admit(request))));
        let (port, config) = listening.await.map_err(io("serve a webhook"))?;
        loopback.share(port).await?;
        client.apply(&MUTATING_WEBHOOKS, &configuration(config)).await?;

        let spec = json!({"automountServiceAccountToken": false, "containers": [{"name": "probe", "image": "probe"}]});
        let probe = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "default", "name": "upgauge-probe"}, "spec": spec});
        // The API server gives no notice of having loaded a webhook.
        while client.try_apply(&POD, &probe).await?["spec"]["nodeSelector"].is_null() {
            tokio::time::sleep(PROBE_INTERVAL).await;
        }
        Ok(())
    }

    async fn admit(self: Arc<Self>, request: Value) -> Value {
        let mut object = request["object"].clone();
        let side = self.side(&object, text(&request, "/namespace")).await.unwrap_or_else(|error| {
            let key = Key::of(&object);
            self.assumptions
                .add(format!("{key} is simulated, since it is not known what it belongs to: {error}"));
            Side::Simulated
        });
        // A DaemonSet's pod comes with its node, so there it is the template that keeps it off the real one.
        if object["kind"] == "DaemonSet" {
            if side == Side::Simulated {
                object["spec"]["template"]["spec"]["nodeSelector"][PODS_LABEL] = SIMULATED.into();
            }
            return object;
        }
        let has_node = object["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet"
            || object["spec"]["nodeName"].is_string();
        if side == Side::Real && request["dryRun"] != true {
            real_pod::fit(&mut object["spec"], has_node, &self.options);
            self.reach_registries(&object["spec"]).await;
        }
        if !has_node {
            object["spec"]["nodeSelector"][PODS_LABEL] =
                if side == Side::Simulated { SIMULATED } else { REAL }.into();
        }
        object
    }

    async fn side(&self, object: &Value, namespace: &str) -> Result<Side, upgauge_api::Error> {
        let top = self.top(object, namespace).await?;
        let is_real = match applied_by(&top) {
            Some(applier) => is_among(&applier, &self.real),
            None if is_hook(&top) => self.is_real_hook(&top).await?,
            None if namespace == "kube-system" || controllers::is_one(object) || is_fixture(object) => {
                return Ok(Side::Infrastructure);
            }
            // Only a real program, or a stub, makes a pod that leads back to nothing of Flux's.
            None => !self.real.is_empty(),
        };
        Ok(if is_real { Side::Real } else { Side::Simulated })
    }

    /// The owner that has no owner.
    async fn top(&self, object: &Value, namespace: &str) -> Result<Value, upgauge_api::Error> {
        let mut top = object.clone();
        for _ in 0..MOST_OWNERS {
            let Some(owner) = items(&top, "/metadata/ownerReferences").first() else { break };
            let kinds = if group(owner).is_empty() {
                self.client.discover().await?
            } else {
                self.client.discover_in(text(owner, "/apiVersion")).await?
            };
            let is_its = |it: &&Resource| it.group() == group(owner) && owner["kind"] == *it.kind;
            let Some(resource) = kinds.iter().find(is_its) else { break };
            let Some(found) = self.client.get(resource, namespace, text(owner, "/name")).await? else {
                break;
            };
            top = found;
        }
        Ok(top)
    }

    /// A hook may have none of Flux's labels, but its release lists it.
    async fn is_real_hook(&self, hook: &Value) -> Result<bool, upgauge_api::Error> {
        for key in self.real.iter().filter(|it| it.kind == HELM_RELEASE.kind) {
            let Some(release) = self.client.get(&HELM_RELEASE, &key.namespace, &key.name).await? else {
                continue;
            };
            let storage = release["spec"]["storageNamespace"].as_str().unwrap_or(&key.namespace);
            let path = format!(
                "/api/v1/namespaces/{storage}/secrets?labelSelector=owner%3Dhelm,name%3D{}",
                helm_release_name(&release)
            );
            let secrets: Value = serde_json::from_str(&self.client.text(&path).await?).unwrap_or_default();
            let mut revisions = items(&secrets, "/items")
                .iter()
                .filter_map(|it| helm_storage::decode(text(it, "/data/release")));
            let is_it = |it: &Value| it["kind"] == hook["kind"] && it["name"] == hook["metadata"]["name"];
            if revisions.any(|it| {
                it["namespace"] == hook["metadata"]["namespace"] && items(&it, "/hooks").iter().any(is_it)
            }) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn reach_registries(&self, spec: &Value) {
        for registry in real_pod::registries(spec).filter(|it| is_loopback(it)) {
            let Some(port) = registry.rsplit_once(':').and_then(|(_, port)| port.parse().ok()) else {
                continue;
            };
            if let Err(error) = self.loopback.share(port).await {
                self.assumptions.add(format!("the node cannot reach the registry {registry}: {error}"));
            }
        }
    }
}

fn is_fixture(pod: &Value) -> bool {
    let image = text(pod, "/spec/containers/0/image");
    image.starts_with("upgauge.invalid/") && image.ends_with(":builtin")
}

fn configuration(client_config: Value) -> Value {
    let rule = |group: &str, resource: &str, operations: &[&str]| json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": operations, "resources": [resource]});
    let webhook = json!({
        "name": "pods.upgauge.invalid",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "NoneOnDryRun",
        "timeoutSeconds": 30,
        // A real webhook may add a container.
        "reinvocationPolicy": "IfNeeded",
        "clientConfig": client_config,
        "rules": [rule("", "pods", &["CREATE"]), rule("apps", "daemonsets", &["CREATE", "UPDATE"])],
    });
    json!({"apiVersion": MUTATING_WEBHOOKS.api_version, "kind": MUTATING_WEBHOOKS.kind, "metadata": {"name": "upgauge-pods"}, "webhooks": [webhook]})
}
