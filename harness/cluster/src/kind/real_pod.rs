//! What is changed in a user's pod so that it runs on the one real node, and stays inside it.

use serde_json::Value;
use upgauge_kube::object::{items, text};

use super::options::{Options, is_loopback};

pub const CHANGES: &str = "real pods share one node, so they lose their placement rules and requests; \
                           they do not get the node's network, and reach nothing outside the cluster";
const LISTS: [&str; 2] = ["/initContainers", "/containers"];

/// A pod that `has_node` keeps the rules that name it.
pub fn fit(spec: &mut Value, has_node: bool, options: &Options) {
    let placement =
        ["affinity", "nodeSelector", "topologySpreadConstraints"].into_iter().filter(|_| !has_node);
    for field in placement.chain(["hostNetwork"]) {
        spec.as_object_mut().and_then(|fields| fields.remove(field));
    }
    for list in LISTS {
        for container in spec.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            // The kubelet then puts the last lines of a crashed container's log into its status.
            container["terminationMessagePolicy"] = "FallbackToLogsOnError".into();
            for name in ["cpu", "memory"] {
                if let Some(request) = container.pointer_mut(&format!("/resources/requests/{name}")) {
                    *request = "0".into();
                }
            }
            let image = text(container, "/image");
            let is_elsewhere =
                |image: &str| !is_loopback(registry(image)) && !image.starts_with("upgauge.invalid/");
            if is_elsewhere(image) && options.mirror.as_ref().is_none_or(|mirror| !image.starts_with(mirror))
            {
                container["image"] = options.mirrored(image).into();
            }
            if !options.registries && is_elsewhere(text(container, "/image")) {
                container["imagePullPolicy"] = "Never".into();
            }
        }
    }
}

pub fn registries(spec: &Value) -> impl Iterator<Item = &str> {
    LISTS.into_iter().flat_map(|list| items(spec, list)).map(|it| registry(text(it, "/image")))
}

fn registry(image: &str) -> &str {
    image.split_once('/').map_or("", |(host, _)| host)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_real_pod_fits_the_node_and_pulls_only_where_it_may() {
        let fitted = |image: &str, options: &Options| {
            let container =
                json!({"image": image, "resources": {"requests": {"cpu": "8"}, "limits": {"cpu": "8"}}});
            let mut spec =
                json!({"hostNetwork": true, "nodeSelector": {"gpu": "yes"}, "containers": [container]});
            fit(&mut spec, false, options);
            let once = spec.clone();
            fit(&mut spec, false, options);
            assert_eq!((&spec, spec.as_object().unwrap().len()), (&once, 1));
            spec["containers"][0].take()
        };
        let offline = Options::default();
        let public = fitted("example.com/app:1", &offline);
        assert_eq!(public["imagePullPolicy"], "Never");
        assert_eq!(public["resources"], json!({"requests": {"cpu": "0"}, "limits": {"cpu": "8"}}));
        assert_eq!(fitted("127.0.0.1:5000/app:1", &offline)["imagePullPolicy"], Value::Null);

        let mirrored = Options { mirror: Some("mirror.example/all".into()), registries: true, ..offline };
        assert_eq!(fitted("example.com/app:1", &mirrored)["image"], "mirror.example/all/app:1");
        assert_eq!(fitted("localhost:5000/app:1", &mirrored)["image"], "localhost:5000/app:1");
    }
}
