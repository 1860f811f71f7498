//! gate.md and junit.xml.

use std::io::Write;
use std::process::{Command, Stdio};

use upgauge_model::policy::{CasePattern, Waiver};
use upgauge_report::gate::{Gate, Policy};
use upgauge_report::{junit, markdown};

use crate::build::*;

const HOSTILE: &str = "<script>a|b]]>`c`\"&[d](http://e)@f\\\u{1b}\u{0}\u{ffff}";

/// A closed gate with a failure, a waiver and an error, and the text in every place where foreign text goes.
fn holding(text: &str) -> Gate {
    let owned = || text.to_owned();
    let result = with(failing(), |it| {
        (it.scenario, it.case, it.cluster) = (owned(), owned(), owned());
        it.parameters = [(owned(), owned())].into();
        (it.components[0].name, it.components[0].version) = (owned(), owned());
        it.checks[1] = it.checks[0].clone();
        (it.checks[0].name, it.checks[0].unit, it.checks[1].message) = (owned(), owned(), owned());
    });
    let pattern = CasePattern { scenario: owned(), case: owned(), terms: result.parameters.clone() };
    let waiver =
        Waiver { pattern: pattern.clone(), check: owned(), reason: owned(), expires: policy().today };
    let expired = Waiver { expires: policy().today.yesterday().unwrap(), ..waiver.clone() };
    let required = vec![CasePattern { case: "absent".to_owned(), ..pattern }];
    decide(run(&[result], 1), &Policy { required, waivers: vec![waiver, expired], ..policy() })
}

#[track_caller]
fn xmllint(arguments: &[&str], xml: &str) -> String {
    let mut command = Command::new("xmllint");
    command.args(arguments).args(["--nonet", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("xmllint is needed");
    child.stdin.take().unwrap().write_all(xml.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "xmllint refused:\n{xml}");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

#[test]
fn markdown_starts_with_the_decision_and_its_causes() {
    let page = markdown::gate(&decide(run(&[failing(), control()], 1), &policy()));
    let expected = "## The release gate is closed\n\n\
        Cases: 1 regression, 1 as expected. Exit code 1, on 2027-01-31.\n\n\
        ### Causes\n\n- **regression**: s/fixed cluster=local to=2: hold failed: as measured\n";
    assert!(page.starts_with(expected), "{page}");
    assert!(page.contains("| regression | hold: **fail**, 1 s, budget 50 s<br>"), "{page}");
    assert!(
        markdown::gate(&decide(run(&[passing()], 1), &policy())).starts_with("## The release gate is open\n")
    );
}

#[test]
fn foreign_text_stays_text_in_markdown() {
    let escaped = concat!(
        r#"&lt;script&gt;a\|b\]\]&gt;\`c\`"&amp;\[d\](http\://e)@&#8288;f\\\\u{1b}\\u{0}"#,
        "\u{ffff}"
    );
    assert_eq!(
        markdown::gate(&holding(HOSTILE)),
        markdown::gate(&holding("PLAIN")).replace("PLAIN", escaped)
    );
    assert!(!markdown::gate(&holding("a\n- b\r- b")).contains("\n- b"));
}

#[test]
fn foreign_text_stays_text_in_junit() {
    let xml = junit::gate(&holding(HOSTILE));
    let shown = r#"<script>a|b]]>`c`"&[d](http://e)@f\\u{1b}\u{0}\u{ffff}"#;
    assert_eq!(xmllint(&["--xpath", "string(//testsuite/@name)"], &xml), shown);
    assert_eq!(xmllint(&["--xpath", "string(//failure)"], &xml), format!("hold failed: {shown}"));
}

#[test]
fn junit_is_red_exactly_when_the_gate_is_closed() {
    let totals = "concat(/*/@tests, ' ', /*/@failures, count(//failure), ' ', /*/@errors, count(//error))";
    for (results, expected) in [
        (vec![passing(), control()], "3 00 00"),
        (vec![failing()], "2 22 00"),
        (vec![on_stand_in(passing())], "2 00 22"),
        (vec![], "2 00 22"),
    ] {
        assert_eq!(
            xmllint(&["--xpath", totals], &junit::gate(&decide(run(&results, 1), &policy()))),
            expected
        );
    }
}

#[test]
fn junit_is_valid_against_the_jenkins_schema() {
    let script =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../ci/junit-schema")).output().unwrap();
    assert!(script.status.success(), "{}", String::from_utf8_lossy(&script.stderr));
    let schema = String::from_utf8(script.stdout).unwrap();
    for gate in [holding(HOSTILE), decide(run(&[passing()], 1), &policy()), decide(vec![], &policy())] {
        xmllint(&["--noout", "--schema", schema.trim_end()], &junit::gate(&gate));
    }
}
