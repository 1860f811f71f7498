//! `--time-scale`: Flux's timeouts and retry intervals.

use serde_json::Value;
use upgauge_kube::duration;
use upgauge_kube::flux::{HELM_DEFAULT, HELM_GROUP, KUSTOMIZE_GROUP};
use upgauge_kube::object::{Key, group, text};
use upgauge_model::Seconds;
use upgauge_model::plan::{Assumption, Topic};

use crate::Error;

/// Flux polls every 5 s at any scale.
const SHORTEST_TIMEOUT: Seconds = 10.0;

struct Time {
    pointer: String,
    written: Seconds,
    is_timeout: bool,
}

fn times(object: &Value) -> Vec<Time> {
    let time = |pointer: String, default: Option<Seconds>| {
        let written = object.pointer(&pointer).map_or(default, |it| duration::parse(it.as_str()?).ok())?;
        Some(Time { is_timeout: pointer.ends_with("timeout"), pointer, written })
    };
    let found: Vec<Option<Time>> = match group(object) {
        HELM_GROUP => ["install", "upgrade", "rollback", "uninstall", "test"]
            .into_iter()
            .flat_map(|action| {
                let retries = object["spec"][action]["strategy"]["name"] == "RetryOnFailure";
                let retry =
                    time(format!("/spec/{action}/strategy/retryInterval"), retries.then_some(HELM_DEFAULT));
                [time(format!("/spec/{action}/timeout"), None), retry]
            })
            .chain([time("/spec/timeout".into(), Some(HELM_DEFAULT))])
            .collect(),
        KUSTOMIZE_GROUP => {
            // A Kustomization's timeout is its interval less 30 s, and at least 30 s. It matters only for waiting.
            let waits = object["spec"]["wait"] == true || object["spec"]["healthChecks"].is_array();
            let interval = duration::parse(text(object, "/spec/interval")).ok().filter(|_| waits);
            let timeout = time("/spec/timeout".into(), interval.map(|interval| (interval - 30.0).max(30.0)));
            vec![timeout, time("/spec/retryInterval".into(), None)]
        }
        _ => Vec::new(),
    };
    found.into_iter().flatten().collect()
}

/// A field that is as it was `before` has been scaled already.
pub fn apply(scale: f64, object: &mut Value, before: &Value) -> Vec<Assumption> {
    let (key, mut done) = (Key::of(object), Vec::new());
    for Time { pointer, written, is_timeout } in times(object) {
        let kept = object.pointer(&pointer).is_some() && object.pointer(&pointer) == before.pointer(&pointer);
        let floor = if is_timeout { SHORTEST_TIMEOUT.min(written) } else { 0.0 };
        let scaled = (written / scale).max(floor);
        let (parent, field) = pointer.rsplit_once('/').unwrap_or_default();
        if let Some(Value::Object(parent)) = object.pointer_mut(parent).filter(|_| !kept && scaled != written)
        {
            parent.insert(field.to_owned(), duration::format(scaled).into());
            let (from, to) = (duration::format(written), duration::format(scaled));
            let text = format!("{key}: {} from {from} to {to}", pointer[1..].replace('/', "."));
            done.push(Assumption { topic: Topic::Scaled, text });
        }
    }
    done
}

/// The longest timeout of these objects, in production time. A scale that spoils the shortest is refused.
pub fn longest_timeout<'a>(scale: f64, objects: impl Iterator<Item = &'a Value>) -> Result<Seconds, Error> {
    let timeouts =
        |object| times(object).into_iter().filter(|it| it.is_timeout).map(move |it| (it.written, object));
    let all: Vec<(Seconds, &Value)> =
        objects.flat_map(timeouts).filter(|(written, _)| *written > 0.0).collect();
    if let Some((written, object)) = all.iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
        let largest = (written / SHORTEST_TIMEOUT).max(1.0);
        if scale > largest + 1e-9 {
            return Err(Error::Input(format!(
                "--time-scale {scale} takes the timeout of {}, {}, under 10s; the largest scale that works is {}",
                Key::of(object),
                duration::format(*written),
                (largest * 100.0).floor() / 100.0
            )));
        }
    }
    Ok(all.iter().map(|(written, _)| *written).fold(HELM_DEFAULT, f64::max))
}
