//! Carries connections from one network namespace's loopback to another's, through sockets in a folder that both see.

use std::fs::File;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::path::Path;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

/// A socket's path may have about 100 bytes, which the folder's own could exceed.
fn short_path(dir: &File, name: &str) -> String {
    format!("/proc/self/fd/{}/{name}", dir.as_raw_fd())
}

pub(crate) fn listen(dir: &Path, name: &str) -> io::Result<UnixListener> {
    std::fs::create_dir_all(dir)?;
    // A program that is restarted finds the socket of its last run.
    let _ = std::fs::remove_file(dir.join(name));
    UnixListener::bind(short_path(&File::open(dir)?, name))
}

/// Makes the socket `name`, and returns the loop that leads it to a port of this loopback.
pub fn offer(dir: &Path, name: &str, port: u16) -> io::Result<impl Future<Output = ()> + use<>> {
    let listener = listen(dir, name)?;
    Ok(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            tokio::spawn(async move {
                let mut far = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
                far.set_nodelay(true)?;
                copy_bidirectional(&mut near, &mut far).await
            });
        }
    })
}

/// Listens on a port of this loopback, and returns the loop that leads it to the socket `name`.
pub async fn take(dir: &Path, name: &str, port: u16) -> io::Result<impl Future<Output = ()> + use<>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let (dir, name) = (File::open(dir)?, name.to_owned());
    Ok(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let Ok(mut far) = UnixStream::connect(short_path(&dir, &name)).await else { continue };
            tokio::spawn(async move {
                near.set_nodelay(true)?;
                copy_bidirectional(&mut near, &mut far).await
            });
        }
    })
}
