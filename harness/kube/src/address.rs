//! Telling when two sources name the same thing.

use serde_json::Value;

use crate::flux::SOURCE_GROUP;
use crate::object::{Key, text};

/// In Flux's order of precedence, for git and OCI together.
const REFERENCES: [&str; 6] = ["commit", "digest", "name", "semver", "tag", "branch"];

/// Without the credentials that a URL may hold.
pub fn public(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let authority = rest.split(['/', '?']).next().unwrap_or_default();
    // A password that holds a `/` or a `?` which nobody escaped leaves what looks like a bad port.
    let cut_short = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let at = authority.rfind('@').or(rest.find('@').filter(|_| cut_short)).filter(|_| !scheme.is_empty());
    format!("{scheme}{}", rest[at.map_or(0, |at| at + 1)..].split('?').next().unwrap_or_default())
}

/// The same for `https://host/a/b`, `ssh://git@host:22/a/b.git` and `git@host:a/b`.
pub fn normal(url: &str) -> String {
    let url = public(url).to_lowercase();
    let rest = match url.split_once("://") {
        Some((_, rest)) => rest.replacen(":22/", "/", 1),
        None => url.rsplit('@').next().unwrap_or_default().replacen(':', "/", 1),
    };
    rest.trim_end_matches('/').trim_end_matches(".git").to_owned()
}

/// The field of `spec.ref` that counts, and its value.
pub fn reference(source: &Value) -> Option<(&'static str, &str)> {
    let given = |field| Some((field, source["spec"]["ref"][field].as_str().filter(|it| !it.is_empty())?));
    REFERENCES.into_iter().find_map(given)
}

/// A Bucket has its URL in three fields.
pub fn url(source: &Value) -> String {
    if source["kind"] != "Bucket" {
        return text(source, "/spec/url").to_owned();
    }
    let scheme = if source["spec"]["insecure"] == true { "http" } else { "https" };
    let host = text(source, "/spec/endpoint").rsplit("://").next().unwrap_or_default().trim_end_matches('/');
    format!("{scheme}://{host}/{}", text(source, "/spec/bucketName"))
}

/// What a source fetches.
pub fn of(source: &Value) -> String {
    let (field, value) = reference(source).unwrap_or_default();
    // The usual layers go unsaid, as they do in stored plans.
    let layer = Some(text(source, "/spec/layerSelector/mediaType")).filter(|it| !it.contains("/vnd.cncf."));
    let narrowed =
        [text(source, "/spec/ref/semverFilter"), text(source, "/spec/prefix"), layer.unwrap_or_default()];
    let address =
        format!("{} {} {field} {value} {}", text(source, "/kind"), normal(&url(source)), narrowed.join(" "));
    address.trim_end().to_owned()
}

/// What a reference such as `sourceRef` or an entry of `valuesFrom` names, in `object`'s namespace by default.
pub fn referred(object: &Value, reference: &Value) -> Key {
    let kind = text(reference, "/kind");
    let core = matches!(kind, "Secret" | "ConfigMap");
    Key {
        group: if core { "" } else { SOURCE_GROUP }.to_owned(),
        kind: kind.to_owned(),
        namespace: reference["namespace"]
            .as_str()
            .unwrap_or_else(|| text(object, "/metadata/namespace"))
            .to_owned(),
        name: text(reference, "/name").to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_agree_and_credentials_are_dropped() {
        for url in
            ["https://u:pw@Example.com/a/b/", "ssh://git@example.com:22/a/b.git", "git@example.com:a/b"]
        {
            assert_eq!(normal(url), "example.com/a/b");
        }
        for url in ["https://u:pw@example.com/a?token=pw", "https://u:p/w?@example.com/a"] {
            assert_eq!(public(url), "https://example.com/a");
        }
    }
}
