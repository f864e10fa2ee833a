use super::*;

const LIMITED: &str = "[auth]\nanonymous = true\n[rate_limit]\nper_minute = 60\nburst = 3\n";

async fn admitted_from(gate: &Gate, peer: &str) -> usize {
    admitted(gate, &from(gate, peer).await.unwrap()).await
}

#[tokio::test(start_paused = true)]
async fn an_address_is_an_ipv4_host_or_an_ipv6_subnet() {
    let gate = Gate::new(&config(LIMITED));
    for (peer, shown, count) in [
        ("::ffff:192.0.2.1", "address:192.0.2.1", 3),
        ("192.0.2.1", "address:192.0.2.1", 0),
        ("::ffff:192.0.2.2", "address:192.0.2.2", 3),
        ("2001:db8:0:1::1", "address:2001:db8:0:1::/64", 3),
        ("2001:db8:0:1:ffff::2", "address:2001:db8:0:1::/64", 0),
        ("2001:db8:0:2::1", "address:2001:db8:0:2::/64", 3),
    ] {
        assert_eq!(from(&gate, peer).await.unwrap().to_string(), shown);
        assert_eq!(admitted_from(&gate, peer).await, count, "{peer}");
    }
    assert_eq!(admitted(&gate, &Caller::local()).await, 3);
}

#[tokio::test(start_paused = true)]
async fn the_narrowest_network_sets_an_addresss_quota() {
    let networks = "networks = [{ cidr = '192.0.2.0/24', burst = 10 }, { cidr = '192.0.2.7', burst = 20 }]";
    let gate = Gate::new(&config(&format!("{LIMITED}{networks}")));
    for (peer, count) in [("192.0.2.1", 10), ("192.0.2.2", 10), ("::ffff:192.0.2.7", 20), (PEER, 3)] {
        assert_eq!(admitted_from(&gate, peer).await, count, "{peer}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reload_refills_only_a_quota_that_changed() {
    let with_burst = |burst| config(&format!("{LIMITED}{CI}rate_limit = {{ burst = {burst} }}"));
    let gate = Gate::new(&with_burst(5));
    for (burst, counts) in [(5, (3, 5)), (5, (0, 0)), (7, (0, 7))] {
        gate.reconfigure(&with_burst(burst));
        let client = with(&gate, CI_BEARER).await.unwrap();
        assert_eq!((admitted_from(&gate, PEER).await, admitted(&gate, &client).await), counts);
    }
    gate.reconfigure(&config(&format!("{LIMITED}enabled = false")));
    assert_eq!(admitted_from(&gate, PEER).await, 50);
}

#[tokio::test(start_paused = true)]
async fn a_forged_forwarded_for_buys_nothing_and_warns_once() {
    let (log, _capturing) = Log::capture();
    let gate = Gate::new(&config(&format!("{LIMITED}[http]\ntrusted_proxies = ['10.0.0.1']")));
    for (peer, forwarded, count, warnings) in [
        ("10.0.0.1", "192.0.2.1", 3, 0),
        ("10.0.0.1", "192.0.2.2, 192.0.2.1", 0, 0),
        ("192.0.2.1", "192.0.2.3", 0, 0),
        ("10.0.0.2", "192.0.2.4", 3, 1),
        ("10.0.0.2", "192.0.2.5", 0, 1),
    ] {
        let caller = gate
            .identify(&gate.config(), &evidence(peer, &headers(&[("x-forwarded-for", forwarded)])))
            .await
            .unwrap();
        assert_eq!((admitted(&gate, &caller).await, log.count("http.trusted_proxies")), (count, warnings));
    }
}
