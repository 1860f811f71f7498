//! An admission webhook that admits everything, and may change what it admits.

use std::net::Ipv4Addr;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::future::BoxFuture;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rcgen::{Certificate, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::error::Error;

/// Listens on loopback for as long as the process lasts, so a kept cluster stays guarded.
///
/// `mutate` gets an admission request and returns its object, of which the spec and annotations may differ.
/// The result is the `clientConfig` of a webhook.
pub async fn serve(mutate: impl Fn(&Value) -> Value + Send + Sync + 'static) -> std::io::Result<Value> {
    Ok(listen(at_once(mutate)).await?.1)
}

pub(crate) type Mutate = Arc<dyn Fn(Value) -> BoxFuture<'static, Value> + Send + Sync>;

pub(crate) fn at_once(mutate: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Mutate {
    Arc::new(move |request| Box::pin(std::future::ready(mutate(&request))))
}

/// As [`serve`], and gives the port too.
pub(crate) async fn listen(mutate: Mutate) -> std::io::Result<(u16, Value)> {
    let identity =
        rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).map_err(std::io::Error::other)?;
    let webhook =
        Webhook::new(&identity.cert, &identity.signing_key, mutate).map_err(std::io::Error::other)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let webhook = webhook.clone();
            tokio::spawn(async move {
                stream.set_nodelay(true)?;
                webhook.answer(stream, true).await
            });
        }
    });
    let config = json!({"url": format!("https://{address}/"), "caBundle": BASE64_STANDARD.encode(identity.cert.pem())});
    Ok((address.port(), config))
}

#[derive(Clone)]
pub(crate) struct Webhook {
    tls: TlsAcceptor,
    mutate: Mutate,
}

impl Webhook {
    pub fn new(certificate: &Certificate, key: &KeyPair, mutate: Mutate) -> Result<Self, Error> {
        upgauge_api::enable_tls();
        let provider = CryptoProvider::get_default().expect("TLS has just been enabled").clone();
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let config =
            rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = config.with_no_client_auth().with_single_cert(vec![certificate.der().clone()], key)?;
        Ok(Self { tls: Arc::new(config).into(), mutate })
    }

    /// Serves one connection.
    pub async fn answer(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        keep_alive: bool,
    ) -> std::io::Result<()> {
        let stream = TokioIo::new(self.tls.accept(stream).await?);
        let service = hyper::service::service_fn(|request| self.clone().admit(request));
        let connection = http1::Builder::new().keep_alive(keep_alive).serve_connection(stream, service);
        connection.await.map_err(std::io::Error::other)
    }

    async fn admit(self, request: Request<Incoming>) -> hyper::Result<Response<String>> {
        let review: Value = serde_json::from_slice(&request.collect().await?.to_bytes()).unwrap_or_default();
        let request = &review["request"];
        let (before, after) = (&request["object"], (self.mutate)(request.clone()).await);
        let patch: Vec<Value> = ["/spec", "/metadata/annotations"]
            .into_iter()
            .filter(|path| before.pointer(path) != after.pointer(path))
            .map(|path| json!({"op": "add", "path": path, "value": after.pointer(path)}))
            .collect();
        let mut verdict = json!({"uid": request["uid"], "allowed": true});
        // The API server refuses even an empty patch from a validating webhook.
        if !patch.is_empty() {
            verdict["patchType"] = json!("JSONPatch");
            verdict["patch"] = json!(BASE64_STANDARD.encode(json!(patch).to_string()));
        }
        let review =
            json!({"apiVersion": review["apiVersion"], "kind": "AdmissionReview", "response": verdict});
        let mut response = Response::new(review.to_string());
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(response)
    }
}
