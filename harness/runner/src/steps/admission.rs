//! A mutating admission webhook on loopback. It lasts as long as the process, so a kept cluster stays guarded.

use std::io::Error;
use std::net::Ipv4Addr;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

/// `mutate` gets an admission request and returns its object, of which the spec and annotations may differ.
/// The result is the `clientConfig` of a webhook.
pub async fn serve(mutate: impl Fn(&Value) -> Value + Send + Sync + 'static) -> std::io::Result<Value> {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).map_err(Error::other)?;
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::CryptoProvider::get_default()
            .ok_or_else(|| Error::other("TLS is not enabled"))?
            .clone(),
    )
    .with_safe_default_protocol_versions()
    .and_then(|builder| {
        builder.with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key)
    });
    let acceptor = TlsAcceptor::from(Arc::new(config.map_err(Error::other)?));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("https://{}/", listener.local_addr()?);
    let mutate = Arc::new(mutate);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (acceptor, mutate) = (acceptor.clone(), mutate.clone());
            tokio::spawn(async move {
                stream.set_nodelay(true).ok()?;
                let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
                let service = hyper::service::service_fn(|request| answer(request, mutate.clone()));
                http1::Builder::new().serve_connection(stream, service).await.ok()
            });
        }
    });
    Ok(json!({"url": url, "caBundle": BASE64_STANDARD.encode(identity.cert.pem())}))
}

async fn answer(
    request: Request<Incoming>,
    mutate: Arc<impl Fn(&Value) -> Value>,
) -> hyper::Result<Response<String>> {
    let review: Value = serde_json::from_slice(&request.collect().await?.to_bytes()).unwrap_or_default();
    let request = &review["request"];
    let (before, after) = (&request["object"], mutate(request));
    let patch: Vec<Value> = ["/spec", "/metadata/annotations"]
        .into_iter()
        .filter(|path| before.pointer(path) != after.pointer(path))
        .map(|path| json!({"op": "add", "path": path, "value": after.pointer(path)}))
        .collect();
    let verdict = json!({
        "uid": request["uid"],
        "allowed": true,
        "patchType": "JSONPatch",
        "patch": BASE64_STANDARD.encode(json!(patch).to_string()),
    });
    let review = json!({"apiVersion": review["apiVersion"], "kind": "AdmissionReview", "response": verdict});
    let mut response = Response::new(review.to_string());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Ok(response)
}
