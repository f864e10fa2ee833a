//! The address a request came from, behind any proxies.

use std::net::{IpAddr, SocketAddr};

use hyper::HeaderMap;
use hyper::header::HeaderName;
use ipnet::IpNet;

pub const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// Each proxy appends the peer it saw, so all that is left of the first untrusted address may be forged.
pub fn behind_proxies(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let lines = headers.get_all(FORWARDED_FOR).into_iter().rev();
    let entries = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b',')).map(<[u8]>::trim_ascii);
    let mut hops = entries.filter(|entry| !entry.is_empty()).map(parse);
    let mut address = peer.to_canonical();
    while is_among(address, proxies)
        && let Some(Some(hop)) = hops.next()
    {
        address = hop.to_canonical();
    }
    address
}

/// Whether `peer` looks like a proxy that the operator forgot to list.
pub fn is_unlisted_proxy(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> bool {
    let peer = peer.to_canonical();
    headers.contains_key(FORWARDED_FOR) && is_private(peer) && !is_among(peer, proxies)
}

fn is_among(address: IpAddr, networks: &[IpNet]) -> bool {
    networks.iter().any(|network| network.contains(&address))
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => {
            let is_shared = matches!(v4.octets(), [100, 64..128, ..]);
            v4.is_loopback() || v4.is_private() || v4.is_link_local() || is_shared
        }
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local(),
    }
}

/// Some load balancers add the port or brackets.
fn parse(entry: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(entry).ok()?;
    let with_port = || text.parse::<SocketAddr>().ok().map(|socket| socket.ip());
    text.trim_matches(['[', ']']).parse().ok().or_else(with_port)
}

#[cfg(test)]
mod tests {
    use hyper::header::HeaderValue;
    use proptest::prelude::*;

    use super::*;

    fn headers(lines: &[&[u8]]) -> HeaderMap {
        lines.iter().map(|line| (FORWARDED_FOR, HeaderValue::from_bytes(line).unwrap())).collect()
    }

    fn proxies() -> [IpNet; 1] {
        ["10.0.0.0/8".parse().unwrap()]
    }

    fn address(peer: &str, lines: &[&[u8]]) -> String {
        behind_proxies(peer.parse().unwrap(), &headers(lines), &proxies()).to_string()
    }

    #[test]
    fn the_header_is_read_from_the_right_through_trusted_proxies() {
        assert_eq!(address("192.0.2.1", &[b"203.0.113.9"]), "192.0.2.1");
        assert_eq!(address("10.0.0.1", &[]), "10.0.0.1");
        assert_eq!(address("::ffff:10.0.0.1", &[b"192.0.2.1, 203.0.113.9,10.0.0.2"]), "203.0.113.9");
        assert_eq!(address("10.0.0.1", &[b"192.0.2.1", b"203.0.113.9,", b"::ffff:10.0.0.2"]), "203.0.113.9");
        assert_eq!(address("10.0.0.1", &[b"10.0.0.3, 10.0.0.2"]), "10.0.0.3");
        assert_eq!(address("10.0.0.1", &[b"192.0.2.1, unknown, 10.0.0.2"]), "10.0.0.2");
    }

    #[test]
    fn ports_and_brackets_are_dropped() {
        assert_eq!(address("10.0.0.1", &[b"203.0.113.9:4711"]), "203.0.113.9");
        assert_eq!(address("10.0.0.1", &[b"[2001:db8::1]:4711"]), "2001:db8::1");
        assert_eq!(address("10.0.0.1", &[b"[2001:db8::1]"]), "2001:db8::1");
    }

    #[test]
    fn only_a_private_unlisted_peer_is_taken_for_a_forgotten_proxy() {
        let forgotten =
            |peer: &str, lines| is_unlisted_proxy(peer.parse().unwrap(), &headers(lines), &proxies());
        assert!(forgotten("172.17.0.1", &[b"203.0.113.9"]) && forgotten("::1", &[b"203.0.113.9"]));
        assert!(!forgotten("172.17.0.1", &[]));
        assert!(!forgotten("10.0.0.1", &[b"203.0.113.9"]) && !forgotten("192.0.2.1", &[b"203.0.113.9"]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_the_caller_wrote_never_counts(forged in "[ -~é]{0,30}|10\\.0\\.0\\.[0-9]") {
            let appended = [forged.as_bytes(), b"\xff, 203.0.113.9"].concat();
            prop_assert_eq!(address("10.0.0.1", &[&appended]), "203.0.113.9");
            prop_assert_eq!(address("10.0.0.1", &[forged.as_bytes(), b"203.0.113.9"]), "203.0.113.9");
        }
    }
}
