//! One request, with its retries and redirects.

use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Certificate, Client, Identity, RequestBuilder, StatusCode, redirect};
use tokio::runtime::Runtime;
use upgauge_kube::address;
use upgauge_tools::http::{CONNECT_LIMIT, SILENCE_LIMIT, USER_AGENT, install_tls_provider};
use url::{Position, Url};

use crate::credentials::HelmLogin;
use crate::error::Error;
use crate::once::Answers;
use crate::reach;
use crate::settings::Settings;

/// The most that one download may hold.
pub const LARGEST: u64 = 256 << 20;
const REDIRECTS: usize = 10;
/// The pauses before each further try, where the server names none.
pub const PAUSES: [Duration; 4] =
    [Duration::from_millis(200), Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(3)];
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// It is our own and never dropped, so that a caller may be inside another runtime.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .expect("threads can be started")
});

/// Waits on a channel, since tokio lets no future block a thread that runs another.
pub fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    RUNTIME.spawn(async move { sender.send(work.await).ok() });
    receiver.recv().expect("the task does not panic")
}

/// All but `accept` is for the first URL's own origin, and follows no redirect that leaves it.
#[derive(Clone, Default)]
pub struct Request {
    pub accept: Option<&'static str>,
    pub authorization: Option<String>,
    pub headers: Vec<(&'static str, String)>,
    /// Makes it a POST.
    pub form: Option<String>,
    pub tls: HelmLogin,
}

pub struct Answer {
    /// Where the redirects ended.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    authorized: bool,
}

pub fn parse(url: &str) -> Result<Url, Error> {
    Url::parse(url).map_err(|error| Error::Invalid(format!("its URL cannot be read: {error}")))
}

/// With the port, if one is written.
pub fn host(url: &Url) -> String {
    url[Position::BeforeHost..Position::AfterPort].to_owned()
}

/// For the cache: the same whoever's login the URL holds.
pub fn name_of(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), &url[Position::BeforePath..])
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// `cure` says how to log in.
    pub fn success(self, cure: &'static str) -> Result<Self, Error> {
        let (host, status) = (host(&self.url), self.status.as_u16());
        match status {
            200..300 => Ok(self),
            401 | 403 if self.authorized => Err(Error::Refused { host, status }),
            401 | 403 => Err(Error::Anonymous { host, status, cure }),
            _ => Err(Error::Status { url: address::public(self.url.as_str()), status }),
        }
    }

    fn pause(&self) -> Option<Duration> {
        let asked = self.header(RETRY_AFTER.as_str())?;
        asked.parse().map(Duration::from_secs).ok().or_else(|| {
            let until = jiff::fmt::rfc2822::parse(asked).ok()?.timestamp();
            Some(until.duration_since(Timestamp::now()).try_into().unwrap_or_default())
        })
    }
}

pub struct Http {
    settings: Arc<Settings>,
    clients: Answers<Result<Client, Error>>,
}

