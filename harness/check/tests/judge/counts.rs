//! The `count` check.

use serde_json::json;
use upgauge_model::check::{Bounds, CountRule, Counted, HelmAction, Outcome, Rule};
use upgauge_model::recording::{AuditWrite, Event, Source};
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass};

use crate::run::*;

fn count(what: Counted, bounds: Bounds) -> Rule {
    Rule::Count(CountRule { what, per: None, bounds })
}

fn actions(name: &str, actions: &[HelmAction], outcomes: &[Outcome]) -> Counted {
    Counted::Actions {
        releases: select("HelmRelease", name),
        actions: actions.to_vec(),
        outcomes: outcomes.to_vec(),
    }
}

#[test]
fn actions_pass_fail_and_are_inconclusive() {
    let mut run = Run::new(30.0, &["app", "idle"]);
    let lines = [(0.03, &*running("upgrade", 10.0)), (10.1, FAILED), (10.12, &running("rollback", 10.0))];
    run.upgrade("app", 0.3, 0.3).reconcile("app", 2.0, 10.5, &lines).upgrade("app", 14.0, 0.3);
    let filters: [(&[_], &[_], f64); 5] = [
        (&[], &[], 3.0),
        (&[HelmAction::Upgrade], &[], 2.0),
        (&[HelmAction::Rollback], &[Outcome::Succeeded], 1.0),
        (&[], &[Outcome::Failed], 1.0),
        (&[], &[Outcome::Timeout], 1.0),
    ];
    for (wanted, outcomes, expected) in filters {
        let rule = |bounds| count(actions("app", wanted, outcomes), bounds);
        assert_says(
            &run.check(rule(Bounds { min: Some(expected), max: Some(expected) })),
            Pass,
            "it must be",
        );
        assert_says(&run.cut_short().check(rule(at_most(expected - 1.0))), Fail, "a/app ran");
        assert_says(&run.check(rule(at_least(expected + 1.0))), Fail, "a/app ran");
        assert_says(&run.cut_short().check(rule(at_least(expected + 1.0))), Inconclusive, "cut short");
    }
    assert_says(&run.check(count(actions("idle", &[], &[]), at_most(0.0))), Pass, "0 Helm actions");
    assert_says(&run.check(count(actions("typo", &[], &[]), at_most(0.0))), Inconclusive, "selects nothing");
    let gap = run.with_gap(Source::Logs { process: "first".to_owned() }, 20.0, 21.0);
    assert_says(&gap.check(count(actions("idle", &[], &[]), at_most(0.0))), Inconclusive, "gap");
    let stalled = run.with_gap(Source::Recorder, 5.0, 6.0);
    assert_says(
        &stalled.check(count(actions("app", &[], &[Outcome::Timeout]), at_most(0.0))),
        Inconclusive,
        "gap",
    );
}

#[test]
fn an_action_that_is_still_running_has_not_been_shown_not_to_fail() {
    let mut run = Run::new(8.0, &["app"]);
    let result =
        run.time_out("app", 2.0, 10.0).check(count(actions("app", &[], &[Outcome::Failed]), at_most(0.0)));
    assert_says(&result, Inconclusive, "no outcome yet");
}

#[test]
fn revisions_pass_fail_and_are_inconclusive() {
    let record = |name: &str, version: u32, status: &str| {
        let labels = json!({"owner": "helm", "name": name, "version": version.to_string(), "status": status});
        object(
            "v1",
            "Secret",
            &format!("sh.helm.release.v1.{name}.v{version}"),
            json!({"metadata": {"labels": labels}}),
        )
    };
    let rule = |name, max| count(Counted::Revisions { releases: select("HelmRelease", name) }, at_most(max));
    let mut run = Run::new(10.0, &[]);
    run.object(0.0, release("app", json!({"spec": {"targetNamespace": "b"}})));
    run.object(0.0, release("remote", json!({"status": {"history": [{"name": "remote"}]}})));
    run.object(0.5, record("b-app", 1, "deployed")).object(2.0, record("b-app", 2, "pending-upgrade"));
    run.object(3.0, record("b-app", 1, "superseded")).object(3.0, record("b-app", 2, "deployed"));
    run.object(4.0, record("b-app", 3, "deployed")).object(4.0, record("other", 1, "deployed"));

    assert_says(&run.check(rule("app", 2.0)), Pass, "a/app got 2 revisions");
    assert_says(&run.check(rule("app", 1.0)), Fail, "a/app got 2 revisions");
    assert_says(&run.check(rule("typo", 2.0)), Inconclusive, "selects nothing");
    assert_says(&run.check(rule("remote", 2.0)), Inconclusive, "not in the recording");
    assert_says(&run.with_gap(watch("", "Secret"), 5.0, 6.0).check(rule("app", 2.0)), Inconclusive, "gap");
}

fn writes(name: Option<&str>, writer: Option<&str>, verbs: &[&str], no_op: bool) -> Counted {
    let (objects, writer) = (name.map(|name| select("ConfigMap", name)), writer.map(str::to_owned));
    Counted::Writes { objects, writer, verbs: verbs.iter().map(|verb| (*verb).to_owned()).collect(), no_op }
}

