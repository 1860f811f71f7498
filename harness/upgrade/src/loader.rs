//! A chart as Helm would pack it, with its dependencies in place.

use serde_json::{Value, json};
use upgauge_kube::object::{items, text};
use upgauge_model::missing::Missing;
use upgauge_model::plan::{Content, Files};
use upgauge_model::yaml;
use upgauge_sources::in_parallel;

use crate::chart::{self, document, field};
use crate::error::Error;
use crate::objects;
use crate::remotes::{self, Found, Lack, Remotes};
use crate::repository::{below, join, unread};

/// Dependencies that go deeper are a loop.
const DEEPEST: usize = 8;

/// The one template of what stands for a dependency that is switched off and cannot be had.
const UNFETCHED: &str = "templates/upgauge-did-not-fetch.yaml";

pub struct Loader<'a> {
    /// The files below a folder of the repository.
    pub folder: &'a dyn Fn(&str) -> Result<Files, Error>,
    pub remotes: &'a Remotes,
    pub missing: Vec<Missing>,
}

struct Dependency {
    declared: Value,
    name: String,
    /// What the values call it.
    alias: String,
    url: String,
    version: String,
}

impl Loader<'_> {
    /// Nothing if the folder has no Chart.yaml. `values` decide which dependencies are needed.
    pub fn load(&mut self, dir: &str, values: &Value) -> Result<Option<Files>, Error> {
        self.in_folder(dir, values, 0)
    }

    /// A chart from a Helm repository or a registry, or from the copy of one.
    pub fn adopt(&mut self, found: Found, name: &str, values: &Value) -> Result<Files, Error> {
        if found.is_packed { Ok(found.files) } else { self.complete(found.files, name, values, 0) }
    }

    fn in_folder(&mut self, dir: &str, values: &Value, depth: usize) -> Result<Option<Files>, Error> {
        let files = (self.folder)(dir)?;
        let is_chart = files.contains_key("Chart.yaml") || files.contains_key(unread::SUBMODULE);
        is_chart.then(|| self.complete(files, dir, values, depth)).transpose()
    }

    fn complete(
        &mut self,
        mut files: Files,
        dir: &str,
        values: &Value,
        depth: usize,
    ) -> Result<Files, Error> {
        if depth > DEEPEST {
            return Err(Error::Input(format!("{dir}: the chart depends on itself")));
        }
        self.remotes.helm.drop_ignored(&mut files).map_err(|error| Error::from(error).at(dir))?;
        if let Some(why) = unread::first(below(&files, ""), dir) {
            return Err(Error::Input(why));
        }
        remotes::unpack_dependencies(&mut files, dir)?;
        drop_stand_ins(&mut files);
        let (wanted, remotes) = (absent_dependencies(&files), self.remotes);
        if wanted.is_empty() {
            return Ok(files);
        }
        let mut merged = document(&files, "values.yaml");
        if values.is_object() {
            chart::merge(&mut merged, values);
        }
        let fetched =
            in_parallel(&wanted, |it| it.is_remote().then(|| remotes.chart(&it.url, &it.name, &it.version)));
        for (dependency, fetched) in wanted.iter().zip(fetched) {
            let Dependency { name, alias, url, version, .. } = dependency;
            let (folder, own) = (format!("charts/{}", alias.replace('/', "-")), dependency.values(&merged));
            let inner = match fetched {
                Some(Ok(found)) if found.is_packed => Some(found.files),
                Some(Ok(found)) => {
                    Some(self.complete(found.files, &format!("{dir}/{folder}"), &own, depth + 1)?)
                }
                // Flux fetches what is switched off too, so a version that the real source lacks stays a fault.
                Some(Err(lack @ (Lack::NoCopy | Lack::Unfetched(_) | Lack::Absent(_))))
                    if dependency.is_off(&merged)
                        && (!matches!(lack, Lack::Absent(_)) || remotes.names(url)) =>
                {
                    remotes.note(format!(
                        "the dependency {alias} of {} is switched off, and left out",
                        field(&files, "name")
                    ));
                    Some(dependency.stand_in())
                }
                Some(Err(lack)) => {
                    let needed_by = format!("the chart {}", field(&files, "name"));
                    self.missing.push(lack.missing(url, &format!("chart {name} {version}"), needed_by)?);
                    None
                }
                // A chart that is broken in itself is for Helm to refuse.
                None => match url.strip_prefix("file://").and_then(|path| join(dir, path)) {
                    Some(home) => self.in_folder(&home, &own, depth + 1)?,
                    None => None,
                },
            };
            files.extend(
                inner.into_iter().flatten().map(|(path, content)| (format!("{folder}/{path}"), content)),
            );
        }
        Ok(files)
    }
}

