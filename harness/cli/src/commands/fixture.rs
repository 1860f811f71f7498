//! The hidden commands that run upgauge's fixtures, as the processes of pods.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use clap::Subcommand;
use upgauge_api::Client;
use upgauge_cluster::{isolation, kind, relay};
use upgauge_model::result::Exit;
use upgauge_reference_platform::Settings;
use upgauge_server::Server;

use crate::console;
use crate::failure::Failure;
use crate::run::signals::Signals;

#[derive(Subcommand)]
pub enum Fixture {
    FakeCdi {
        #[arg(long)]
        origin: String,
        #[arg(long, value_parser = duration)]
        back_off: Duration,
    },
    /// The file server of a kind cluster
    Serve { root: PathBuf, port: u16 },
    /// Leads a port of a kind node's loopback to the socket of that name in this folder
    Relay { sockets: PathBuf, port: u16 },
    /// Runs a mapped program, in the network of its own that this process was given
    Isolated {
        api_server: u16,
        ports: Vec<u16>,
        #[arg(last = true)]
        words: Vec<String>,
    },
    /// A pod that takes its orders from the file server at this URL
    Workload { server: String },
    ReferencePlatform {
        #[arg(long)]
        platform_version: semver::Version,
        #[arg(long)]
        helmrelease_interval: String,
        #[arg(long)]
        helmrelease_timeout: String,
        #[arg(long)]
        helmrelease_retry_interval: String,
    },
}

/// In a container this is process 1, which a signal ends only if it listens for it.
pub async fn run(fixture: Fixture) -> Result<Exit, Failure> {
    let mut signals = Signals::listen()?;
    // A program that this one runs gets the same signals, and may take its time.
    let is_alone = !matches!(fixture, Fixture::Isolated { .. });
    tokio::select! {
        outcome = serve(fixture) => outcome.map(|()| Exit::AsExpected),
        () = signals.next(), if is_alone => Ok(Exit::AsExpected),
    }
}

async fn serve(fixture: Fixture) -> Result<(), Failure> {
    let connect = async |name: &'static str| Client::from_pod(name).await.map_err(Failure::broke);
    match fixture {
        Fixture::FakeCdi { origin, back_off } => {
            upgauge_fake_cdi::run(connect("fake-cdi").await?, &origin, back_off).await.map_err(Failure::broke)
        }
        Fixture::Serve { root, port } => {
            // This is the container's own network, and none of its ports is published.
            let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).map_err(Failure::io("listen"))?;
            let _server = Server::start(&root, listener).await;
            console::print(kind::LISTENING);
            std::future::pending().await
        }
        Fixture::Relay { sockets, port } => {
            let relay =
                relay::take(&sockets, &port.to_string(), port).await.map_err(Failure::io("listen"))?;
            console::print(kind::LISTENING);
            relay.await;
            Ok(())
        }
        Fixture::Isolated { api_server, ports, words } => std::process::exit(
            isolation::run(api_server, &ports, &words).await.map_err(Failure::io("run the program"))?,
        ),
        Fixture::Workload { server } => kind::workload::run(&server).await.map_err(Failure::broke),
        Fixture::ReferencePlatform {
            platform_version,
            helmrelease_interval,
            helmrelease_timeout,
            helmrelease_retry_interval,
        } => {
            let settings = Settings {
                version: platform_version,
                interval: helmrelease_interval,
                timeout: helmrelease_timeout,
                retry_interval: helmrelease_retry_interval,
            };
            upgauge_reference_platform::run(connect("cozystack-controller").await?, settings).await
        }
    }
}

fn duration(text: &str) -> Result<Duration, String> {
    upgauge_kube::duration::parse(text).map(Duration::from_secs_f64).map_err(|error| error.to_string())
}
