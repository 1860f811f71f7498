//! Finds each release's chart in the sources of one ref.

use std::path::Path;

use serde_json::Value;
use upgauge_kube::object::{Key, items, text};
use upgauge_model::archive;
use upgauge_model::plan::{Content, Files};
use upgauge_model::yaml;

use super::sources::{SourceContent, Sources};
use super::tree::KustomizationTree;
use crate::chart;
use crate::context::Context;
use crate::error::Error;
use crate::loader::Loader;
use crate::objects;
use crate::repository::{below, join, unread};

/// The chart that a release asks for.
struct Wanted {
    source: Key,
    /// The spec of its HelmChart, or null if the source is the chart.
    template: Value,
    values: Value,
}

impl KustomizationTree {
    /// A release's chart. Dependencies are put into the source too, so that Flux has none to fetch.
    pub fn chart(&mut self, context: &mut Context, release: &Value) -> Result<Option<Files>, Error> {
        let wanted = self.wanted(context, release);
        match wanted.source.kind.as_str() {
            "HelmRepository" => self.indexed(context, &wanted),
            _ => self.in_folder(context, &wanted),
        }
    }

    /// Fills the cache for these releases, side by side.
    pub fn prefetch_charts(&self, context: &Context, releases: &[Value]) {
        let wanted = releases.iter().map(|it| self.wanted(context, it));
        self.prefetch(context, wanted.map(|it| (it.source, it.template)).collect());
    }

    fn wanted(&self, context: &Context, release: &Value) -> Wanted {
        let direct = objects::referred(release, &release["spec"]["chartRef"]);
        let (source, template) = match self.find(context, &direct).filter(|_| direct.kind == "HelmChart") {
            Some(chart) => (objects::referred(chart, &chart["spec"]["sourceRef"]), chart["spec"].clone()),
            None if direct.name.is_empty() => {
                let template = release["spec"]["chart"]["spec"].clone();
                (objects::referred(release, &template["sourceRef"]), template)
            }
            None => (direct, Value::Null),
        };
        let mut values = Value::Null;
        for from in items(release, "/spec/valuesFrom").iter().filter(|it| it["targetPath"].is_null()) {
            let entries = self.find(context, &objects::referred(release, from)).map(objects::entries);
            let entry =
                entries.and_then(|mut it| it.remove(from["valuesKey"].as_str().unwrap_or("values.yaml")));
            let documents = objects::documents(&Content(entry.unwrap_or_default().into_bytes()));
            documents.iter().filter(|it| it.is_object()).for_each(|it| chart::merge(&mut values, it));
        }
        release.pointer("/spec/values").inspect(|it| chart::merge(&mut values, it));
        Wanted { source, template, values }
    }

    fn indexed(&mut self, context: &Context, wanted: &Wanted) -> Result<Option<Files>, Error> {
        let Wanted { source: key, template, values } = wanted;
        self.sources.used.push(key.clone());
        let Some(source) = self.find(context, key).cloned() else { return Ok(None) };
        let (name, range) = (text(template, "/chart"), text(template, "/version"));
        let found = match context.remotes.chart(text(&source, "/spec/url"), name, range) {
            Ok(found) => found,
            Err(lack) => return self.lack(&source, &format!("chart {name} {range}"), lack).map(|()| None),
        };
        let mut loader =
            Loader { folder: &|_| Ok(Files::new()), remotes: &context.remotes, missing: Vec::new() };
        let files = loader.adopt(found, name, values)?;
        self.sources.missing.extend(loader.missing.into_iter().map(|missing| (key.clone(), missing)));
        if let SourceContent::Charts(charts) =
            self.sources.content.entry(key.clone()).or_insert(SourceContent::Charts(Vec::new()))
            && !charts.contains(&files)
        {
            charts.push(files.clone());
        }
        Ok(Some(files))
    }

    fn in_folder(&mut self, context: &mut Context, wanted: &Wanted) -> Result<Option<Files>, Error> {
        let Wanted { source: key, template, values } = wanted;
        self.resolve(context, key)?;
        let Some(source) = self.sources.files(key) else { return Ok(None) };
        if matches!(self.sources.content[key], SourceContent::Packed(_)) {
            return Ok(Some(source.clone()));
        }
        let dir = join("", text(template, "/chart")).unwrap_or_default();
        if let Some(why) = unread::around(source, &dir) {
            return Err(Error::Input(why));
        }
        if let Some(packed) = source.get(&dir) {
            let files =
                archive::unpack_chart(&packed.0).map_err(|error| Error::Input(format!("{dir}: {error}")))?;
            return chart::validate(&files, &dir).map(|()| Some(files));
        }
        let folder = |dir: &str| match unread::around(source, dir) {
            Some(why) => Err(Error::Input(why)),
            None => {
                Ok(below(source, dir).map(|(path, content)| (path.to_owned(), content.clone())).collect())
            }
        };
        // Flux builds these into the chart's own values.
        let listed = items(template, "/valuesFiles").iter().filter_map(|path| join("", path.as_str()?));
        let mut own = Value::Null;
        for (path, content) in listed.filter_map(|path| source.get_key_value(&path)) {
            yaml::maps(Path::new(path), &content.0)?.iter().for_each(|it| chart::merge(&mut own, it));
        }
        let mut all = own.clone();
        Some(values).filter(|it| it.is_object()).inspect(|it| chart::merge(&mut all, it));
        let mut loader = Loader { folder: &folder, remotes: &context.remotes, missing: Vec::new() };
        let files = loader.load(&dir, &all)?;
        let missing = loader.missing;
        self.sources.missing.extend(missing.into_iter().map(|missing| (key.clone(), missing)));
        let Some(mut files) = files else { return Ok(None) };
        self.sources.put_dependencies(key, &dir, &files);
        if own.is_object() {
            files.insert("values.yaml".into(), Content(yaml::to_string(&own).into_bytes()));
        }
        Ok(Some(files))
    }
}

impl Sources {
    fn put_dependencies(&mut self, key: &Key, dir: &str, chart: &Files) {
        let served = match self.content.get_mut(key) {
            Some(SourceContent::Files(files)) => files,
            _ => &mut self.own,
        };
        let charts = join(dir, "charts").unwrap_or_default();
        for files in [served].into_iter().chain(self.artifacts.get_mut(key)) {
            let stale: Vec<String> =
                below(files, &charts).map(|(path, _)| format!("{charts}/{path}")).collect();
            stale.iter().for_each(|path| drop(files.remove(path)));
            files.extend(
                below(chart, "charts").map(|(path, content)| (format!("{charts}/{path}"), content.clone())),
            );
        }
    }
}