fn audited() -> Run {
    let mut run = Run::new(11.0, &[]);
    let log = [
        ("1", 0.5, "admin", "create", "map", 201, None, Some("5")),
        ("2", 2.0, "storm", "update", "map", 200, Some("5"), Some("5")),
        ("2", 2.0, "storm", "update", "map", 200, Some("5"), Some("5")),
        ("3", 3.0, "storm", "patch", "map", 200, None, Some("5")),
        ("4", 4.0, "storm", "update", "map", 409, Some("4"), None),
        ("5", 5.0, "calm", "patch", "map", 200, None, Some("6")),
        ("6", 6.0, "calm", "patch", "map", 200, None, Some("6")),
        ("7", 7.0, "storm", "update", "other", 200, Some("2"), Some("2")),
        ("8", 8.0, "blind", "update", "opaque", 200, None, None),
    ];
    for (id, at, user, verb, name, code, based_on, resulted_in) in log {
        let [id, user, verb, resource, namespace, name] =
            [id, user, verb, "configmaps", "a", name].map(str::to_owned);
        let [based_on, resulted_in] = [based_on, resulted_in].map(|version| version.map(str::to_owned));
        run.object(0.5, object("v1", "ConfigMap", &name, json!({})));
        let write = AuditWrite {
            id,
            at,
            user,
            verb,
            resource,
            namespace,
            name,
            code,
            based_on,
            resulted_in,
            ..AuditWrite::default()
        };
        run.event(at + 0.6, Event::Audit(write));
    }
    run
}

#[test]
fn writes_are_counted_once_and_by_writer() {
    let run = audited();
    let filters = [
        (writes(None, None, &[], false), 3.0, "storm made 3 writes (then calm: 2, blind: 1)"),
        (writes(None, None, &[], true), 3.0, "storm made 3 no-op writes (then calm: 1)"),
        (writes(Some("map"), Some("st*"), &[], true), 2.0, "storm made 2 no-op writes;"),
        (writes(None, None, &["patch"], false), 2.0, "calm made 2 writes (then storm: 1)"),
    ];
    for (what, expected, words) in filters {
        assert_says(&run.check(count(what.clone(), at_most(expected))), Pass, words);
        assert_says(&run.check(count(what.clone(), at_most(expected - 1.0))), Fail, words);
        assert_says(
            &run.with_gap(Source::Audit, 9.0, 10.0).check(count(what, at_most(expected))),
            Inconclusive,
            "gap",
        );
    }
    assert_says(
        &run.check(count(writes(None, Some("admin"), &[], false), at_most(0.0))),
        Pass,
        "admin made 0",
    );
}

#[test]
fn writes_that_cannot_be_counted_are_inconclusive() {
    let unknown = [
        (Run::new(5.0, &[]), writes(None, None, &[], false), "no audit entries"),
        (audited(), writes(Some("typo"), None, &[], false), "selects nothing"),
        (audited(), writes(None, Some("typo"), &[], false), "no writer"),
        (audited(), writes(Some("opaque"), None, &[], true), "resulted in"),
    ];
    for (run, what, words) in unknown {
        assert_says(&run.check(count(what, at_most(0.0))), Inconclusive, words);
    }
}

#[test]
fn a_rate_passes_fails_and_is_inconclusive() {
    let rate = |max| {
        Rule::Count(CountRule { what: writes(None, None, &[], true), per: Some(60.0), bounds: at_most(max) })
    };
    assert_says(&audited().check(rate(18.0)), Pass, "3 no-op writes in 10 s, or 18 per 60 s");
    assert_says(&audited().check(rate(17.0)), Fail, "18 per 60 s");
    assert_says(&audited().cut_short().check(rate(17.0)), Inconclusive, "cut short");
}

#[test]
fn a_create_does_not_vouch_for_updates_whose_result_is_unknown() {
    let [id, user, verb, resource, namespace, name] =
        ["9", "blind", "create", "configmaps", "a", "opaque"].map(str::to_owned);
    let resulted_in = Some("7".to_owned());
    let create = AuditWrite {
        id,
        at: 7.5,
        user,
        verb,
        resource,
        namespace,
        name,
        code: 201,
        resulted_in,
        ..AuditWrite::default()
    };
    let rule = count(writes(Some("opaque"), None, &[], true), at_most(0.0));
    assert_says(&audited().event(7.5, Event::Audit(create)).check(rule), Inconclusive, "resulted in");
}

#[test]
fn a_storm_is_traced_to_the_object_that_its_writer_wrote_most() {
    let cause = audited().check(count(writes(None, None, &["patch"], false), at_most(0.0))).causes.remove(0);
    assert_eq!([cause.object, cause.detail], ["configmaps/a/map", "took 2 writes from calm"]);
}

#[test]
fn a_release_that_was_never_installed_has_no_revisions() {
    let rule = count(Counted::Revisions { releases: select("HelmRelease", "app") }, at_least(1.0));
    assert_says(&Run::new(10.0, &["app"]).check(rule), Fail, "0 revisions");
}

#[test]
fn actions_are_listed_by_outcome_and_are_old_only_if_the_last_before_the_upgrade_ended_alike() {
    let after = |before: fn(&mut Run) -> &mut Run| {
        let mut run = Run::new(50.0, &["app"]);
        before(run.deploy(1.1, true)).deploy(20.0, true).moment(20.0, "upgrade");
        run.time_out("app", 21.0, 10.0).time_out("app", 32.0, 10.0).upgrade("app", 45.0, 0.3);
        run.window.since = Some("upgrade".to_owned());
        let result = run.check(count(actions("app", &[], &[]), at_most(0.0)));
        assert_says(&result, Fail, "(upgrade timeout: 2, upgrade succeeded: 1)");
        result.already_broken
    };
    assert!(after(|run| run.time_out("app", 2.0, 10.0)));
    assert!(!after(|run| run.upgrade("app", 2.0, 0.3)));
    assert!(!after(|run| run.reconcile(
        "app",
        2.0,
        1.0,
        &[(0.03, &running("upgrade", 10.0)), (0.99, FAILED)]
    )));
}
