use crate::project::Project;

#[test]
fn a_scenario_is_yaml_1_2_though_helm_would_refuse_it() {
    let text = "upgauge: 1\nname: a\nx-waits: &soak.short 1s\nx-empty: {a:}\n\t\nsteps:\n-\tsoak: *soak.short\n\
        checks: [{name: a, state: {object: Pod, never: {}}}]\n";
    assert_eq!(Project::empty().file("scenario.yaml", text).scenario().plans[0].steps[0].title, "soak 1s");
}
