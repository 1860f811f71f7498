//! Reaching into a pod: its log and metrics through the API server, and its processes through the node.

use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{AsyncBufReadExt, StreamExt};
use serde_json::Value;
use upgauge_api::resource::POD;
use upgauge_kube::object::{Key, items, text};

use super::{Kind, docker};
use crate::error::Error;

const SCRAPE_DEADLINE: Duration = Duration::from_secs(5);

impl Kind {
    pub(crate) async fn logs(
        &self,
        pod: &Value,
    ) -> Result<BoxStream<'static, std::io::Result<String>>, Error> {
        let failed =
            |cause: String| Error::Other(format!("cannot follow the log of {}: {cause}", Key::of(pod)));
        let url = format!("{}/log?follow=true&container={}", path(pod), text(pod, "/spec/containers/0/name"));
        let request = hyper::Request::get(url).body(Vec::new()).map_err(|error| failed(error.to_string()))?;
        let log =
            self.client.kube().request_stream(request).await.map_err(|error| failed(error.to_string()))?;
        let (node, id) = (self.node.clone(), container_id(&pod["status"]["containerStatuses"][0]).to_owned());
        // The stream also ends quietly when the kubelet lets go of it. The node is asked which it was,
        // because the pod's status is a second or two behind.
        let verdict = stream::once(async move {
            match is_running(&node, &id).await {
                Ok(false) => None,
                Ok(true) => Some(Err(std::io::Error::other("the log ended while its container was running"))),
                Err(error) => Some(Err(std::io::Error::other(error))),
            }
        });
        Ok(log.lines().chain(verdict.filter_map(std::future::ready)).boxed())
    }

    pub(crate) async fn metrics(&self, pod: &Value, port: &str) -> Result<String, Error> {
        let failed =
            |cause: &str| Error::Other(format!("cannot scrape port {port} of {}: {cause}", Key::of(pod)));
        let mut ports =
            items(pod, "/spec/containers").iter().flat_map(|container| items(container, "/ports"));
        let declared = ports.find(|it| it["name"] == port).ok_or_else(|| failed("it has no such port"))?;
        let url = format!("{}:{}/proxy/metrics", path(pod), declared["containerPort"]);
        Ok(tokio::time::timeout(SCRAPE_DEADLINE, self.client.text(&url))
            .await
            .map_err(|_| failed("no answer"))??)
    }

    /// This uses signals, because a frozen cgroup can keep its node from being removed.
    pub(crate) async fn set_paused(&self, pod: &Value, paused: bool) -> Result<(), Error> {
        if paused && running(pod).next().is_none() {
            return Err(Error::Other(format!("{} has no running container to pause", Key::of(pod))));
        }
        self.signal(pod, if paused { "SIGSTOP" } else { "SIGCONT" }).await
    }

    /// Even a forced deletion begins with SIGTERM, and a container that was killed first would be restarted.
    /// Stopped processes can do nothing until their SIGKILL comes.
    pub(crate) async fn kill(&self, pod: &Value) -> Result<(), Error> {
        self.signal(pod, "SIGSTOP").await?;
        self.client.delete(&POD, pod, Some(0)).await?;
        self.signal(pod, "SIGKILL").await
    }

    /// A container that has ended meanwhile needs no signal.
    async fn signal(&self, pod: &Value, signal: &str) -> Result<(), Error> {
        for id in running(pod) {
            if let Err(error) = tasks(&self.node, &["kill", "--all", "--signal", signal, id]).await
                && is_running(&self.node, id).await?
            {
                return Err(error);
            }
        }
        Ok(())
    }
}

fn path(pod: &Value) -> String {
    format!("/api/v1/namespaces/{}/pods/{}", text(pod, "/metadata/namespace"), text(pod, "/metadata/name"))
}

fn running(pod: &Value) -> impl Iterator<Item = &str> {
    let statuses = items(pod, "/status/containerStatuses").iter();
    statuses.filter(|status| status["state"]["running"].is_object()).map(container_id)
}

fn container_id(status: &Value) -> &str {
    text(status, "/containerID").trim_start_matches("containerd://")
}

async fn is_running(node: &str, id: &str) -> Result<bool, Error> {
    Ok(tasks(node, &["list"]).await?.lines().any(|line| line.starts_with(id) && !line.contains("STOPPED")))
}

async fn tasks(node: &str, args: &[&str]) -> Result<String, Error> {
    docker::run(&[&["exec", node, "ctr", "--namespace", "k8s.io", "tasks"], args].concat()).await
}
