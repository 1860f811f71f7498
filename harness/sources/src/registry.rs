//! One repository of an OCI registry, as the distribution specification has it pulled.

use docker_credential::DockerCredential;
use reqwest::StatusCode;
use serde_json::Value;
use upgauge_kube::object::{items, text};
use url::{Url, form_urlencoded};

use crate::error::Error;
use crate::fetcher::Fetcher;
use crate::http::{self, Answer, Request};
use crate::{cache, credentials, reach};

const CURE: &str = "if the name is right, log in with `helm registry login` or `docker login`";
const MANIFESTS: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
/// More pages of tags than this are a loop.
const PAGES: usize = 1000;

pub struct Repository<'a> {
    fetcher: &'a Fetcher,
    url: Url,
    host: String,
    name: String,
    /// Whether plain HTTP will do.
    insecure: bool,
    authorization: Option<String>,
}

fn json(bytes: &[u8], what: &str) -> Result<Value, Error> {
    serde_json::from_slice(bytes).map_err(|_| Error::Invalid(format!("its {what} is not JSON")))
}

impl<'a> Repository<'a> {
    pub fn new(fetcher: &'a Fetcher, url: &str, insecure: bool) -> Result<Self, Error> {
        let url = http::parse(url)?;
        let (mut host, mut name) = (http::host(&url), url.path().trim_matches('/').to_owned());
        if matches!(host.as_str(), "docker.io" | "index.docker.io") {
            host = "registry-1.docker.io".to_owned();
            name = if name.contains('/') { name } else { format!("library/{name}") };
        }
        let insecure =
            insecure || url.scheme() == "http" || reach::is_loopback(url.host_str().unwrap_or_default());
        Ok(Self { fetcher, url, host, name, insecure, authorization: None })
    }

    pub fn tags(&mut self) -> Result<Vec<String>, Error> {
        let fetcher = self.fetcher;
        let listed = fetcher.cache.latest(&format!("tags {}/{}", self.host, self.name), || {
            let (mut tags, mut url) = (Vec::new(), self.endpoint("tags/list")?);
            for _ in 0..PAGES {
                let answer = self.get(&url, None)?;
                let page = json(&answer.body, "list of tags")?;
                tags.extend(items(&page, "/tags").iter().filter_map(Value::as_str).map(str::to_owned));
                let link = answer.header("link").and_then(|it| it.split(['<', '>']).nth(1));
                match link.and_then(|it| url.join(it).ok()).filter(|next| next.origin() == url.origin()) {
                    Some(next) => url = next,
                    None => return Ok(tags.join("\n").into_bytes()),
                }
            }
            Err(Error::Invalid("its list of tags does not end".to_owned()))
        })?;
        Ok(String::from_utf8_lossy(&listed).lines().map(str::to_owned).collect())
    }

    /// By tag or by digest. Of an index it gives the manifest for the platform that Flux asks for.
    pub fn manifest(&mut self, reference: &str) -> Result<Value, Error> {
        let manifest = self.document(reference)?;
        let listed = items(&manifest, "/manifests");
        let is_default = |it: &&Value| matches!(text(it, "/platform/architecture"), "" | "amd64");
        match listed.iter().find(is_default) {
            Some(entry) => self.document(text(entry, "/digest")),
            None => Ok(manifest),
        }
    }

    fn document(&mut self, reference: &str) -> Result<Value, Error> {
        if reference.is_empty() || !reference.chars().all(|c| c.is_ascii_alphanumeric() || "_.-:".contains(c))
        {
            return Err(Error::Invalid(format!("`{reference:.80}` is neither a tag nor a digest")));
        }
        let (cache, name) =
            (&self.fetcher.cache, format!("manifest {}/{}:{reference}", self.host, self.name));
        let fetch = || {
            let url = self.endpoint(&format!("manifests/{reference}"))?;
            let answer = self.get(&url, Some(MANIFESTS)).map_err(|error| match error {
                Error::Status { status: 404, .. } => {
                    Error::Absent(format!("the registry has no {reference}"))
                }
                other => other,
            })?;
            let claimed = answer.header("docker-content-digest").filter(|it| it.starts_with("sha256:"));
            claimed.map_or(Ok(()), |digest| cache::verify(digest, &answer.body))?;
            Ok(answer.body)
        };
        let bytes =
            if reference.contains(':') { cache.pinned(reference, fetch) } else { cache.latest(&name, fetch) };
        json(&bytes?, "manifest")
    }

