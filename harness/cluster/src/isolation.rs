//! A mapped program in a network of its own, where it has its container's ports and reaches only the API server.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use nix::libc::{IFF_UP, NLM_F_REQUEST, RTM_NEWLINK};
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType};
use tokio::process::Command;

use crate::setup::FIXTURE_SUBCOMMAND;
use crate::{process, relay};

/// Below the pod's folder, in which the program runs.
const SOCKETS: &str = "sockets";
const API_SERVER: &str = "api-server";

/// The command to which the program and its arguments are added, and the loop that carries its connections. Each
/// of `ports` is a container port with the port of this loopback that leads to it.
pub(crate) async fn enclose(
    pod_dir: &Path,
    api_server: u16,
    ports: &[(u16, u16)],
) -> io::Result<(Command, BoxFuture<'static, ()>)> {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "--"]).arg(std::env::current_exe()?);
    command.args([FIXTURE_SUBCOMMAND, "isolated", &api_server.to_string()]);
    let dir = pod_dir.join(SOCKETS);
    let mut relays = vec![relay::offer(&dir, API_SERVER, api_server)?.boxed()];
    for (own, outer) in ports {
        command.arg(own.to_string());
        relays.push(relay::take(&dir, &own.to_string(), *outer).await?.boxed());
    }
    command.arg("--");
    Ok((command, join_all(relays).map(drop).boxed()))
}

/// The inside of [`enclose`]. Returns the program's exit code.
pub async fn run(api_server: u16, ports: &[u16], words: &[String]) -> io::Result<i32> {
    raise_loopback()?;
    let dir = Path::new(SOCKETS);
    tokio::spawn(relay::take(dir, API_SERVER, api_server).await?);
    for port in ports {
        tokio::spawn(relay::offer(dir, &port.to_string(), *port)?);
    }
    let (program, args) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    process::die_with_parent(command.args(args));
    let status = command.status().await?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

/// What `ip link set lo up` sends, since a machine may lack `ip`.
fn raise_loopback() -> io::Result<()> {
    let (length, sequence_and_sender, family_and_type, index) = (32u32, [0; 8], [0; 4], 1u32);
    let request = [
        &length.to_ne_bytes()[..],
        &RTM_NEWLINK.to_ne_bytes(),
        &(NLM_F_REQUEST as u16).to_ne_bytes(),
        &sequence_and_sender,
        &family_and_type,
        &index.to_ne_bytes(),
        &IFF_UP.to_ne_bytes(),
        &IFF_UP.to_ne_bytes(),
    ];
    let kernel = socket::socket(
        AddressFamily::Netlink,
        SockType::Raw,
        SockFlag::SOCK_CLOEXEC,
        SockProtocol::NetlinkRoute,
    )?;
    socket::send(kernel.as_raw_fd(), &request.concat(), MsgFlags::empty())?;
    Ok(())
}
