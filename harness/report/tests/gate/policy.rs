//! Required cases and waivers, from their files to the decision.

use std::path::Path;

use upgauge_model::policy::{CasePattern, Waiver, requirements, waivers};
use upgauge_model::recording::Ending;
use upgauge_model::result::{CaseResult, Verdict};
use upgauge_report::gate::Category::*;
use upgauge_report::gate::{Gate, Policy, WaiverState};

use crate::build::*;

const WAIVER: &str = "- {scenario: s, case: fixed, check: hold, only: {to: 2, cluster: local}, reason: Meant., expires: 2027-01-31}\n";

fn waived(results: &[CaseResult], file: &str) -> Gate {
    decide(
        run(results, 1),
        &Policy { waivers: waivers(Path::new("w"), file.as_bytes()).unwrap(), ..policy() },
    )
}

#[test]
fn every_term_of_every_required_line_must_fit_one_case() {
    let require = |line: &str| {
        let required = requirements(Path::new("r"), format!("s/broken\n{line}").as_bytes()).unwrap();
        let shards =
            [run(&[passing(), control()], 1), run(&[with(passing(), |it| it.parameters.clear())], 1)];
        decide(shards.concat(), &Policy { required, ..policy() })
    };
    assert_open(&require("s/fixed cluster=local to=2"));
    for line in
        ["x/fixed", "s/x", "s/fixed cluster=kind to=2", "s/fixed cluster=local to=3", "s/fixed from=2"]
    {
        assert_closed(&require(line), 3, NotMeasured, &format!("{line}: it is required"));
    }
}

#[test]
fn a_waiver_holds_through_its_last_day_and_is_listed() {
    let gate = waived(&[failing()], WAIVER);
    assert_open(&gate);
    assert_eq!((gate.cases[0].category, gate.waivers[0].state), (Waived, WaiverState::Applied));
    assert_eq!(gate.cases[0].waivers["hold"].reason, "Meant.");

    let gate = waived(&[failing()], &WAIVER.replace("01-31", "01-30"));
    assert_closed(&gate, 1, Regression, "hold");
    assert_eq!(gate.waivers[0].state, WaiverState::Expired);
    assert!(gate.warnings[0].contains("expired after 2027-01-30"));
}

#[test]
fn a_waiver_covers_only_what_it_names() {
    for (old, new) in
        [(": s,", ": x,"), ("fixed", "x"), ("hold", "ready"), ("to: 2", "to: 3"), ("local", "kind")]
    {
        let gate = waived(&[failing()], &WAIVER.replace(old, new));
        assert_closed(&gate, 1, Regression, "hold");
        assert_eq!(gate.waivers[0].state, WaiverState::Unused);
    }
}

#[test]
fn a_waiver_hides_nothing_else_in_its_case() {
    let changes: [(Change, _, _); 6] = [
        (|it| it.checks[1].verdict = Verdict::Fail, 1, Regression),
        (|it| it.checks[1].verdict = Verdict::Inconclusive, 3, NotMeasured),
        (|it| it.checks[0].verdict = Verdict::Inconclusive, 3, NotMeasured),
        (|it| it.ending = None, 3, NotMeasured),
        (|it| it.ending = Some(Ending::Broke(String::new())), 4, HarnessError),
        (|it| *it = on_stand_in(failing()), 3, NotMeasured),
    ];
    for (change, code, category) in changes {
        assert_closed(&waived(&[with(failing(), change)], WAIVER), code, category, "s/fixed");
    }
}

#[test]
fn nothing_in_a_control_is_waived() {
    let control = with(control(), |it| (it.as_expected, it.checks[1].verdict) = (false, Verdict::Fail));
    let file = WAIVER.replace("fixed", "broken").replace("hold", "ready");
    assert_closed(&waived(&[passing(), control], &file), 1, Regression, "ready");
}

#[test]
fn both_files_are_read_as_editors_save_them() {
    let saved = |text: &str| {
        let windows = format!("\u{feff}# é\n\n{text}").replace('\n', "\r\n");
        [windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(), windows.into_bytes()]
    };
    for bytes in saved(" s/fixed\tto=2  cluster=kind # why\n") {
        let read = requirements(Path::new("r"), &bytes).unwrap();
        assert_eq!(read.iter().map(ToString::to_string).collect::<Vec<_>>(), ["s/fixed cluster=kind to=2"]);
    }
    for bytes in saved(WAIVER) {
        assert_eq!(
            waivers(Path::new("w"), &bytes).unwrap(),
            waivers(Path::new("w"), WAIVER.as_bytes()).unwrap()
        );
    }
    assert_eq!(waivers(Path::new("w"), b"# none\n").unwrap(), []);
}

#[test]
fn every_problem_in_a_file_is_named_with_its_place() {
    let errors = [
        requirements(Path::new("r"), b"fixed\ns/a kind to=1 to=2\n").unwrap_err(),
        requirements(Path::new("r"), b"# none\n").unwrap_err(),
        waivers(
            Path::new("w"),
            b"- scenario: s\n  case: c\n  chek: k\n  reason: ''\n  expires: 01/02/2027\n- x\n",
        )
        .unwrap_err(),
    ];
    let all = errors.map(|problems| problems.to_string()).join("\n");
    for expected in [
        "r:1:1: expected scenario/case, found `fixed`",
        "r:2:5: expected KEY=VALUE, found `kind`",
        "r:2:15: `to` is given twice",
        "r:1:1: the file requires no case",
        "a waiver needs `check`",
        "w:3:3: unknown key `chek`",
        "w:4:11: `reason` must be text",
        "w:5:12: `01/02/2027` is not a date",
        "w:6:3: expected a waiver",
    ] {
        assert!(all.contains(expected), "no {expected:?} in:\n{all}");
    }
}

#[test]
fn a_warning_closes_the_gate_only_when_asked_and_can_be_waived() {
    let warns = |result| with(result, |it| it.checks[1].verdict = Verdict::Warn);
    let mut strict = Policy { fail_on_warning: true, ..policy() };
    assert_open(&decide(run(&[warns(passing())], 1), &policy()));
    assert_open(&decide(run(&[passing(), warns(control())], 1), &strict));
    assert_closed(&decide(run(&[warns(passing())], 1), &strict), 1, Regression, "ready warned");
    strict.waivers.push(Waiver {
        pattern: CasePattern { scenario: "s".into(), case: "fixed".into(), terms: [].into() },
        check: "ready".into(),
        reason: "known".into(),
        expires: strict.today,
    });
    assert_open(&decide(run(&[warns(passing())], 1), &strict));
}
