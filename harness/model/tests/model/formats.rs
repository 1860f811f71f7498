//! Selectors, predicates, image mappings, recordings and exit codes.

use serde_json::{Value, json};
use upgauge_model::plan::{Executable, ImageMapping, Overrides};
use upgauge_model::predicate::{self, Predicate};
use upgauge_model::recording::{self, Ending, Entry, Event, Header, Recording};
use upgauge_model::result::{CaseResult, CheckResult, Verdict};
use upgauge_model::selector::glob;

#[test]
fn a_glob_is_anchored_and_its_parts_do_not_overlap() {
    for (pattern, text) in [("*", ""), ("vm-*", "vm-"), ("*a*b", "xaab"), ("ä*", "äö")] {
        assert!(glob(pattern, text), "{pattern} {text}");
    }
    for (pattern, text) in [("vm", "vm-a"), ("a*a", "a"), ("*a*a", "a"), ("a?", "ab"), ("", "a")] {
        assert!(!glob(pattern, text), "{pattern} {text}");
    }
}

fn test(predicate: Value) -> Result<bool, predicate::Error> {
    let ready = json!({"type": "Ready", "status": "False", "reason": "Failed", "message": "got a 404"});
    let subject = json!({"spec": {"replicas": 2}, "status": {"conditions": [ready]}});
    serde_json::from_value::<Predicate>(predicate)
        .unwrap()
        .compile()?
        .test(&subject, &[("other", &json!({"n": 3}))])
}

#[test]
fn every_part_of_a_predicate_must_hold() {
    let table = [
        (json!({}), true),
        (json!({"conditions": {"Ready": {"status": "False", "reason": "Failed", "message": "404"}}}), true),
        (json!({"conditions": {"Ready": {"status": "True"}}}), false),
        (json!({"conditions": {"Ready": {"reason": "Fail"}}}), false),
        (json!({"conditions": {"Ready": {"message": "500"}}}), false),
        (json!({"conditions": {"Ready": {"status": "absent"}}}), false),
        (json!({"conditions": {"Other": {"status": "absent"}}}), true),
        (json!({"conditions": {"Other": {"status": "False"}}}), false),
        (json!({"cel": "self.spec.replicas + 1 == other.n"}), true),
        (json!({"conditions": {"Ready": {}}, "cel": "false"}), false),
    ];
    for (predicate, expected) in table {
        assert_eq!(test(predicate.clone()), Ok(expected), "{predicate}");
    }
}

#[test]
fn an_expression_without_an_answer_is_an_error() {
    for cel in ["self.spec.replcas == 2", "self.spec.replicas", "nobody.n == 1", "1 +"] {
        assert!(test(json!({"cel": cel})).is_err(), "{cel}");
    }
}

#[test]
fn an_image_matches_by_name_or_by_tag() {
    let table = [
        ("r:5000/op", "r:5000/op", true),
        ("r:5000/op", "r:5000/op:1@sha256:ab", true),
        ("op:1", "op:1@sha256:ab", true),
        ("*/op:1.*", "r/op:1.2", true),
        ("op:1.1", "op:1.10", false),
        ("op", "operator:1", false),
        ("r", "r:5000/op", false),
    ];
    for (pattern, image, expected) in table {
        let mapping = ImageMapping {
            image: pattern.into(),
            executable: Executable::Path("/op".into()),
            overrides: Overrides::default(),
        };
        assert_eq!(mapping.matches(image), expected, "{pattern} {image}");
    }
}

#[test]
fn only_the_last_line_of_a_recording_may_be_damaged() {
    let line = |event| format!("{}\n", json!(Entry { t: 0.0, event }));
    let header = line(Event::Header(Box::new(Header { format: recording::FORMAT, ..Header::default() })));
    let end = line(Event::End(Ending::Completed));
    let read = |text: String| Recording::read(text.as_bytes()).map(|recording| recording.entries.len());
    assert_eq!(read(format!("{header}{end}")).unwrap(), 1);
    assert_eq!(read(format!("{header}{}", &end[..9])).unwrap(), 0);
    assert!(matches!(
        read(format!("{header}{}\n{end}", &end[..9])),
        Err(recording::Error::Entry { line: 2, .. })
    ));
    assert!(matches!(read(end), Err(recording::Error::NoHeader)));
    assert!(matches!(read(String::new()), Err(recording::Error::NoHeader)));
    assert!(matches!(read(r#"{"header": {"format": 99}}"#.into()), Err(recording::Error::Newer(99))));
}

#[test]
fn a_result_gives_its_exit_code() {
    use Verdict::{Fail, Inconclusive, Pass};
    let (done, broke) = (Some(Ending::Completed), Some(Ending::Broke(String::new())));
    // The verdict, whether the case is a control, whether it is as expected, its ending and the code.
    let table = [
        (Pass, false, true, done.clone(), 0),
        (Fail, true, true, done.clone(), 0),
        (Fail, false, false, done.clone(), 1),
        (Pass, true, false, done.clone(), 1),
        (Fail, true, false, done.clone(), 1),
        (Fail, false, false, broke.clone(), 1),
        (Inconclusive, true, false, done, 3),
        (Inconclusive, false, false, None, 3),
        (Inconclusive, false, false, Some(Ending::StepFailed(String::new())), 3),
        (Inconclusive, false, false, broke, 4),
        (Fail, false, false, Some(Ending::Interrupted), 130),
    ];
    for (verdict, control, as_expected, ending, code) in table {
        let checks = vec![CheckResult { name: "c".into(), verdict, ..CheckResult::default() }];
        let must_fail = control.then(|| "c".to_owned()).into_iter().collect();
        let result = CaseResult { verdict, as_expected, ending, must_fail, checks, ..CaseResult::default() };
        assert_eq!(result.exit().code(), code, "{result:?}");
    }
}
