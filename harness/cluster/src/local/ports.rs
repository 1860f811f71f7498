//! Free loopback ports for programs that bind them themselves.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};

use crate::error::Error;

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
}
