//! Services, without a pod network: every connection to one ends on loopback or is refused.
//!
//! The API server reaches webhooks and aggregated APIs by their cluster IPs, which on this machine would be
//! somebody else's addresses. Its egress therefore goes through a socket of ours.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;
use upgauge_api::resource::{POD, SERVICE};
use upgauge_api::{Informer, Objects};
use upgauge_kube::object::{is_true, items, text};
use upgauge_kube::selector::Selector;
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::Event;

use super::pki::Authority;
use super::ports::{NamedPorts, Port};
use crate::admission::{Webhook, at_once};
use crate::error::{Error, io};
use crate::mutex::lock;
use crate::relay;
use crate::setup::Sink;

pub const EGRESS_SOCKET: &str = "egress.sock";

/// A Service's namespace and name.
type ServiceName = (String, String);

pub struct Network {
    informer: Arc<Informer>,
    authority: Arc<Authority>,
    sink: Sink,
    /// By pod UID and container port.
    ports: Mutex<HashMap<(String, String), Port>>,
    webhooks: Mutex<HashMap<ServiceName, Webhook>>,
    forwarders: Mutex<Forwarders>,
    pub(crate) named: NamedPorts,
}

#[derive(Default)]
struct Forwarders {
    /// The loopback port for each port of a Service.
    known: HashMap<(ServiceName, u64), u16>,
    tasks: JoinSet<()>,
}

enum Backend {
    Process(u16),
    Webhook(Webhook),
}

pub fn egress_socket(dir: &Path) -> Result<UnixListener, Error> {
    relay::listen(dir, EGRESS_SOCKET).map_err(io("listen for the API server's egress"))
}

impl Network {
    pub fn new(informer: Arc<Informer>, authority: Arc<Authority>, sink: Sink, named: NamedPorts) -> Self {
        Self {
            named,
            informer,
            authority,
            sink,
            ports: Mutex::default(),
            webhooks: Mutex::default(),
            forwarders: Mutex::default(),
        }
    }

    /// Gives a pod's container port, by name or number, its loopback port.
    pub fn assign_port(&self, pod: &Value, port: &str) -> Result<u16, Error> {
        if let Some(assigned) = self.port(pod, port) {
            return Ok(assigned);
        }
        let reserved = Port::reserve()?;
        Ok(lock(&self.ports).entry(port_key(pod, port)).or_insert(reserved).number)
    }

    pub fn port(&self, pod: &Value, port: &str) -> Option<u16> {
        lock(&self.ports).get(&port_key(pod, port)).map(|port| port.number)
    }

    pub fn release_ports(&self, uid: &str) {
        lock(&self.ports).retain(|(owner, _), _| owner != uid);
    }

    pub fn simulate_webhook(&self, namespace: &str, service: &str) -> Result<(), Error> {
        let identity =
            self.authority.issue("webhook", "upgauge", &[&format!("{service}.{namespace}.svc")])?;
        let webhook =
            Webhook::new(&identity.certificate, &identity.key, at_once(|request| request["object"].clone()))?;
        lock(&self.webhooks).insert((namespace.to_owned(), service.to_owned()), webhook);
        (self.sink)(Event::Component(Component::built_in(
            &format!("webhook {namespace}/{service}"),
            Fidelity::Simulated,
        )));
        Ok(())
    }

    /// A loopback port that leads to a Service, whichever pod is behind it at the time.
    pub fn forward(self: &Arc<Self>, service: ServiceName, port: u64) -> Result<u16, Error> {
        let Forwarders { known, tasks } = &mut *lock(&self.forwarders);
        if let Some(number) = known.get(&(service.clone(), port)) {
            return Ok(*number);
        }
        let listener = self.named.listen(format!("{}/{}:{port}", service.0, service.1))?;
        let listen = || -> std::io::Result<(u16, TcpListener)> {
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?.port(), TcpListener::from_std(listener)?))
        };
        let (number, listener) = listen().map_err(io("listen on loopback"))?;
        known.insert((service.clone(), port), number);
        let network = Arc::downgrade(self);
        tasks.spawn(async move {
            while let (Ok((stream, _)), Some(network)) = (listener.accept().await, network.upgrade()) {
                let backend = network
                    .informer
                    .read(|seen| network.backend(seen, seen.get(&SERVICE, &service.0, &service.1)?, port));
                tokio::spawn(async move { backend?.carry(stream).await.ok() });
            }
        });
        Ok(number)
    }

    pub async fn carry_egress(self: Arc<Self>, listener: UnixListener) {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(self.clone().answer_connect(stream));
        }
    }

    /// The server's side of HTTP CONNECT.
    async fn answer_connect(self: Arc<Self>, stream: UnixStream) -> std::io::Result<()> {
        let mut stream = BufReader::new(stream);
        let mut request = String::new();
        while stream.read_line(&mut request).await? > "\r\n".len() {}
        let target = request.split_whitespace().nth(1).and_then(|target| target.rsplit_once(':'));
        let backend = target.and_then(|(address, port)| {
            self.informer.read(|seen| {
                let service = seen.all(&SERVICE).find(|service| service["spec"]["clusterIP"] == address)?;
                self.backend(seen, service, port.parse().ok()?)
            })
        });
        let Some(backend) = backend else {
            return stream.write_all(b"HTTP/1.1 503 connection refused\r\n\r\n").await;
        };
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        backend.carry(stream).await
    }

    fn backend(&self, seen: &Objects, service: &Value, port: u64) -> Option<Backend> {
        let name =
            (text(service, "/metadata/namespace").to_owned(), text(service, "/metadata/name").to_owned());
        let labels = serde_json::from_value(service["spec"]["selector"].clone()).ok()?;
        let pods = Selector { namespace: Some(name.0.clone()), labels, ..Selector::all("", &POD.kind) };
        let pod = seen
            .select(&pods)
            .find(|pod| is_true(pod, "Ready") && pod["metadata"]["deletionTimestamp"].is_null())?;
        if let Some(webhook) = lock(&self.webhooks).get(&name) {
            return Some(Backend::Webhook(webhook.clone()));
        }
        let target =
            &items(service, "/spec/ports").iter().find(|offered| offered["port"] == port)?["targetPort"];
        self.port(pod, &name_or_number(target)).map(Backend::Process)
    }
}

impl Backend {
    async fn carry(self, mut stream: impl AsyncRead + AsyncWrite + Unpin) -> std::io::Result<()> {
        match self {
            // A connection that was kept would go on working after the webhook's pods had gone.
            Self::Webhook(webhook) => webhook.answer(stream, false).await,
            Self::Process(port) => {
                let mut process = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
                tokio::io::copy_bidirectional(&mut stream, &mut process).await.map(drop)
            }
        }
    }
}

pub fn name_or_number(port: &Value) -> String {
    port.as_str().map_or_else(|| port.to_string(), str::to_owned)
}

/// A named port is known by its number, so that both spellings lead to one loopback port.
fn port_key(pod: &Value, port: &str) -> (String, String) {
    let mut declared = items(pod, "/spec/containers").iter().flat_map(|container| items(container, "/ports"));
    let number = declared
        .find(|declared| declared["name"] == port)
        .map(|declared| declared["containerPort"].to_string());
    (text(pod, "/metadata/uid").to_owned(), number.unwrap_or_else(|| port.to_owned()))
}
