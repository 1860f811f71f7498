//! Reads and writes.

use std::path::Path;

use futures::AsyncReadExt;
use kube::api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::discovery::{Discovery, Scope, verbs};
use serde_json::Value;
use upgauge_kube::object::text;

use crate::resource::Resource;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot connect to the cluster: {0}")]
    Connect(String),
    #[error("cannot {verb} {subject}: {}", status.message)]
    Refused { verb: &'static str, subject: String, status: Box<kube::core::Status> },
    #[error("cannot {verb} {subject}: {source}")]
    Transport { verb: &'static str, subject: String, source: Box<kube::Error> },
}

impl Error {
    fn new(verb: &'static str, subject: String, source: kube::Error) -> Self {
        match source {
            kube::Error::Api(status) => Self::Refused { verb, subject, status },
            source => Self::Transport { verb, subject, source: Box::new(source) },
        }
    }

    /// The HTTP status, if the API server answered.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(status.code),
            _ => None,
        }
    }
}

/// Methods that take an `object` to address use only its namespace and name.
#[derive(Clone)]
pub struct Client {
    pub(crate) kube: kube::Client,
    manager: &'static str,
}

impl Client {
    /// Connects through this file and no other. `manager` names the writer in `managedFields`.
    pub async fn from_kubeconfig(path: &Path, manager: &'static str) -> Result<Self, Error> {
        let file = Kubeconfig::read_from(path).map_err(|error| Error::Connect(error.to_string()))?;
        let config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
        Self::new(config.map_err(|error| Error::Connect(error.to_string()))?, false, manager)
    }

    /// Connects through this context of this file, whichever is its current one.
    pub async fn from_context(path: &Path, context: &str) -> Result<Self, Error> {
        let file = Kubeconfig::read_from(path).map_err(|error| Error::Connect(error.to_string()))?;
        let options = KubeConfigOptions { context: Some(context.to_owned()), ..KubeConfigOptions::default() };
        let named = file.contexts.iter().find(|it| it.name == context).and_then(|it| it.context.as_ref());
        let cluster = file.clusters.iter().find(|it| named.is_some_and(|named| named.cluster == it.name));
        let has_proxy =
            cluster.and_then(|it| it.cluster.as_ref()?.proxy_url.as_ref()).is_some_and(|it| !it.is_empty());
        let config = kube::Config::from_custom_kubeconfig(file, &options).await;
        let mut config = config.map_err(|error| Error::Connect(error.to_string()))?;
        // A log that is followed may be silent for any time.
        config.read_timeout = None;
        Self::new(config, has_proxy, "upgauge")
    }

    /// Connects as the pod that this process runs in. It never falls back on `~/.kube/config`.
    pub async fn from_pod(manager: &'static str) -> Result<Self, Error> {
        match std::env::var_os("KUBECONFIG") {
            Some(path) => Self::from_kubeconfig(Path::new(&path), manager).await,
            None => Self::new(
                kube::Config::incluster().map_err(|error| Error::Connect(error.to_string()))?,
                false,
                manager,
            ),
        }
    }

    fn new(mut config: kube::Config, has_proxy: bool, manager: &'static str) -> Result<Self, Error> {
        enable_tls();
        // kube falls back on a proxy in the environment, which is not the way to a test cluster.
        config.proxy_url = config.proxy_url.filter(|_| has_proxy);
        config.default_retry = false;
        let kube = kube::Client::try_from(config).map_err(|error| Error::Connect(error.to_string()))?;
        Ok(Self { kube, manager })
    }

    /// The typed client underneath, for logs and proxies.
    pub fn kube(&self) -> &kube::Client {
        &self.kube
    }

    /// The body of a GET on any path of the API server.
    pub async fn text(&self, path: &str) -> Result<String, Error> {
        let failed = |error: kube::Error| Error::new("get", path.to_owned(), error);
        let request =
            http::Request::get(path).body(Vec::new()).map_err(kube::Error::HttpError).map_err(failed)?;
        self.kube.request_text(request).await.map_err(failed)
    }

