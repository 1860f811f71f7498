//! `values-used`: a new chart still reads the values that the user sets.

use upgauge_kube::flux::HELM_GROUP;
use upgauge_kube::object::Key;
use upgauge_model::plan::Action;
use upgauge_model::recording::{IgnoredValue, ReleaseValues};
use upgauge_model::scenario::RecordStep;

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::upgrade::Upgrade;
use crate::wording::plural;

const RECORD: &RecordStep =
    &RecordStep { title: "record which values the charts use", action: Action::RecordValues };

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "values-used",
        description: "Each new chart still reads the values that you set.",
        fails_when: Some(
            "A value had an effect under the old chart and has none under the new, and the objects differ for it",
        ),
        warns_when: Some("It never had one, or the objects are the same anyway; a value could not be tested"),
        advice: "Look in the new chart's values.yaml for the key that took its place, and move the value there.",
        not_in_observe: Some("it needs the old and the new chart"),
        record_before: Some(RECORD),
        record_at_end: Some(RECORD),
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

fn judge(upgrade: &Upgrade) -> Findings {
    let window = upgrade.window;
    let recorded =
        upgrade.evidence.history.values.iter().filter(|(at, _)| *at > window.start && *at <= window.end);
    let recorded: Vec<&[ReleaseValues]> = recorded.map(|(_, releases)| *releases).collect();
    if recorded.is_empty() {
        return Findings {
            undecided: Some("the values were not recorded".to_owned()),
            ..Findings::default()
        };
    }
    let releases: Vec<&ReleaseValues> = recorded.into_iter().flatten().collect();
    if releases.is_empty() {
        return Findings::not_applicable("no Ready release with values has a new chart");
    }
    let mut found = Vec::new();
    for values in &releases {
        let (namespace, name) = values.release.split_once('/').unwrap_or_default();
        let key = Key::new(HELM_GROUP, "HelmRelease", namespace, name);
        let finding = |severity, what| Finding::new(severity, &key, window.end, what);
        let renders = (values.untested > 0)
            .then(|| format!("the renders ran out before {}", plural(values.untested, "value")));
        found.extend(values.error.clone().or(renders).map(|why| {
            finding(Severity::Warning, format!("has values that were not tested: {why}"))
                .remedy("Compare the two charts' values.yaml by hand.")
        }));
        for value in values.ignored.iter().filter(|value| !value.dormant) {
            let severity = if value.objects_differ { Severity::Failure } else { Severity::Warning };
            let first = finding(severity, what(value)).field(&value.path);
            found.push(value.differences.iter().fold(first, |finding, (object, field)| {
                let (kind, name) = object.split_once('/').unwrap_or_default();
                let rendered = upgrade
                    .objects
                    .rendered_by(&key)
                    .map(|it| &it.key)
                    .find(|it| it.kind == kind && it.name == name);
                let what =
                    if field.is_empty() { "comes or goes".to_owned() } else { format!("changes at {field}") };
                finding.consequence(rendered.unwrap_or(&Key::new("", kind, "", name)), what)
            }));
        }
    }
    let set = plural(releases.iter().map(|values| values.set).sum(), "value");
    Findings::new(
        releases.len(),
        format!("of {set} in {}, none is lost", plural(releases.len(), "release")),
        found,
    )
}

fn what(IgnoredValue { path, had_effect, objects_differ, .. }: &IgnoredValue) -> String {
    match (had_effect, objects_differ) {
        (true, true) => format!("sets `{path}`, which the old chart used and the new one ignores"),
        (true, false) => {
            format!("sets `{path}`, which the new chart ignores, though its objects are the same for it")
        }
        (false, _) => format!("sets `{path}`, which has no effect and had none before"),
    }
}
