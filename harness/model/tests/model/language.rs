//! What each step, check and platform key becomes in a plan.

use serde_json::{Value, json};
use upgauge_model::component::Fidelity;
use upgauge_model::plan::{Action, Executable};
use upgauge_model::yaml;

use crate::project::{CONFIG_MAP, Project, actions};

#[test]
fn steps_become_actions() {
    let pod = json!({"kind": "Pod"});
    let job = json!({"kind": "Pod", "group": "", "namespace": "n", "name": "j-*", "labels": {"batch.kubernetes.io/job-name": "j"}});
    let pods = |pods: &Value, behaviour: Value| json!({"simulate": {"pods": {"pods": pods, "behaviour": behaviour, "existing": false}}});
    let table = [
        ("apply: {delete: Pod}", json!({"delete": {"objects": pod, "wait": true}})),
        (
            "apply: {reconcile: Pod, force: true}",
            json!({"reconcile": {"objects": pod, "force": true, "wait": true}}),
        ),
        ("simulate: {jobs: n/j, outcome: hang}", pods(&job, json!({"readyAfter": 0.0}))),
        ("simulate: {jobs: n/j, outcome: fail, after: 1m}", pods(&job, json!({"failAfter": 30.0}))),
        ("simulate: {jobs: n/j, outcome: succeed}", pods(&job, json!({"succeedAfter": 0.0}))),
        (
            "simulate: {pods: p, crash: true}",
            pods(&json!({"kind": "Pod", "group": "", "name": "p"}), json!("crash")),
        ),
        (
            "simulate: {object: Pod, status: {a: 1}, after: 4s}",
            json!({"simulate": {"status": {"objects": pod, "status": {"a": 1}, "after": 2.0}}}),
        ),
        ("simulate: {webhook: n/s}", json!({"simulate": {"webhook": {"namespace": "n", "service": "s"}}})),
        (
            "simulate: {origin: /a*, hang: true}",
            json!({"simulate": {"origin": {"path": "/a*", "response": "hang"}}}),
        ),
        (
            "fault: {pause: n/c}",
            json!({"fault": {"pause": {"kind": "Deployment", "group": "apps", "namespace": "n", "name": "c"}}}),
        ),
        (
            "fault: {git: a*, status: 503, delay: 2s}",
            json!({"fault": {"source": {"kind": "git", "name": "a*", "response": {"answer": {"status": 503, "delay": 1.0}}}}}),
        ),
        (
            "wait: {object: A.b.io/n/*, count: 2, until: {X: absent, Y: {status: false, reason: R}, cel: 'true'}}",
            json!({"wait": {
                "subject": {"objects": {"kind": "A", "group": "b.io", "namespace": "n", "name": "*"}}, "count": 2,
                "until": {"conditions": {"X": {"status": "absent"}, "Y": {"status": "False", "reason": "R"}}, "cel": "true"},
            }}),
        ),
    ];
    for (step, expected) in table {
        assert_eq!(
            actions(&Project::new(&format!("timeScale: 2\nsteps:\n  - {step}")).plan()),
            [expected],
            "{step}"
        );
    }
}

#[test]
fn checks_become_rules() {
    let bounds = |min: Option<f64>, max: Option<f64>| json!({"min": min, "max": max});
    let table = [
        ("hold: {release: a/b, span: 1m}", "/hold/bounds", bounds(None, Some(30.0))),
        (
            "hold: {release: a/b, dutyCycle: {min: 95%, max: 98.4%}}",
            "/hold/bounds",
            bounds(Some(95.0), Some(98.4)),
        ),
        ("hold: {release: {labels: {a: 1}}, queueing: 1m}", "/hold/releases/labels", json!({"a": "1"})),
        (
            "latency: {from: m, to: m.done, min: -1m, max: 0s}",
            "/latency/bounds",
            bounds(Some(-30.0), Some(0.0)),
        ),
        (
            "state: {object: Pod, eventually: {}, within: 1m}",
            "/state/mode",
            json!({"eventually": {"within": 30.0}}),
        ),
        ("state: {object: Pod, never: {}}", "/state/mode", json!("never")),
        ("unchanged: {object: Pod}", "/unchanged/fields", json!(["/spec"])),
        (
            r#"unchanged: {object: Pod, fields: ['a[0].b', 'l["a.b/c~"]']}"#,
            "/unchanged/fields",
            json!(["/a/0/b", "/l/a.b~1c~0"]),
        ),
        ("count: {revisions: a/b, exactly: 2}", "/count/bounds", bounds(Some(2.0), Some(2.0))),
        (
            "count: {actions: a/b, outcome: timeout, max: 0}",
            "/count/what/actions/outcomes",
            json!(["timeout"]),
        ),
        ("count: {writes: all, per: 1h, max: 1}", "/count/per", json!(1800.0)),
        (
            "count: {writes: all, writer: 'a*', verbs: patch, noOp: true, max: 1}",
            "/count/what/writes",
            json!({"objects": null, "writer": "a*", "verbs": ["patch"], "noOp": true}),
        ),
    ];
    for (rule, pointer, expected) in table {
        let text = format!("timeScale: 2\nsteps: [{{soak: 1m, as: m}}]\nchecks:\n  - name: c\n    {rule}");
        let planned = serde_json::to_value(&Project::new(&text).plan().spec.checks[0].rule).unwrap();
        assert_eq!(planned.pointer(pointer), Some(&expected), "{rule}");
    }
}

