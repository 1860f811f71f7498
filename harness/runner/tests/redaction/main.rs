//! Redaction hides secret values, and changes no verdict.

mod leaks;
mod shapes;
mod verdicts;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use upgauge_model::recording::{Entry, Event, Recording};
use upgauge_runner::redact::Redactor;

fn secret(value: &str) -> Value {
    let metadata =
        json!({"name": "login", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": value}});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"it": BASE64_STANDARD.encode(value)}})
}

/// Takes a recording through a redactor as the recorder does. Each value is learnt just before the entry
/// that has its index.
fn redacted(recording: &Recording, secrets: &[(usize, String)], digest_fields: bool) -> Recording {
    let mut redactor = Redactor::default();
    let header = Entry { t: 0.0, event: Event::Header(Box::new(recording.header.clone())) };
    let mut text = redactor.line(&serde_json::to_string(&header).unwrap()).unwrap().into_owned() + "\n";
    for (index, mut entry) in recording.entries.iter().cloned().enumerate() {
        for (_, value) in secrets.iter().filter(|(at, _)| *at == index) {
            redactor.object(secret(value));
        }
        if let (Event::Object(object) | Event::Deleted(object), true) = (&mut entry.event, digest_fields) {
            *object = redactor.object(object.take());
        }
        text += &redactor.line(&serde_json::to_string(&entry).unwrap()).unwrap();
        text += "\n";
    }
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("recording.jsonl");
    std::fs::write(&path, text).unwrap();
    redactor.rewrite(&path).unwrap();
    assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 1);
    Recording::read(&std::fs::read(path).unwrap()[..]).unwrap()
}

/// The objects as a recording of just these has them in the end.
fn recorded<const N: usize>(objects: [Value; N]) -> [Value; N] {
    let entries = objects.map(|object| Entry { t: 1.0, event: Event::Object(object) }).into();
    let header = upgauge_model::recording::Header { format: 1, ..Default::default() };
    let entries = redacted(&Recording { header, entries }, &[], true).entries;
    std::array::from_fn(|index| match &entries[index].event {
        Event::Object(object) => object.clone(),
        other => panic!("{other:?}"),
    })
}

fn config_map(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"name": value}})
}

fn pod(variable: &str, value: &str) -> Value {
    let container = json!({"name": "main", "env": [{"name": variable, "value": value}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": {"containers": [container]}})
}
