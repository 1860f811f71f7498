//! Gets the content of one source, and works out what Flux's artifact of it would hold.

use serde_json::Value;
use upgauge_kube::address;
use upgauge_kube::flux::SOURCE_GROUP;
use upgauge_kube::object::{Key, items, text};
use upgauge_model::plan::{Files, GIT_URL};
use upgauge_sources::{Bucket, OciReference, ignore, in_parallel};

use super::bases;
use super::sources::{SourceContent, servable};
use super::tree::{KustomizationTree, included};
use crate::context::Context;
use crate::error::Error;
use crate::objects::FLUX_NAMESPACE;
use crate::remotes::{Checkout, Found, Lack, Remotes};
use crate::repository::{below, join};

/// From its copy or its server, whether or not its URL is that of the repository under test.
fn download(remotes: &Remotes, source: &Value, side: usize) -> Result<Found, Lack> {
    let (url, at) = (&address::url(source), |pointer| text(source, pointer));
    let submodules = source["spec"]["recurseSubmodules"] == true;
    let checkout = Checkout { reference: address::reference(source), submodules, side };
    let files = match at("/kind") {
        "OCIRepository" => {
            let wanted = OciReference {
                digest: at("/spec/ref/digest"),
                semver: at("/spec/ref/semver"),
                semver_filter: at("/spec/ref/semverFilter"),
                tag: at("/spec/ref/tag"),
                media_type: at("/spec/layerSelector/mediaType"),
                insecure: source["spec"]["insecure"] == true,
            };
            return remotes.artifact(url, wanted, checkout);
        }
        "Bucket" => {
            remotes.bucket(Bucket { url, region: at("/spec/region"), prefix: at("/spec/prefix") }, side)
        }
        _ => remotes.git(url, checkout),
    };
    Ok(Found { files: files?, is_packed: false })
}

impl KustomizationTree {
    /// Fills the cache from these sources, each with the chart that is wanted of it. A failure is remembered, and told
    /// when the source is resolved.
    pub fn prefetch(&self, context: &Context, wanted: Vec<(Key, Value)>) {
        let (remotes, side) = (&context.remotes, self.sources.side);
        let wanted = wanted.iter().filter(|(key, _)| self.sources.files(key).is_none());
        let mut wanted =
            Vec::from_iter(wanted.filter_map(|(key, chart)| Some((self.find(context, key)?, chart))));
        wanted.retain(|(source, _)| {
            let url = address::url(source);
            !url.is_empty()
                && !url.starts_with(GIT_URL)
                && !remotes.names(&url)
                && !self.names_this_repository(context, source)
        });
        in_parallel(&wanted, |(source, chart)| match text(source, "/kind") {
            "HelmRepository" => {
                drop(remotes.chart(&address::url(source), text(chart, "/chart"), text(chart, "/version")))
            }
            _ => drop(download(remotes, source, side)),
        });
    }

    /// The GitRepository that bootstrapping made, if the repository holds it.
    pub fn sync(&self) -> Option<&Value> {
        self.written(&Key::new(SOURCE_GROUP, "GitRepository", FLUX_NAMESPACE, FLUX_NAMESPACE))
    }

    fn names_this_repository(&self, context: &Context, source: &Value) -> bool {
        let is_its = |url: String| address::normal(&url) == address::normal(text(source, "/spec/url"));
        source["kind"] == "GitRepository"
            && (self.sync().map(address::url).is_some_and(is_its)
                || context.repository.remote_urls().into_iter().any(is_its))
    }

    pub fn fetch(&mut self, context: &mut Context, source: &Value) -> Result<SourceContent, Error> {
        let (key, reference) = (Key::of(source), address::reference(source));
        let found = match self.of_this_repository(context, source) {
            Some(None) => None,
            Some(Some(pinned)) => Some(pinned.map(|files| Found { files, is_packed: false })),
            None => Some(download(&context.remotes, source, self.sources.side)),
        };
        let content = match found {
            None => SourceContent::Own,
            Some(Ok(found)) if found.is_packed => return Ok(SourceContent::Packed(found.files)),
            Some(Ok(Found { mut files, .. })) => {
                self.sources.bases.extend(bases::vendor(&context.remotes, &mut files, self.sources.side));
                SourceContent::Files(servable(context, files, text(source, "/spec/ignore")))
            }
            Some(Err(lack)) => {
                let wanted = reference.map_or(key.kind.clone(), |(field, value)| format!("{field} {value}"));
                self.lack(source, &wanted, lack)?;
                return Ok(SourceContent::Missing);
            }
        };
        if context.remotes.moves(&address::url(source)) {
            self.sources.moving.insert(key);
        }
        self.shape(context, source, &content)?;
        Ok(content)
    }

