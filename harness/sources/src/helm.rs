//! What the `helm` program decides: which version a range means, and what `.helmignore` leaves out.
//!
//! Flux reads ranges with the same library, so the answer holds for its git tags and OCI tags too.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use upgauge_kube::object::text;
use upgauge_model::plan::{Content, Files};
use upgauge_model::{archive, versions};
use upgauge_tools::{Options, Program, Toolbox};

use crate::error::Error;
use crate::once::Answers;
use crate::{http, program};

/// How many versions a message lists.
const SHOWN: usize = 5;

type Install = dyn Fn() -> Option<PathBuf> + Send + Sync;

#[derive(Default)]
pub struct Helm {
    install: Option<Arc<Install>>,
    program: OnceLock<Result<PathBuf, Error>>,
    ranges: Answers<Result<Option<String>, Error>>,
    packed: Answers<Result<BTreeSet<String>, Error>>,
}

impl Helm {
    /// `install` gives the program when it is first needed. Without that, it is the default toolbox's.
    pub fn new(install: Option<Arc<Install>>) -> Self {
        Self { install, ..Self::default() }
    }

    fn run(&self, files: &Files, args: &[&str]) -> Result<(tempfile::TempDir, Vec<u8>), Error> {
        let ensure = async { Toolbox::new(Options::default())?.ensure(Program::Helm, &|_| {}).await };
        let program = self.program.get_or_init(|| match &self.install {
            Some(install) => {
                install().ok_or(Error::Machine("helm is needed, and cannot be installed".to_owned()))
            }
            None => http::block_on(ensure)
                .map(|tool| tool.path)
                .map_err(|error| Error::Machine(error.to_string())),
        });
        let dir = tempfile::tempdir()?;
        archive::write_folder(dir.path(), files)?;
        let output = program::run(&program.clone()?, dir.path(), args)?;
        Ok((dir, output))
    }

    /// The highest of the versions in the range, as it is spelt. An empty range takes any release.
    pub fn highest(&self, range: &str, all: &[&str]) -> Result<String, Error> {
        let mut known: Vec<_> = all.iter().filter_map(|it| Some((versions::parse(it)?, *it))).collect();
        known.sort_by(|a, b| b.cmp(a));
        let found = match all.iter().find(|it| **it == range && !range.is_empty()) {
            Some(exact) => Some((*exact).to_owned()),
            None if matches!(range, "" | "*") => {
                known.iter().find(|it| it.0.pre.is_empty()).map(|it| it.1.to_owned())
            }
            None => self.search(range, known.iter().map(|it| it.1).collect())?,
        };
        found.ok_or_else(|| {
            let newest: Vec<&str> = known.iter().take(SHOWN).map(|it| it.1).collect();
            let range = if range.is_empty() { "*" } else { range };
            Error::Absent(match newest.as_slice() {
                [] => format!("no version fits {range}; it has none"),
                newest => format!("no version fits {range}; the newest are {}", newest.join(", ")),
            })
        })
    }

    fn search(&self, range: &str, all: Vec<&str>) -> Result<Option<String>, Error> {
        self.ranges.get(&format!("{range}\n{}", all.join(" ")), || {
            let entries: Vec<Value> =
                all.iter().map(|version| json!({"name": "chart", "version": version})).collect();
            let files = [
                ("repositories.yaml", json!({"repositories": [{"name": "local"}]})),
                ("local-index.yaml", json!({"apiVersion": "v1", "entries": {"chart": entries}})),
            ];
            let files = files.map(|(name, value)| (name.to_owned(), Content(value.to_string().into_bytes())));
            let places = ["--repository-config=repositories.yaml", "--repository-cache=."];
            let version = format!("--version={range}");
            let args = [&["search", "repo", "--output=json", &version], &places[..]].concat();
            let found: Value = serde_json::from_slice(&self.run(&files.into(), &args)?.1).unwrap_or_default();
            Ok(found.get(0).map(|it| text(it, "/version").to_owned()))
        })
    }

    /// Takes out what Helm would not pack. It is shown the names alone, so a chart that is broken or lacks a
    /// dependency gets its answer too.
    pub fn drop_ignored(&self, chart: &mut Files) -> Result<(), Error> {
        let Some(rules) = chart.get(".helmignore").cloned() else { return Ok(()) };
        let is_asked = |path: &str| {
            !path.starts_with("charts/")
                && !matches!(path, "Chart.lock" | "requirements.yaml" | "requirements.lock")
        };
        let names: Vec<&String> = chart.keys().filter(|path| is_asked(path)).collect();
        let packed = self.packed.get(&format!("{names:?}{}", archive::digest(&rules.0)), || {
            let mut outline: Files =
                names.iter().map(|path| (format!("chart/{path}"), Content(b"{}".into()))).collect();
            outline.insert(
                "chart/Chart.yaml".into(),
                Content(b"{apiVersion: v2, name: c, version: 0.0.0}".into()),
            );
            outline.insert("chart/.helmignore".into(), rules);
            let (dir, _) = self.run(&outline, &["package", "chart"])?;
            Ok(archive::unpack_chart(&std::fs::read(dir.path().join("c-0.0.0.tgz"))?)?.into_keys().collect())
        })?;
        chart.retain(|path, _| !is_asked(path) || packed.contains(path));
        Ok(())
    }
}
