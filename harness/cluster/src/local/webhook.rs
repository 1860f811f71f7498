//! A simulated admission webhook, which admits everything.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;

use super::pki::Authority;
use crate::Error;

#[derive(Clone)]
pub struct Webhook(TlsAcceptor);

impl Webhook {
    pub fn new(authority: &Authority, host: &str) -> Result<Self, Error> {
        let identity = authority.issue("webhook", "upgauge", &[host])?;
        let key = PrivateKeyDer::Pkcs8(identity.key.serialize_der().into());
        let provider = CryptoProvider::get_default().expect("making the cluster's client has enabled TLS");
        let config = rustls::ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder.with_no_client_auth().with_single_cert(vec![identity.certificate.der().clone()], key)
            });
        let config = config.map_err(|error| Error::Other(format!("cannot serve TLS for {host}: {error}")))?;
        Ok(Self(TlsAcceptor::from(Arc::new(config))))
    }

    /// Answers one request. A connection that was kept would go on working after the webhook's pods had gone.
    pub async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> std::io::Result<()> {
        let stream = TokioIo::new(self.0.accept(stream).await?);
        let connection = http1::Builder::new()
            .keep_alive(false)
            .serve_connection(stream, hyper::service::service_fn(admit));
        connection.await.map_err(std::io::Error::other)
    }
}

async fn admit(request: Request<Incoming>) -> hyper::Result<Response<String>> {
    let review: Value = serde_json::from_slice(&request.collect().await?.to_bytes()).unwrap_or_default();
    let answer = json!({
        "apiVersion": review["apiVersion"],
        "kind": "AdmissionReview",
        "response": {"uid": review["request"]["uid"], "allowed": true},
    });
    let mut response = Response::new(answer.to_string());
    response
        .headers_mut()
        .insert(hyper::header::CONTENT_TYPE, hyper::header::HeaderValue::from_static("application/json"));
    Ok(response)
}
