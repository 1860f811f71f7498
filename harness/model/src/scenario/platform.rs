//! A platform file: what each version of a platform consists of.

use super::fields::{self, Fields};
use super::reader::{Reader, all};
use super::{files, flux, grammar, images, manifest, placeholder, scalar};
use crate::component::{Component, Fidelity};
use crate::plan::{Deploy, FluxSetup, ImageMapping};
use crate::problem::{Location, Read};
use crate::yaml::{Node, Style};

const REFERENCE: &str = "fixtures/platform/platform.yaml";

pub struct Platform {
    root: Node,
    name: String,
    fidelity: Fidelity,
    versions: Vec<String>,
}

impl Platform {
    /// Also merges the platform's `flux` into `setup`.
    pub fn read(r: &Reader, named_by: &Node, setup: &mut FluxSetup) -> Read<Self> {
        let location = match named_by.text() {
            Some("reference") => Location::Builtin(REFERENCE.to_owned()),
            _ => files::locate(r, named_by)?,
        };
        let root = files::definition(r, &named_by.place, &location)?;
        let fields = fields::of(r, &root, &grammar::PLATFORM)?;
        let name = fields.required("platform", scalar::folder_name);
        fields.optional("description", scalar::prose);
        let fidelity = fields.optional("fidelity", |r, node| scalar::variant(r, node, grammar::FIDELITIES));
        fields.optional("flux", |r, node| flux::merge(r, &placeholder::fill(r, node), setup));
        let versions = fields.required("versions", |r, node| {
            let versions = r.several(&placeholder::fill(r, node), scalar::text)?;
            let mut seen = std::collections::HashSet::new();
            match versions.iter().find(|version| !seen.insert(*version)) {
                Some(version) => Err(r.refuse(node, format!("the version `{version}` is listed twice"), "")),
                None => Ok(versions.clone()),
            }
        });
        if fields.get("charts").or(fields.get("manifests")).is_none() {
            fields.lacks(&["charts", "manifests"], "a platform needs `charts` or `manifests`".to_owned());
        }
        Ok(Self { name: name?, fidelity: fidelity.unwrap_or(Fidelity::User), versions: versions?, root })
    }

    /// Reads the platform file with `${version}` set, which is text even where it looks like a number.
    fn at<T>(&self, r: &Reader, version: &str, read: impl FnOnce(&Fields) -> T) -> Read<T> {
        let r = r.with("version", Node::scalar(&self.root.place, version, Style::Text), &self.versions);
        Ok(read(&fields::of(&r, &self.root, &grammar::PLATFORM)?))
    }

    pub fn deploy(&self, r: &Reader, node: &Node, wait: bool) -> Read<Deploy> {
        let version = scalar::text(r, node)?;
        if !self.versions.contains(&version) {
            let cause =
                format!("unknown version `{version}`; {} has {}", self.name, self.versions.join(", "));
            return Err(r.refuse(node, cause, ""));
        }
        let (artifacts, objects) = self.at(r, &version, |fields| {
            let artifacts = fields.optional("charts", |r, node| {
                let mut names = Vec::new();
                all(placeholder::applicable(r, node)?.iter().map(|chart| {
                    let fields = fields::of(r, chart, &grammar::PLATFORM_CHART)?;
                    let artifact = manifest::artifact(&fields, fields.need("path"))?;
                    let name = format!("{}/{}", artifact.namespace, artifact.name);
                    if names.contains(&name) {
                        return Err(r.refuse(chart, format!("two charts are published as `{name}`"), ""));
                    }
                    names.push(name);
                    Ok(artifact)
                }))
            });
            let objects = fields.optional("manifests", |r, node| {
                all(placeholder::applicable(r, node)?.iter().map(|item| match item.is_map() {
                    true => {
                        fields::of(r, item, &grammar::PLATFORM_MANIFEST)?.required("path", manifest::objects)
                    }
                    false => manifest::objects(r, item),
                }))
            });
            (artifacts.unwrap_or_default(), objects.unwrap_or_default().concat())
        })?;
        Ok(Deploy { version, artifacts, objects, wait })
    }

    /// Of these versions, or of all if the case deploys none.
    pub fn images(&self, r: &Reader, deployed: &[String]) -> Read<Vec<ImageMapping>> {
        let mut mappings = Vec::new();
        for version in if deployed.is_empty() { &self.versions } else { deployed } {
            self.at(r, version, |fields| {
                fields.optional("images", |r, node| images::read(r, node, &mut mappings))
            })?;
        }
        Ok(mappings)
    }

    pub fn component(&self, deployed: &[String]) -> Option<Component> {
        (!deployed.is_empty()).then(|| Component {
            name: self.name.clone(),
            version: deployed.join(" -> "),
            fidelity: self.fidelity,
            source: None,
            digest: None,
        })
    }
}
