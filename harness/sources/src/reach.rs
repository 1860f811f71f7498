//! Which hosts may be contacted. A repository under test names them, and may come from a stranger's pull request.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Host;

use crate::error::Error;

/// The metadata services of Alibaba Cloud and of AWS over IPv6. The others are link-local.
const METADATA: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

fn address(host: &str) -> Option<IpAddr> {
    match Host::parse(host).ok()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
        Host::Domain(_) => None,
    }
}

fn is_metadata(address: IpAddr) -> bool {
    match address.to_canonical() {
        address if METADATA.contains(&address) => true,
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|it| it.is_loopback())
}

/// Decides by the host as a URL writes it, and looks nothing up.
pub fn check(host: &str, loopback_only: bool) -> Result<(), Error> {
    let name = host.trim_end_matches('.').to_lowercase();
    if address(host).is_some_and(is_metadata)
        || matches!(name.as_str(), "metadata" | "metadata.google.internal")
    {
        Err(Error::Metadata(name))
    } else if loopback_only && !is_loopback(host) {
        Err(Error::NotLoopback)
    } else {
        Ok(())
    }
}

/// The system's resolver, for which a name that leads to a metadata address leads nowhere.
pub(crate) struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            match found.iter().find(|it| is_metadata(it.ip())) {
                Some(it) => Err(Error::Metadata(it.ip().to_string()).into()),
                None => Ok(Box::new(found.into_iter()) as Addrs),
            }
        })
    }
}
