//! `upgauge resolve`.

use std::path::PathBuf;

use upgauge_model::result::Exit;
use upgauge_model::versions::{Name, Release};
use upgauge_report::format::plain;
use upgauge_upgrade::repository::{Repository, Snapshot};

use crate::console;
use crate::failure::Failure;

pub const EXAMPLES: &str = "\
Examples:
  upgauge resolve previous-minor --repo . --target v1.4.0-rc.1
  upgauge resolve previous-patch --among 1.2.0,1.2.1,1.2.2

It exits with 3, and prints nothing to the standard output, if there is no such release.";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "previous-patch|previous-minor")]
    name: Name,
    /// The git repository whose tags are the releases
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// The releases, in place of a repository's tags
    #[arg(long, value_name = "V1,V2..", value_delimiter = ',', conflicts_with = "repo", value_parser = version)]
    among: Vec<String>,
    /// Go by the tags of the chart in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "among")]
    chart: Option<String>,
    /// The version or the commit to upgrade to [default: HEAD, or the highest of --among]
    #[arg(long, value_name = "REF")]
    target: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let (tags, target) =
        if arguments.among.is_empty() { in_repository(arguments)? } else { in_list(arguments)? };
    match target.earlier(arguments.name, &tags.iter().map(String::as_str).collect::<Vec<_>>()) {
        Some(tag) => {
            console::print(tag);
            Ok(Exit::AsExpected)
        }
        None => {
            console::note(&plain(&format!("{target} has no {} release", arguments.name)));
            Ok(Exit::Inconclusive)
        }
    }
}

fn in_list(Arguments { among, target, .. }: &Arguments) -> Result<(Vec<String>, Release), Failure> {
    let releases: Vec<Release> = among.iter().filter_map(|tag| Release::of(tag)).collect();
    let is_mixed = releases.iter().any(|it| it.prefix != releases[0].prefix);
    let target = match target {
        Some(target) => Release::of(target).ok_or(format!("--target {target}: not a version")),
        None => (releases.into_iter().max_by(|a, b| a.version.cmp(&b.version)).filter(|_| !is_mixed))
            .ok_or("--among has the releases of several things; name one with --target".to_owned()),
    };
    Ok((among.clone(), target.map_err(|cause| Failure::input(plain(&cause)))?))
}

fn in_repository(arguments: &Arguments) -> Result<(Vec<String>, Release), Failure> {
    let repository = Repository::open(&arguments.repo)?;
    let chart = arguments.chart.as_deref().map(|dir| repository.locate(dir)).transpose()?;
    let name = arguments.target.as_deref().unwrap_or("HEAD");
    // A version need not be tagged yet.
    let unborn = || Some(Snapshot { name: name.to_owned(), commit: None });
    let is_known = arguments.target.is_none() || Release::of(name).is_some();
    let target = repository.find(name).or_else(|| unborn().filter(|_| is_known)).ok_or_else(|| {
        Failure::input(plain(&format!("{}: `{name}` is not a commit", arguments.repo.display())))
    })?;
    let release = repository.release(chart.as_deref(), &target)?;
    let tags = repository.tags();
    if release.earlier(arguments.name, &tags.iter().map(String::as_str).collect::<Vec<_>>()).is_none() {
        repository.require_history(&format!("{release} has no {} release here", arguments.name))?;
    }
    Ok((tags, release))
}

fn version(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    Release::of(text)
        .map(|_| text.to_owned())
        .ok_or("expected a version such as 1.2.3, v1.2.3-rc.1 or app-1.2.3")
}
