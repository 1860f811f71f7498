use serde_json::json;
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::plan::{Assumption, Topic};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict;

use crate::run::object;
use crate::upgrade::{clean, rendered, with};

#[test]
fn a_pass_names_what_this_upgrade_has_and_the_run_could_not_try() {
    let pods = |image: &str| json!({"spec": {"template": {"spec": {"containers": [{"image": image}]}}}});
    let hook = rendered("batch/v1", "Job", "crds", json!({}));
    let hook = with(hook, "/metadata/annotations", json!({"helm.sh/hook": "pre-upgrade"}));
    let open = json!({"openAPIV3Schema": {"x-kubernetes-preserve-unknown-fields": true}});
    let stub = json!({"spec": {"names": {"kind": "Thing"}, "versions": [{"schema": open}]}});
    let text = "Kustomization/flux-system/other is left out by --only".to_owned();
    let mut run = clean();
    run.object(3.0, rendered("apps/v1", "Deployment", "app", pods("app:1")))
        .object(3.0, rendered("apps/v1", "Deployment", "cache", pods("cache:1")))
        .object(3.0, object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things", stub))
        .object(3.0, rendered("a.example/v1", "Thing", "one", json!({})))
        .object(
            3.0,
            rendered("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "inject", json!({})),
        )
        .object(11.2, hook.clone())
        .event(11.4, Event::Deleted(hook))
        .object(11.5, rendered("apps/v1", "Deployment", "app", pods("app:2")));
    assert_eq!(run.judge().not_tested, [""; 0], "real pods leave none of this untried");

    run.event(1.0, Event::Component(Component::built_in("kubelet", Fidelity::Simulated)));
    let lines = run.event(1.0, Event::Assumed(Assumption { topic: Topic::Assumed, text })).judge().not_tested;
    let names = Vec::from_iter(lines.iter().filter_map(|line| Some(line.split_once(": ")?.1)));
    assert_eq!(names, ["app:2", "crds", "inject", "Thing", "Thing", "Kustomization/flux-system/other"]);
    assert!(lines[1].contains("hook Jobs") && lines[6].contains("installed on a new cluster"), "{lines:#?}");
}

#[test]
fn a_run_that_leaves_out_a_part_of_the_change_does_not_pass() {
    let text = "HelmRelease/shop/db is left out and not tested, though the change touches it".to_owned();
    let mut run = clean();
    assert_eq!(run.judge().verdict, Verdict::Pass);
    let result =
        run.event(1.0, Event::Assumed(Assumption { topic: Topic::Untested, text: text.clone() })).judge();
    assert_eq!((result.verdict, result.reason), (Verdict::Inconclusive, Some(text)));
}
