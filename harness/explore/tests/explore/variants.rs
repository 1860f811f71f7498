//! Every variant is a scenario that loads, and means what its base meant.

use upgauge_explore::{BEGINS, Base, Harm, Upgrade, Variant, rank};
use upgauge_model::archive::read_folder;
use upgauge_model::plan::{Action, CasePlan, Content, Files};
use upgauge_model::scenario::{self, Library, Options, Origin};

use crate::{Run, repository};

/// With the files that the binary has inside it.
fn library() -> Library {
    let within = |dir: &'static str| {
        let files = read_folder(&repository(dir)).unwrap().into_iter();
        files.map(move |(path, content)| (format!("{dir}/{path}"), &*content.0.leak()))
    };
    let files = ["scenarios", "fixtures/cdi/manifests", "fixtures/platform"].into_iter().flat_map(within);
    Library::new(files.collect()).with_checks(upgauge_check::default_checks())
}

fn load(library: &Library, name: &str, text: String) -> CasePlan {
    let files = Files::from([("scenario.yaml".to_owned(), Content(text.clone().into_bytes()))]);
    let library = library.clone().with_scenario(name, files);
    let loaded = scenario::load(&library, &Origin::Builtin(name.to_owned()), &Options::default());
    let mut plans = loaded.unwrap_or_else(|problems| panic!("{problems}\n{text}")).plans;
    assert_eq!(plans.len(), 1);
    plans.remove(0)
}

fn base(name: &str) -> (Library, Base) {
    let files = read_folder(&repository(&format!("harness/cli/tests/data/explore/{name}"))).unwrap();
    let library = library().with_scenario(name, files);
    let script = scenario::script(&library, &Origin::Builtin(name.to_owned()), &Options::default());
    (library, Base::new(script.unwrap()).unwrap())
}

#[test]
fn each_shipped_case_is_written_again_with_the_same_steps_and_checks() {
    let (library, mut written) = (library(), 0);
    for name in library.scenarios() {
        let origin = Origin::Builtin(name.clone());
        for plan in scenario::load(&library, &origin, &Options::default()).unwrap().plans {
            let options = Options { case: vec![plan.spec.case.clone()], ..Options::default() };
            let Ok(base) = Base::new(scenario::script(&library, &origin, &options).unwrap()) else {
                continue;
            };
            let mut again = load(&library, &name, base.plain("again"));
            again.steps.retain(|step| !matches!(step.moment.as_deref(), Some(BEGINS | "unperturbed")));
            assert_eq!(again.steps[..plan.steps.len()], plan.steps, "{name}");
            assert_eq!(again.spec.checks[..plan.spec.checks.len()], plan.spec.checks, "{name}");
            assert_eq!(
                (&again.spec.parameters, &again.spec.moments),
                (&plan.spec.parameters, &plan.spec.moments)
            );
            assert!(again.spec.fails.is_empty());
            for upgrade in [Upgrade::Patient, Upgrade::LeftOut] {
                load(&library, &name, base.variant("again", &Variant { perturbations: vec![], upgrade }));
            }
            written += 1;
        }
    }
    assert!(written >= 30, "only {written} cases have an upgrade that can be told");
}

#[test]
fn each_perturbation_loads_with_the_upgrade_and_without() {
    for name in ["disks", "mixed", "quota"] {
        let ((library, base), run) = (base(name), Run::stored(&format!("{name}-plain")));
        let perturbations = run.derived().perturbations;
        let first = rank(&run.cast(), &run.derived(), 1).variants.remove(0);
        for perturbations in [perturbations, first] {
            let steps = |upgrade| {
                let text = base.variant(name, &Variant { perturbations: perturbations.clone(), upgrade });
                let steps = load(&library, name, text).steps;
                let begins = steps.iter().position(|step| step.moment.as_deref() == Some(BEGINS)).unwrap();
                Vec::from_iter(steps.into_iter().skip(begins).map(|step| step.action))
            };
            let only_waits = |action: &Action| matches!(action, Action::Soak(_) | Action::Settle(_));
            assert!(steps(Upgrade::LeftOut).iter().all(only_waits));
            assert!(!steps(Upgrade::AsWritten).iter().all(only_waits));
            assert!(!steps(Upgrade::Patient).iter().any(|it| matches!(it, Action::Wait { .. })));
        }
    }
}

#[test]
fn a_finding_has_only_its_checks_and_fails_on_a_warning_if_that_is_its_harm() {
    let (library, base) = base("disks");
    let variant = Variant::of(vec![Run::stored("disks-plain").perturbation("DataVolume")]);
    for (check, warning) in [("worker-hold", false), ("one-transition", true)] {
        let harm = Harm { check: check.to_owned(), object: None, message: String::new(), warning };
        let spec =
            load(&library, "disks", base.finding("found", &variant, &[harm], "If ${x}: \"y\" #z")).spec;
        assert_eq!(Vec::from_iter(spec.checks.iter().map(|it| it.name.as_str())), [check]);
        assert_eq!(spec.fail_on_warning, warning);
    }
}

#[test]
fn meanwhile_takes_no_step_on_which_a_later_one_could_depend() {
    for (step, cause) in [
        ("{settle: upgrade}", "`meanwhile` cannot hold the step `wait until the upgrade has converged`"),
        ("{meanwhile: [{soak: 1s}]}", "`meanwhile` cannot hold the step `meanwhile: soak 1s`"),
        ("{soak: 1s, as: later}", "a step under `meanwhile` cannot name a moment"),
    ] {
        let check = "{name: up, state: {object: Pod, eventually: {}}}";
        let text = format!("{{upgauge: 1, name: x, steps: [{{meanwhile: [{step}]}}], checks: [{check}]}}");
        let library = Library::default()
            .with_scenario("x", [("scenario.yaml".to_owned(), Content(text.into()))].into());
        let problems =
            scenario::load(&library, &Origin::Builtin("x".to_owned()), &Options::default()).unwrap_err();
        assert_eq!(problems[0].cause, cause);
    }
}
