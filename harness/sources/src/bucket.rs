//! The objects of a bucket that speaks S3.

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use ring::hmac;
use upgauge_model::archive;
use upgauge_model::plan::{Content, Files};
use url::Url;

use crate::error::Error;
use crate::fetcher::Fetcher;
use crate::http::{self, Request};
use crate::once::in_parallel;

const CURE: &str =
    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL if it is not at AWS";

/// What a Bucket asks for. An empty field is unset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bucket<'a> {
    /// `https://HOST/BUCKET`, or the same with `http`.
    pub url: &'a str,
    pub region: &'a str,
    pub prefix: &'a str,
}

struct Object {
    key: String,
    tag: String,
    size: u64,
}

/// As a signature wants it: all but letters, digits and `-._~`.
fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The contents of the elements with this name. In S3's answers none has attributes or holds another of its name.
fn elements<'a>(xml: &'a str, name: &str) -> Vec<&'a str> {
    let end = format!("</{name}>");
    xml.split(&format!("<{name}>")).skip(1).filter_map(|rest| Some(rest.split_once(&end)?.0)).collect()
}

fn value(xml: &str, name: &str) -> String {
    static ENTITY: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new("&([^;]+);").expect("the pattern is valid"));
    let resolve = |found: &regex::Captures| {
        let code = match &found[1] {
            "amp" => Some(38),
            "lt" => Some(60),
            "gt" => Some(62),
            "quot" => Some(34),
            "apos" => Some(39),
            other => match other.strip_prefix("#x") {
                Some(hex) => u32::from_str_radix(hex, 16).ok(),
                None => other.trim_start_matches('#').parse().ok(),
            },
        };
        code.and_then(char::from_u32).map(String::from).unwrap_or_default()
    };
    ENTITY.replace_all(elements(xml, name).first().unwrap_or(&""), resolve).into_owned()
}

impl Fetcher {
    /// Every object below the prefix, by its whole key.
    pub fn bucket(&self, bucket: Bucket) -> Result<Files, Error> {
        let url = self.settings.locate(bucket.url);
        let objects = self.list(&url, bucket)?;
        if objects.iter().fold(0, |sum: u64, it| sum.saturating_add(it.size)) > http::LARGEST {
            return Err(Error::TooLarge(http::LARGEST));
        }
        let fetch = |Object { key, tag, .. }: &Object| {
            let path = archive::join("", key).filter(|path| path == key.trim_start_matches('/'));
            let path =
                path.ok_or_else(|| Error::Invalid(format!("the key {key:.200} leads out of its folder")))?;
            let object = format!("{url}/{}", key.split('/').map(encoded).collect::<Vec<_>>().join("/"));
            let bytes =
                self.cache.latest(&format!("object {object} {tag}"), || self.get(&object, bucket.region))?;
            Ok((path, Content(bytes)))
        };
        in_parallel(&objects, fetch).into_iter().collect()
    }

    fn list(&self, url: &str, bucket: Bucket) -> Result<Vec<Object>, Error> {
        let pages = self.cache.latest(&format!("objects {url} {}", bucket.prefix), || {
            let (mut pages, mut next) = (String::new(), String::new());
            while (pages.len() as u64) < http::LARGEST {
                let page = format!("{url}?{next}list-type=2&prefix={}", encoded(bucket.prefix));
                let page = String::from_utf8_lossy(&self.get(&page, bucket.region)?).into_owned();
                if !page.contains("<ListBucketResult") {
                    return Err(Error::Invalid("its answer is not the list of a bucket".to_owned()));
                }
                pages += &page;
                let token =
                    format!("continuation-token={}&", encoded(&value(&page, "NextContinuationToken")));
                if value(&page, "IsTruncated") != "true" {
                    self.settings.report(&format!("Listed {}", upgauge_kube::address::public(url)));
                    return Ok(pages.into_bytes());
                } else if std::mem::replace(&mut next, token.clone()) == token {
                    break;
                }
            }
            Err(Error::Invalid("its list of objects does not end".to_owned()))
        })?;
        let object = |xml| Object {
            key: value(xml, "Key"),
            tag: value(xml, "ETag"),
            size: value(xml, "Size").parse().unwrap_or_default(),
        };
        let pages = String::from_utf8_lossy(&pages);
        Ok(elements(&pages, "Contents").into_iter().map(object).filter(|it| !it.key.ends_with('/')).collect())
    }

    fn get(&self, url: &str, region: &str) -> Result<Vec<u8>, Error> {
        let url = http::parse(url)?;
        Ok(self.http.send(&url, &self.signed(&url, region).unwrap_or_default())?.success(CURE)?.body)
    }

    /// Signature version 4, with the keys in the environment if they are for this host. Unlike AWS's own clients,
    /// this never asks a metadata service for any.
    fn signed(&self, url: &Url, region: &str) -> Option<Request> {
        let variable = |name| self.settings.variable(name);
        let is_its_host = match variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")) {
            Some(endpoint) => Url::parse(&endpoint).ok()?.origin() == url.origin(),
            None => url.scheme() == "https" && is_amazon_s3(url.host_str()?),
        };
        let (id, secret) =
            variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY")).filter(|_| is_its_host)?;
        let region = Some(region.to_owned()).filter(|it| !it.is_empty()).or_else(|| variable("AWS_REGION"));
        let (now, payload) = (Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string(), archive::digest(b""));
        let scope = format!("{}/{}/s3/aws4_request", &now[..8], region.as_deref().unwrap_or("us-east-1"));
        let mut headers = vec![
            ("host", http::host(url)),
            ("x-amz-content-sha256", payload.clone()),
            ("x-amz-date", now.clone()),
        ];
        headers.extend(variable("AWS_SESSION_TOKEN").map(|token| ("x-amz-security-token", token)));
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let canonical =
            format!("GET\n{}\n{}\n{lines}\n{names}\n{payload}", url.path(), url.query().unwrap_or_default());
        let text = format!("AWS4-HMAC-SHA256\n{now}\n{scope}\n{}", archive::digest(canonical.as_bytes()));
        let sign = |key: Vec<u8>, part: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        };
        let signature = hex::encode(
            scope.split('/').chain([text.as_str()]).fold(format!("AWS4{secret}").into_bytes(), sign),
        );
        let authorization =
            format!("AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}");
        Some(Request { authorization: Some(authorization), headers, ..Request::default() })
    }
}

/// Anybody can rent other names below amazonaws.com.
fn is_amazon_s3(host: &str) -> bool {
    let pattern = Regex::new(r"^s3([.-](dualstack\.)?[a-z]{2}(-[a-z]+)+-\d)?\.amazonaws\.com$");
    pattern.is_ok_and(|it| it.is_match(host))
}
