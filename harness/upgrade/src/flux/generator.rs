//! What source-watcher makes of an ArtifactGenerator. It has no command line to ask, so these are its rules.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};
use upgauge_kube::object::{Key, items, text};
use upgauge_model::plan::{Content, Files};
use upgauge_model::yaml;

use super::tree::KustomizationTree;
use crate::context::Context;
use crate::error::Error;
use crate::repository::{below, join};
use crate::{chart, objects};

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("`{0}` matches nothing")]
    NoMatch(String),
    #[error("`{0}` has no source with that alias")]
    NoAlias(String),
    #[error("`{0}` cannot be merged, since it is not a YAML map")]
    NoMap(String),
    #[error("upgauge does not know the strategy {0}")]
    Strategy(String),
}

impl KustomizationTree {
    /// The ArtifactGenerator that makes this ExternalArtifact, or whose `pathPattern` may.
    pub fn generator_of(&self, key: &Key) -> Option<&Value> {
        self.generators_of(key).next()
    }

    fn generators_of<'a>(&'a self, key: &Key) -> impl Iterator<Item = &'a Value> {
        let all = self
            .generators
            .iter()
            .filter(|it| key.kind == "ExternalArtifact" && it.namespace == key.namespace);
        let makes =
            |artifact: &Value| captures(text(artifact, "/name")).is_some_and(|it| it.is_match(&key.name));
        all.filter_map(|it| self.get(it)).filter(move |it| items(it, "/spec/artifacts").iter().any(makes))
    }

    /// Nothing if no generator makes it, or if a source of that generator cannot be had.
    pub fn generate(&mut self, context: &mut Context, key: &Key) -> Result<Option<Files>, Error> {
        for generator in Vec::from_iter(self.generators_of(key).cloned()) {
            let inputs = items(&generator, "/spec/sources");
            for input in inputs {
                if !self.resolve(context, &objects::referred(&generator, input))? {
                    return Ok(None);
                }
            }
            let source = |path: &str| {
                let (alias, rest) = path.trim_start_matches('@').split_once('/').unwrap_or_default();
                let input = inputs.iter().find(|it| it["alias"] == alias);
                let files = input.and_then(|it| self.sources.files(&objects::referred(&generator, it)));
                files.map(|files| (files, rest.to_owned())).ok_or_else(|| Failure::NoAlias(path.to_owned()))
            };
            let name = Key::of(&generator);
            context.assume(format!("upgauge makes the artifacts of {name}, in source-watcher's place"));
            let made = artifacts(&generator, &source).and_then(|all| {
                all.iter().find(|it| it["name"] == key.name.as_str()).map(|it| build(it, &source)).transpose()
            });
            match made {
                Ok(None) => {}
                Ok(files) => return Ok(files),
                Err(failure @ Failure::Strategy(_)) => {
                    return Err(Error::Input(format!("{name}: {failure}")));
                }
                Err(failure) => {
                    let why = format!("{name} fails at {}: {failure}", self.version);
                    context.assume(why.clone());
                    // No controller runs whose status could fail, so whatever takes the artifact is made to.
                    let broken = yaml::to_string(&json!({"resources": [why]}));
                    return Ok(Some(
                        [("kustomization.yaml".to_owned(), Content(broken.into_bytes()))].into(),
                    ));
                }
            }
        }
        Ok(None)
    }
}

type Source<'a> = dyn Fn(&str) -> Result<(&'a Files, String), Failure> + 'a;

/// In a pattern, `{app}` takes one folder's name.
fn captures(pattern: &str) -> Option<Regex> {
    let part = |(index, part): (usize, &str)| {
        if index % 2 == 0 { regex::escape(part) } else { "([^/]+)".to_owned() }
    };
    Regex::new(&format!("^{}$", String::from_iter(pattern.split(['{', '}']).enumerate().map(part)))).ok()
}

/// With a `pathPattern`, each artifact is a template for every folder that matches.
fn artifacts(generator: &Value, source: &Source) -> Result<Vec<Value>, Failure> {
    let templates = items(generator, "/spec/artifacts");
    let Some(written) = generator["spec"]["pathPattern"].as_str() else { return Ok(templates.to_vec()) };
    let (files, pattern) = source(written)?;
    let matcher =
        captures(pattern.trim_end_matches('/')).ok_or_else(|| Failure::NoMatch(written.to_owned()))?;
    let mut all = Vec::new();
    for found in folders(files).into_iter().filter_map(|folder| matcher.captures(folder)) {
        let values = pattern.split(['{', '}']).skip(1).step_by(2).zip(found.iter().skip(1).flatten());
        let values: Vec<(String, String)> =
            values.map(|(name, it)| (format!("{{{name}}}"), it.as_str().to_owned())).collect();
        let fill =
            |text: &str| values.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value));
        for template in templates {
            let mut copies = items(template, "/copy").to_vec();
            for copy in copies.iter_mut().filter(|it| it.is_object()) {
                ["from", "to"]
                    .into_iter()
                    .for_each(|field| copy[field] = fill(copy[field].as_str().unwrap_or_default()).into());
            }
            all.push(json!({"name": fill(text(template, "/name")).to_lowercase(), "copy": copies}));
        }
    }
    Ok(all)
}

