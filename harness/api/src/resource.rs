//! Where the objects of a kind are found.

use std::borrow::Cow;

use kube::core::ApiResource;
use serde_json::Value;
use upgauge_kube::object::{items, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub api_version: Cow<'static, str>,
    pub kind: Cow<'static, str>,
    pub plural: Cow<'static, str>,
    pub namespaced: bool,
}

pub static API_SERVICE: Resource = Resource::global("apiregistration.k8s.io/v1", "APIService", "apiservices");
pub static CLAIM: Resource = Resource::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub static CONFIG_MAP: Resource = Resource::namespaced("v1", "ConfigMap", "configmaps");
pub static CRD: Resource =
    Resource::global("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
pub static EXTERNAL_ARTIFACT: Resource =
    Resource::namespaced("source.toolkit.fluxcd.io/v1", "ExternalArtifact", "externalartifacts");
pub static HELM_RELEASE: Resource =
    Resource::namespaced("helm.toolkit.fluxcd.io/v2", "HelmRelease", "helmreleases");
pub static MUTATING_WEBHOOKS: Resource = Resource::global(
    "admissionregistration.k8s.io/v1",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
);
pub static NAMESPACE: Resource = Resource::global("v1", "Namespace", "namespaces");
pub static NODE: Resource = Resource::global("v1", "Node", "nodes");
pub static POD: Resource = Resource::namespaced("v1", "Pod", "pods");
pub static SECRET: Resource = Resource::namespaced("v1", "Secret", "secrets");
pub static SERVICE: Resource = Resource::namespaced("v1", "Service", "services");
pub static SERVICE_ACCOUNT: Resource = Resource::namespaced("v1", "ServiceAccount", "serviceaccounts");
pub static STORAGE_CLASS: Resource = Resource::global("storage.k8s.io/v1", "StorageClass", "storageclasses");
pub static VALIDATING_WEBHOOKS: Resource = Resource::global(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
pub static VOLUME: Resource = Resource::global("v1", "PersistentVolume", "persistentvolumes");

impl Resource {
    pub const fn namespaced(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self::known(api_version, kind, plural, true)
    }

    pub const fn global(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self::known(api_version, kind, plural, false)
    }

    const fn known(
        api_version: &'static str,
        kind: &'static str,
        plural: &'static str,
        namespaced: bool,
    ) -> Self {
        Self {
            api_version: Cow::Borrowed(api_version),
            kind: Cow::Borrowed(kind),
            plural: Cow::Borrowed(plural),
            namespaced,
        }
    }

    /// What a CustomResourceDefinition serves: its storage version if it can, or else any other.
    pub fn of_crd(crd: &Value) -> Option<Self> {
        let served = items(crd, "/spec/versions").iter().filter(|version| version["served"] == true);
        let version = served.max_by_key(|version| version["storage"] == true)?;
        Some(Self {
            api_version: format!("{}/{}", text(crd, "/spec/group"), text(version, "/name")).into(),
            kind: text(crd, "/spec/names/kind").to_owned().into(),
            plural: text(crd, "/spec/names/plural").to_owned().into(),
            namespaced: crd["spec"]["scope"] == "Namespaced",
        })
    }

    pub(crate) fn from_discovery(found: ApiResource, namespaced: bool) -> Self {
        Self {
            api_version: found.api_version.into(),
            kind: found.kind.into(),
            plural: found.plural.into(),
            namespaced,
        }
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub(crate) fn for_kube(&self) -> ApiResource {
        ApiResource {
            group: self.group().to_owned(),
            version: self.api_version.rsplit('/').next().unwrap_or_default().to_owned(),
            api_version: self.api_version.to_string(),
            kind: self.kind.to_string(),
            plural: self.plural.to_string(),
        }
    }
}
