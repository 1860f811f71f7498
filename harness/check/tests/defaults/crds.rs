//! `crds-match`.

use serde_json::json;
use upgauge_model::recording::{ChartCrd, Event};
use upgauge_model::result::Verdict::{Fail, Inconclusive, NotApplicable, Pass, Warn};

use crate::run::Run;
use crate::upgrade::{clean, expect, failed, ready, rendered, with};

fn crd(shipped: &str, live: Option<&str>) -> ChartCrd {
    let spec = |schema: &str| json!({"versions": [{"schema": schema}]});
    ChartCrd {
        name: "w.example.com".into(),
        shipped: spec(shipped),
        live: live.map(spec),
        ..ChartCrd::default()
    }
}

fn ships(at: f64, crd: ChartCrd, mut run: Run) -> Run {
    run.event(at, Event::ChartCrds { release: "a/web".into(), crds: vec![crd], error: None }).clone()
}

#[test]
fn a_live_crd_must_be_the_charts() {
    let check = |crd, verdict, words| expect(&ships(106.0, crd, clean()), "crds-match", verdict, words);
    check(crd("new", Some("new")), Pass, "1 CRD");
    check(crd("new", Some("old")), Fail, "differs from the live one at /spec/versions/0/schema");
    check(crd("new", None), Fail, "is not in the cluster");
    check(ChartCrd { refused: Some("v1 is stored".into()), ..crd("new", Some("new")) }, Fail, "v1 is stored");
    check(ChartCrd { optional: true, ..crd("new", None) }, NotApplicable, "");
}

#[test]
fn a_crd_was_broken_already_only_if_the_chart_ships_the_same_one() {
    let stale =
        |old| ships(106.0, crd("new", Some("ancient")), ships(9.5, crd(old, Some("ancient")), clean()));
    expect(&stale("new"), "crds-match", Warn, "already broken");
    expect(&stale("old"), "crds-match", Fail, "differs");
}

#[test]
fn a_chart_that_could_not_be_read_decides_nothing() {
    let unread = Event::ChartCrds { release: "a/web".into(), crds: Vec::new(), error: Some("404".into()) };
    expect(clean().event(106.0, unread), "crds-match", Inconclusive, "is not known: 404");
}

#[test]
fn a_version_that_only_one_side_has_is_a_difference() {
    let more = json!({"versions": [{"schema": "new"}, {"schema": "newer"}]});
    let same = crd("new", Some("new"));
    for crd in [ChartCrd { shipped: more.clone(), ..same.clone() }, ChartCrd { live: Some(more), ..same }] {
        expect(&ships(106.0, crd, clean()), "crds-match", Fail, "at /spec/versions");
    }
}

#[test]
fn a_subchart_s_crd_counts_if_the_release_installed_that_one() {
    for (name, verdict) in [("w.example.com", Fail), ("other.example.com", NotApplicable)] {
        let live = rendered("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, json!({}));
        let mut run = ships(106.0, ChartCrd { optional: true, ..crd("new", Some("old")) }, clean());
        expect(run.object(3.0, with(live, "/metadata/namespace", "")), "crds-match", verdict, "");
    }
}

#[test]
fn a_chart_must_be_read_within_the_window_unless_its_release_is_broken_and_left_alone() {
    let unknown = |run: &Run| expect(run, "crds-match", Inconclusive, "the chart of a/db is not known");
    let mut run = clean();
    for at in [9.5, 10.0, 120.0] {
        run.event(at, Event::ChartCrds { release: "a/db".into(), crds: Vec::new(), error: None });
    }
    unknown(run.object(3.0, ready("db", "1.0.0", "old")));
    expect(run.object(4.0, failed("db", "1.0.0")), "crds-match", NotApplicable, "");
    unknown(run.object(20.0, with(failed("db", "1.0.0"), "/spec/values", "new")));
}
