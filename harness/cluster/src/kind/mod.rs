//! The `kind` cluster: one node in Docker, on which every pod is real unless a `disarm` step has some simulated.

mod archive;
mod containers;
mod controllers;
pub(crate) mod docker;
mod helper;
pub mod limits;
mod linkage;
mod loopback;
mod node;
mod options;
mod owned;
mod pods;
mod real_pod;
mod seal;
mod server;
mod steering;
pub mod workload;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;
use tokio::task::JoinSet;
use upgauge_api::resource::{NODE, POD, STORAGE_CLASS};
use upgauge_api::{Client, Informer, Objects};
use upgauge_kube::object::{Key, is_true, items, label, text};
use upgauge_kube::scheduling::{PODS_LABEL, REAL};
use upgauge_kube::selector::Selector;
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::plan::{Executable, ImageMapping, Overrides, PodBehaviour};
use upgauge_model::recording::Event;
use upgauge_tools::Program;

pub use self::docker::engine;
pub use self::helper::LISTENING;
use self::loopback::Loopback;
pub use self::options::{Options, node_reaches};
pub use self::owned::{collect_logs, remove};
use self::pods::Known;
use self::server::Server;
use self::steering::Steering;
use crate::assumptions::Assumptions;
use crate::error::{Error, io};
use crate::flux::Install;
use crate::local::pki::Authority;
use crate::local::simulated_nodes::SimulatedNodes;
use crate::mutex::lock;
use crate::process::Process;
use crate::setup::{FIXTURE_SUBCOMMAND, Image, KUBECONFIG, LOGS, Setup};
use crate::volumes::{self, Backing};

const READY_DEADLINE: Duration = Duration::from_secs(120);
const LOAD_DEADLINE: Duration = Duration::from_secs(120);

pub struct Kind {
    pub(crate) client: Client,
    name: String,
    /// The name of the node's container.
    node: String,
    setup: Setup,
    pub(crate) loopback: Arc<Loopback>,
    informer: Arc<Informer>,
    known: Arc<Mutex<Known>>,
    server: Mutex<Option<Server>>,
    /// Each ends only with a reason why the case cannot go on.
    guards: tokio::sync::Mutex<JoinSet<Error>>,
    provisioner: Mutex<JoinSet<()>>,
    simulated: Mutex<Option<SimulatedNodes>>,
}

impl Kind {
    pub(crate) async fn start(setup: Setup) -> Result<Self, Error> {
        let name = owned::claim_name(&setup.dir)?;
        node::create(&setup, &name).await?;
        let client = Client::from_kubeconfig(&setup.dir.join(KUBECONFIG), "upgauge").await?;
        let version: Value = serde_json::from_str(&client.text("/version").await?).unwrap_or_default();
        (setup.sink)(Event::Component(setup.kind_options.component(text(&version, "/gitVersion"))?));

        // kind's own class binds a claim only once a pod uses it, so `simulated` is the default here too.
        let demoted = json!({"metadata": {"annotations": {volumes::DEFAULT_CLASS: "false"}}});
        for class in client.list(&STORAGE_CLASS).await? {
            client.merge(&STORAGE_CLASS, &class, &demoted).await?;
        }
        let mut provisioner: JoinSet<()> = JoinSet::new();
        provisioner
            .spawn(volumes::start(&client, &setup, Backing::Folder(owned::node_of(&name)), false).await?);

        let informer = tokio::time::timeout(READY_DEADLINE, Informer::start(&client, &[&NODE, &POD])).await;
        let informer = Arc::new(informer.map_err(|_| node::never_ready("its pods cannot be listed"))?);
        let (known, node): (Arc<Mutex<Known>>, String) = (Arc::default(), owned::node_of(&name));
        let mut guards: JoinSet<Error> = JoinSet::new();
        guards.spawn(pods::watch(informer.clone(), known.clone(), setup.sink.clone()));
        guards.spawn(stopped(&node, &setup.dir)?);
        Ok(Self {
            client,
            loopback: Arc::new(Loopback::new(&setup, &name)),
            name,
            node,
            setup,
            informer,
            known,
            server: Mutex::default(),
            guards: guards.into(),
            provisioner: provisioner.into(),
            simulated: Mutex::default(),
        })
    }

    pub(crate) async fn simulate_all_but(&self, real: &[Key]) -> Result<(), Error> {
        let Self { client, setup, .. } = self;
        let server = lock(&self.server).as_ref().map(|it| it.address.clone()).unwrap_or_default();
        seal::seal(&self.node, &server).await?;
        let own = json!({"metadata": {"name": self.node, "labels": {PODS_LABEL: REAL}}});
        client.merge(&NODE, &own, &own).await?;

        // No provisioner can make a volume on a simulated node, so upgauge's serves every class, as on `local`.
        client.delete(&STORAGE_CLASS, &json!({"metadata": {"name": "standard"}}), None).await?;
        let mut provisioner: JoinSet<()> = JoinSet::new();
        provisioner.spawn(volumes::start(client, setup, Backing::Folder(self.node.clone()), true).await?);
        *lock(&self.provisioner) = provisioner;

        let assumptions = Assumptions::new(setup.sink.clone());
        if !real.is_empty() {
            assumptions.add(real_pod::CHANGES.to_owned());
        }
        let (options, loopback) = (setup.kind_options.clone(), self.loopback.clone());
        Steering { client: client.clone(), real: real.to_vec(), options, loopback, assumptions }
            .start()
            .await?;
        let nodes = SimulatedNodes::start(setup, client, Arc::new(Authority::new()?), "", None).await?;
        *lock(&self.simulated) = Some(nodes);
        Ok(())
    }

