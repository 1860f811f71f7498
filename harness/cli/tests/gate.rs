//! `upgauge gate` and `upgauge resolve`, on run folders built from the sample recordings.

mod support;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use support::{Output, Workspace, repository};

const FIXED: &str = "out/1/worker-hold/sync-first/recording.jsonl";

fn sample(case: &str) -> String {
    fs::read_to_string(repository(&format!("fixtures/recordings/worker-hold/{case}/recording.jsonl")))
        .unwrap()
}

/// Two shards: `out/1` has the case that passes, and `out/2` a control.
fn sound() -> Workspace {
    let workspace = Workspace::new();
    let cases = [(1, "sync-first", "1.3.0"), (2, "sync-late", "1.2.0")];
    let planned = cases.map(|(shard, case, to)| {
        json!({"scenario": "worker-hold", "case": case, "shard": shard, "control": shard == 2,
               "parameters": {"from": "1.1.0", "to": to}})
    });
    for (shard, case, _) in cases {
        let plan = json!({"format": 1, "cluster": "local", "shard": shard, "shards": 2, "cases": planned});
        workspace.write(&format!("out/{shard}/plan.json"), plan.to_string());
        workspace.write(&format!("out/{shard}/worker-hold/{case}/recording.jsonl"), sample(case));
    }
    workspace
}

/// As `run worker-hold --case sync-first --set to=1.2.0` leaves it.
fn add_regression(workspace: &Workspace) {
    let late = sample("sync-late");
    let (header, rest) = late.split_once('\n').unwrap();
    let mut header: Value = serde_json::from_str(header).unwrap();
    let spec = &mut header["header"]["spec"];
    (spec["case"], spec["fails"], spec["because"]) = (json!("sync-first"), json!([]), Value::Null);
    let case = json!({"scenario": "worker-hold", "case": "sync-first", "shard": 1, "control": false,
                      "parameters": spec["parameters"]});
    let plan = json!({"format": 1, "cluster": "local", "shard": 1, "shards": 1, "cases": [case]});
    workspace.write("out/set/plan.json", plan.to_string());
    workspace.write("out/set/worker-hold/sync-first/recording.jsonl", format!("{header}\n{rest}"));
}

/// Also checks that all four reports were written, and that gate.json agrees with the exit code.
#[track_caller]
fn gate(workspace: &Workspace, arguments: &str, code: i32) -> Output {
    let output = workspace.run(&format!("gate {arguments}")).exits(code);
    let read = |name: &str| fs::read_to_string(workspace.path("upgauge-gate").join(name)).unwrap();
    let report: Value = serde_json::from_str(&read("gate.json")).unwrap();
    let decision = if code == 0 { "open" } else { "closed" };
    assert_eq!((&report["decision"], &report["exitCode"]), (&json!(decision), &json!(code)));
    for name in ["gate.md", "gate.html", "junit.xml"] {
        assert!(read(name).to_lowercase().contains(decision), "{name}");
    }
    fs::remove_dir_all(workspace.path("upgauge-gate")).unwrap();
    output
}

#[test]
fn a_check_that_warns_shows_in_the_terminal_and_leaves_the_gate_open() {
    let (workspace, mut text) = (Workspace::new(), String::new());
    let file = fs::File::open(repository("fixtures/upgrades/selector-has-version/new.jsonl.gz")).unwrap();
    std::io::Read::read_to_string(&mut flate2::read::GzDecoder::new(file), &mut text).unwrap();
    let header: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    let case = json!({"scenario": "upgrade", "case": "default", "shard": 1, "control": false,
                      "parameters": header["header"]["spec"]["parameters"]});
    let plan = json!({"format": 1, "cluster": "local", "shard": 1, "shards": 1, "cases": [case]});
    workspace.write("out/plan.json", plan.to_string()).write("out/upgrade/default/recording.jsonl", text);
    gate(&workspace, "out", 0).says("warning: stays-available in upgrade/default").says("no ready endpoint");
}

#[test]
fn a_sound_run_opens_the_gate() {
    let workspace = sound();
    workspace.write("required", "worker-hold/sync-first cluster=local to=1.3.0\n");
    gate(&workspace, "out/1 out/2", 0).says("OPEN: 2 of 2");
    gate(&workspace, "out ./out/1 --require required", 0).says("OPEN: 2 of 2");
}

#[test]
fn a_regression_closes_it_unless_it_is_waived() {
    let workspace = sound();
    add_regression(&workspace);
    gate(&workspace, "out", 1).says("regression: worker-hold/sync-first cluster=local from=1.1.0 to=1.2.0");
    for (expires, code) in [("2999-01-01", 0), ("2020-01-01", 1)] {
        let waivers = ["worker-hold", "sync-latency"].map(|check| {
            json!({"scenario": "worker-hold", "case": "sync-first", "check": check, "reason": "r", "expires": expires})
        });
        workspace.write("waivers", json!(waivers).to_string());
        gate(&workspace, "out --waivers waivers", code).says(expires);
    }
}