    pub fn lack(&mut self, source: &Value, wanted: &str, lack: Lack) -> Result<(), Error> {
        let missing = lack.missing(&address::url(source), wanted, Key::of(source).to_string())?;
        self.sources.missing.push((Key::of(source), missing));
        Ok(())
    }

    /// For a source that names the repository under test: its files if it is pinned, and nothing if it follows the refs.
    fn of_this_repository(
        &self,
        context: &mut Context,
        source: &Value,
    ) -> Option<Option<Result<Files, Lack>>> {
        let (key, url, reference) = (Key::of(source), text(source, "/spec/url"), address::reference(source));
        if url.starts_with(GIT_URL) {
            return Some(None);
        } else if context.remotes.names(url) || !self.names_this_repository(context, source) {
            return None;
        }
        let pinned = context.remotes.commit(&context.repository, reference).map_err(|lack| match lack {
            Lack::Absent(_) => Lack::NoCopy,
            other => other,
        });
        // A clone for CI often lacks the branch that the cluster follows, so that one need not be there.
        let follows = match reference {
            None | Some(("branch", "main") | ("name", "refs/heads/main")) => true,
            _ if self.sync().is_some_and(|sync| address::reference(sync) == reference) => true,
            Some(("branch", "master") | ("name", "refs/heads/master")) => {
                pinned.is_ok() || context.repository.find("main").is_none()
            }
            Some(_) => false,
        };
        if follows {
            context.assume(format!("{key} serves this repository's two refs"));
            return Some(None);
        }
        Some(Some(pinned.and_then(|pinned| {
            context.assume(format!("{key} serves this repository at {}", pinned.name));
            let submodules = source["spec"]["recurseSubmodules"] == true;
            Ok(context.remotes.checkout(&context.repository.tree(&pinned)?, None, submodules)?)
        })))
    }

    /// In the cluster, source-controller does this itself to what is served.
    fn shape(&mut self, context: &mut Context, source: &Value, content: &SourceContent) -> Result<(), Error> {
        let key = Key::of(source);
        for include in items(source, "/spec/include") {
            self.resolve(context, &included(source, include))?;
        }
        let whole = if let SourceContent::Files(files) = content { files } else { &self.sources.own };
        let mut shaped: Option<Files> = None;
        let sparse = items(source, "/spec/sparseCheckout").iter().filter_map(|dir| join("", dir.as_str()?));
        for dir in sparse {
            // Flux's git library takes each as a plain prefix.
            let wanted = whole.iter().filter(|(path, _)| path.starts_with(&dir));
            shaped
                .get_or_insert_default()
                .extend(wanted.map(|(path, content)| (path.clone(), content.clone())));
        }
        for include in items(source, "/spec/include") {
            let Some(other) = self.sources.files(&included(source, include)) else { continue };
            let from = join("", text(include, "/fromPath")).unwrap_or_default();
            let to = include["toPath"].as_str().unwrap_or(text(include, "/repository/name"));
            let copied = below(other, &from).chain(other.get(&from).map(|file| ("", file)));
            let copied = copied.filter_map(|(path, content)| Some((join(to, path)?, content.clone())));
            shaped.get_or_insert_with(|| whole.clone()).extend(copied);
        }
        let files = shaped.as_ref().unwrap_or(whole);
        let rules = ignore::rules(files, text(source, "/spec/ignore"));
        if !rules.is_empty() && source["spec"]["layerSelector"]["operation"] != "copy" {
            let kept = context
                .options
                .host
                .with_folder(|dir| Ok(ignore::kept(&context.remotes.flux, dir, files, &rules)?))?;
            let kept = files.iter().filter(|(path, _)| kept.contains(*path));
            shaped = Some(kept.map(|(path, content)| (path.clone(), content.clone())).collect());
        }
        self.sources.artifacts.extend(shaped.map(|files| (key, files)));
        Ok(())
    }
}
