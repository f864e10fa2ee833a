//! Logs, the audit line and metrics, and the secrets that must be in none of them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::*;
use crate::support::{Fault, Gateway, Home, Site, entry, field, run};

const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const FORGERY: &str =
    "x\" outcome=\"forged\"\n\r\u{2028}\u{1b}[2J INFO call client=\"client:boss\",\"client\":\"boss";
const SECRET: &str = "hunter2hunter2hunter2hunter2hunter2";

async fn logging(config: &str, format: &str) -> Gateway {
    let arguments = ["-c", "sites.toml", "--log-format", format, "--log-level", "debug"];
    let gateway = Gateway::start_with(&Home::new(config), &arguments).await;
    gateway.wait_until_ready().await;
    gateway
}

async fn whole_log(mut gateway: Gateway) -> String {
    gateway.signal("TERM");
    assert!(gateway.exit_status().await.success());
    gateway.log.wait_for("stopping", 1).await;
    gateway.log.text()
}

#[tokio::test]
async fn each_call_is_one_json_line_without_its_arguments() {
    let site = Site::with_posts(&[("a", CANARY), ("prompt-a", "<prompt>\n{{TEXT}}\n</prompt>\n")]).await;
    let gateway = logging(&(clients() + &site.entry("blog")), "json").await;
    let insider = gateway.with_token(INSIDER);
    let fetch = request("tools/call", json!({"name": "fetch", "arguments": {"id": "blog/a"}}));
    status(insider.post(&fetch).header("traceparent", TRACE)).await;
    insider.result("prompts/get", json!({"name": "blog__prompt-a", "arguments": {"text": CANARY}})).await;
    insider.search(CANARY).await;
    insider.at("/sites/blog/mcp").call("get_post", json!({"slug": "none"})).await.unwrap_err();
    insider.get(&format!("/?q={CANARY}")).await;
    status(ping(&gateway.with_token(SECRET)).header("traceparent", CANARY)).await;

    let log = whole_log(gateway).await;
    assert!(![CANARY, INSIDER, SECRET].iter().any(|secret| log.contains(secret)), "{log}");
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls: Vec<_> = lines.filter(|line| line["message"] == "call").collect();
    let summary = |call: &Value| {
        assert!(
            call["timestamp"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok()
                && call["duration_ms"].is_f64()
        );
        let fields = ["client", "method", "target", "site", "post", "outcome", "traceparent"];
        fields.map(|name| call[name].as_str().unwrap_or("-")).join(" ")
    };
    let expected = [
        &format!("client:insider tools/call fetch - blog/a ok {TRACE}"),
        "client:insider prompts/get blog__prompt-a - - ok -",
        "client:insider tools/call search - - ok -",
        "client:insider tools/call get_post blog none tool_error -",
        "client:insider GET / - - ok -",
        "address:127.0.0.1 POST /mcp - - denied -",
    ];
    assert_eq!(calls.iter().map(summary).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn a_browsers_challenge_is_one_line() {
    let gateway = logging(&format!("{OPEN}{}", clients()), "json").await;
    assert_eq!(gateway.get("/sign-in").await.status(), 401);
    let log = whole_log(gateway).await;
    let lines: Vec<_> = log.lines().filter(|line| line.contains("/sign-in")).collect();
    assert!(matches!(lines[..], [line] if line.contains("denied")), "{log}");
}

#[tokio::test]
async fn a_callers_text_cannot_forge_a_field_or_a_line() {
    for format in ["text", "json"] {
        let gateway = logging(OPEN, format).await;
        gateway.rpc(FORGERY, json!({})).await;
        gateway.rpc("resources/read", json!({"uri": FORGERY, "_meta": {"traceparent": FORGERY}})).await;
        gateway.rpc("tools/call", json!({"name": FORGERY, "arguments": {"id": FORGERY}})).await;
        let log = whole_log(gateway).await;
        assert!(!log.contains(['\r', '\u{1b}', '\u{2028}']), "{log}");
        let calls: Vec<_> = log.lines().filter(|line| line.contains("boss")).collect();
        assert_eq!(calls.len(), 3, "{log}");
        for call in calls {
            let unescaped = call.replace("\\\"", "");
            let unquoted: String = unescaped.split('"').step_by(2).collect();
            assert!(call.contains("address:127.0.0.1") && !unescaped.contains("\"forged\""), "{call}");
            assert!(!unquoted.contains("boss") && !unquoted.contains("forged"), "{call}");
        }
    }
}

#[tokio::test]
async fn no_secret_is_in_a_log_a_report_or_an_answer() {
    let (site, broken) = (Site::with_posts(&[("a", "A")]).await, Site::empty().await);
    broken.fail("", Fault::status(500));
    let text = "<description><![CDATA[<p>Text and a <a href='#note'>note</a></p>]]></description>";
    let item = ["<link>#a</link>", "<link>#b</link>", ""]
        .map(|link| format!("<item><title>A</title>{link}{text}</item>"))
        .concat();
    site.put(
        &format!("rss.xml?key={SECRET}"),
        format!("<rss version=\"2.0\"><channel>{item}</channel></rss>"),
    );
    let config = [
        client_entry("insider", SECRET, "staff"),
        format!("{}headers = {{ Authorization = \"Bearer {SECRET}\" }}\n", broken.entry("headers")),
        entry("feed", &format!("{}/rss.xml?key={SECRET}", site.url)),
        entry("broken-feed", &format!("{}/rss.xml?key={SECRET}", broken.url)),
        entry("query", &format!("{}/?key={SECRET}", broken.url)),
        format!("[[directories]]\nurl = \"{}/roll.opml?key={SECRET}\"\n", broken.url),
        // The mock is no Redis, so connecting fails and is logged.
        format!(
            "[rate_limit]\nredis = \"{}\"\n",
            broken.url.replace("http://", &format!("redis://:{SECRET}@"))
        ),
    ];
    let gateway = logging(&config.concat(), "text").await;
    let (client, home) = (gateway.with_token(SECRET), gateway.home.clone());
    let listed = client.result("resources/list", json!({})).await;
    let mut seen = vec![listed.to_string()];
    for uri in field(&listed["resources"], "uri") {
        seen.push(client.read(uri).await.unwrap());
    }
    assert_eq!(seen.len(), 4);
    let with_password = format!("https://me:{SECRET}@kb.example/a?key={SECRET}");
    client.call("fetch", json!({"id": with_password})).await.unwrap_err();
    client.read(&with_password).await.unwrap_err();
    for tool in ["list_sites", "recent_posts", "search", "broken-feed__search_posts"] {
        seen.push(format!(
            "{:?}",
            client.call(tool, json!({"query": if tool == "search" { "text" } else { "" }})).await
        ));
    }
    for path in [
        "/sites",
        "/sites/feed",
        "/sites/broken-feed",
        "/sites/query",
        "/feed.xml",
        "/llms.txt",
        "/sites.opml",
    ] {
        seen.push(client.get(path).await.text().await.unwrap());
    }
    seen.push(whole_log(gateway).await);
    for arguments in [&["check"][..], &["check", "--json"], &["check", "--offline"]] {
        seen.push(format!("{:?}", run(&home, arguments).await));
    }
    let leaks: Vec<_> =
        seen.iter().flat_map(|text| text.lines()).filter(|line| line.contains(SECRET)).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[tokio::test]
async fn a_mistake_beside_a_secret_does_not_print_it() {
    let url = format!("http://me:{SECRET}@kb.example");
    let mistakes = [
        entry("a", &url),
        entry("a", &url.replace("http", "htp")),
        entry("a", "https://kb.example") + &format!("headers = \"Bearer {SECRET}\"\n"),
        entry("a", "https://kb.example") + &format!("headers = {{ \"A B\" = \"{SECRET}\" }}\n"),
        format!("[[directories]]\nurl = \"{url}\"\n"),
        format!("[http]\npublic_url = \"{url}\"\n"),
        format!("[rate_limit]\nredis = \"rdis://:{SECRET}@kb.example\"\n"),
        format!("[[clients]]\nname = \"a\"\ntoken = \"{SECRET}\n"),
        format!("[[clients]]\nname = \"a\"\ntoken = {SECRET}\n"),
        format!("[[clients]]\nname = \"a\"\ntokn = \"{SECRET}\"\n"),
        format!("[[clients]]\nname = \"a\"\ntoken = [\"{SECRET}\"]\n"),
        format!("[[clients]]\nname = \"a\"\ntoken_sha256 = \"{SECRET}\"\n"),
        client_entry("a", SECRET, "x") + &client_entry("b", SECRET, "x"),
    ];
    let mut outcomes = vec![run(&Home::empty(), &["check", "--offline", "--site", &url]).await];
    for config in mistakes {
        outcomes.push(run(&Home::new(&config), &["check", "--offline"]).await);
    }
    outcomes.retain(|outcome| outcome.0 != 2 || format!("{outcome:?}").contains(SECRET));
    assert!(outcomes.is_empty(), "{outcomes:#?}");
}

#[tokio::test]
async fn metrics_are_on_the_admin_port_alone_and_callers_add_no_series() {
    let site = Site::with_posts(&[("a", "A")]).await;
    let config = format!("[http]\nadmin_listen = \"127.0.0.1:0\"\n{OPEN}{}", clients());
    let gateway = Gateway::ready(&(config.clone() + &site.entry("blog"))).await;
    let admin = Client::new(&gateway.log.url("metrics are at ", "/metrics").await);
    let scrape = async || admin.get("/metrics").await.text().await.unwrap();
    let series = |text: &str| -> BTreeSet<String> {
        text.lines().map(|line| line.rsplit_once(' ').unwrap().0.to_owned()).collect()
    };
    let before = series(&scrape().await);

    assert_eq!(gateway.with_token(INSIDER).get("/metrics").await.status(), 404);
    assert_eq!((status(ping(&admin)).await, admin.get("/readyz").await.status().as_u16()), (404, 200));
    gateway.rpc(CANARY, json!({})).await;
    gateway.at("/sites/nowhere/mcp").rpc("tools/call", json!({"name": CANARY})).await;
    for _ in 0..2 {
        gateway.read("pdc://blog/api/posts/a.md").await.unwrap();
    }
    status(ping(&gateway.with_token("wrong"))).await;
    status(ping(&gateway).header("origin", "https://other.example")).await;
    let after = scrape().await;
    assert_eq!(series(&after), before);
    for sample in [
        "requests_total{method=\"resources/read\",outcome=\"ok\"} 2\n",
        "requests_total{method=\"other\",outcome=\"error\"} 1\n",
        "request_duration_seconds_count{method=\"resources/read\"} 2\n",
        "refusals_total{reason=\"credentials\"} 1\n",
        "refusals_total{reason=\"origin_or_host\"} 1\n",
        "body_reads_total{source=\"memory\"} 1\n",
        "site_state{site=\"blog\",state=\"ready\"} 1\n",
        "site_age_seconds{site=\"blog\"} ",
    ] {
        assert!(after.contains(&format!("\npdc_gateway_{sample}")), "{sample} is not in {after}");
    }
    gateway.reload(&config).await;
    let last = scrape().await;
    assert!(last.contains("pdc_gateway_reloads_total{outcome=\"applied\"} 1\n") && !last.contains("blog"));
}