#[test]
fn a_forged_result_changes_nothing() {
    let workspace = sound();
    let passed = workspace.run("check out/1/worker-hold/sync-first --json").exits(0).stdout;
    add_regression(&workspace);
    workspace.write("out/set/worker-hold/sync-first/result.json", passed.replace("1.3.0", "1.2.0"));
    gate(&workspace, "out", 1);
    workspace.write("out/1/worker-hold/sync-first/result.json", passed.replace("\"pass\"", "\"fail\""));
    gate(&workspace, "out/1 out/2", 0);
}

#[test]
fn stand_in_evidence_needs_the_flag() {
    let workspace = sound();
    workspace
        .write(FIXED, sample("sync-first").replace(r#""fidelity":"upstream""#, r#""fidelity":"stand-in""#));
    gate(&workspace, "out", 3).says("--allow-stand-in");
    gate(&workspace, "out --allow-stand-in", 0).says("warning: evidence from the stand-in");
}

#[test]
fn what_is_missing_is_inconclusive() {
    let workspace = sound();
    workspace.write("required", "worker-hold/sync-first cluster=kind\n").write("empty/note", "");
    gate(&workspace, "out/1", 3).says("shard 2/2 on local");
    gate(&workspace, "out --require required", 3).says("it is required");
    gate(&workspace, "out lost", 3).says("no such folder");
    gate(&workspace, "out empty", 3).says("it holds no run");
    gate(&workspace, "empty", 3).says("there are no cases");

    let whole = sample("sync-first");
    for (recording, cause) in [
        (&whole.as_bytes()[..whole.len() / 2], "cut short"),
        (sample("sync-late").as_bytes(), "not of the planned case"),
        ("".as_bytes(), "no recording"),
    ] {
        workspace.write(FIXED, recording);
        gate(&workspace, "out", 3).says(cause);
    }
    fs::remove_file(workspace.path(FIXED)).unwrap();
    gate(&workspace, "out", 3).says("no recording");
}

#[test]
fn a_run_that_lost_its_plan_is_not_overlooked() {
    let workspace = sound();
    add_regression(&workspace);
    fs::remove_file(workspace.path("out/set/plan.json")).unwrap();
    gate(&workspace, "out", 3).says("no plan.json says what run");
}

#[test]
fn bad_input_closes_it_and_is_named() {
    let workspace = sound();
    workspace.write("bad", "oops\n");
    gate(&workspace, "out --require bad --waivers bad", 2)
        .says("bad:1:1: expected scenario/case")
        .says("a waiver");
    gate(&workspace, "out --require absent", 2).says("cannot be read");
    gate(&workspace, "out bad", 2).says("cannot be read as a folder");

    let plan = fs::read_to_string(workspace.path("out/2/plan.json")).unwrap();
    for (old, new, cause) in [
        ("{", "[", "not a run's plan"),
        (r#""format":1"#, r#""format":2"#, "the format is 2"),
        (r#""shards":2"#, r#""shards":1"#, "no shard 2 among 1"),
        ("sync-late", r"../\u001b[2J", r"`../\u{1b}[2J` cannot be the name"),
    ] {
        workspace.write("out/2/plan.json", plan.replace(old, new));
        gate(&workspace, "out", 2).says(cause);
    }
    workspace.write("out/2/plan.json", plan).write(FIXED, sample("sync-first").replacen('\n', "\noops\n", 1));
    gate(&workspace, "out", 2).says("recording.jsonl: line 2");
}

#[test]
fn reports_that_cannot_be_written_are_a_harness_error() {
    sound().write("file", "").run("gate out --out file").exits(4).says("cannot create file");
}

#[test]
fn a_baseline_is_compared_with_and_is_never_evidence() {
    let workspace = sound();
    fs::rename(sound().path("out"), workspace.path("out/earlier")).unwrap();
    workspace.run("gate out --baseline out/earlier").exits(0).says("2 of 2");
    assert!(fs::read_to_string(workspace.path("upgauge-gate/gate.md")).unwrap().contains(", baseline "));
    gate(&workspace, "out --baseline absent", 0).says("warning: in the baseline");
}

#[test]
fn versions_resolve_from_a_list_and_from_tags() {
    let workspace = Workspace::new();
    let resolved = |line: &str| workspace.run(&format!("resolve {line}")).exits(0).stdout;
    assert_eq!(resolved("previous-minor --among 1.3.0,1.1.0,1.2.0"), "1.2.0\n");
    let none = workspace.run("resolve previous-patch --among 1.2.0,1.3.0").exits(3);
    assert_eq!(none.says("1.3.0 has no previous-patch").stdout, "");
    workspace.run("resolve previous-minor --among 1.2").exits(2);

    let git = |line: &str| {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(line.split(' '));
        Output::of(command.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(workspace.path(""))).exits(0);
    };
    git("init");
    workspace.run("resolve previous-minor").exits(2).says("fetch the tags");
    for tag in ["v1.2.0", "v1.2.1", "v1.3.0-rc.1", "v1.3.0", "untagged"] {
        git("commit --allow-empty -m change");
        git(&format!("tag {tag}"));
    }
    assert_eq!(resolved("previous-patch"), "v1.3.0\n");
    assert_eq!(resolved("previous-minor --repo . --target v1.3.0-rc.1"), "v1.2.1\n");
    assert_eq!(resolved("previous-patch --target HEAD~3"), "v1.2.0\n");
    workspace.run("resolve previous-minor --target absent").exits(2).says("not a commit");
}
