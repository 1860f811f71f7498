//! What a pod says of the helm-controller in it.

use serde_json::Value;
use upgauge_kube::object::{items, label, text};

pub fn is_helm_controller(pod: &Value) -> bool {
    label(pod, "app").is_some_and(|app| app.starts_with("helm-controller"))
}

/// Names the present run of the pod's first container.
pub fn run(pod: &Value) -> Option<String> {
    let status = &pod["status"]["containerStatuses"][0];
    status["state"]["running"]
        .is_object()
        .then(|| format!("{}#{}", text(pod, "/metadata/uid"), status["restartCount"]))
}

/// Whether the pod has a helm-controller that the observers would not follow.
pub fn is_out_of_reach(pod: &Value) -> bool {
    let is_one = |it: &Value| {
        text(it, "/image").rsplit('/').next().is_some_and(|it| it.starts_with("helm-controller"))
    };
    let followed = usize::from(is_helm_controller(pod));
    pod["status"]["phase"] == "Running" && items(pod, "/spec/containers").iter().skip(followed).any(is_one)
}

/// Without these lines no Helm action is seen, and a rollback would pass for a quiet run.
pub fn logs_actions(pod: &Value) -> bool {
    let words: Vec<&str> = items(pod, "/spec/containers/0/args").iter().filter_map(Value::as_str).collect();
    let joined = words.join("=");
    !joined.contains("--log-encoding=console") && !joined.contains("--log-level=error")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_controller_that_cannot_be_followed_is_noticed() {
        let pod = |app: &str, args: &[&str]| {
            json!({"metadata": {"labels": {"app": app}}, "status": {"phase": "Running"},
                "spec": {"containers": [{"image": "ghcr.io/fluxcd/helm-controller:v1.6.3", "args": args}]}})
        };
        assert!(is_out_of_reach(&pod("flux", &[])) && !is_out_of_reach(&pod("helm-controller-a", &[])));
        assert!(
            logs_actions(&pod("", &["--log-level=info"]))
                && !logs_actions(&pod("", &["--log-level", "error"]))
        );
    }
}
