//! Renders charts with `helm template`, to learn what they need and bring.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;
use upgauge_kube::crd::is_custom;
use upgauge_kube::object::{items, text};
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::Files;
use upgauge_model::{archive, yaml};

use crate::context::Context;
use crate::error::Error;
use crate::host::{self, Host};
use crate::kinds::{self, Providers};

static API_VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[a-z0-9][a-z0-9.-]*/v[0-9]+(?:(?:alpha|beta)[0-9]+)?(?:/[A-Z][A-Za-z0-9]*)?")
        .expect("the expression is valid")
});

/// The objects, or else Helm's complaint, which may quote values and so is never shown.
pub type Rendered = Arc<Result<Vec<Value>, String>>;

pub struct Job<'a> {
    pub chart: &'a Files,
    pub name: String,
    pub namespace: String,
    pub values: Value,
}

pub struct Helm {
    program: PathBuf,
    host: Host,
    /// By the digest of all that Helm is given.
    rendered: HashMap<String, Rendered>,
}

/// The API versions that these objects use or define, as a chart asks for them.
pub fn api_versions<'a>(objects: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    let mut add =
        |api_version: String, kind: &str| all.extend([format!("{api_version}/{kind}"), api_version]);
    for object in objects {
        if object["kind"] == "CustomResourceDefinition" {
            for version in items(object, "/spec/versions").iter().filter(|it| it["served"] != false) {
                add(
                    format!("{}/{}", text(object, "/spec/group"), text(version, "/name")),
                    text(object, "/spec/names/kind"),
                );
            }
        } else if is_custom(text(object, "/apiVersion")) {
            add(text(object, "/apiVersion").to_owned(), text(object, "/kind"));
        }
    }
    all
}

/// What a chart by itself needs and the stubs lack. Nothing if Helm cannot say.
pub fn needs(
    context: &Context,
    chart: &Files,
    name: &str,
    values: &Value,
) -> Result<Option<Vec<Missing>>, Error> {
    let Some(mut helm) = Helm::find(&context.options.host) else { return Ok(None) };
    let job = Job { chart, name: name.to_owned(), namespace: "default".to_owned(), values: values.clone() };
    let rendered =
        helm.render_all("rendering the chart", &[job], api_versions(&context.stubs.objects))?.remove(0);
    Ok(rendered.as_deref().ok().map(|objects| {
        let mut wanted: Vec<What> = objects.iter().flat_map(kinds::needs).collect();
        wanted.sort();
        wanted.dedup();
        wanted.retain(|what| !matches!(what, What::Object { .. }));
        Providers::new(objects.iter().chain(&context.stubs.objects), Vec::new()).missing(wanted, "the chart")
    }))
}

fn group(api_version: &str) -> &str {
    api_version.split('/').next().unwrap_or_default()
}

impl Helm {
    pub fn find(host: &Host) -> Option<Self> {
        Some(Self { program: host.install_helm.as_ref()?()?, host: host.clone(), rendered: HashMap::new() })
    }

    /// `served` starts as what the cluster will serve. A chart that uses a group which is not among that is offered
    /// every version that it asks about, so that it takes the one which it prefers and not its fallback.
    pub fn render_all(
        &mut self,
        what: &str,
        jobs: &[Job],
        mut served: BTreeSet<String>,
    ) -> Result<Vec<Rendered>, Error> {
        let asked: Vec<BTreeSet<String>> = jobs.iter().map(|job| asks_for(job.chart)).collect();
        loop {
            let offers = asked.iter().map(|asked| {
                let groups: BTreeSet<&str> = asked.iter().map(|it| group(it)).collect();
                served.iter().filter(|it| groups.contains(group(it))).cloned().collect()
            });
            let rendered = self.render(what, &Vec::from_iter(jobs.iter().zip(offers)))?;
            let before = served.len();
            let objects = rendered.iter().filter_map(|it| it.as_deref().ok()).flatten();
            served.extend(api_versions(objects.filter(|it| it["kind"] == "CustomResourceDefinition")));
            let known: BTreeSet<String> = served.iter().map(|it| group(it).to_owned()).collect();
            for (rendered, asked) in rendered.iter().zip(&asked) {
                let used = api_versions(rendered.as_deref().unwrap_or_default());
                let is_needed = |name: &str| match &**rendered {
                    Ok(_) => used.iter().any(|it| group(it) == name),
                    Err(said) => said.contains(name),
                };
                served.extend(
                    asked.iter().filter(|it| !known.contains(group(it)) && is_needed(group(it))).cloned(),
                );
            }
            if served.len() == before {
                return Ok(rendered);
            }
        }
    }