    /// `label` is for the line of progress.
    pub fn blob(&mut self, digest: &str, label: &str) -> Result<Vec<u8>, Error> {
        let fetcher = self.fetcher;
        fetcher.cache.pinned(digest, || {
            let answer = self.get(&self.endpoint(&format!("blobs/{digest}"))?, None)?;
            fetcher.settings.report(&format!("Fetched oci://{}/{} {label}", self.host, self.name));
            Ok(answer.body)
        })
    }

    /// As in Flux, a registry that may be insecure is asked over TLS first.
    fn endpoint(&self, path: &str) -> Result<Url, Error> {
        let ping = |scheme| {
            self.fetcher
                .http
                .send(&http::parse(&format!("{scheme}://{}/v2/", self.host))?, &Request::default())
        };
        let find = || match ping("https") {
            // A server that wants TLS answers plain HTTP with a 400, which says less than the first error.
            Err(error) => ping("http")
                .ok()
                .filter(|it| it.status != StatusCode::BAD_REQUEST)
                .map(|_| "http")
                .ok_or(error),
            Ok(_) => Ok("https"),
        };
        let scheme = match self.url.scheme() {
            "oci" if self.insecure => self.fetcher.schemes.get(&self.host, find)?,
            "oci" => "https",
            scheme => scheme,
        };
        http::parse(&format!("{scheme}://{}/v2/{}/{path}", self.host, self.name))
    }

    fn get(&mut self, url: &Url, accept: Option<&'static str>) -> Result<Answer, Error> {
        let http = &self.fetcher.http;
        let send = |authorization| http.send(url, &Request { accept, authorization, ..Request::default() });
        let answer = send(self.authorization.clone())?;
        // A host that the registry redirects to has no claim on its credentials.
        if answer.status != StatusCode::UNAUTHORIZED || answer.url.origin() != url.origin() {
            return answer.success(CURE);
        }
        let login = self.login();
        self.authorization = self.meet(&answer, login.as_ref())?;
        send(self.authorization.clone())?.success(CURE).map_err(|error| match error {
            Error::Refused { host, status } if login.is_none() => {
                Error::Anonymous { host, status, cure: CURE }
            }
            other => other,
        })
    }

    fn login(&self) -> Option<Login> {
        credentials::in_url(&self.url).map(Login::Header).or_else(|| {
            self.fetcher.logins.get(&self.host, || {
                Some(match credentials::of_registry(&self.fetcher.settings, &self.host)? {
                    DockerCredential::UsernamePassword(user, password) => {
                        Login::Header(credentials::basic(&user, &password))
                    }
                    DockerCredential::IdentityToken(token) => Login::RefreshToken(token),
                })
            })
        })
    }

    /// The header that meets the registry's challenge: the login itself, or a token from the service that it names.
    fn meet(&self, refusal: &Answer, login: Option<&Login>) -> Result<Option<String>, Error> {
        let challenges = http_auth::parse_challenges(refusal.header("www-authenticate").unwrap_or_default());
        let mut request = Request::default();
        if let Some(Login::Header(header)) = login {
            request.authorization = Some(header.clone());
        }
        let Some(bearer) =
            challenges.into_iter().flatten().find(|it| it.scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Ok(request.authorization);
        };
        let parameter = |name: &str| {
            bearer
                .params
                .iter()
                .find(|it| it.0.eq_ignore_ascii_case(name))
                .map(|it| it.1.to_unescaped())
                .unwrap_or_default()
        };
        let mut realm = http::parse(&parameter("realm"))?;
        if realm.scheme() != "https" && refusal.url.scheme() == "https" {
            return Err(Error::Invalid("the registry's token service does not use TLS".to_owned()));
        }
        let wanted = [("service", parameter("service")), ("scope", format!("repository:{}:pull", self.name))];
        if let Some(Login::RefreshToken(token)) = login {
            let grant = [("grant_type", "refresh_token"), ("client_id", "upgauge"), ("refresh_token", token)];
            request.form = Some(
                form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(grant)
                    .extend_pairs(wanted)
                    .finish(),
            );
        } else {
            realm.query_pairs_mut().extend_pairs(wanted);
        }
        let granted = json(&self.fetcher.http.send(&realm, &request)?.success(CURE)?.body, "token")?;
        Ok(granted["token"]
            .as_str()
            .or(granted["access_token"].as_str())
            .map(|token| format!("Bearer {token}")))
    }
}

#[derive(Clone)]
pub enum Login {
    Header(String),
    RefreshToken(String),
}
