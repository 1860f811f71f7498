//! What the user has said about fetching.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use upgauge_kube::address;

type Progress = dyn Fn(&str) + Send + Sync;

#[derive(Clone, Default)]
pub struct Settings {
    /// Use the cache and nothing else.
    pub offline: bool,
    pub loopback_only: bool,
    /// Prefixes of URLs, each with what stands in its place.
    pub mirrors: Vec<(String, String)>,
    pub progress: Option<Arc<Progress>>,
    /// The environment variables that lead to credentials. Unset for those of the process.
    pub variables: Option<BTreeMap<String, String>>,
}

impl Settings {
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let value =
            self.variables.as_ref().map_or_else(|| std::env::var(name).ok(), |it| it.get(name).cloned());
        value.filter(|it| !it.is_empty())
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from)
    }

    pub(crate) fn report(&self, line: &str) {
        self.progress.as_ref().inspect(|progress| progress(&line.replace(char::is_control, " ")));
    }

    /// Where the longest prefix that fits sends a URL. A prefix ends where a part of the URL does, and one with no
    /// scheme fits any. Credentials in the URL belong to its own host, and do not follow.
    pub fn mirrored(&self, url: &str) -> Option<String> {
        let public = address::public(url);
        let bare = public.split_once("://").map_or(public.as_str(), |(_, rest)| rest);
        let fitting = self.mirrors.iter().filter_map(|(from, to)| {
            let from = address::public(from);
            let rest = if from.contains("://") { public.as_str() } else { bare };
            let rest = format!("{rest}/").strip_prefix(&from)?.to_owned();
            (from.ends_with('/') || rest.starts_with('/') || rest == ".git/").then_some((rest, to))
        });
        let (rest, to) = fitting.min_by_key(|(rest, _)| rest.len())?;
        let scheme =
            if to.contains("://") || to.starts_with('/') { "" } else { &public[..public.len() - bare.len()] };
        let rest = if rest == ".git/" { "" } else { rest.trim_matches('/') };
        Some(format!("{scheme}{}/{rest}", to.trim_end_matches('/')).trim_end_matches('/').to_owned())
    }

    pub(crate) fn locate(&self, url: &str) -> String {
        self.mirrored(url).unwrap_or_else(|| url.to_owned())
    }
}
