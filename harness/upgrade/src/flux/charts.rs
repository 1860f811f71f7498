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
use crate::repository::{below, join};

impl KustomizationTree {
    /// A release's chart. Dependencies are put into the source too, so that Flux has none to fetch.
    pub fn chart(&mut self, context: &mut Context, release: &Value) -> Result<Option<Files>, Error> {
        let direct = objects::referred(release, &release["spec"]["chartRef"]);
        let (key, template) = match self.find(context, &direct).filter(|_| direct.kind == "HelmChart") {
            Some(chart) => (objects::referred(chart, &chart["spec"]["sourceRef"]), chart["spec"].clone()),
            None if direct.name.is_empty() => {
                let template = release["spec"]["chart"]["spec"].clone();
                (objects::referred(release, &template["sourceRef"]), template)
            }
            None => (direct, Value::Null),
        };
        match key.kind.as_str() {
            "HelmRepository" => self.indexed(context, &key, &template),
            _ => self.in_folder(context, &key, &template),
        }
    }

    fn indexed(&mut self, context: &Context, key: &Key, template: &Value) -> Result<Option<Files>, Error> {
        self.sources.used.push(key.clone());
        let Some(source) = self.find(context, key).cloned() else { return Ok(None) };
        let (name, wanted) = (text(template, "/chart"), text(template, "/version"));
        let Some(files) = context.remotes.chart(text(&source, "/spec/url"), Some(name), wanted)? else {
            self.lack(&source, format!("chart {name} {wanted}").trim_end().to_owned());
            return Ok(None);
        };
        let mut loader =
            Loader { folder: &|_| Ok(Files::new()), remotes: &context.remotes, missing: Vec::new() };
        let files = loader.complete(files, name, 0)?;
        self.sources.missing.extend(loader.missing.into_iter().map(|missing| (key.clone(), missing)));
        if let SourceContent::Charts(charts) =
            self.sources.content.entry(key.clone()).or_insert(SourceContent::Charts(Vec::new()))
        {
            charts.push(files.clone());
        }
        Ok(Some(files))
    }

    fn in_folder(
        &mut self,
        context: &mut Context,
        key: &Key,
        template: &Value,
    ) -> Result<Option<Files>, Error> {
        self.resolve(context, key)?;
        let Sources { own, content, missing, .. } = &mut self.sources;
        let source = match content.get_mut(key) {
            Some(SourceContent::Own) => own,
            Some(SourceContent::Files(files)) => files,
            _ => return Ok(None),
        };
        let dir = join("", text(template, "/chart")).unwrap_or_default();
        if let Some(packed) = source.get(&dir) {
            let files =
                archive::unpack_chart(&packed.0).map_err(|error| Error::Input(format!("{dir}: {error}")))?;
            return chart::validate(&files, &dir).map(|()| Some(files));
        }
        let folder = |dir: &str| {
            Ok(below(source, dir).map(|(path, content)| (path.to_owned(), content.clone())).collect())
        };
        let mut loader = Loader { folder: &folder, remotes: &context.remotes, missing: Vec::new() };
        let files = loader.load(&dir)?;
        missing.extend(loader.missing.into_iter().map(|missing| (key.clone(), missing)));
        let Some(mut files) = files else { return Ok(None) };
        let charts = join(&dir, "charts").unwrap_or_default();
        source.retain(|path, _| !path.starts_with(&format!("{charts}/")));
        source.extend(
            below(&files, "charts").map(|(path, content)| (format!("{charts}/{path}"), content.clone())),
        );
        // Flux builds these into the chart's own values.
        let listed = items(template, "/valuesFiles").iter().filter_map(|path| join("", path.as_str()?));
        let mut values = Value::Null;
        for (path, content) in listed.filter_map(|path| source.get_key_value(&path)) {
            yaml::maps(Path::new(path), &content.0)?.iter().for_each(|it| chart::merge(&mut values, it));
        }
        if values.is_object() {
            files.insert("values.yaml".into(), Content(yaml::to_string(&values).into_bytes()));
        }
        Ok(Some(files))
    }
}
