//! The fields that one object has and another lacks. Values are not compared: many are random or allocated.

use serde_json::Value;

/// Controllers, and requests to them, leave these behind.
pub const BOOKKEEPING: [&str; 8] = [
    "deployment.kubernetes.io/",
    "deprecated.daemonset.",
    "pv.kubernetes.io/",
    "reconcile.fluxcd.io/",
    "upgauge.invalid/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/",
    "volumeName",
];
/// What tells the items of a list apart, as in Kubernetes's own merge keys. The first that all items have counts.
pub const IDENTITIES: [&[&str]; 7] = [
    &["mountPath"],
    &["containerPort", "protocol"],
    &["port", "protocol"],
    &["name"],
    &["topologyKey", "whenUnsatisfiable"],
    &["key", "effect"],
    &["ip"],
];

pub struct Missing<'a> {
    /// Such as `/spec/template/spec/containers/[name=app]/env/[name=QUEUE]`.
    pub path: String,
    pub value: &'a Value,
}

/// Of what is declared: the status and most of the metadata are left out.
pub fn between<'a>(has: &'a Value, lacks: &Value) -> Vec<Missing<'a>> {
    let mut found = Vec::new();
    for part in ["labels", "annotations"] {
        compare(format!("/metadata/{part}"), &has["metadata"][part], &lacks["metadata"][part], &mut found);
    }
    let declared = has
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !["metadata", "status"].contains(&name.as_str()));
    declared.for_each(|(name, value)| compare(format!("/{name}"), value, &lacks[name], &mut found));
    found
}

fn compare<'a>(path: String, has: &'a Value, lacks: &Value, found: &mut Vec<Missing<'a>>) {
    match (has, lacks) {
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            for (name, value) in
                fields.iter().filter(|(name, _)| !BOOKKEEPING.iter().any(|it| name.starts_with(it)))
            {
                let has_twin = || {
                    lacks.as_object().is_some_and(|other| {
                        other.keys().any(|it| !fields.contains_key(it) && is_variant(name, it))
                    })
                };
                if lacks.get(name).is_some() || !has_twin() {
                    compare(format!("{path}/{name}"), value, &lacks[name], found);
                }
            }
        }
        (Value::Array(items), Value::Array(_) | Value::Null) => {
            let others = lacks.as_array().map_or(&[][..], Vec::as_slice);
            let all_have =
                |keys: &&&[&str]| items.iter().chain(others).all(|item| item.get(keys[0]).is_some());
            let Some(keys) = IDENTITIES.iter().find(all_have) else {
                if others.is_empty() && !items.is_empty() {
                    found.push(Missing { path, value: has });
                } else if items.len() == others.len() && items.len() == 1 {
                    compare(format!("{path}/0"), &items[0], &others[0], found);
                }
                return;
            };
            let (ours, theirs) = (identities(items, keys), identities(others, keys));
            for (index, (item, id)) in items.iter().zip(&ours).enumerate() {
                let path = format!("{path}/[{id}]");
                // Of two items with one identity the last counts, and the API server may keep only that.
                match theirs.iter().rposition(|other| other == id) {
                    _ if ours[index + 1..].contains(id) => {}
                    Some(at) => compare(path, item, &others[at], found),
                    None if theirs.iter().any(|other| !ours.contains(other) && is_variant(id, other)) => {}
                    None => found.push(Missing { path, value: item }),
                }
            }
        }
        (Value::Null, _) => {}
        (value, Value::Null) if *value != "" && *value != false => found.push(Missing { path, value }),
        _ => {}
    }
}

fn identities(items: &[Value], keys: &[&str]) -> Vec<String> {
    let part = |item: &Value, key: &&str| {
        let value = item.get(key)?;
        Some(format!("{key}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    };
    items.iter().map(|item| Vec::from_iter(keys.iter().filter_map(|key| part(item, key))).join(",")).collect()
}

/// Whether two names differ only in one part after the first, as a revision, a time or a random suffix makes them.
pub fn is_variant(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| Vec::from_iter(name.split('-')));
    let mut differing = a.iter().zip(&b).enumerate().filter(|(_, (a, b))| a != b);
    let generated = |(index, (a, b)): (usize, (&&str, &&str))| {
        let numbered = [a, b].iter().all(|part| part.contains(|c: char| c.is_ascii_digit()));
        index > 0 && (numbered || a.len() == b.len() && a.len() >= 4)
    };
    a.len() == b.len() && differing.next().is_some_and(generated) && differing.next().is_none()
}