    /// Likewise, for a body that is not text.
    pub async fn bytes(&self, path: &str) -> Result<Vec<u8>, Error> {
        let failed = |error: kube::Error| Error::new("get", path.to_owned(), error);
        let request =
            http::Request::get(path).body(Vec::new()).map_err(kube::Error::HttpError).map_err(failed)?;
        let mut stream = std::pin::pin!(self.kube.request_stream(request).await.map_err(failed)?);
        let mut body = Vec::new();
        stream.read_to_end(&mut body).await.map_err(kube::Error::ReadEvents).map_err(failed)?;
        Ok(body)
    }

    /// Every kind that can be watched, in its preferred version.
    pub async fn discover(&self) -> Result<Vec<Resource>, Error> {
        let found = Discovery::new(self.kube.clone()).run_aggregated().await;
        let found = found.map_err(|error| Error::new("list", "the API's kinds".to_owned(), error))?;
        let kinds = found.groups().flat_map(kube::discovery::ApiGroup::resources_by_stability);
        Ok(kinds
            .filter(|(_, can)| can.supports_operation(verbs::WATCH))
            .map(|(resource, can)| Resource::from_discovery(resource, can.scope == Scope::Namespaced))
            .collect())
    }

    /// The kinds that can be watched in one version of a group, as its own server says now.
    pub async fn discover_in(&self, api_version: &str) -> Result<Vec<Resource>, Error> {
        let list = self.kube.list_api_group_resources(api_version).await;
        let list = list.map_err(|error| Error::new("list", format!("the kinds of {api_version}"), error))?;
        let kinds = list
            .resources
            .into_iter()
            .filter(|it| !it.name.contains('/') && it.verbs.iter().any(|verb| verb == verbs::WATCH));
        Ok(Vec::from_iter(kinds.map(|it| Resource {
            api_version: api_version.to_owned().into(),
            kind: it.kind.into(),
            plural: it.name.into(),
            namespaced: it.namespaced,
        })))
    }

