//! Which earlier release a name such as `previous-minor` stands for.

use std::fmt;
use std::str::FromStr;

use semver::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// The last release before the target with the same major and minor numbers.
    PreviousPatch,
    /// The last release of the last series before the target's, which may have an earlier major number.
    PreviousMinor,
}

#[derive(Debug, thiserror::Error)]
#[error("expected previous-patch or previous-minor")]
pub struct UnknownName;

impl FromStr for Name {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        match text {
            "previous-patch" => Ok(Self::PreviousPatch),
            "previous-minor" => Ok(Self::PreviousMinor),
            _ => Err(UnknownName),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PreviousPatch => "previous-patch",
            Self::PreviousMinor => "previous-minor",
        })
    }
}

/// The version that a tag such as `v1.2.3` or `1.2.3-rc.1` names.
pub fn parse(tag: &str) -> Option<Version> {
    tag.strip_prefix(['v', 'V']).unwrap_or(tag).parse().ok()
}

/// What a tag says. A repository may release several things, each under tags that start alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    /// Such as `app-chart-` for `app-chart-1.2.3`, and empty for `v1.2.3`.
    pub prefix: String,
    pub version: Version,
}

impl Release {
    pub fn of(tag: &str) -> Option<Self> {
        let mut starts =
            std::iter::once(0).chain(tag.match_indices(['-', '/', '_', '@']).map(|(at, _)| at + 1));
        starts.find_map(|at| Some(Self { version: parse(&tag[at..])?, prefix: tag[..at].to_owned() }))
    }

    /// The tag with the same prefix, as it is spelt. A pre-release is never the answer, and as a target it stands
    /// for its release.
    pub fn earlier<'a>(&self, name: Name, tags: &[&'a str]) -> Option<&'a str> {
        let (target, series) = (&self.version, |version: &Version| (version.major, version.minor));
        let precedes = |version: &Version| match name {
            Name::PreviousPatch => series(version) == series(target) && version.patch < target.patch,
            Name::PreviousMinor => series(version) < series(target),
        };
        let versions = tags.iter().filter_map(|tag| Some((parse(tag.strip_prefix(&self.prefix)?)?, *tag)));
        versions.filter(|(version, _)| version.pre.is_empty() && precedes(version)).max().map(|(_, tag)| tag)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.prefix, self.version)
    }
}

/// [`Release::earlier`], among the tags that have no prefix.
pub fn resolve<'a>(name: Name, target: &Version, tags: &[&'a str]) -> Option<&'a str> {
    Release { prefix: String::new(), version: target.clone() }.earlier(name, tags)
}

pub fn highest(tags: &[&str]) -> Option<Version> {
    tags.iter().filter_map(|tag| parse(tag)).max()
}

/// The least release that a commit after this version can become.
pub fn following(last: &Version) -> Version {
    Version::new(last.major, last.minor, last.patch.saturating_add(u64::from(last.pre.is_empty())))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TAGS: &[&str] = &[
        "v1.9.10",
        "v0.41.2",
        "v1.9.2",
        "v1.9.11-rc.1",
        "1.10.0",
        "v1.10.1+build.7",
        "v1.11.0-rc.1",
        "v2.0.0",
        "latest",
        "api/v1.9.99",
        "v1.9",
    ];

    #[test]
    fn names_resolve_to_releases_in_numeric_order() {
        for (target, patch, minor) in [
            ("1.10.2", Some("v1.10.1+build.7"), Some("v1.9.10")),
            ("1.10.1", Some("1.10.0"), Some("v1.9.10")),
            ("1.10.1-rc.1", Some("1.10.0"), Some("v1.9.10")),
            ("1.10.0", None, Some("v1.9.10")),
            ("1.9.12", Some("v1.9.10"), Some("v0.41.2")),
            ("1.11.0-rc.2", None, Some("v1.10.1+build.7")),
            ("2.0.0", None, Some("v1.10.1+build.7")),
            ("0.41.2", None, None),
        ] {
            let version = parse(target).unwrap();
            assert_eq!(resolve(Name::PreviousPatch, &version, TAGS), patch, "{target}");
            assert_eq!(resolve(Name::PreviousMinor, &version, TAGS), minor, "{target}");
        }
    }

    #[test]
    fn an_untagged_commit_follows_the_highest_tag() {
        let after = |tags: &[&str]| highest(tags).map(|last| following(&last).to_string());
        assert_eq!(after(&["v1.9.2", "v1.9.10"]).as_deref(), Some("1.9.11"));
        assert_eq!(after(&["v1.9.2", "v1.10.0-rc.1"]).as_deref(), Some("1.10.0"));
        assert_eq!(after(&["latest"]), None);
    }
}
