//! Judged before and after redaction, a recording gives the same verdicts.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};
use upgauge_model::recording::Recording;

use crate::{config_map, recorded, redacted, secret};

/// The recordings under this folder of `fixtures`.
fn stored(folder: &str) -> Vec<PathBuf> {
    let mut open = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(folder)];
    let mut found = Vec::new();
    while let Some(path) = open.pop() {
        if path.is_dir() {
            open.extend(std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.ends_with("recording.jsonl") || path.extension().is_some_and(|it| it == "gz") {
            found.push(path);
        }
    }
    found
}

/// A recording with its texts, their words, and the parts of those.
fn sample(path: &Path) -> (Recording, Vec<String>) {
    let file = File::open(path).unwrap();
    let recording = match path.ends_with("recording.jsonl") {
        true => Recording::read(BufReader::new(file)).unwrap(),
        false => Recording::read(BufReader::new(GzDecoder::new(file))).unwrap(),
    };
    let words = words(json!([recording.header, recording.entries]));
    (recording, words)
}

fn words(all: Value) -> Vec<String> {
    let (mut open, mut words) = (vec![all], BTreeSet::new());
    while let Some(value) = open.pop() {
        match value {
            Value::Array(items) => open.extend(items),
            Value::Object(fields) => open.extend(fields.into_iter().flat_map(|(key, it)| [key.into(), it])),
            // UIDs and times would outnumber all else.
            Value::String(text) if text.bytes().filter(u8::is_ascii_digit).count() * 3 < text.len() => {
                let parts = text.split(' ').chain(text.split(|it: char| !it.is_alphanumeric()));
                words.extend(parts.chain([text.as_str()]).filter(|it| it.len() >= 6).map(str::to_owned));
            }
            _ => {}
        }
    }
    words.into_iter().collect()
}

/// All of a result but its prose.
fn verdicts(recording: &Recording) -> Value {
    let result = upgauge_check::judge(recording);
    let checks = result.checks.iter().map(|it| json!([it.name, it.verdict, it.already_broken, it.release]));
    let holds = result.holds.iter().map(|it| json!([it.release, it.action, it.outcome, it.attempts.len()]));
    let moments: Vec<&String> = result.moments.iter().map(|it| &it.name).collect();
    json!([result.verdict, result.as_expected, Vec::from_iter(checks), Vec::from_iter(holds), moments])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 0, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn secrets_drawn_from_a_recording_change_no_verdict_whenever_they_are_learnt(
        chosen: Index,
        drawn in prop::collection::vec(any::<(Index, Index)>(), 1..200),
    ) {
        let (recording, words) = &sample(chosen.get(&stored("")).as_path());
        let secrets: Vec<_> =
            drawn.iter().map(|(at, word)| (at.index(recording.entries.len()), word.get(words).clone())).collect();
        prop_assert_eq!(verdicts(&redacted(recording, &secrets, true)), verdicts(recording), "{:?}", secrets);
    }
}

fn assert_unchanged_with_every_word_secret(paths: Vec<PathBuf>) {
    assert!(!paths.is_empty());
    for path in paths {
        let (recording, words) = sample(&path);
        let secrets: Vec<_> = words.into_iter().map(|word| (recording.entries.len() - 1, word)).collect();
        let hidden = redacted(&recording, &secrets, false);
        assert!(hidden != recording, "nothing was hidden in {}", path.display());
        assert_eq!(verdicts(&hidden), verdicts(&recording), "{}", path.display());
    }
}

#[test]
fn no_verdict_changes_though_every_word_of_a_recording_is_a_secret() {
    let folders = ["faults", "format-1/path", "worker-hold/sync-late"];
    assert_unchanged_with_every_word_secret(folders.map(|it| stored(&format!("recordings/{it}"))).concat());
}

#[test]
#[ignore = "it takes minutes, so `make upgrades` runs it"]
fn the_same_holds_for_all_stored_recordings() {
    assert_unchanged_with_every_word_secret(stored(""));
}

#[test]
fn names_references_and_their_mentions_stay_whichever_comes_first() {
    let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data-postgres-0"}});
    let mount = json!({"name": "data", "mountPath": "/var/lib/postgresql", "subPath": "postgres"});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "db", "labels": {"app": "postgres"}},
        "spec": {"volumes": [volume], "containers": [{"volumeMounts": [mount]}]},
        "status": {"phase": "Pending", "message": "claim data-postgres-0 is unbound"}});
    let mention = config_map("a", "host=postgres");
    let stored = recorded([secret("postgres"), secret("Pending"), mention.clone(), pod.clone()]);
    assert_eq!(stored[2..], [mention.clone(), pod.clone()]);
    let stored = recorded([pod.clone(), secret("postgres"), mention.clone()]);
    assert_eq!([&stored[0], &stored[2]], [&pod, &mention]);
}

#[test]
fn equal_texts_stay_equal_and_others_different_when_a_longer_secret_is_learnt_between_them() {
    let map = |value| config_map("a", value);
    let [_, before, _, after, other, quoted] = recorded([
        secret("tiger-"),
        map("tiger-lantern"),
        secret("tiger-lantern"),
        map("tiger-lantern"),
        map("tiger-"),
        map("tiger%2Dlantern"),
    ]);
    assert_eq!(before, after);
    assert!(after != other && after != quoted && !before.to_string().contains("lantern"));
}
