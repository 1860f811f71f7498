use serde_json::{Value, json};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict::{Fail, Pass};

use crate::run::Run;
use crate::upgrade::{chart, clean, expect, failed, ready, rendered};

const NAME: &str = "rolls-back";

fn back(release: Value) -> Run {
    let mut run = clean();
    let definition = upgauge_check::default_checks().into_iter().find(|it| it.name == NAME).unwrap();
    run.spec.checks = vec![definition.check(None)];
    run.moment(115.0, "rollback").deploy(115.0, true).object(116.0, chart("web", "1.0.0"));
    run.upgrade("web", 116.05, 1.0).object(117.0, release).clone()
}

fn claim(name: &str) -> Value {
    rendered("v1", "PersistentVolumeClaim", name, json!({}))
}

#[test]
fn the_old_ref_must_converge_again() {
    expect(&back(ready("web", "1.0.0", "old")), NAME, Pass, "came back");
    expect(&back(failed("web", "1.0.0")), NAME, Fail, "field is immutable, on the way back");
    expect(&back(ready("web", "2.0.0", "old")), NAME, Fail, "is Ready at 2.0.0");
}

#[test]
fn only_the_loss_of_state_that_the_old_ref_had_fails() {
    let deleting = |name, made| {
        back(ready("web", "1.0.0", "old"))
            .object(made, claim(name))
            .event(116.5, Event::Deleted(claim(name)))
            .clone()
    };
    expect(&deleting("data", 3.0), NAME, Fail, "PersistentVolumeClaim/a/data was deleted");
    expect(&deleting("cache", 11.5), NAME, Pass, "came back");
}
