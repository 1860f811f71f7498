//! A registry that takes the place of all others.

use std::net::IpAddr;
use std::str::FromStr;

use reqwest::Url;

use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mirror {
    /// `HOST[:PORT]`.
    pub registry: String,
    /// Empty, or folders that end in `/`.
    pub prefix: String,
    pub plain_http: bool,
}

impl FromStr for Mirror {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // A password must not be repeated in the error.
        let invalid = || Error::Mirror {
            text: text.rsplit_once('@').map_or(text.into(), |(_, host)| format!("…@{host}")),
        };
        let (scheme, rest) =
            text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
        let (registry, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let prefix = prefix.trim_end_matches('/');
        let is_folder = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
        };
        if !registry.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c))
            || !(prefix.is_empty() || prefix.split('/').all(is_folder))
        {
            return Err(invalid());
        }
        let url = Url::parse(&format!("https://{registry}")).map_err(|_| invalid())?;
        let host = url.host_str().ok_or_else(invalid)?.trim_matches(['[', ']']);
        let plain_http = match scheme {
            Some("http") => true,
            Some("https") => false,
            Some(_) => return Err(invalid()),
            None => host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        };
        let prefix = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
        Ok(Self { registry: registry.to_owned(), prefix, plain_http })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_or_on_request() {
        for (text, plain_http) in [
            ("mirror.example", false),
            ("mirror.example:5000/cache", false),
            ("localhost.example", false),
            ("127.0.0.1.example:5000", false),
            ("https://127.0.0.1:5000", false),
            ("http://mirror.example", true),
            ("localhost:5000", true),
            ("127.0.0.1:5000/", true),
            ("[::1]:5000", true),
        ] {
            assert_eq!(text.parse::<Mirror>().unwrap().plain_http, plain_http, "{text}");
        }
    }

    #[test]
    fn malformed_mirrors_are_invalid_input() {
        for text in
            ["", "http://", "ftp://host", "a host", "host:port", "host/../v1", "host/a?b", "me:hunter2@host"]
        {
            let error = text.parse::<Mirror>().unwrap_err();
            assert!(error.is_invalid_input(), "{text}");
            assert!(!error.to_string().contains("hunter2"));
        }
    }
}
