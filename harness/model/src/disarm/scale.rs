//! The time scale, for objects that Flux applies. Intervals stay, since `settle` asks for what is due.

use serde_json::Value;
use upgauge_kube::duration;
use upgauge_kube::object::Key;
use upgauge_kube::time_scale::{self, Role};

use crate::plan::{Assumption, Topic};

/// A field that is as it was `before` has been scaled already.
pub fn scale(scale: f64, object: &mut Value, before: &Value) -> Vec<Assumption> {
    let (key, mut done) = (Key::of(object), Vec::new());
    for field in time_scale::fields(&key.group, &key.kind, object) {
        let pointer = field.pointer.as_str();
        let kept = object.pointer(pointer).is_some() && object.pointer(pointer) == before.pointer(pointer);
        let Some(written) = field.read(object).filter(|_| !kept && field.role != Role::Interval) else {
            continue;
        };
        let scaled = field.role.scaled(written, scale);
        if scaled != written {
            field.write(object, scaled);
            let (from, to) = (duration::format(written), duration::format(scaled));
            let text = format!("{key}: {} from {from} to {to}", pointer[1..].replace('/', "."));
            done.push(Assumption { topic: Topic::Scaled, text });
        }
    }
    done
}
