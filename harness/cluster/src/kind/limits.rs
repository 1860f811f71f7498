//! What only the `local` cluster can do. Each function gives the reason, if there is one.

use serde_json::{Value, json};
use upgauge_kube::object::{Key, items, text};
use upgauge_kube::selector::Selector;
use upgauge_model::plan::{Action, CasePlan, PodBehaviour, Simulation};

use super::{archive, linkage, workload};
use crate::setup::Image;

pub(super) const EXISTING: &str = "`existing` changes pods that are running";
pub(super) const WEBHOOK: &str = "it simulates a webhook";

/// The `simulate` rules for pods, in the order in which they were made.
pub(super) type Rules = Vec<(Selector, PodBehaviour)>;

pub(super) fn rule_for(rules: &Rules, pod: &Value) -> Option<PodBehaviour> {
    rules.iter().rfind(|(pods, _)| pods.matches(pod)).map(|(_, behaviour)| *behaviour)
}

/// As far as the plan shows. What a chart's pods are like comes out only when they appear.
pub fn of_plan(plan: &CasePlan, images: &[Image]) -> Option<String> {
    if let Some(nodes) = plan.nodes.filter(|nodes| *nodes != 1) {
        return Some(format!("it asks for {nodes} nodes, and kind has one"));
    }
    let mut rules = Rules::new();
    let mut of_action = |action: &Action| {
        let objects = match action {
            Action::Simulate(Simulation::Webhook { .. }) => return Some(WEBHOOK.to_owned()),
            Action::Simulate(Simulation::Pods { existing: true, .. }) => return Some(EXISTING.to_owned()),
            Action::Simulate(Simulation::Pods { pods, behaviour, .. }) => {
                rules.push((pods.clone(), *behaviour));
                return None;
            }
            Action::Create { objects, .. } => objects,
            Action::Deploy(deploy) => &deploy.objects,
            _ => return None,
        };
        objects.iter().filter_map(pod_of).find_map(|pod| of_rule(&pod, rule_for(&rules, &pod)?))
    };
    images.iter().find_map(of_mapping).or_else(|| plan.steps.iter().find_map(|step| of_action(&step.action)))
}

