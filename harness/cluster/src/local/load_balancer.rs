//! Gives each Service of type LoadBalancer an address. Nothing connects to it.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use upgauge_api::resource::SERVICE;
use upgauge_api::{Client, Informer};
use upgauge_kube::object::{items, text};
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::Event;

use super::persist::persist;
use crate::setup::Sink;

/// These are reserved for documentation.
const RANGES: [&str; 3] = ["192.0.2", "198.51.100", "203.0.113"];
const HOSTS: usize = 254;

/// As in a cloud, a Service that is made again gets another address.
pub async fn run(client: Client, informer: Arc<Informer>, sink: Sink, given: Arc<AtomicUsize>) {
    let mut served: HashSet<String> = HashSet::new();
    loop {
        let waits = |service: &&Arc<Value>| {
            service["spec"]["type"] == "LoadBalancer"
                && items(service, "/status/loadBalancer/ingress").is_empty()
                && !served.contains(text(service, "/metadata/resourceVersion"))
        };
        let service = informer.until(|seen| seen.all(&SERVICE).find(waits).cloned()).await;
        if served.is_empty() {
            sink(Event::Component(Component::built_in("load balancer", Fidelity::Simulated)));
        }
        served.insert(text(&service, "/metadata/resourceVersion").to_owned());
        let number = given.fetch_add(1, Ordering::Relaxed);
        let address = match RANGES.get(number / HOSTS) {
            Some(range) => format!("{range}.{}", number % HOSTS + 1),
            None => format!("2001:db8::{number:x}"),
        };
        let status = json!({"loadBalancer": {"ingress": [{"ip": address}]}});
        persist(|| client.merge_status(&SERVICE, &service, &status)).await;
    }
}