    /// Each job comes with the API versions that it is offered.
    pub fn render(&mut self, what: &str, jobs: &[(&Job, Vec<String>)]) -> Result<Vec<Rendered>, Error> {
        let digests: Vec<String> = jobs.iter().map(|(job, offered)| digest(job, offered)).collect();
        let mut seen = BTreeSet::new();
        let new =
            digests.iter().zip(jobs).filter(|(it, _)| !self.rendered.contains_key(*it) && seen.insert(*it));
        let new: Vec<_> = new.collect();
        let done = self.host.each(what, &new, |(_, (job, offered))| {
            self.host.with_folder(|home| self.run(home, job, offered))
        })?;
        self.rendered.extend(new.into_iter().map(|(digest, _)| digest.clone()).zip(done));
        Ok(digests.iter().map(|digest| self.rendered[digest].clone()).collect())
    }

    fn run(&self, home: &Path, job: &Job, offered: &[String]) -> Result<Rendered, Error> {
        archive::write_folder(&home.join("chart"), job.chart)?;
        std::fs::write(home.join("values.yaml"), yaml::to_string(&job.values))?;
        let mut command = Command::new(&self.program);
        command.args(["template", "--include-crds", "--skip-tests", "--values=values.yaml"]);
        command.args(self.host.kubernetes.iter().map(|version| format!("--kube-version={version}")));
        command.args(offered.iter().map(|it| format!("--api-versions={it}")));
        command.args([&format!("--namespace={}", job.namespace), "--", &job.name, "./chart"]);
        let output = host::run_sealed(command, home)?;
        let objects = output.and_then(|output| yaml::documents(&output).map_err(|error| error.to_string()));
        let place = |mut object: Value| {
            if text(&object, "/metadata/namespace").is_empty()
                && !kinds::is_cluster_scoped(text(&object, "/kind"))
            {
                object["metadata"]["namespace"] = job.namespace.as_str().into();
            }
            object
        };
        let flatten =
            |object: Value| match text(&object, "/kind").ends_with("List") && object["items"].is_array() {
                true => items(&object, "/items").to_vec(),
                false => vec![object],
            };
        Ok(Arc::new(objects.map(|all| {
            all.into_iter().flat_map(flatten).filter(|it| it["metadata"].is_object()).map(place).collect()
        })))
    }
}

/// The custom API versions that stand in the templates of a chart which asks what the cluster serves.
fn asks_for(chart: &Files) -> BTreeSet<String> {
    let templates = chart.iter().filter(|(path, _)| path.split('/').any(|part| part == "templates"));
    let texts: Vec<&str> = templates.filter_map(|(_, content)| str::from_utf8(&content.0).ok()).collect();
    let asks = texts.iter().any(|text| text.contains("APIVersions"));
    let lines =
        texts.iter().filter(|_| asks).flat_map(|text| text.lines()).filter(|line| line.contains("/v"));
    let found = lines.flat_map(|line| API_VERSION.find_iter(line)).map(|it| it.as_str());
    found.filter(|it| is_custom(it)).map(str::to_owned).collect()
}

fn digest(job: &Job, offered: &[String]) -> String {
    let files = job.chart.iter().map(|(path, content)| format!("{} {path}\0", archive::digest(&content.0)));
    let rest = format!("{} {} {offered:?} {}", job.name, job.namespace, job.values);
    archive::digest(String::from_iter(files.chain([rest])).as_bytes())
}
