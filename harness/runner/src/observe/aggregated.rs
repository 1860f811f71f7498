//! Finds the kinds that aggregated APIs serve.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::watch;
use upgauge_api::resource::API_SERVICE;
use upgauge_api::{Client, Objects, Resource};
use upgauge_kube::object::{is_true, text};

use crate::recorder::Recorder;

/// Such a server may be replaced by one with other kinds, and the API server gives no notice of that.
const PERIOD: Duration = Duration::from_secs(1);
const DEADLINE: Duration = Duration::from_secs(5);

/// By API version. A server that does not answer keeps the kinds that it had, so their watches show a gap.
pub type Served = BTreeMap<String, Vec<Resource>>;

/// Never returns.
pub async fn follow(client: &Client, recorder: &Recorder, served: &watch::Sender<Served>) {
    let mut seen = recorder.subscribe();
    loop {
        let registered = registered(&seen.borrow_and_update().objects);
        let mut now = served.borrow().clone();
        now.retain(|api_version, _| registered.contains_key(api_version));
        for (api_version, _) in registered.iter().filter(|(_, is_available)| **is_available) {
            if let Ok(Ok(kinds)) = tokio::time::timeout(DEADLINE, client.discover_in(api_version)).await {
                now.insert(api_version.clone(), kinds);
            }
        }
        served.send_if_modified(|before| std::mem::replace(before, now.clone()) != now);
        let changed =
            async { drop(seen.wait_for(|seen| self::registered(&seen.objects) != registered).await) };
        tokio::select! {
            () = changed => {}
            () = tokio::time::sleep(PERIOD), if !registered.is_empty() => {}
        }
    }
}

/// Whether each API version that a Service stands behind is available.
fn registered(objects: &Objects) -> BTreeMap<String, bool> {
    let aggregated = objects.all(&API_SERVICE).filter(|it| it["spec"]["service"].is_object());
    aggregated
        .map(|it| {
            (format!("{}/{}", text(it, "/spec/group"), text(it, "/spec/version")), is_true(it, "Available"))
        })
        .collect()
}
