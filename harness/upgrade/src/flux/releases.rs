//! The chart of each HelmRelease, and what Helm renders of it.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use upgauge_kube::flux::SOURCE_GROUP;
use upgauge_kube::object::{Key, items, text};
use upgauge_model::missing::Missing;
use upgauge_model::plan::Files;
use upgauge_model::{disarm, yaml};

use super::tree::{KustomizationTree, is_release, references};
use crate::context::Context;
use crate::error::Error;
use crate::template::{self, Helm, Job, Rendered};
use crate::{chart, objects};

/// Helm takes no longer name for a release.
const LONGEST_NAME: usize = 53;

#[derive(Default)]
pub struct Release {
    pub chart: Option<Files>,
    /// The sources that its chart lacks.
    pub missing: Vec<Missing>,
    pub rendered: Option<Rendered>,
}

impl Release {
    /// Nothing if Helm was not asked, or refused.
    pub fn objects(&self) -> Option<&[Value]> {
        self.rendered.as_ref()?.as_deref().ok()
    }
}

pub fn target_namespace(release: &Value) -> &str {
    release["spec"]["targetNamespace"].as_str().unwrap_or(text(release, "/metadata/namespace"))
}

impl KustomizationTree {
    /// Those that helm-controller will act on.
    pub fn active_releases(&self) -> impl Iterator<Item = &Value> {
        self.objects().filter(|it| {
            is_release(it) && it["spec"]["suspend"] != true && !disarm::targets_another_cluster(it)
        })
    }

    /// The sources that an object reads, with those that they read in turn.
    pub fn sources_of(&self, object: &Value) -> Vec<Key> {
        let mut all: Vec<Key> = Vec::new();
        let mut next = references(object);
        while let Some(key) = next.pop() {
            if key.group == SOURCE_GROUP && !all.contains(&key) {
                let maker = self.get(&key).or_else(|| self.generator_of(&key));
                next.extend(maker.map(references).unwrap_or_default());
                all.push(key);
            }
        }
        all
    }

    /// The sources that an object needs and that cannot be had.
    pub fn missing_sources(&self, object: &Value) -> Vec<Missing> {
        let sources = self.sources_of(object);
        let is_lacked = |key: &Key| {
            key.kind != "HelmRepository" && sources.contains(key) && self.sources.files(key).is_none()
        };
        let whole = self.sources.missing.iter().filter(|(key, _)| is_lacked(key)).map(|(_, missing)| missing);
        whole
            .chain(self.releases.get(&Key::of(object)).into_iter().flat_map(|it| &it.missing))
            .cloned()
            .collect()
    }

    /// The key under which `faults` says why this object cannot be installed.
    pub fn fault(&self, object: &Value) -> Option<Key> {
        self.sources_of(object).into_iter().chain([Key::of(object)]).find(|key| self.faults.contains_key(key))
    }

    /// Looks for the charts of these releases, and returns whether any was new.
    pub fn load(&mut self, context: &mut Context, wanted: &BTreeSet<Key>) -> bool {
        let new = self
            .active_releases()
            .filter(|it| wanted.contains(&Key::of(it)) && !self.releases.contains_key(&Key::of(it)));
        let new: Vec<Value> = new.cloned().collect();
        self.prefetch_charts(context, &new);
        for (index, manifest) in new.iter().enumerate() {
            context.options.host.say(&format!(
                "planning {}: finding chart {} of {}",
                self.version,
                index + 1,
                new.len()
            ));
            let (key, known) = (Key::of(manifest), self.sources.missing.len());
            let chart = self.chart(context, manifest).unwrap_or_else(|error| {
                let is_empty = |it: &Key| {
                    it.kind != "HelmRepository" && it.kind != "HelmChart" && self.sources.files(it).is_none()
                };
                let culprit = self.sources_of(manifest).into_iter().find(is_empty);
                self.faults.insert(culprit.unwrap_or(key.clone()), error);
                None
            });
            let missing = self.sources.missing[known..].iter().map(|(_, missing)| missing.clone()).collect();
            self.releases.insert(key, Release { chart, missing, rendered: None });
        }
        !new.is_empty()
    }

    /// Renders the charts that are loaded and wanted.
    pub fn render_charts(
        &mut self,
        context: &Context,
        helm: &mut Helm,
        is_wanted: impl Fn(&Files) -> bool,
    ) -> Result<(), Error> {
        let (mut keys, mut jobs) = (Vec::new(), Vec::new());
        for (key, release) in &self.releases {
            let chart = release.chart.as_ref().filter(|chart| release.missing.is_empty() && is_wanted(chart));
            let (Some(chart), Some(manifest)) = (chart, self.get(key)) else { continue };
            let namespace = target_namespace(manifest).to_owned();
            jobs.push(Job {
                chart,
                name: release_name(manifest),
                namespace,
                values: self.values(context, manifest),
            });
            keys.push(key.clone());
        }
        let served: BTreeSet<String> = template::api_versions(self.objects().chain(&context.stubs.objects));
        let rendered = helm.render_all(
            &format!("planning {}: rendering {} charts", self.version, jobs.len()),
            &jobs,
            served,
        )?;
        for (key, rendered) in keys.into_iter().zip(rendered) {
            self.releases.entry(key).or_default().rendered = Some(rendered);
        }
        Ok(())
    }

    /// As helm-controller composes them. What does not exist gives no values, as its stub will not.
    pub fn values(&self, context: &Context, release: &Value) -> Value {
        let mut values = json!({});
        let mut single: Vec<Value> = Vec::new();
        for reference in items(release, "/spec/valuesFrom") {
            let entry = reference["valuesKey"].as_str().unwrap_or("values.yaml");
            let holder = self.find(context, &objects::referred(release, reference));
            let content = holder.and_then(|it| objects::entries(it).remove(entry));
            if let Some(path) = reference["targetPath"].as_str() {
                let stub =
                    (reference["optional"] != true).then(|| crate::placeholder::value(entry).to_owned());
                let nest = |leaf: String| {
                    path.rsplit('.').fold(Value::from(leaf), |inner, name| json!({name: inner}))
                };
                single.extend(content.or(stub).map(nest));
            } else {
                let documents = yaml::documents(&content.unwrap_or_default()).unwrap_or_default();
                documents.iter().filter(|it| it.is_object()).for_each(|it| chart::merge(&mut values, it));
            }
        }
        let inline = Some(&release["spec"]["values"]).filter(|it| it.is_object());
        inline.into_iter().chain(&single).for_each(|it| chart::merge(&mut values, it));
        values
    }
}

fn release_name(release: &Value) -> String {
    let name = upgauge_kube::flux::helm_release_name(release);
    format!("{name:.LONGEST_NAME$}").trim_end_matches(['-', '.']).to_owned()
}
