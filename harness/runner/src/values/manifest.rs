//! What a chart renders, in a form in which two renders differ only where something else was meant.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};
use upgauge_kube::object::text;

/// From the object's `Kind/name` down.
pub type Field = Vec<String>;

/// Maps of maps, with text at the ends. The items of a list and the lines of a text are entries of a map too,
/// so that one more of them does not move the others.
pub struct Manifest {
    objects: Value,
    /// All that it says, in lower case.
    words: String,
}

/// The key of an item that is known by its own text starts like this.
const ITEM: &str = "[=";

impl Manifest {
    pub fn new(objects: Vec<Value>) -> Self {
        let mut all = Map::new();
        for mut object in objects.into_iter().filter(Value::is_object) {
            let is_secret = object["kind"] == "Secret";
            let data = object.get_mut("data").and_then(Value::as_object_mut).filter(|_| is_secret);
            for entry in data.into_iter().flat_map(Map::values_mut) {
                let decoded = BASE64_STANDARD.decode(entry.as_str().unwrap_or_default());
                decoded.into_iter().for_each(|bytes| *entry = String::from_utf8_lossy(&bytes).into());
            }
            // A digest of all values, which is there to restart pods, would make each of them seem to be used.
            if let Some(Value::Object(notes)) = object.pointer_mut("/spec/template/metadata/annotations") {
                notes.retain(|key, _| !key.starts_with("checksum"));
            }
            let kind = all.entry(text(&object, "/kind")).or_insert(Map::new().into());
            let name = text(&object, "/metadata/name").to_owned();
            kind.as_object_mut().into_iter().for_each(|kind| insert(kind, name.clone(), keyed(&object)));
        }
        let objects = Value::from(all);
        Self { words: objects.to_string().to_lowercase(), objects }
    }

    pub fn get(&self, field: &[String]) -> Option<&Value> {
        field.iter().try_fold(&self.objects, |value, key| value.get(key))
    }

    pub fn mentions(&self, marker: &str) -> bool {
        self.words.contains(marker)
    }

    pub fn occurrences(&self, word: &str) -> usize {
        let quoted = Value::from(word.to_lowercase()).to_string();
        occurrences(&self.words, &quoted[1..quoted.len() - 1])
    }

    /// The texts that differ, and the outermost fields that only one has.
    pub fn differences(&self, other: &Self) -> BTreeSet<Field> {
        fn compare(a: &Value, b: &Value, at: &mut Field, found: &mut BTreeSet<Field>) {
            if a == b {
                return;
            }
            // Kinds are not fields: what comes and goes is an object.
            if at.len() > 1 && !(a.is_object() && b.is_object()) {
                found.insert(at.clone());
                return;
            }
            for key in
                [a, b].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect::<BTreeSet<_>>()
            {
                at.push(key.clone());
                compare(&a[key], &b[key], at, found);
                at.pop();
            }
        }
        let mut found = BTreeSet::new();
        compare(&self.objects, &other.objects, &mut Vec::new(), &mut found);
        found
    }
}

/// How often it stands there on its own, so that `1.2` is not found in `1.2.5`.
pub fn occurrences(text: &str, word: &str) -> usize {
    let joins = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-');
    let alone = |(at, _): &(usize, &str)| {
        !text[..*at].ends_with(joins) && !text[at + word.len()..].starts_with(joins)
    };
    text.match_indices(word).filter(alone).count()
}

/// The object and the field, with nothing in them that a value may have given.
pub fn named(field: &[String]) -> (String, String) {
    let keys = field.iter().skip(2).take_while(|key| !key.starts_with(ITEM));
    let path: String = keys.flat_map(|key| [if key.starts_with('[') { "" } else { "." }, key]).collect();
    (field[..field.len().min(2)].join("/"), path.trim_start_matches('.').to_owned())
}

fn keyed(value: &Value) -> Value {
    let mut map = Map::new();
    match value {
        Value::Object(fields) => map
            .extend(fields.iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key.clone(), keyed(it)))),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                let key = match (item["name"].as_str(), item) {
                    (Some(name), _) => format!("[{name}]"),
                    (None, Value::Object(_) | Value::Array(_)) => format!("[{index}]"),
                    (None, _) => format!("{ITEM}{}", spelling(item)),
                };
                insert(&mut map, key, keyed(item));
            }
        }
        Value::String(text) if text.trim().contains('\n') => {
            text.lines().for_each(|line| insert(&mut map, format!("{ITEM} {}", line.trim()), "".into()));
        }
        _ => return spelling(value).into(),
    }
    map.into()
}

pub fn spelling(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A key that comes again holds the later ones inside it.
fn insert(map: &mut Map<String, Value>, key: String, value: Value) {
    match map.get_mut(&key) {
        None => drop(map.insert(key, value)),
        Some(Value::Object(first)) => drop(first.insert(format!("{ITEM}{}", first.len()), value)),
        Some(first) => *first = format!("{} again", spelling(first)).into(),
    }
}