/// The object if it is a pod, or one like those that it will make.
fn pod_of(object: &Value) -> Option<Value> {
    let (kind, name) = (text(object, "/kind"), text(object, "/metadata/name"));
    let mut pod = match kind {
        "Pod" => return Some(object.clone()),
        "DaemonSet" | "Deployment" | "Job" | "StatefulSet" => object["spec"]["template"].clone(),
        _ => return None,
    };
    let mut labels = pod["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    labels.extend((kind == "Job").then(|| ("batch.kubernetes.io/job-name".to_owned(), json!(name))));
    let metadata =
        json!({"namespace": object["metadata"]["namespace"], "name": format!("{name}-*"), "labels": labels});
    pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"]});
    Some(pod)
}

/// An image has to be in the node before its pod is, so its whole name must be known.
pub(super) fn of_mapping(image: &Image) -> Option<String> {
    let name = &image.mapping.image;
    if name.contains(['*', '@']) || name.rsplit('/').next().is_none_or(|last| !last.contains(':')) {
        return Some(format!("the mapping of {name} names no single tag; on kind, map each NAME:TAG"));
    }
    linkage::loader(&image.program)
        .err()
        .map(|error| format!("the program of {name} cannot be an image: {error}"))
}

/// Why the container would not run the program that its image is mapped to.
pub(super) fn of_container(pod: &Value, container: &Value, image: &Image) -> Option<String> {
    let commands = archive::commands(&image.program);
    let starts_it = container["command"][0]
        .as_str()
        .is_none_or(|word| image.leading_args.is_empty() && commands.iter().any(|it| it == word));
    let fault = if container["image"] != image.mapping.image.as_str() {
        "names it by a digest".to_owned()
    } else if container["imagePullPolicy"] == "Always" {
        "always pulls it".to_owned()
    } else if !starts_it {
        format!("has the command {}, which is not the mapped program", container["command"][0])
    } else {
        return None;
    };
    Some(format!("{} is mapped, but {} {fault}", image.mapping.image, Key::of(pod)))
}

/// Why the pod cannot really behave so.
pub(super) fn of_rule(pod: &Value, behaviour: PodBehaviour) -> Option<String> {
    let containers = items(pod, "/spec/containers");
    let probed = containers.iter().any(|it| it["readinessProbe"]["tcpSocket"]["port"] == workload::PORT);
    let policy = pod["spec"]["restartPolicy"].as_str().unwrap_or("Always");
    let fault = match (containers.iter().find(|it| it["image"] != workload::IMAGE), behaviour) {
        (Some(other), _) => format!("runs {}, not {}", text(other, "/image"), workload::IMAGE),
        (_, PodBehaviour::ReadyAfter(seconds)) if seconds > 0.0 && !probed => {
            format!("has no readiness probe of TCP port {}", workload::PORT)
        }
        (_, PodBehaviour::FailAfter(_)) if policy != "Never" => "would be restarted when it fails".to_owned(),
        (_, PodBehaviour::SucceedAfter(_)) if policy == "Always" => {
            "would be restarted when it ends".to_owned()
        }
        _ => return None,
    };
    Some(format!("a `simulate` step selects {}, which {fault}", Key::of(pod)))
}

#[cfg(test)]
mod tests {
    use upgauge_model::component::{Component, Fidelity};
    use upgauge_model::plan::{Executable, ImageMapping, Overrides, Step};

    use super::*;

    fn image(name: &str) -> Image {
        let program = std::env::current_exe().unwrap();
        let executable = Executable::Path(program.clone());
        let mapping = ImageMapping { image: name.into(), executable, overrides: Overrides::default() };
        Image {
            mapping,
            program,
            leading_args: Vec::new(),
            component: Component::built_in(name, Fidelity::User),
        }
    }

    fn of_steps(behaviour: PodBehaviour, existing: bool, container: Value) -> Option<String> {
        let pods = Selector { labels: [("app".into(), "a".into())].into(), ..Selector::all("", "Pod") };
        let template = json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [container]}});
        let deployment = json!({"kind": "Deployment", "metadata": {"namespace": "n", "name": "a"}, "spec": {"template": template}});
        let steps = [
            Action::Simulate(Simulation::Pods { pods, behaviour, existing }),
            Action::Create { objects: vec![deployment], wait: false },
        ];
        let steps = steps.map(|action| Step { title: String::new(), moment: None, deadline: 1.0, action });
        of_plan(&CasePlan { steps: steps.into(), ..CasePlan::default() }, &[])
    }

    #[test]
    fn a_rule_needs_local_unless_the_workload_can_really_obey_it() {
        let slow = PodBehaviour::ReadyAfter(3.0);
        let probed = json!({"image": workload::IMAGE, "readinessProbe": {"tcpSocket": {"port": 8080}}});
        assert_eq!(of_steps(slow, false, probed.clone()), None);
        assert_eq!(of_steps(PodBehaviour::Crash, false, json!({"image": workload::IMAGE})), None);
        for (reason, expected) in [
            (of_steps(slow, true, probed.clone()), "`existing`"),
            (of_steps(slow, false, json!({"image": "nginx:1"})), "runs nginx:1"),
            (of_steps(slow, false, json!({"image": workload::IMAGE})), "no readiness probe"),
            (of_steps(PodBehaviour::FailAfter(1.0), false, probed), "would be restarted"),
        ] {
            assert!(reason.as_ref().is_some_and(|reason| reason.contains(expected)), "{reason:?}");
        }
    }

    #[test]
    fn a_mapping_needs_one_tag() {
        assert_eq!(of_mapping(&image("registry:5000/operator:v1")), None);
        for name in ["operator", "registry:5000/operator", "operator:v1.*", "operator@sha256:00"] {
            assert!(of_mapping(&image(name)).is_some(), "{name}");
        }
    }

    #[test]
    fn a_container_that_would_run_something_else_than_its_mapping_is_noticed() {
        let mapped = image("operator:v1");
        let [_, at_root, _] = archive::commands(&mapped.program);
        let reason = |container: Value| of_container(&json!({}), &container, &mapped);
        assert_eq!(reason(json!({"image": "operator:v1", "command": [at_root]})), None);
        assert!(reason(json!({"image": "operator:v1", "command": ["/bin/sh"]})).is_some());
        assert!(reason(json!({"image": "operator:v1", "imagePullPolicy": "Always"})).is_some());
        assert!(reason(json!({"image": "operator:v1@sha256:00"})).is_some());
    }
}
