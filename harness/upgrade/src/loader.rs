//! A chart as Helm would pack it, with its dependencies in place.

use upgauge_kube::address;
use upgauge_kube::object::{items, text};
use upgauge_kube::selector::glob;
use upgauge_model::archive;
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::Files;
use upgauge_model::yaml;

use crate::chart::{self, document, field};
use crate::error::Error;
use crate::objects;
use crate::remotes::Remotes;
use crate::repository::{below, join};

/// Dependencies that go deeper are a loop.
const DEEPEST: usize = 8;

pub struct Loader<'a> {
    /// The files below a folder of the repository.
    pub folder: &'a dyn Fn(&str) -> Result<Files, Error>,
    pub remotes: &'a Remotes,
    pub missing: Vec<Missing>,
}

impl Loader<'_> {
    /// Nothing if the folder has no Chart.yaml.
    pub fn load(&mut self, dir: &str) -> Result<Option<Files>, Error> {
        let files = (self.folder)(dir)?;
        files.contains_key("Chart.yaml").then(|| self.complete(files, dir, 0)).transpose()
    }

    pub fn complete(&mut self, mut files: Files, dir: &str, depth: usize) -> Result<Files, Error> {
        if depth > DEEPEST {
            return Err(Error::Input(format!("{dir}: the chart depends on itself")));
        }
        drop_ignored(&mut files);
        // Unpacked, a dependency compares by its content and can be searched.
        let packed = files.extract_if(.., |path, _| {
            path.starts_with("charts/") && path.ends_with(".tgz") && path.matches('/').count() == 1
        });
        for (path, content) in packed.collect::<Vec<_>>() {
            let inner = archive::unpack_chart(&content.0)
                .map_err(|error| Error::Input(format!("{dir}/{path}: {error}")))?;
            insert(&mut files, path.trim_end_matches(".tgz"), inner);
        }
        chart::validate(&files, dir)?;
        let locks = [document(&files, "Chart.lock"), document(&files, "requirements.lock")];
        let declared = [document(&files, "Chart.yaml"), document(&files, "requirements.yaml")];
        let vendored: Vec<String> = below(&files, "charts")
            .filter(|(path, _)| path.split_once('/').is_some_and(|(_, file)| file == "Chart.yaml"))
            .filter_map(|(_, content)| Some(text(objects::documents(content).first()?, "/name").to_owned()))
            .collect();
        for dependency in declared.iter().flat_map(|it| items(it, "/dependencies")) {
            let (name, url) = (text(dependency, "/name"), text(dependency, "/repository"));
            let Some(folder) = join("charts", name).filter(|_| !vendored.iter().any(|it| it == name)) else {
                continue;
            };
            let locked =
                locks.iter().flat_map(|it| items(it, "/dependencies")).find(|locked| locked["name"] == name);
            let version = yaml::text(&locked.unwrap_or(dependency)["version"]);
            let (found, home) = match url.strip_prefix("file://").and_then(|path| join(dir, path)) {
                Some(home) => (Some((self.folder)(&home)?).filter(|it| it.contains_key("Chart.yaml")), home),
                None => (self.remotes.chart(url, Some(name), &version)?, format!("{dir}/{folder}")),
            };
            match found {
                Some(found) => {
                    let inner = self.complete(found, &home, depth + 1)?;
                    insert(&mut files, &folder, inner);
                }
                // A chart that is broken in itself is for Helm to refuse.
                None if url.is_empty() || url.starts_with("file://") => {}
                None => self.missing.push(Missing {
                    what: What::Source {
                        url: address::public(url),
                        detail: format!("chart {name} {version}"),
                    },
                    needed_by: format!("the chart {}", field(&files, "name")),
                }),
            }
        }
        Ok(files)
    }
}

fn insert(files: &mut Files, folder: &str, inner: Files) {
    files.extend(inner.into_iter().map(|(path, content)| (format!("{folder}/{path}"), content)));
}

/// The plain forms of `.helmignore`. With a negation in it nothing is dropped, which errs towards a change.
fn drop_ignored(files: &mut Files) {
    let rules =
        files.get(".helmignore").map(|it| String::from_utf8_lossy(&it.0).into_owned()).unwrap_or_default();
    let rules: Vec<&str> =
        rules.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')).collect();
    if rules.iter().any(|rule| rule.starts_with('!')) {
        return;
    }
    let ignores = |rule: &str, path: &str| {
        let parts: Vec<&str> = path.split('/').collect();
        let parts = &parts[..parts.len() - usize::from(rule.ends_with('/'))];
        let wanted: Vec<&str> = rule.trim_matches('/').split('/').collect();
        if rule.trim_end_matches('/').contains('/') {
            wanted.len() <= parts.len() && wanted.iter().zip(parts).all(|(rule, part)| glob(rule, part))
        } else {
            parts.iter().any(|part| glob(wanted[0], part))
        }
    };
    files.retain(|path, _| path.starts_with("charts/") || !rules.iter().any(|rule| ignores(rule, path)));
}
