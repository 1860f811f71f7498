//! What `.sourceignore` and a source's `spec.ignore` leave out of Flux's artifact, as the `flux` program matches it.

use std::collections::BTreeSet;
use std::path::Path;

use upgauge_model::archive;
use upgauge_model::plan::{Content, Files};

use crate::error::Error;
use crate::program;

const FILE: &str = ".sourceignore";

/// These hold whatever the rules say. Flux's other defaults hold only where there are no rules.
const VERSION_CONTROL: [&str; 4] = [".git/", ".gitignore", ".gitmodules", ".gitattributes"];

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty())
}

/// Every rule as if it stood at the top, weakest first.
pub fn rules(files: &Files, ignore: &str) -> Vec<String> {
    let folder = |path: &'_ str| {
        path.strip_suffix(FILE).filter(|it| it.is_empty() || it.ends_with('/')).map(str::to_owned)
    };
    let mut found: Vec<(String, &Content)> =
        files.iter().filter_map(|(path, it)| Some((folder(path)?, it))).collect();
    found.sort_by(|a, b| a.0.cmp(&b.0));
    let mut rules = Vec::new();
    for (folder, content) in found {
        for line in lines(&String::from_utf8_lossy(&content.0)) {
            let (sign, pattern) = line.split_at(usize::from(line.starts_with('!')));
            let depth = if pattern.trim_end().trim_end_matches('/').contains('/') { "" } else { "**/" };
            rules.push(match folder.as_str() {
                "" => line.to_owned(),
                folder => format!("{sign}/{folder}{depth}{}", pattern.trim_start_matches('/')),
            });
        }
    }
    rules.extend(lines(ignore).map(str::to_owned));
    rules
}

/// The paths that the rules keep. `dir` is an empty folder to work in.
pub fn kept(flux: &Path, dir: &Path, files: &Files, rules: &[String]) -> Result<BTreeSet<String>, Error> {
    let outline = dir.join("source");
    std::fs::create_dir(&outline)?;
    archive::write_folder(&outline, &files.keys().map(|path| (path.clone(), Content(Vec::new()))).collect())?;
    // The flag is read as a line of CSV.
    let rules = VERSION_CONTROL.into_iter().chain(rules.iter().map(String::as_str));
    let flags = rules.map(|rule| format!("--ignore-paths=\"{}\"", rule.replace('"', "\"\"")));
    let args = ["build", "artifact", "--path=source", "--output=artifact.tgz"].map(str::to_owned);
    program::run(flux, dir, args.into_iter().chain(flags))?;
    Ok(archive::unpack(&std::fs::read(dir.join("artifact.tgz"))?)?.into_keys().collect())
}
