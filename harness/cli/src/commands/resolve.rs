//! `upgauge resolve`.

use std::path::{Path, PathBuf};
use std::process::Command;

use semver::Version;
use upgauge_model::result::Exit;
use upgauge_model::versions::{self, Name};
use upgauge_report::format::plain;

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
    let listed = if among.is_empty() { git(repo, &["tag", "--list"])? } else { among.join("\n") };
    let tags: Vec<&str> = listed.lines().collect();
    // A clone without its tags must not look like a project with no earlier release.
    let highest = versions::highest(&tags).ok_or_else(|| {
        Failure::input(format!("{}: no tag is a version such as v1.2.3; fetch the tags", repo.display()))
    })?;
    let target = match (target.as_deref().and_then(versions::parse), target) {
        (Some(version), _) => version,
        (None, _) if among.is_empty() => version_at(repo, target.as_deref().unwrap_or("HEAD"))?,
        (None, Some(other)) => {
            return Err(Failure::input(plain(&format!("--target {other}: not a version"))));
        }
        (None, None) => highest,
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

/// The version that a commit is tagged as, or else the least that it can become.
fn version_at(repo: &Path, reference: &str) -> Result<Version, Failure> {
    let commit =
        git(repo, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])
            .map_err(|_| {
                Failure::input(plain(&format!("{}: `{reference}` is not a commit", repo.display())))
            })?;
    let highest = |filter| {
        let tags = git(repo, &["tag", "--list", filter, commit.trim()])?;
        Ok::<_, Failure>(versions::highest(&tags.lines().collect::<Vec<_>>()))
    };
    if let Some(version) = highest("--points-at")? {
        return Ok(version);
    }
    highest("--merged")?.map(|last| versions::following(&last)).ok_or_else(|| {
        let cause =
            format!("no version is tagged before `{reference}`; fetch the history, or give --target VERSION");
        Failure::input(plain(&cause))
    })
}

fn git(repo: &Path, words: &[&str]) -> Result<String, Failure> {
    let mut command = Command::new("git");
    command.args(["-c", "column.tag=never", "-C"]).arg(repo).args(words);
    let output = command.output().map_err(Failure::io("run git"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Failure::input(plain(&format!("{}: {}", repo.display(), said.trim()))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