#[test]
fn moments_follow_those_that_they_wait_for() {
    let moments = "moments:\n  b: {object: Pod, since: a, changes: spec}\n  a: {object: Pod, becomes: {}}";
    let names: Vec<_> =
        Project::new(moments).plan().spec.moments.into_iter().map(|moment| moment.name).collect();
    assert_eq!(names, ["a", "b"]);
}

fn with_platform(scenario: &str) -> Project {
    let platform = "upgauge: 1
platform: mine
versions: [1.1, 1.10]
flux: {workers: 2, shards: {a: 1, b: 2}, controllers: [source]}
charts: [{path: chart, artifact: n/c, version: '${version}'}]
manifests: [{path: new.yaml, when: {version: 1.10}}]
images: [{image: op, path: bin, flags: {--x: null}}]";
    Project::new(&format!("platform: p/platform.yaml\n{scenario}"))
        .file("p/platform.yaml", platform)
        .file("p/new.yaml", format!("{CONFIG_MAP}data: ${{version}}"))
        .file("p/bin", "")
        .file("p/chart/Chart.yaml", "name: c\nversion: 0.0.0")
        .file("p/chart/.git/HEAD", "")
        .file("p/chart/templates/a.yaml", "${version}")
}

#[test]
fn each_hop_is_a_step_with_its_own_version() {
    let project =
        with_platform("images: [{image: cdi, fixture: fake-cdi}]\nsteps: [{deploy: [1.1, 1.10], as: up}]");
    let plan = project.plan();
    assert_eq!(
        plan.steps.iter().map(|step| step.moment.as_deref().unwrap()).collect::<Vec<_>>(),
        ["up", "up.2"]
    );
    let [Action::Deploy(old), Action::Deploy(new)] = [&plan.steps[0].action, &plan.steps[1].action] else {
        panic!()
    };
    assert_eq!((old.objects.len(), &new.objects[0]["data"]), (0, &json!("1.10")));
    let files = &new.artifacts[0].files;
    assert_eq!((files.len(), &files["templates/a.yaml"].0[..]), (2, &b"${version}"[..]));
    let chart = yaml::documents(str::from_utf8(&files["Chart.yaml"].0).unwrap()).unwrap();
    assert_eq!(chart, [json!({"name": "c", "version": "1.10", "appVersion": "1.10"})]);
    assert_eq!(
        (plan.components[0].version.as_str(), plan.components[0].fidelity),
        ("1.1 -> 1.10", Fidelity::User)
    );
    let programs: Vec<_> = plan.images.into_iter().map(|mapping| mapping.executable).collect();
    assert_eq!(programs, [Executable::Fixture("fake-cdi".into()), Executable::Path(project.path("p/bin"))]);
}

#[test]
fn flux_is_merged_in_layers() {
    let plan = with_platform(
        "timeScale: 60\nflux: {shards: {a: null, c: 3}}\nsteps: [{deploy: {flux: {workers: 9}}}]",
    )
    .plan();
    let shards: Vec<_> = plan.flux.shards.iter().map(|shard| (shard.name.as_str(), shard.workers)).collect();
    assert_eq!(shards, [("b", 2), ("c", 3)]);
    assert_eq!(
        (plan.flux.workers, plan.flux.source_controller, plan.flux.requeue_dependency),
        (Some(2), true, 0.5)
    );
    let setup = upgauge_model::plan::FluxSetup { workers: Some(9), ..plan.flux };
    assert_eq!(plan.steps[0].action, Action::DeployFlux { setup, wait: true });
}

#[test]
fn exec_runs_in_the_scenarios_folder() {
    let project = Project::new("steps: [{exec: [sleep, 1.10, ' a b']}]");
    let command = ["sleep", "1.10", " a b"].map(String::from).to_vec();
    assert_eq!(
        project.plan().steps[0].action,
        Action::Exec { command, dir: Some(project.0.path().to_owned()) }
    );
}
