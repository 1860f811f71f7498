//! The built-in workload: a real pod that behaves as a `simulate` step says.
//!
//! upgauge puts an order for each of its pods on the file server, under the pod's UID. The program fetches
//! its own, and shows that it is ready by listening on [`PORT`].

use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use upgauge_model::Seconds;
use upgauge_model::plan::PodBehaviour;

use crate::error::{Error, io};

pub(crate) const IMAGE: &str = "upgauge.invalid/workload:builtin";
pub(super) const PORT: u16 = 8080;
/// The folder of the orders on the file server.
pub(super) const ORDERS: &str = "pods";

const POLL: Duration = Duration::from_millis(50);
const REQUEST_DEADLINE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub behaviour: PodBehaviour,
    /// When the pod appeared. As on `local`, its time counts from then, and so includes its start-up.
    pub since: SystemTime,
}

/// Returns if the pod is to end, with an error if it is to fail.
pub async fn run(server: &str) -> Result<(), Error> {
    let Order { behaviour, since } = fetch_order(server).await?;
    let after = |seconds: Seconds| {
        tokio::time::sleep(
            Duration::from_secs_f64(seconds).saturating_sub(since.elapsed().unwrap_or_default()),
        )
    };
    let failure = Err(Error::Other("failing, as the scenario asks".to_owned()));
    let (seconds, outcome) = match behaviour {
        PodBehaviour::ReadyAfter(seconds) => {
            after(seconds).await;
            return listen().await;
        }
        PodBehaviour::Crash => return failure,
        PodBehaviour::FailAfter(seconds) => (seconds, failure),
        PodBehaviour::SucceedAfter(seconds) => (seconds, Ok(())),
    };
    tokio::select! {
        biased;
        () = after(seconds) => outcome,
        broken = listen() => broken,
    }
}

async fn fetch_order(server: &str) -> Result<Order, Error> {
    let mounts = std::fs::read_to_string("/proc/self/mountinfo").map_err(io("read the mounts"))?;
    let uid = pod_uid(&mounts).ok_or_else(|| Error::Other("this is not running in a pod".to_owned()))?;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(REQUEST_DEADLINE).build();
    let http = http.map_err(|error| Error::Other(format!("cannot make an HTTP client: {error}")))?;
    loop {
        let request = http.get(format!("{server}/{ORDERS}/{uid}"));
        let body = async { request.send().await?.error_for_status()?.bytes().await };
        // The order may not be written yet, or be half written.
        if let Some(order) = body.await.ok().and_then(|body| serde_json::from_slice(&body).ok()) {
            return Ok(order);
        }
        tokio::time::sleep(POLL).await;
    }
}

/// The kubelet mounts `/etc/hosts` from a folder that bears the UID, so a pod need not pass it in.
fn pod_uid(mounts: &str) -> Option<&str> {
    mounts.split_once("/etc-hosts ")?.0.rsplit('/').next()
}

/// Ends only with an error.
async fn listen() -> Result<(), Error> {
    match TcpListener::bind((Ipv4Addr::UNSPECIFIED, PORT)).await {
        // Another container of the pod answers for all.
        Err(error) if error.kind() == ErrorKind::AddrInUse => std::future::pending().await,
        listener => {
            let listener = listener.map_err(io("listen"))?;
            loop {
                listener.accept().await.map_err(io("accept a probe"))?;
            }
        }
    }
}
