//! `upgauge resolve`.

use std::path::PathBuf;

use upgauge_model::result::Exit;
use upgauge_model::versions::{self, Name};
use upgauge_report::format::plain;
use upgauge_upgrade::repository::Repository;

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
    /// The version or the commit to upgrade to [default: HEAD, or the highest of --among]
    #[arg(long, value_name = "REF")]
    target: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let Arguments { name, repo, among, target } = arguments;
    let repository = among.is_empty().then(|| Repository::open(repo)).transpose()?;
    let listed = repository.as_ref().map_or(among.clone(), Repository::tags);
    let tags: Vec<&str> = listed.iter().map(String::as_str).collect();
    // A clone without its tags must not look like a project with no earlier release.
    let highest = versions::highest(&tags).ok_or_else(|| {
        Failure::input(format!("{}: no tag is a version such as v1.2.3; fetch the tags", repo.display()))
    })?;
    let refuse = |cause: String| Failure::input(plain(&cause));
    let target = match (target.as_deref().and_then(versions::parse), repository, target) {
        (Some(version), ..) => version,
        (None, Some(repository), _) => {
            let name = target.as_deref().unwrap_or("HEAD");
            let commit = repository
                .find(name)
                .ok_or_else(|| refuse(format!("{}: `{name}` is not a commit", repo.display())))?;
            repository.version(&commit).ok_or_else(|| {
                refuse(format!(
                    "no version is tagged before `{name}`; fetch the history, or give --target VERSION"
                ))
            })?
        }
        (None, None, Some(other)) => return Err(refuse(format!("--target {other}: not a version"))),
        (None, None, None) => highest,
    };
    match versions::resolve(*name, &target, &tags) {
        Some(tag) => {
            console::print(tag);
            Ok(Exit::AsExpected)
        }
        None => {
            console::note(&format!("{target} has no {name} release"));
            Ok(Exit::Inconclusive)
        }
    }
}

fn version(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    versions::parse(text).map(|_| text.to_owned()).ok_or("expected a version such as 1.2.3 or v1.2.3-rc.1")
}
