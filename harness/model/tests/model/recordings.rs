//! A recording is of one run.

use upgauge_model::recording::Recording;

use crate::project::repository;

#[test]
fn what_no_single_run_wrote_is_refused() {
    let sample = |case: &str| {
        let path = format!("fixtures/recordings/worker-hold/{case}/recording.jsonl");
        std::fs::read_to_string(repository().join(path)).unwrap()
    };
    let (passing, failing) = (sample("sync-first"), sample("sync-late"));
    let after = passing.lines().count() + 1;
    let moment = r#"{"t":9999,"moment":{"name":"late"}}"#;
    let table = [
        (passing.clone() + &failing, format!("line {after}: another run starts")),
        (passing.clone() + failing.split_once('\n').unwrap().1, format!("line {after}: time runs backwards")),
        (format!("{passing}{moment}\n"), format!("line {after}: the run has ended")),
        (
            format!("{passing}{}\n", passing.lines().last().unwrap()),
            format!("line {after}: the run has ended"),
        ),
        (passing.replacen('\n', &format!("\n{moment}\n"), 1), "line 3: time runs backwards".into()),
        (passing.replacen(r#""format":1"#, r#""format":0"#, 1), "format 0".into()),
        (passing.replacen(r#""timeScale":60.0"#, r#""timeScale":0"#, 1), "time scale is 0".into()),
        (passing.replacen(r#""timeScale":60.0"#, r#""timeScale":-1"#, 1), "time scale is -1".into()),
        (passing.replacen(r#""timeScale":60.0"#, r#""timeScale":1e999"#, 1), "line 1: ".into()),
    ];
    assert!(Recording::read(passing.as_bytes()).is_ok());
    for (text, cause) in table {
        let said = Recording::read(text.as_bytes()).map(drop).expect_err(&cause).to_string();
        assert!(said.contains(&cause), "{said}");
    }
}
