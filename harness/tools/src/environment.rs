//! What the toolbox takes from environment variables.

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use crate::{Error, fingerprint};

/// The machine as the toolbox sees it. Tests build one, so that they need not change the process's variables.
#[derive(Clone, Debug)]
pub struct Environment {
    pub cache_dir: PathBuf,
    /// Whether release images and downloads may be used.
    pub registries: bool,
    /// Where to look for Go and a conda client, in the form of `PATH`.
    pub search_path: OsString,
}

impl Environment {
    pub fn of_process() -> Result<Self, Error> {
        Ok(Self {
            cache_dir: cache_dir()?,
            registries: variable("UPGAUGE_NO_REGISTRY").is_none_or(|value| value == "0"),
            search_path: variable("PATH").unwrap_or_default(),
        })
    }

    pub(crate) fn find(&self, name: &str) -> Option<PathBuf> {
        env::split_paths(&self.search_path)
            .find_map(|folder| fingerprint::executable(&folder.join(name)).ok())
    }
}

/// `UPGAUGE_CACHE`, else `$XDG_CACHE_HOME/upgauge`, else `~/.cache/upgauge`. It is absolute, and may not exist yet.
pub fn cache_dir() -> Result<PathBuf, Error> {
    choose_cache_dir(variable).ok_or(Error::NoCacheDir)
}

fn choose_cache_dir(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let folder = |name| variable(name).map(PathBuf::from);
    // The XDG specification says to ignore a relative path.
    let xdg = || folder("XDG_CACHE_HOME").filter(|base| base.is_absolute());
    let chosen = folder("UPGAUGE_CACHE")
        .or_else(|| Some(xdg()?.join("upgauge")))
        .or_else(|| Some(folder("HOME")?.join(".cache/upgauge")))?;
    path::absolute(chosen).ok()
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(set: &[(&str, &str)]) -> Option<PathBuf> {
        choose_cache_dir(|name| set.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into()))
    }

    #[test]
    fn the_most_specific_variable_names_the_cache() {
        let all = [("UPGAUGE_CACHE", "/own"), ("XDG_CACHE_HOME", "/xdg"), ("HOME", "/home")];
        assert_eq!(chosen(&all), Some("/own".into()));
        assert_eq!(chosen(&all[1..]), Some("/xdg/upgauge".into()));
        assert_eq!(chosen(&all[2..]), Some("/home/.cache/upgauge".into()));
        assert_eq!(chosen(&[("XDG_CACHE_HOME", "relative"), all[2]]), Some("/home/.cache/upgauge".into()));
        assert_eq!(chosen(&[]), None);
    }
}
