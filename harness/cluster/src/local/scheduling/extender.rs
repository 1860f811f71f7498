//! Tells kube-scheduler to prefer the node to which a pod's volume is attached.
//!
//! The scheduler does not know that a ReadWriteOnce volume holds pods to one node, so a rollout would stall or not
//! by chance. With this it succeeds where it can, and a check warns of the placements on which it would not.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;
use upgauge_api::Informer;
use upgauge_kube::scheduling::claims;

use super::snapshot;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Question {
    pod: Pod,
    node_names: Vec<String>,
}

pub async fn serve(listener: TcpListener, informer: Arc<Informer>) {
    while let Ok((stream, _)) = listener.accept().await {
        let informer = informer.clone();
        let service = hyper::service::service_fn(move |request| prioritize(request, informer.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn prioritize(request: Request<Incoming>, informer: Arc<Informer>) -> hyper::Result<Response<String>> {
    let Question { pod, node_names } =
        serde_json::from_slice(&request.collect().await?.to_bytes()).unwrap_or_default();
    let preferred = claims(&pod).next().and_then(|_| {
        let cluster = informer.read(|seen| snapshot::around(seen, &pod));
        let attached = cluster.attachment(&pod).and_then(|node| node.metadata.name.as_ref());
        // Pods that come together, before any has the volume, all get the same answer.
        attached.filter(|name| node_names.contains(name)).or(node_names.iter().min()).cloned()
    });
    let scores: Vec<_> = preferred.iter().map(|name| json!({"Host": name, "Score": 10})).collect();
    Ok(Response::new(json!(scores).to_string()))
}
