//! Flux's controllers as containers.

use serde_json::{Value, json};
use upgauge_kube::object::{items, text};
use upgauge_model::component::{Component, Fidelity};

use super::options::Options;
use crate::error::Error;
use crate::flux;
use crate::setup::Image;

pub const LEADER_ELECTION: &str = "--enable-leader-election";
/// On the pods of the Deployments that went through [`fit`].
const ANNOTATION: &str = "upgauge.invalid/flux-controller";

/// Makes a fault mean what it does on `local`. A lease would add 15 s to a restart whatever the time scale,
/// and a liveness probe would end a pause.
pub fn fit(objects: &mut [Value], mapped: &[Image], options: &Options) {
    for deployment in objects.iter_mut().filter(|object| object["kind"] == "Deployment") {
        deployment["spec"]["template"]["metadata"]["annotations"][ANNOTATION] = json!("true");
        let container = &mut deployment["spec"]["template"]["spec"]["containers"][0];
        let image = text(container, "/image");
        if !mapped.iter().any(|it| it.mapping.matches(image)) {
            container["image"] = options.mirrored(image).into();
        }
        container["args"] =
            items(container, "/args").iter().filter(|arg| *arg != LEADER_ELECTION).cloned().collect();
        if let Some(container) = container.as_object_mut() {
            container.remove("livenessProbe");
        }
        // It is found ready sooner, and unready after the same 30 s as by default.
        container["readinessProbe"]["periodSeconds"] = json!(1);
        container["readinessProbe"]["failureThreshold"] = json!(30);
    }
}

pub fn is_one(pod: &Value) -> bool {
    pod["metadata"]["namespace"] == flux::NAMESPACE && pod["metadata"]["annotations"][ANNOTATION].is_string()
}

/// The release image that a container has started from.
pub fn release(image: &str, status: &Value) -> Component {
    let last = image.rsplit('/').next().unwrap_or(image);
    let (name, tag) = last.split_once(':').unwrap_or((last, "latest"));
    Component {
        name: name.to_owned(),
        version: tag.to_owned(),
        fidelity: Fidelity::Upstream,
        source: Some("release image".to_owned()),
        digest: status["imageID"].as_str().and_then(|id| id.rsplit('@').next()).map(str::to_owned),
    }
}

pub fn check_pull(image: &str, status: &Value) -> Result<(), Error> {
    let waiting = &status["state"]["waiting"];
    if !["ErrImagePull", "ImagePullBackOff", "InvalidImageName"].contains(&text(waiting, "/reason")) {
        return Ok(());
    }
    Err(Error::Other(format!(
        "the node cannot pull {image}: {}\n\
         Name a registry that has it with --registry-mirror, or set UPGAUGE_NO_REGISTRY=1 to do without images.",
        text(waiting, "/message")
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_image_is_recorded_with_its_digest_and_a_failed_pull_has_a_cure() {
        let image = "mirror.example:5000/fluxcd/helm-controller:v1.5.5";
        let running = json!({"imageID": "mirror.example:5000/fluxcd/helm-controller@sha256:ab"});
        let Component { name, version, digest, .. } = release(image, &running);
        assert_eq!([name, version, digest.unwrap()], ["helm-controller", "v1.5.5", "sha256:ab"]);
        assert!(check_pull(image, &running).is_ok());
        let stuck = json!({"state": {"waiting": {"reason": "ErrImagePull", "message": "no such host"}}});
        let error = check_pull(image, &stuck).unwrap_err().to_string();
        assert!(error.contains("no such host") && error.contains("--registry-mirror"));
    }
}
