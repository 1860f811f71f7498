//! Which Flux the repository runs, and which the test does.

use std::process::Command;

use semver::{Version, VersionReq};
use serde_json::Value;
use upgauge_kube::object::{label, text};
use upgauge_model::component::Component;
use upgauge_model::versions;

use super::own;
use super::render::Builder;
use super::tree::KustomizationTree;
use crate::context::Context;
use crate::error::Error;
use crate::host;

/// Minor versions of Flux 2. Earlier ones than this had no stable HelmRelease, and retried by other rules.
const OLDEST_TESTED: u64 = 3;
/// upgauge serves charts as ExternalArtifacts, and sets flags that earlier controllers refuse.
const OLDEST_RUN: u64 = 8;
const FIRST_STRICT: u64 = 9;
/// What an open range such as `2.x` is taken to mean.
const NEWEST_KNOWN: u64 = 9;

#[derive(Default)]
pub struct Choice {
    /// Unset for the run's own.
    pub version: Option<String>,
    /// Whether an unset variable fails a Kustomization. Unset if nothing says which Flux is meant.
    pub strict: Option<bool>,
    /// It is from before Flux took up Helm 4, which waits for more and applies on the server.
    pub has_helm_3: bool,
    /// The repository's own CRDs, where they are newer than those of the Flux that runs.
    pub crds: Vec<Value>,
}

/// A version or a range, as the repository writes it.
pub fn written(tree: &KustomizationTree) -> Option<String> {
    // The `flux-instance` chart has this default.
    let instances = tree
        .instances()
        .into_iter()
        .map(|it| it["distribution"]["version"].as_str().unwrap_or("2.x").to_owned());
    let of_controller = |deployment: &Value| {
        let name = own::controller(deployment)?;
        let labelled = label(deployment, "app.kubernetes.io/version").and_then(versions::parse);
        let tag = own::image(deployment)
            .split('@')
            .next()?
            .rsplit_once(':')
            .and_then(|(_, tag)| versions::parse(tag));
        // The controllers' minor versions keep step with Flux's.
        let series = tag.map(|tag| match (tag.major, name) {
            (0, _) => "2.2.x".to_owned(),
            (_, "helm-controller") => format!("2.{}.x", tag.minor + 3),
            _ => format!("2.{}.x", tag.minor),
        });
        labelled.filter(|it| it.major != 1).map(|it| it.to_string()).or(series)
    };
    instances.chain(tree.own_flux().filter_map(of_controller)).next()
}

/// The release to ask for: the one that is written, or else the run's own or the first of the range's newest series.
fn release(written: &str, own: &Version) -> Option<Version> {
    versions::parse(written).or_else(|| {
        let range = written.trim_start_matches('v');
        let is_bare = range.chars().all(|c| c.is_ascii_digit() || c == '.');
        let range = VersionReq::parse(&if is_bare { format!("~{range}") } else { range.to_owned() }).ok()?;
        let series = (0..=NEWEST_KNOWN.max(own.minor)).rev().chain(NEWEST_KNOWN..100);
        let first = series
            .flat_map(|minor| (0..100).map(move |patch| Version::new(2, minor, patch)))
            .find(|it| range.matches(it))?;
        Some(if first.minor == own.minor && range.matches(own) { own.clone() } else { first })
    })
}

pub fn choose(
    context: &mut Context,
    builder: &Builder,
    tree: &KustomizationTree,
    side: &str,
) -> Result<Choice, Error> {
    let at_least = |version: &Version, minor| (version.major, version.minor) >= (2, minor);
    if let Some(given) = context.options.flux.as_deref().and_then(versions::parse) {
        if !at_least(&given, OLDEST_RUN) {
            return Err(Error::Input(format!(
                "--flux {given}: an upgrade needs Flux 2.{OLDEST_RUN} or later"
            )));
        }
        if let Some(written) = written(tree) {
            context.assume(format!("Flux {given} runs, as --flux says, though {side} has {written}"));
        }
        return Ok(Choice { strict: Some(at_least(&given, FIRST_STRICT)), ..Choice::default() });
    }
    let Some(written) = written(tree) else { return Ok(Choice::default()) };
    let own = own_version(builder)?;
    let Some(wanted) = release(&written, &own) else {
        context.assume(format!("{side}'s Flux version, {written}, names no release, so Flux {own} runs"));
        return Ok(Choice::default());
    };
    if !at_least(&wanted, OLDEST_TESTED) {
        return Err(Error::Input(format!(
            "{} has Flux {written}, and the oldest that upgauge can stand in for is 2.{OLDEST_TESTED}; \
             to test the repository on a later one, add --flux {own}",
            tree.version
        )));
    }
    let install = |version: Option<&str>| context.options.host.install_flux.as_ref()?(version);
    let mut choice = Choice {
        strict: Some(at_least(&wanted, FIRST_STRICT)),
        has_helm_3: !at_least(&wanted, OLDEST_RUN),
        ..Choice::default()
    };
    let asked = wanted.to_string();
    let installed = (wanted != own && at_least(&wanted, OLDEST_RUN)).then(|| install(Some(&asked))).flatten();
    let outcome = match &installed {
        Some(_) => format!("Flux {asked} runs"),
        None if wanted == own => format!("Flux {own} runs"),
        None if at_least(&wanted, OLDEST_RUN) => {
            format!("{asked} cannot be installed here, so Flux {own} runs")
        }
        None => format!("upgauge runs none before 2.{OLDEST_RUN}, so Flux {own} runs"),
    };
    choice.version = installed.is_some().then_some(asked);
    if installed.is_none() && wanted.minor > own.minor {
        let is_applied = |it: &&Value| {
            ["source", "kustomize", "helm"]
                .iter()
                .any(|name| text(it, "/spec/group") == format!("{name}.toolkit.fluxcd.io"))
        };
        choice.crds = tree.own_flux().filter(is_applied).cloned().collect();
    }
    let controller = |it: Component| {
        format!("{} {} ({})", it.name, it.version, it.source.unwrap_or(it.fidelity.to_string()))
    };
    let mut with: Vec<String> =
        installed.or_else(|| install(None)).into_iter().flatten().map(controller).collect();
    with.extend((!choice.crds.is_empty()).then(|| format!("{side}'s CRDs")));
    with.extend(choice.has_helm_3.then(|| "Helm 3's defaults".to_owned()));
    let with = if with.is_empty() { String::new() } else { format!(", with {}", with.join(", ")) };
    context.assume(format!("{side} has Flux {written}; {outcome}{with}"));
    Ok(choice)
}

pub fn own_version(builder: &Builder) -> Result<Version, Error> {
    let mut command = Command::new(&builder.flux);
    command.arg("--version");
    let said = builder.host.with_folder(|home| host::run_sealed(command, home))?.unwrap_or_default();
    let version = said.split_whitespace().find_map(versions::parse);
    version.ok_or_else(|| Error::Environment("`flux --version` names no version".to_owned()))
}
