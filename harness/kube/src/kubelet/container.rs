//! What is wrong with a container, whatever else the cluster holds.

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::image;
use super::refusal::Refusal;

pub fn refusal(pod: &Pod, container: &Container) -> Option<Refusal> {
    invalid_image(container).or_else(|| runs_as_root(pod, container)).or_else(|| empty_sub_path(container))
}

fn invalid_image(container: &Container) -> Option<Refusal> {
    let name = container.image.as_deref().filter(|name| !image::is_valid(name))?;
    let message = format!(
        "Failed to apply default image tag {name:?}: couldn't parse image name {name:?}: invalid reference format"
    );
    Some(Refusal { waiting: Some("InvalidImageName"), event: "InspectFailed", message })
}

/// The user that the image itself names is not known.
fn runs_as_root(pod: &Pod, container: &Container) -> Option<Refusal> {
    let (own, shared) = (container.security_context.as_ref(), pod.spec.as_ref()?.security_context.as_ref());
    let non_root = own.and_then(|it| it.run_as_non_root).or_else(|| shared?.run_as_non_root)?;
    let user = own.and_then(|it| it.run_as_user).or_else(|| shared?.run_as_user)?;
    let [name, namespace, uid] = [&pod.metadata.name, &pod.metadata.namespace, &pod.metadata.uid]
        .map(|it| it.as_deref().unwrap_or_default());
    (non_root && user == 0).then(|| {
        Refusal::config(format!(
            "container's runAsUser breaks non-root policy (pod: \"{name}_{namespace}({uid})\", container: {})",
            container.name
        ))
    })
}

fn empty_sub_path(container: &Container) -> Option<Refusal> {
    let has_value = |name: &str| match container.env.iter().flatten().rfind(|it| it.name == name) {
        Some(variable) => {
            variable.value_from.is_some() || variable.value.as_ref().is_some_and(|it| !it.is_empty())
        }
        // It may be an entry of a whole ConfigMap or Secret, or one that the kubelet sets for a Service.
        None => {
            container.env_from.iter().flatten().next().is_some()
                || name.contains("_SERVICE_")
                || name.contains("_PORT")
        }
    };
    let expressions = container.volume_mounts.iter().flatten().filter_map(|it| it.sub_path_expr.as_deref());
    let uses = expressions.flat_map(|it| it.split("$$")).flat_map(|it| it.split("$(").skip(1));
    let missing = uses.filter_map(|rest| Some(rest.split_once(')')?.0)).find(|name| !has_value(name))?;
    Some(Refusal::config(format!("missing value for {missing}")))
}

/// A raw disk cannot be mounted, and a file system is no device. `mode` is the claim's `volumeMode`.
pub fn wrong_volume_mode(pod: &PodSpec, claim: &str, mode: &str) -> Option<Refusal> {
    let mut volumes = pod.volumes.iter().flatten();
    let name = &volumes
        .find(|it| it.persistent_volume_claim.as_ref().is_some_and(|it| it.claim_name == claim))?
        .name;
    let mut containers = pod.init_containers.iter().flatten().chain(&pod.containers);
    let (list, is_wrong) = match mode {
        "Block" => (
            "volumeMounts",
            containers.any(|it| it.volume_mounts.iter().flatten().any(|it| it.name == *name)),
        ),
        _ => (
            "volumeDevices",
            containers.any(|it| it.volume_devices.iter().flatten().any(|it| it.name == *name)),
        ),
    };
    let cause = format!("volume {name} has volumeMode {mode}, but is specified in {list}");
    is_wrong.then(|| Refusal::mount(format!("Unable to attach or mount volumes: {cause}")))
}

/// A probe that cannot be run. The kubelet drops such a result, so a liveness probe restarts nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProbeError {
    pub message: String,
    pub never_started: bool,
    pub never_ready: bool,
}

/// A port's name counts only in the container that declares it.
pub fn probe_errors(container: &Container) -> Vec<ProbeError> {
    let probes = [
        ("Startup", &container.startup_probe),
        ("Readiness", &container.readiness_probe),
        ("Liveness", &container.liveness_probe),
    ];
    let errors = probes.into_iter().filter_map(|(kind, probe)| {
        let probe = probe.as_ref()?;
        let port = probe.http_get.as_ref().map(|it| &it.port).or(probe.tcp_socket.as_ref().map(|it| &it.port));
        let IntOrString::String(name) = port? else { return None };
        let declared = container.ports.iter().flatten().any(|it| it.name.as_ref() == Some(name));
        (!declared).then(|| ProbeError {
            message: format!(
                "{kind} probe errored and resulted in unknown state: strconv.Atoi: parsing {name:?}: invalid syntax"
            ),
            never_started: kind == "Startup",
            never_ready: kind != "Liveness",
        })
    });
    errors.collect()
}
