//! Quotas. Each earns back one request a minute, so no test sees a refill.

use serde_json::Value;

use super::*;
use crate::support::{Gateway, Home, Stdio, stateless};

const THREE: &str = "[rate_limit]\nper_minute = 1\nburst = 3\n";

/// How many of ten requests are served.
async fn admitted(request: impl Fn(usize) -> RequestBuilder) -> usize {
    let mut served = 0;
    for number in 0..10 {
        served += usize::from(status(request(number)).await == 200);
    }
    served
}

fn is_over_quota(response: &Value) -> bool {
    response["error"]["code"] == 429 && response["error"]["data"]["retryAfterMs"].as_u64().unwrap() > 0
}

#[tokio::test]
async fn a_refusal_says_when_to_retry_in_the_way_each_version_can_take() {
    let gateway = Gateway::ready(THREE).await;
    assert_eq!(admitted(|_| ping(&gateway)).await, 3);
    let requests = [
        (429, ping(&gateway)),
        (429, gateway.post(&stateless("tools/list", json!({})))),
        (200, ping(&gateway).header("mcp-protocol-version", "2025-06-18")),
    ];
    for (expected, request) in requests {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), expected);
        assert!((1..=60).contains(&header(&response, "retry-after").parse::<u32>().unwrap()));
        let answer: Value = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap();
        assert!(is_over_quota(&answer) && answer["id"] == 1, "{answer}");
    }
    for (path, expected) in [("/", 429), ("/search?q=a", 429), ("/healthz", 200), ("/readyz", 200)] {
        assert_eq!(gateway.get(path).await.status(), expected, "{path}");
    }
}

#[tokio::test]
async fn each_member_of_a_batch_counts() {
    let gateway = Gateway::ready(THREE).await;
    let batch: Value = (0..5).map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"})).collect();
    for expected in [(200, 2), (429, 5)] {
        let (code, answers) = Client::exchange(gateway.post(&batch)).await;
        assert_eq!(
            (code, answers.as_array().unwrap().iter().filter(|one| is_over_quota(one)).count()),
            expected
        );
    }
}

#[tokio::test]
async fn stdio_has_a_quota_and_sees_every_site() {
    let rota = "[[resources]]\nuri = \"team:///rota\"\nname = \"rota\"\ntext = \"Rota\"\n";
    let home = Home::new(&format!("{THREE}{rota}{STAFF_ONLY}"));
    let mut stdio = Stdio::start(&home, &["-c", "sites.toml"]);
    let read = request("resources/read", json!({"uri": "team:///rota"}));
    for _ in 0..3 {
        assert_eq!(stdio.ask(&read).await["result"]["contents"][0]["text"], "Rota");
    }
    assert!(is_over_quota(&stdio.ask(&read).await));
}

#[tokio::test]
async fn each_client_has_its_own_and_a_reload_refills_none() {
    let config = format!("{THREE}{OPEN}{}rate_limit = {{ burst = 5 }}\n", clients());
    let gateway = Gateway::ready(&config).await;
    let callers = [(gateway.clone(), 3), (gateway.with_token(INSIDER), 3), (gateway.with_token(OUTSIDER), 5)];
    for (caller, burst) in &callers {
        assert_eq!(admitted(|_| ping(caller)).await, *burst);
    }
    gateway.reload(&(config.replace("staff", "board") + &client_entry("new", &INSIDER.repeat(2), "x"))).await;
    for (caller, _) in &callers {
        assert_eq!(admitted(|_| ping(caller)).await, 0);
    }
}

#[tokio::test]
async fn a_forged_address_buys_nothing() {
    let gateway = Gateway::ready(THREE).await;
    let forged = |number| ping(&gateway).header("x-forwarded-for", format!("192.0.2.{number}"));
    assert_eq!(admitted(forged).await, 3);
    gateway.log.wait_for("outcome=\"rate_limited\"", 7).await;
    assert_eq!(gateway.log.text().matches("http.trusted_proxies").count(), 1);
}

#[tokio::test]
async fn behind_a_trusted_proxy_the_address_that_it_appended_counts() {
    let networks = "networks = [{ cidr = \"198.51.100.0/24\", burst = 6 }]\n";
    let gateway =
        Gateway::ready(&format!("{THREE}{networks}{OPEN}[http]\ntrusted_proxies = [\"127.0.0.1/32\"]\n"))
            .await;
    let cases =
        [("203.0.113.1", 3), ("203.0.113.2", 3), ("198.51.100.1", 6), ("2001:db8::1", 3), ("2001:db8::2", 0)];
    for (address, expected) in cases {
        let forwarded =
            |number| ping(&gateway).header("x-forwarded-for", format!("192.0.2.{number}, {address}"));
        assert_eq!(admitted(forwarded).await, expected, "{address}");
    }
}