    pub async fn get(
        &self,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, Error> {
        let found = self.api(resource, namespace).get_opt(name).await;
        let found = found.map_err(|error| Error::new("get", subject(resource, namespace, name), error))?;
        Ok(found.map(|object| to_json(resource, object)))
    }

    /// In all namespaces.
    pub async fn list(&self, resource: &Resource) -> Result<Vec<Value>, Error> {
        let list = self.api(resource, "").list(&ListParams::default()).await;
        let list = list.map_err(|error| Error::new("list", resource.plural.to_string(), error))?;
        Ok(list.into_iter().map(|object| to_json(resource, object)).collect())
    }

    /// Server-side apply, taking over any field that another manager has.
    pub async fn apply(&self, resource: &Resource, object: &Value) -> Result<Value, Error> {
        let (api, name) = self.address(resource, object);
        let written = api.patch(name, &PatchParams::apply(self.manager).force(), &Patch::Apply(object)).await;
        finish("apply", resource, object, written)
    }

    /// What the live object would be with this one's whole `spec` in place of its own. Nothing is written.
    pub async fn try_spec(&self, resource: &Resource, object: &Value) -> Result<Value, Error> {
        let (api, name) = self.address(resource, object);
        let patch = serde_json::json!([{"op": "replace", "path": "/spec", "value": object["spec"]}]);
        let request = http::Request::patch(format!("{}/{name}?dryRun=All", api.resource_url()))
            .header(http::header::CONTENT_TYPE, "application/json-patch+json")
            .body(patch.to_string().into_bytes());
        let answer = async { self.kube.request(request.map_err(kube::Error::HttpError)?).await };
        finish("replace", resource, object, answer.await)
    }

    /// What [`Self::apply`] would answer. Nothing is stored.
    pub async fn try_apply(&self, resource: &Resource, object: &Value) -> Result<Value, Error> {
        let (api, name) = self.address(resource, object);
        let params = PatchParams::apply(self.manager).force().dry_run();
        finish("apply", resource, object, api.patch(name, &params, &Patch::Apply(object)).await)
    }

    /// A JSON merge patch.
    pub async fn merge(&self, resource: &Resource, object: &Value, patch: &Value) -> Result<Value, Error> {
        let (api, name) = self.address(resource, object);
        finish("patch", resource, object, api.patch(name, &self.merging(), &Patch::Merge(patch)).await)
    }

    /// Merges into the status. If `object` has a UID, a later object of the same name is not touched.
    pub async fn merge_status(
        &self,
        resource: &Resource,
        object: &Value,
        status: &Value,
    ) -> Result<Value, Error> {
        let (api, name) = self.address(resource, object);
        let mut patch = serde_json::json!({"status": status});
        if let Some(uid) = object["metadata"].get("uid") {
            patch["metadata"]["uid"] = uid.clone();
        }
        let written = api.patch_status(name, &self.merging(), &Patch::Merge(patch)).await;
        finish("set the status of", resource, object, written)
    }

    /// A POST to a subresource such as `binding` or `token`.
    pub async fn post(
        &self,
        resource: &Resource,
        object: &Value,
        subresource: &str,
        body: &Value,
    ) -> Result<Value, Error> {
        let (api, name) = self.address(resource, object);
        let answer = api.create_subresource(subresource, name, &PostParams::default(), body).await;
        answer.map_err(|error| {
            Error::new("post to", format!("{}/{subresource}", subject_of(resource, object)), error)
        })
    }

    /// Succeeds if the object is gone already. If `object` has a UID, a later one of that name is left.
    pub async fn delete(&self, resource: &Resource, object: &Value, grace: Option<u32>) -> Result<(), Error> {
        let (api, name) = self.address(resource, object);
        let uid = object["metadata"]["uid"].as_str().map(str::to_owned);
        let params = DeleteParams { grace_period_seconds: grace, ..DeleteParams::background() }
            .preconditions(kube::api::Preconditions { uid, resource_version: None });
        match api.delete(name, &params).await {
            Ok(_) => Ok(()),
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
            Err(error) => Err(Error::new("delete", subject_of(resource, object), error)),
        }
    }

    fn merging(&self) -> PatchParams {
        PatchParams { field_manager: Some(self.manager.to_owned()), ..PatchParams::default() }
    }

    fn address<'a>(&self, resource: &Resource, object: &'a Value) -> (kube::Api<DynamicObject>, &'a str) {
        (self.api(resource, text(object, "/metadata/namespace")), text(object, "/metadata/name"))
    }

    pub(crate) fn api(&self, resource: &Resource, namespace: &str) -> kube::Api<DynamicObject> {
        if resource.namespaced && !namespace.is_empty() {
            kube::Api::namespaced_with(self.kube.clone(), namespace, &resource.for_kube())
        } else {
            kube::Api::all_with(self.kube.clone(), &resource.for_kube())
        }
    }
}

fn finish(
    verb: &'static str,
    resource: &Resource,
    object: &Value,
    answer: kube::Result<DynamicObject>,
) -> Result<Value, Error> {
    answer
        .map(|written| to_json(resource, written))
        .map_err(|error| Error::new(verb, subject_of(resource, object), error))
}

fn subject_of(resource: &Resource, object: &Value) -> String {
    subject(resource, text(object, "/metadata/namespace"), text(object, "/metadata/name"))
}

fn subject(resource: &Resource, namespace: &str, name: &str) -> String {
    [&resource.kind, namespace, name]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("/")
}

/// The items of a list lack their kind, so it is filled in. Nothing here reads `managedFields`.
pub(crate) fn to_json(resource: &Resource, mut object: DynamicObject) -> Value {
    object.metadata.managed_fields = None;
    let mut json = object.data;
    json["apiVersion"] = resource.api_version.as_ref().into();
    json["kind"] = resource.kind.as_ref().into();
    json["metadata"] = serde_json::json!(object.metadata);
    json
}

/// Gives rustls its cryptography. Every TLS client and server needs this first; a second call does nothing.
#[allow(deprecated, reason = "ring lacks only post-quantum key exchange, and needs no CMake")]
pub fn enable_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