    pub(crate) fn audit_log(&self) -> PathBuf {
        node::audit_log(&self.setup.dir)
    }

    pub(crate) async fn serve(&self, root: &Path) -> Result<String, Error> {
        let server = Server::start(&self.setup, &self.name, root).await?;
        lock(&self.known).orders = root.join(workload::ORDERS);
        Ok(lock(&self.server).insert(server).url())
    }

    /// The built-in workload comes with the first of them, since it shares the fixtures' layer.
    pub(crate) async fn map_images(&self, images: &[Image]) -> Result<(), Error> {
        let mut new: Vec<Image> = Vec::new();
        for image in images.iter().cloned().chain(self.workload()) {
            if let Some(reason) = limits::of_mapping(&image) {
                return Err(Error::NeedsLocal(reason));
            }
            let name = &image.mapping.image;
            if lock(&self.known).image_of(name).is_none() && new.iter().all(|it| it.mapping.image != *name) {
                new.push(image);
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        let path = self.setup.dir.join("images.tar");
        archive::pack(&new, &path).await?;
        let mut command = node::kind(self.setup.tools.path(Program::Kind)?, &self.setup.dir);
        command.args(["load", "image-archive", "--name", &self.name]).arg(&path);
        let load = Process::start(command, &self.setup.dir.join(LOGS).join("kind-load.log"))?;
        tokio::time::timeout(LOAD_DEADLINE, load.succeed())
            .await
            .unwrap_or_else(|_| Err(load.failure(&format!("did not end within {LOAD_DEADLINE:?}"))))?;
        lock(&self.known).images.extend(new);
        std::fs::remove_file(&path).map_err(io(format!("remove {}", path.display())))
    }

    fn workload(&self) -> Option<Image> {
        let url = lock(&self.server).as_ref()?.url();
        let executable = Executable::Fixture("workload".to_owned());
        Some(Image {
            mapping: ImageMapping {
                image: workload::IMAGE.to_owned(),
                executable,
                overrides: Overrides::default(),
            },
            program: self.setup.kind_options.upgauge.clone(),
            leading_args: vec![FIXTURE_SUBCOMMAND.to_owned(), "workload".to_owned(), url],
            component: Component::built_in("workload", Fidelity::Fake),
        })
    }

    /// The node gets ready while the images are loaded, so it is waited for only here, before its first pod.
    pub(crate) async fn prepare_flux(&self, install: &mut Install) -> Result<(), Error> {
        self.map_images(&install.images).await?;
        controllers::fit(&mut install.objects, &lock(&self.known).images, &self.setup.kind_options);
        let ready = self.informer.until(|seen| unready(seen).is_none().then_some(()));
        tokio::time::timeout(READY_DEADLINE, ready).await.map_err(|_| {
            node::never_ready(&format!(
                "after {READY_DEADLINE:?}, {}",
                self.informer.read(unready).unwrap_or_default()
            ))
        })
    }

    pub(crate) fn simulate_pods(
        &self,
        pods: Selector,
        behaviour: PodBehaviour,
        existing: bool,
    ) -> Result<(), Error> {
        if existing {
            return Err(Error::NeedsLocal(limits::EXISTING.to_owned()));
        }
        lock(&self.known).rules.push((pods, behaviour));
        Ok(())
    }

    pub(crate) fn simulate_webhook() -> Error {
        Error::NeedsLocal(limits::WEBHOOK.to_owned())
    }

    pub(crate) async fn broken(&self) -> Error {
        match self.guards.lock().await.join_next().await {
            Some(Ok(error)) => error,
            _ => Error::Other("the cluster is no longer watched".to_owned()),
        }
    }

    pub(crate) async fn stop(&self) -> Result<(), Error> {
        self.guards.lock().await.shutdown().await;
        let simulated = lock(&self.simulated).take();
        if let Some(nodes) = simulated {
            nodes.stop().await;
        }
        let server = lock(&self.server).take().map(|it| it.container);
        for container in self.loopback.take_containers().await.into_iter().chain(server) {
            // If this fails, the removal by label says why.
            let _ = tokio::time::timeout(LOAD_DEADLINE, container.rm()).await;
        }
        remove(&self.setup.dir).await
    }
}

fn stopped(node: &str, dir: &Path) -> Result<impl Future<Output = Error> + use<>, Error> {
    let mut command = Command::new("docker");
    command.args(["wait", node]);
    let waiting = Process::start(command, &dir.join(LOGS).join("node-exit.log"))?;
    Ok(async move {
        waiting.exited().await;
        waiting.failure("has ended, so the node or Docker has stopped").into()
    })
}

/// What keeps the cluster from running pods that find each other by name.
fn unready(seen: &Objects) -> Option<String> {
    let Some(node) = seen.all(&NODE).next() else { return Some("there is no node".to_owned()) };
    if !is_true(node, "Ready") {
        let ready = items(node, "/status/conditions").iter().find(|it| it["type"] == "Ready");
        return Some(format!("the node is not ready: {}", ready.map_or("", |it| text(it, "/message"))));
    }
    let dns = seen.all(&POD).any(|pod| label(pod, "k8s-app") == Some("kube-dns") && is_true(pod, "Ready"));
    (!dns).then(|| "the cluster's DNS is not ready".to_owned())
}