impl Http {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, clients: Answers::default() }
    }

    pub fn send(&self, url: &Url, request: &Request) -> Result<Answer, Error> {
        let (mut url, mut request) = (url.clone(), request.clone());
        for _ in 0..=REDIRECTS {
            let answer = self.persist(&url, &request)?;
            let Some(location) = answer.header(LOCATION.as_str()).filter(|_| answer.status.is_redirection())
            else {
                return Ok(answer);
            };
            let next = url.join(location).map_err(|_| Error::Invalid("it redirects to no URL".to_owned()))?;
            if next.origin() != url.origin() {
                let mut tls = HelmLogin::default();
                tls.ca_file = request.tls.ca_file;
                request = Request { accept: request.accept, tls, ..Request::default() };
            }
            url = next;
        }
        Err(Error::Invalid(format!("it redirects more than {REDIRECTS} times")))
    }

    /// Tries again after a 429, a 5xx or a transfer that broke off.
    fn persist(&self, url: &Url, request: &Request) -> Result<Answer, Error> {
        reach::check(url.host_str().unwrap_or_default(), self.settings.loopback_only)?;
        let (client, mut pauses) = (self.client(url, &request.tls)?, PAUSES.into_iter());
        loop {
            let outcome = block_on(receive(build(&client, url, request), request.authorization.is_some()));
            let (pause, why) = match (outcome, pauses.next()) {
                (Ok(None), _) => return Err(Error::TooLarge(LARGEST)),
                (Ok(Some(answer)), Some(pause))
                    if answer.status == StatusCode::TOO_MANY_REQUESTS || answer.status.is_server_error() =>
                {
                    (answer.pause().unwrap_or(pause), format!("answered HTTP {}", answer.status.as_u16()))
                }
                (Ok(Some(answer)), _) => return Ok(answer),
                (Err(error), Some(pause))
                    if !(error.is_connect() || error.is_timeout() || error.is_builder()) =>
                {
                    (pause, "broke off".to_owned())
                }
                (Err(error), _) => return Err(Error::unreachable(host(url), &error)),
            };
            if pause > LONGEST_PAUSE {
                return Err(Error::Throttled { host: host(url), seconds: pause.as_secs() });
            }
            self.settings.report(&format!(
                "{} {why}; trying again in {:.1} s",
                host(url),
                pause.as_secs_f64()
            ));
            std::thread::sleep(pause);
        }
    }

    fn client(&self, url: &Url, tls: &HelmLogin) -> Result<Client, Error> {
        // As in Helm, a proxy is not for loopback.
        let direct = reach::is_loopback(url.host_str().unwrap_or_default());
        let HelmLogin { ca_file, cert_file, key_file, skip_verify, .. } = tls;
        self.clients.get(&format!("{direct} {skip_verify} {ca_file} {cert_file} {key_file}"), || {
            install_tls_provider();
            let read =
                |path: &str| std::fs::read(path).map_err(|error| Error::Invalid(format!("{path}: {error}")));
            let unusable =
                |error: reqwest::Error| Error::Invalid(format!("its TLS settings are unusable: {error}"));
            let mut builder = Client::builder()
                .user_agent(USER_AGENT)
                .connect_timeout(CONNECT_LIMIT)
                .read_timeout(SILENCE_LIMIT)
                .redirect(redirect::Policy::none())
                .dns_resolver(reach::Resolver)
                .tls_danger_accept_invalid_certs(*skip_verify);
            if direct {
                builder = builder.no_proxy();
            }
            let own = Some(ca_file.clone()).filter(|it| !it.is_empty());
            if let Some(path) = own.or_else(|| self.settings.variable("SSL_CERT_FILE")) {
                builder =
                    builder.tls_certs_merge(Certificate::from_pem_bundle(&read(&path)?).map_err(unusable)?);
            }
            if !cert_file.is_empty() {
                let pair = [read(cert_file)?, read(key_file)?].join(&b'\n');
                builder = builder.identity(Identity::from_pem(&pair).map_err(unusable)?);
            }
            builder.build().map_err(unusable)
        })
    }
}

fn build(client: &Client, url: &Url, request: &Request) -> RequestBuilder {
    // The client would turn a login in the URL into a header of its own.
    let mut url = url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    let builder = match &request.form {
        Some(form) => {
            client.post(url).header("content-type", "application/x-www-form-urlencoded").body(form.clone())
        }
        None => client.get(url),
    };
    let named = [("accept", request.accept), ("authorization", request.authorization.as_deref())];
    let named = named.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let others = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
    named.chain(others).fold(builder, |builder, (name, value)| builder.header(name, value))
}

/// Nothing if the body is too large.
async fn receive(request: RequestBuilder, authorized: bool) -> reqwest::Result<Option<Answer>> {
    let mut response = request.send().await?;
    if response.content_length().is_some_and(|length| length > LARGEST) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if (body.len() + chunk.len()) as u64 > LARGEST {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    let (url, status, headers) = (response.url().clone(), response.status(), response.headers().clone());
    Ok(Some(Answer { url, status, headers, body, authorized }))
}
