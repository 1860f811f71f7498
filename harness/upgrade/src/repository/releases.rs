//! Which release a snapshot is, in a repository whose tags may be those of an application and of several charts.

use std::collections::BTreeMap;

use semver::Version;
use serde_json::Value;
use upgauge_model::versions::{self, Release};
use upgauge_model::yaml;

use super::{Repository, Snapshot, join};
use crate::error::Error;

/// By prefix, the highest version and its tag.
type Latest = BTreeMap<String, (Version, String)>;

impl Repository {
    /// The version that a snapshot is named or tagged as, or else the least that it can become.
    pub fn version(&self, snapshot: &Snapshot) -> Option<Version> {
        self.release(None, snapshot).ok().map(|release| release.version)
    }

    /// Likewise, with the prefix of its tags. `chart` is the folder of the chart whose release is meant.
    pub fn release(&self, chart: Option<&str>, snapshot: &Snapshot) -> Result<Release, Error> {
        let all = self.latest(&["--list"]);
        // A clone without its tags must not look like a project with no earlier release.
        if all.is_empty() {
            return Err(self.lacks("no tag is a version such as v1.2.3 or app-1.2.3"));
        }
        // A branch such as `renovate/app-1.2.3` only looks like a release.
        let is_release = |it: &Release| it.prefix.is_empty() || all.contains_key(&it.prefix);
        let own = Release::of(snapshot.name.trim_start_matches("refs/tags/")).filter(is_release);
        if let Some(own) = own {
            return Ok(self.under_the_charts_prefix(own, chart, snapshot, &all));
        }
        let commit = snapshot.commit.as_deref();
        let here = commit.map(|commit| self.latest(&["--points-at", commit])).unwrap_or_default();
        let before = self.latest(&["--merged", commit.unwrap_or("HEAD")]);
        let prefix = match chart {
            Some(dir) => self.chart_prefix(dir, snapshot, &all),
            None => only_or_plain(&here),
        };
        let none = || self.lacks(&format!("no tag such as v1.2.3 leads up to {}", snapshot.name));
        let prefix = prefix.or_else(|| only_or_plain(&before)).ok_or_else(|| {
            let tags: Vec<&str> = before.values().map(|(_, tag)| tag.as_str()).take(5).collect();
            if tags.is_empty() {
                return none();
            }
            Error::Input(format!(
                "the tags are of several things, such as {}; name the one that is meant",
                tags.join(", ")
            ))
        })?;
        let tagged = here.get(&prefix).map(|(version, _)| version.clone());
        let version =
            tagged.or_else(|| Some(versions::following(&before.get(&prefix)?.0))).ok_or_else(none)?;
        Ok(Release { prefix, version })
    }

    /// A bare version that is no ref, or that no tag is like, is one of the chart or of the only thing released.
    fn under_the_charts_prefix(
        &self,
        own: Release,
        chart: Option<&str>,
        snapshot: &Snapshot,
        all: &Latest,
    ) -> Release {
        if !own.prefix.is_empty() || snapshot.commit.is_some() {
            return own;
        }
        let prefix =
            chart.and_then(|dir| self.chart_prefix(dir, snapshot, all)).or_else(|| only_or_plain(all));
        Release { prefix: prefix.unwrap_or_default(), ..own }
    }

    fn latest(&self, filter: &[&str]) -> Latest {
        let tags = self.lines(&[&["tag"], filter].concat()).into_iter();
        let mut releases: Vec<_> =
            tags.filter_map(|tag| Release::of(&tag).map(|it| (it.prefix, (it.version, tag)))).collect();
        releases.sort();
        releases.into_iter().collect()
    }

    /// A chart's tags are those at which it had the version that they say, or else those that bear its name.
    fn chart_prefix(&self, dir: &str, snapshot: &Snapshot, all: &Latest) -> Option<String> {
        let name =
            yaml::text(&self.chart_metadata(snapshot.commit.as_deref().unwrap_or("HEAD"), dir)?["name"]);
        let is_named = |prefix: &str| {
            prefix.trim_end_matches(['-', '/', '_', '@']).rsplit('/').next().is_some_and(|last| last == name)
        };
        let may_be =
            |prefix: &str| prefix.is_empty() || [&name, "chart", "helm"].iter().any(|it| prefix.contains(it));
        let agrees = |version: &Version, tag: &str| {
            let metadata = self.chart_metadata(&format!("refs/tags/{tag}"), dir);
            metadata.and_then(|it| versions::parse(&yaml::text(&it["version"]))).as_ref() == Some(version)
        };
        let agreeing = all.iter().filter(|(prefix, (version, tag))| may_be(prefix) && agrees(version, tag));
        let best =
            agreeing.max_by_key(|(prefix, (version, _))| (is_named(prefix), version, prefix.is_empty()));
        let bears_name = |prefix: &&String| {
            let words =
                prefix.split(['-', '/', '_', '@']).filter(|it| !["", "helm", "chart", "charts"].contains(it));
            !prefix.is_empty() && [name.as_str(), ""].contains(&words.collect::<Vec<_>>().join("-").as_str())
        };
        let by_name = || all.keys().filter(bears_name).max_by_key(|prefix| prefix.len());
        best.map(|(prefix, _)| prefix).or_else(by_name).cloned()
    }

    fn chart_metadata(&self, commit: &str, dir: &str) -> Option<Value> {
        let text =
            self.text(&["cat-file", "blob", &format!("{commit}:{}", join(dir, "Chart.yaml")?)]).ok()?;
        yaml::documents(&text).ok()?.into_iter().next()
    }
}

fn only_or_plain(latest: &Latest) -> Option<String> {
    latest.keys().next().filter(|first| first.is_empty() || latest.len() == 1).cloned()
}