fn folders(files: &Files) -> BTreeSet<&str> {
    files.keys().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at])).collect()
}

/// `**` spans folders only in `exclude`. In `from` it is `*`, and a folder that matches is copied whole.
fn glob(pattern: &str, spans: bool) -> Option<Regex> {
    let any = |spanning| if spans { spanning } else { "[^/]*" };
    let escaped = regex::escape(pattern)
        .replace(r"\?", "[^/]")
        .replace(r"\[", "[")
        .replace(r"\]", "]")
        .replace(r"\-", "-");
    let starred = escaped
        .replace(r"\*\*/", if spans { "(?:.*/)?" } else { "[^/]*/" })
        .replace(r"\*\*", any(".*"))
        .replace(r"\*", "[^/]*");
    Regex::new(&format!("^{starred}$")).ok()
}

fn build(artifact: &Value, source: &Source) -> Result<Files, Failure> {
    let mut made = Files::new();
    for copy in items(artifact, "/copy") {
        let merges = match copy["strategy"].as_str() {
            None | Some("Overwrite") => false,
            Some("Merge") => true,
            Some(other) => return Err(Failure::Strategy(other.to_owned())),
        };
        let (files, from) = source(text(copy, "/from"))?;
        for (origin, target) in placed(copy, files, &from, &made)? {
            let mut content = files[&origin].clone();
            if let Some(before) = made.get(&target).filter(|_| merges) {
                let map = |content| objects::documents(content).into_iter().next().unwrap_or(json!({}));
                let (mut base, over) = (map(before), map(&content));
                if !base.is_object() || !over.is_object() {
                    return Err(Failure::NoMap(origin));
                }
                chart::merge(&mut base, &over);
                content = Content(yaml::to_string(&base).into_bytes());
            }
            made.insert(target, content);
        }
    }
    Ok(made)
}

/// Each file that a copy takes, and where it goes.
fn placed(copy: &Value, files: &Files, from: &str, made: &Files) -> Result<Vec<(String, String)>, Failure> {
    let written = text(copy, "/to");
    let (to, from) = (
        join("", written.trim_start_matches("@artifact")).unwrap_or_default(),
        join("", from).unwrap_or_default(),
    );
    let has_glob = |text: &str| text.contains(['*', '?', '[']);
    let root = Vec::from_iter(from.split('/').take_while(|part| !has_glob(part))).join("/");
    let last = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    // Each is a file or a folder, and its name below the target.
    let matches: Vec<(String, String)> = if has_glob(&from) {
        let (pattern, strip) = (glob(&from, false), from.strip_suffix("**").unwrap_or_default());
        let entries = folders(files).into_iter().chain(files.keys().map(String::as_str));
        let entries = entries.filter(|path| pattern.as_ref().is_some_and(|it| it.is_match(path)));
        entries.map(|path| (path.to_owned(), path.strip_prefix(strip).unwrap_or(path).to_owned())).collect()
    } else if files.contains_key(&from) {
        let is_folder = written.ends_with('/') || below(made, &to).next().is_some();
        vec![(from.clone(), if is_folder { last(&from) } else { String::new() })]
    } else {
        Vec::from_iter(below(files, &from).next().map(|_| (from.clone(), last(&from))))
    };
    let excludes: Vec<Regex> =
        items(copy, "/exclude").iter().filter_map(|it| glob(it.as_str()?, true)).collect();
    let is_excluded = |path: &str| {
        let spellings = [path, path.strip_prefix(&format!("{root}/")).unwrap_or(path), &last(path)];
        excludes.iter().any(|it| spellings.iter().any(|path| it.is_match(path)))
    };
    let is_empty = matches.iter().all(|(path, _)| has_glob(&from) && is_excluded(path));
    if is_empty {
        return Err(Failure::NoMatch(text(copy, "/from").to_owned()));
    }
    let mut placed = Vec::new();
    for (path, name) in matches {
        let rests = below(files, &path).map(|(rest, _)| rest).chain(files.contains_key(&path).then_some(""));
        for (origin, target) in
            rests.filter_map(|rest| Some((join(&path, rest)?, join(&to, &format!("{name}/{rest}"))?)))
        {
            let mut above =
                origin.match_indices('/').map(|(at, _)| &origin[..at]).filter(|it| it.len() > root.len());
            if !is_excluded(&origin) && !above.any(is_excluded) {
                placed.push((origin, target));
            }
        }
    }
    Ok(placed)
}