/// Those that `charts/` does not hold, at their locked versions.
fn absent_dependencies(files: &Files) -> Vec<Dependency> {
    let listed =
        |names: [&str; 2]| names.map(|name| items(&document(files, name), "/dependencies").to_vec()).concat();
    let mut locks = listed(["Chart.lock", "requirements.lock"]);
    let vendored: Vec<String> = below(files, "charts")
        .filter(|(path, _)| path.split_once('/').is_some_and(|(_, file)| file == "Chart.yaml"))
        .filter_map(|(_, content)| Some(text(objects::documents(content).first()?, "/name").to_owned()))
        .collect();
    let dependency = |declared: Value| {
        let name = text(&declared, "/name").to_owned();
        // One chart may be listed twice, under two aliases, and the lock keeps their order.
        let locked =
            locks.iter().position(|it| it["name"] == name).map(|at| locks.remove(at)).unwrap_or_default();
        let url = match text(&declared, "/repository") {
            named if named.starts_with('@') || named.starts_with("alias:") => {
                locked["repository"].as_str().unwrap_or(named)
            }
            url => url,
        };
        let version = yaml::text(locked.get("version").unwrap_or(&declared["version"]));
        let alias = declared["alias"].as_str().unwrap_or(&name).to_owned();
        Dependency { url: url.to_owned(), version, alias, name, declared }
    };
    let all = listed(["Chart.yaml", "requirements.yaml"]).into_iter().map(dependency);
    all.filter(|it| !vendored.contains(&it.name) && !matches!(it.alias.as_str(), "" | "." | "..")).collect()
}

/// A chart in git may serve several releases, and an earlier one may have had a dependency switched off.
fn drop_stand_ins(files: &mut Files) {
    let folders: Vec<String> =
        files.keys().filter_map(|path| path.strip_suffix(UNFETCHED)).map(str::to_owned).collect();
    files.retain(|path, _| {
        !folders.iter().any(|folder| folder.matches('/').count() == 2 && path.starts_with(folder))
    });
}

impl Dependency {
    fn is_remote(&self) -> bool {
        !self.url.is_empty() && !self.url.starts_with("file://")
    }

    /// Of the parent's values, those that it sees.
    fn values(&self, parent: &Value) -> Value {
        let mut own = json!({"global": parent["global"], "tags": parent["tags"]});
        parent.get(&self.alias).filter(|it| it.is_object()).inspect(|it| chart::merge(&mut own, it));
        own
    }

    /// The first condition that is set decides, and failing that the tags.
    fn is_off(&self, values: &Value) -> bool {
        let at = |path: &str| path.trim().split('.').fold(values, |value, key| &value[key]).as_bool();
        let tags =
            items(&self.declared, "/tags").iter().filter_map(|tag| values["tags"][tag.as_str()?].as_bool());
        text(&self.declared, "/condition").split(',').find_map(at).or(tags.max()) == Some(false)
    }

    /// Helm renders it only if the dependency is on after all, by values that planning has not seen.
    fn stand_in(&self) -> Files {
        let version =
            self.version.trim_start_matches(|c: char| !c.is_ascii_digit()).split([' ', ',', '|']).next();
        let version = version.filter(|it| !it.is_empty()).unwrap_or("0.0.0");
        let (numbers, rest) = version.split_at(version.find(['-', '+']).unwrap_or(version.len()));
        let version = numbers.replace(['x', 'X', '*'], "0") + rest;
        let metadata = json!({"apiVersion": "v2", "name": self.name, "version": version});
        let template =
            "{{ fail \"upgauge took this dependency to be switched off; give it with --source\" }}";
        let files = [("Chart.yaml", yaml::to_string(&metadata)), (UNFETCHED, template.to_owned())];
        files.map(|(path, text)| (path.to_owned(), Content(text.into_bytes()))).into()
    }
}
