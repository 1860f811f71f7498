//! Free loopback ports for programs that bind them themselves.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::sync::Mutex;

use crate::error::{Error, io};
use crate::mutex::lock;

/// Below the range from which the kernel picks the ports of outgoing connections, one of which could
/// otherwise take a port between our choosing it and its program binding it.
const RANGE: std::ops::Range<u16> = 20_000..32_000;

/// A TCP port that no other upgauge will choose for as long as this lives.
pub struct Port {
    pub number: u16,
    /// Holding the UDP port of the same number is the reservation. It ends with this process.
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self, Error> {
        let start = RandomState::new().hash_one(()) as usize % RANGE.len();
        let mut candidates = RANGE.cycle().skip(start).take(RANGE.len());
        candidates
            .find_map(Self::claim)
            .ok_or_else(|| Error::Other(format!("no loopback port in {RANGE:?} is free")))
    }

    fn claim(number: u16) -> Option<Self> {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        Some(Self { number, _claim: claim })
    }
}

/// The ports that objects name in URLs, by what listens on each. A restored cluster must have the same ones.
#[derive(Default)]
pub struct NamedPorts(Mutex<BTreeMap<String, Port>>);

impl NamedPorts {
    /// Gives nothing if any of them is taken.
    pub fn claim(numbers: &BTreeMap<String, u16>) -> Option<Self> {
        let claimed = numbers.iter().map(|(purpose, number)| Some((purpose.clone(), Port::claim(*number)?)));
        Some(Self(Mutex::new(claimed.collect::<Option<_>>()?)))
    }

    pub fn numbers(&self) -> BTreeMap<String, u16> {
        lock(&self.0).iter().map(|(purpose, port)| (purpose.clone(), port.number)).collect()
    }

    pub fn listen(&self, purpose: String) -> Result<TcpListener, Error> {
        let number = match lock(&self.0).entry(purpose) {
            Entry::Occupied(port) => port.get().number,
            Entry::Vacant(place) => place.insert(Port::reserve()?).number,
        };
        TcpListener::bind((Ipv4Addr::LOCALHOST, number)).map_err(io("listen on loopback"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_is_reserved_or_in_use_is_not_chosen() {
        let reserved = Port::reserve().unwrap();
        assert!(Port::claim(reserved.number).is_none());
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        assert!(Port::claim(listener.local_addr().unwrap().port()).is_none());
    }

    #[test]
    fn named_ports_go_to_one_cluster_at_a_time() {
        let first = NamedPorts::default();
        let address = first.listen("served".to_owned()).unwrap().local_addr().unwrap();
        let numbers = first.numbers();
        assert!(NamedPorts::claim(&numbers).is_none());
        drop(first);
        let second = NamedPorts::claim(&numbers).unwrap();
        assert_eq!(second.listen("served".to_owned()).unwrap().local_addr().unwrap(), address);
    }
}
