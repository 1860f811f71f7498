//! Recognises the repository's own Flux, which upgauge reads and does not install.

use serde_json::{Value, json};
use upgauge_kube::object::{Key, label, text};
use upgauge_kube::selector::glob;
use upgauge_model::plan::{Content, Files};

use super::tree::{KustomizationTree, references};
use crate::objects;

pub const CONTROLLERS: [&str; 3] = ["helm-controller", "kustomize-controller", "source-controller"];
pub const CONTAINER: &str = "/spec/template/spec/containers/0";

pub fn image(deployment: &Value) -> &str {
    deployment.pointer(CONTAINER).map_or("", |container| text(container, "/image"))
}

pub fn controller(deployment: &Value) -> Option<&'static str> {
    let image = (deployment["kind"] == "Deployment").then(|| image(deployment))?;
    CONTROLLERS.into_iter().find(|name| glob(&format!("*flux*/{name}*"), image))
}

/// Whether `flux install` would have made it.
pub fn is_flux(object: &Value) -> bool {
    let kinds = [
        "ClusterRole",
        "ClusterRoleBinding",
        "CustomResourceDefinition",
        "Deployment",
        "NetworkPolicy",
        "ResourceQuota",
        "Service",
        "ServiceAccount",
    ];
    controller(object).is_some()
        || text(object, "/spec/group").ends_with(".toolkit.fluxcd.io")
        || label(object, "app.kubernetes.io/part-of") == Some("flux")
            && kinds.contains(&text(object, "/kind"))
}

/// Until it is bootstrapped, a repository has an empty `gotk-components.yaml` and its flags only as patches.
/// This content gives the patches something to apply to, for planning alone.
pub fn outline(path: &str, content: &Content) -> Option<Content> {
    let deployment = |name: &str| {
        let container =
            json!({"name": "manager", "image": format!("fluxcd/{name}"), "args": ["--log-level=info"]});
        let labels = json!({"app.kubernetes.io/part-of": "flux"});
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"namespace": objects::FLUX_NAMESPACE, "name": name, "labels": labels},
            "spec": {"template": {"spec": {"containers": [container]}}},
        })
    };
    let is_empty =
        path.ends_with("/gotk-components.yaml") && !String::from_utf8_lossy(&content.0).contains("kind:");
    is_empty.then(|| Content(objects::stream(&CONTROLLERS.map(deployment)).into_bytes()))
}

/// Such a release's chart is looked at even if the run leaves the release out.
pub fn may_install_flux(release: &Value) -> bool {
    let sources =
        references(release).into_iter().filter(|key| key.kind != "GitRepository").map(|key| key.name);
    let own = ["/metadata/name", "/spec/chart/spec/chart"].map(|it| text(release, it).to_owned());
    sources.chain(own).any(|name| name.contains("flux"))
}

pub fn chart_may_install_flux(chart: &Files) -> bool {
    let texts = chart
        .iter()
        .filter(|(path, _)| path.ends_with("ml"))
        .filter_map(|(_, it)| str::from_utf8(&it.0).ok());
    texts.into_iter().any(|text| {
        text.contains("kind: FluxInstance")
            || text.contains("/helm-controller")
            || text.contains("/kustomize-controller")
    })
}

impl KustomizationTree {
    /// Whether this is a HelmRelease whose chart has Flux's controllers.
    pub fn installs_flux(&self, key: &Key) -> bool {
        let rendered = self.releases.get(key).and_then(|release| release.objects()).unwrap_or_default();
        rendered.iter().any(|it| controller(it).is_some())
    }

    /// Flux's controllers, CRDs and FluxInstances, whether kustomize or Helm renders them.
    pub fn own_flux(&self) -> impl Iterator<Item = &Value> {
        let rendered = self.releases.values().filter_map(|release| release.objects()).flatten();
        self.objects().chain(rendered).filter(|it| is_flux(it) || it["kind"] == "FluxInstance")
    }

    /// The spec of each FluxInstance. The `flux-instance` chart takes it as a value, which serves if there is no chart.
    pub fn instances(&self) -> Vec<&Value> {
        let is_unrendered =
            |it: &&Value| self.releases.get(&Key::of(it)).is_none_or(|it| it.objects().is_none());
        let releases = self.active_releases().filter(|it| may_install_flux(it)).filter(is_unrendered);
        let given = releases.map(|it| &it["spec"]["values"]["instance"]).filter(|it| it.is_object());
        self.own_flux().filter(|it| it["kind"] == "FluxInstance").map(|it| &it["spec"]).chain(given).collect()
    }
}
