//! Builds an upgrade from manifests and edits to them.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::object::{Key, group, text};
use upgauge_model::check::defaults::UPGRADE;
use upgauge_model::recording::Event;
use upgauge_model::result::{CheckResult, Verdict};

use crate::run::Run;

pub const NAME: &str = "references-resolve";
const WATCHED: &str = "v1 ServiceAccount, v1 Service, v1 Pod, v1 Namespace, v1 PersistentVolumeClaim, apps/v1 Deployment, \
    apps/v1 StatefulSet, apps/v1 ReplicaSet, batch/v1 Job, networking.k8s.io/v1 NetworkPolicy, \
    gateway.networking.k8s.io/v1 ReferenceGrant, rbac.authorization.k8s.io/v1 Role, rbac.authorization.k8s.io/v1 RoleBinding, \
    rbac.authorization.k8s.io/v1 ClusterRole, rbac.authorization.k8s.io/v1 ClusterRoleBinding";

/// Replaces the first text by the second. With `+` it adds an object, and with `-` it removes that of a heading.
pub type Edit<'t> = (&'t str, &'t str);
/// The edits that make the new version, the verdict, and words that the result has.
pub type Row<'t> = (&'t [Edit<'t>], Verdict, &'t str);

/// Each object is a heading such as `== apps/v1 Deployment web`, and then its other fields as YAML.
pub fn objects(manifests: &str) -> Vec<Value> {
    let read = |manifest: &str| {
        let (heading, fields) = manifest.split_once('\n').unwrap_or((manifest, ""));
        let [version, kind, name] = heading.split(' ').collect::<Vec<_>>()[..] else { panic!("{heading}") };
        let fields = upgauge_model::yaml::documents(fields).unwrap().pop().filter(Value::is_object);
        let mut object = crate::run::object(version, kind, name, fields.unwrap_or(serde_json::json!({})));
        if let Some((namespace, name)) = name.split_once('/') {
            (object["metadata"]["namespace"], object["metadata"]["name"]) = (namespace.into(), name.into());
        }
        object
    };
    manifests.split("== ").skip(1).map(read).collect()
}

pub fn edited(manifests: &str, edits: &[Edit]) -> String {
    edits.iter().fold(manifests.to_owned(), |text, (old, new)| {
        let changed = match *old {
            "+" => format!("{text}\n== {new}\n"),
            "-" => text
                .split("== ")
                .filter(|it| !it.lines().next().is_some_and(|it| it.ends_with(new)))
                .collect::<Vec<_>>()
                .join("== "),
            _ => text.replacen(old, new, 1),
        };
        assert_ne!(changed, text, "{old} {new} changes nothing");
        changed
    })
}

/// The upgrade starts at 10 s, and its objects change at 20 s.
pub fn upgrade(old: &str, new: &str) -> Run {
    let mut run = Run::new(40.0, &[]);
    let check = upgauge_check::default_checks().into_iter().find(|check| check.name == NAME).unwrap();
    run.spec.checks.push(check.check(None));
    run.moment(10.0, UPGRADE);
    let (old, new) = (objects(old), objects(new));
    let usual = objects(&format!("== {}", WATCHED.replace(", ", " x\n== ").to_owned() + " x"));
    let kinds: BTreeSet<_> =
        usual.iter().chain(&old).chain(&new).map(|it| (group(it), text(it, "/kind"))).collect();
    for (group, kind) in kinds {
        run.event(
            0.1,
            Event::Watching { group: group.to_owned(), kind: kind.to_owned(), resource: String::new() },
        );
    }
    let kept: BTreeSet<Key> = new.iter().map(Key::of).collect();
    for object in old {
        if !kept.contains(&Key::of(&object)) {
            run.event(20.0, Event::Deleted(object.clone()));
        }
        run.object(2.0, object);
    }
    for object in new {
        run.object(20.0, object);
    }
    run
}

pub fn judged(run: &Run) -> CheckResult {
    run.judge().checks.pop().unwrap()
}

/// Every row that fails or warns has one cause, and so one finding.
#[track_caller]
pub fn expect(old: &str, rows: &[Row]) {
    let unchanged: Row = (&[], Verdict::Pass, "");
    let wrong = rows.iter().chain([&unchanged]).filter_map(|(edits, verdict, words)| {
        let result = judged(&upgrade(old, &edited(old, edits)));
        let is_right = result.verdict == *verdict
            && result.findings.len() == usize::from(*verdict != Verdict::Pass)
            && serde_json::to_string(&result).unwrap().contains(words);
        (!is_right).then(|| {
            format!("{edits:?}\n  not {verdict} with {words:?}, but {}: {}", result.verdict, result.message)
        })
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
