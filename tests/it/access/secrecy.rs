//! A caller outside `allow` is answered exactly as by a gateway whose config lacks what is private.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::*;
use crate::support::{Fault, Gateway, Site, entry, stateless};

const ORIGIN: &str = "https://vault.example";
const OLDER: &str = "2025-03-26";

struct Probe {
    ask: Ask,
    /// Whether an insider's answer must show something private, which proves that the probe could find it.
    reveals: bool,
}

#[derive(Debug)]
enum Ask {
    Rpc { endpoint: &'static str, message: Value, version: Option<&'static str> },
    Route { method: Method, path: String, accept: &'static str },
}

impl Ask {
    fn by(&self, client: &Client) -> RequestBuilder {
        match self {
            Self::Rpc { endpoint, message, version } => {
                version.iter().fold(client.at(endpoint).post(message), |post, older| {
                    post.header("mcp-protocol-version", *older)
                })
            }
            Self::Route { method, path, accept } => client
                .request(method.clone(), path)
                .header("accept", *accept)
                .header("mcp-protocol-version", OLDER),
        }
    }
}

/// The status, headers and body. Of a stream, its first event.
async fn answer(ask: &Ask, client: &Client) -> String {
    let mut response = ask.by(client).send().await.unwrap();
    let headers =
        response.headers().iter().filter(|(name, _)| !["date", "content-length"].contains(&name.as_str()));
    let head = format!("{} {:?}", response.status(), headers.collect::<Vec<_>>());
    let body = match header(&response, "content-type").as_str() {
        "text/event-stream" => response.chunk().await.unwrap().unwrap_or_default(),
        _ => response.bytes().await.unwrap(),
    };
    without_times(&format!("{head}\n{}", String::from_utf8_lossy(&body)))
}

/// Two gateways do not fetch at the same instant.
fn without_times(text: &str) -> String {
    const SHAPE: &[u8] = b"0000-00-00T00:00:00";
    let mut bytes = text.as_bytes().to_vec();
    for at in 0..bytes.len().saturating_sub(SHAPE.len()) {
        let window = &mut bytes[at..at + SHAPE.len()];
        if window
            .iter()
            .zip(SHAPE)
            .all(|(byte, shape)| byte == shape || (*shape == b'0' && byte.is_ascii_digit()))
        {
            window.copy_from_slice(SHAPE);
        }
    }
    String::from_utf8(bytes).unwrap()
}

fn calls(vault: &str) -> Vec<(bool, &'static str, Value)> {
    let tool = |reveals, name: &str, arguments| {
        (reveals, "tools/call", json!({"name": name, "arguments": arguments}))
    };
    let read = |uri: &str| (true, "resources/read", json!({"uri": uri}));
    let list = |method| (true, method, json!({}));
    let page = |method| {
        (true, method, json!({"cursor": BASE64_URL_SAFE_NO_PAD.encode(format!("{method} vault 0"))}))
    };
    let complete = |reference| {
        (true, "completion/complete", json!({"ref": reference, "argument": {"name": "slug", "value": ""}}))
    };
    let watched =
        json!({"toolsListChanged": true, "resourceSubscriptions": ["pdc://vault/api/posts/pay.md"]});
    vec![
        (false, "initialize", json!({"protocolVersion": OLDER})),
        (false, "ping", json!({})),
        (false, "server/discover", json!({})),
        (false, "subscriptions/listen", json!({"notifications": watched})),
        (false, "resources/subscribe", json!({"uri": "pdc://vault/api/posts/pay.md"})),
        (false, "resources/unsubscribe", json!({"uri": "pdc://vault/api/posts/pay.md"})),
        (false, "no/such/method", json!({})),
        list("tools/list"),
        list("prompts/list"),
        list("resources/list"),
        list("resources/templates/list"),
        page("prompts/list"),
        page("resources/list"),
        page("resources/templates/list"),
        read("pdc://vault/api/posts/pay.md"),
        read("pdc://vault/api/posts/%70ay.md"),
        read("pdc://vault-down/api/posts/pay.md"),
        read(&format!("{ORIGIN}/api/posts/pay.md")),
        read(&format!("{vault}/api/posts/pay.md")),
        read("team:///rota"),
        (false, "resources/read", json!({"uri": "pdc://blog/../vault/api/posts/pay.md"})),
        (true, "prompts/get", json!({"name": "vault__prompt-review"})),
        (true, "prompts/get", json!({"name": "vault-down__prompt-review"})),
        (false, "prompts/get", json!({"name": "prompt-review"})),
        complete(json!({"type": "ref/resource", "uri": "pdc://vault/api/posts/{slug}.md"})),
        complete(json!({"type": "ref/prompt", "name": "vault__prompt-review"})),
        tool(true, "vault__search_posts", json!({})),
        tool(true, "vault__get_post", json!({"slug": "pay"})),
        tool(true, "vault__get_post", json!({"slug": "pya"})),
        tool(true, "vault__list_categories", json!({})),
        tool(true, "vault-down__search_posts", json!({})),
        tool(false, "vault__no_such_tool", json!({})),
        tool(false, "get_post", json!({"slug": "pay"})),
        tool(true, "list_sites", json!({})),
        tool(true, "list_sites", json!({"query": "vault"})),
        tool(true, "list_sites", json!({"limit": 1, "offset": 1})),
        tool(true, "search", json!({"query": "salary"})),
        tool(true, "search", json!({"query": "salery"})),
        // Only the private site has this word as written, and only it makes `apple` the commoner word.
        tool(true, "search", json!({"query": "peers"})),
        tool(true, "search", json!({"query": "apple pears"})),
        tool(true, "search", json!({"query": "apple", "limit": 1, "offset": 1})),
        tool(true, "search", json!({"query": "apple", "site": "blog,vault"})),
        tool(true, "search", json!({"query": "apple", "site": "vaulf"})),
        tool(
            true,
            "search",
            json!({"query": "apple", "category": "money", "tag": "hr", "since": "2020-01-01"}),
        ),
        tool(true, "recent_posts", json!({})),
        tool(true, "recent_posts", json!({"site": "vault"})),
        tool(true, "fetch", json!({"id": "vault/pay"})),
        tool(true, "fetch", json!({"id": "vault/pay", "section": "band"})),
        tool(true, "fetch", json!({"id": "vault"})),
        tool(true, "fetch", json!({"id": "vaulf/pay"})),
        tool(true, "fetch", json!({"id": "pdc://vault/api/posts/pay.md"})),
        tool(true, "fetch", json!({"id": format!("{ORIGIN}/pay/")})),
        tool(true, "outline", json!({"id": "vault/pay"})),
    ]
}

fn probes(vault: &str) -> Vec<Probe> {
    let mut probes = Vec::new();
    for endpoint in ["/mcp", "/sites/vault/mcp", "/sites/blog/mcp"] {
        let mut add = |reveals: bool, message, version| {
            let reveals = endpoint == "/sites/vault/mcp" || (reveals && endpoint == "/mcp");
            probes.push(Probe { ask: Ask::Rpc { endpoint, message, version }, reveals });
        };
        for (reveals, method, params) in calls(vault) {
            add(reveals, request(method, params.clone()), None);
            add(reveals, stateless(method, params), None);
        }
        add(
            true,
            calls(vault).into_iter().map(|(_, method, params)| request(method, params)).collect(),
            Some(OLDER),
        );
        add(false, json!({"jsonrpc": "2.0", "method": "notifications/initialized"}), None);
        add(
            false,
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}),
            None,
        );
        add(false, json!("no message"), None);
    }
    let revealing = "/ /sites /sites/vault /sites/vault/ /sites/vault-down /sites/vault/mcp /posts/vault/pay \
        /search?q=salary /search?q=apple&site=vault /feed.xml /feed.xml?site=vault /llms.txt";
    let others = "/mcp /sites/blog /sites/blog/mcp /sites/vaulf /sites/%76ault /sites/VAULT /sites?q=vault \
        /posts/blog/fruit /posts/blog/pay /posts/vault/pya /search /search?q=salery /sign-in /hub.css /icon.svg \
        /healthz /readyz /metrics /.well-known/oauth-protected-resource/sites/vault/mcp /nothing";
    for (paths, reveals) in [(revealing, true), (others, false)] {
        for path in paths.split_whitespace() {
            let mut add = |method, accept, reveals| {
                probes.push(Probe { ask: Ask::Route { method, path: path.into(), accept }, reveals });
            };
            add(Method::GET, "text/html", reveals);
            add(Method::GET, "*/*", reveals);
            add(Method::GET, "text/event-stream", false);
            for method in [Method::HEAD, Method::OPTIONS, Method::DELETE] {
                add(method, "*/*", false);
            }
        }
    }
    // Pages first, while both gateways still call their copies' age "just now".
    probes.reverse();
    probes
}

async fn vault() -> Site {
    let site = Site::empty().await;
    let post = |slug: &str| {
        json!({"slug": slug, "title": format!("{CANARY} {slug}"), "description": CANARY, "date": "2026-03-01",
            "categories": ["money", CANARY], "tags": ["hr", CANARY], "url": format!("{ORIGIN}/{slug}/")})
    };
    let posts = ["pay", "prompt-review", CANARY].map(post);
    site.put_json(
        "api/index.json",
        &json!({"site": CANARY, "description": CANARY, "url": ORIGIN, "posts": posts}),
    );
    site.put("api/posts/pay.md", format!("## Bands {CANARY}\n\nThe salary of peers, and an apple. {CANARY}"));
    site.put("api/posts/prompt-review.md", format!("<prompt>\nAn apple. {CANARY}\n</prompt>\n"));
    site.put(&format!("api/posts/{CANARY}.md"), "An apple.");
    site
}

fn resource(uri: &str, text: &str) -> String {
    format!("\n[[resources]]\nuri = \"{uri}\"\nname = \"{text}\"\ntext = \"{text}\"\n")
}

#[tokio::test]
async fn no_method_or_route_tells_an_outsider_of_a_private_site() {
    let blog =
        Site::with_posts(&[("fruit", "An apple, an apple."), ("more", "Some pears."), ("last", "Apple")])
            .await;
    let (vault, down, lists) = (vault().await, Site::empty().await, Site::empty().await);
    let member = Site::with_posts(&[(CANARY, "A salary.")]).await;
    down.fail("", Fault::status(500));
    lists.put_json("adopters.json", &json!({"adopters": [{"name": CANARY, "url": member.url}]}));

    let head = format!(
        "[gateway]\ndescription = \"Ours\"\n[http]\npublic_url = \"https://kb.example\"\n\
        [rate_limit]\nenabled = false\n{OPEN}{}",
        clients()
    );
    // Enough private sites to push a tool list past 40, with a shorter `refresh` for `ttlMs` to betray.
    let copies = (0..11).map(|number| entry(&format!("vault-{number}"), &member.url) + STAFF_ONLY);
    let private = format!(
        "{}{STAFF_ONLY}refresh = \"4m\"\n{}{STAFF_ONLY}{}{}{STAFF_ONLY}\
        [[directories]]\nurl = \"{}/adopters.json\"\nallow_private = true\n{STAFF_ONLY}",
        vault.entry("vault"),
        down.entry("vault-down"),
        copies.collect::<String>(),
        resource("team:///rota", CANARY),
        lists.url
    );
    // Enough resources for a second page, whose cursor counts what came before it.
    let filler: String = (0..500).map(|number| resource(&format!("x:{number}"), "x")).collect();
    let probes = probes(&vault.url);

    // A caller who sees one site may leave out its prefix, so that case is walked too.
    for visible in [blog.entry("blog"), blog.entry("blog") + &blog.entry("mirror")] {
        let configs = [format!("{head}{private}{visible}{filler}"), format!("{head}{visible}{filler}")];
        let (whole, without) = tokio::join!(Gateway::ready(&configs[0]), Gateway::ready(&configs[1]));
        let mut faults = Vec::new();
        for Probe { ask, reveals } in &probes {
            let names_it = format!("{ask:?}").replace("%76", "v").to_lowercase().contains("vault");
            for token in [None, Some(OUTSIDER)] {
                let caller =
                    |gateway: &Client| token.map_or(gateway.clone(), |token| gateway.with_token(token));
                let (got, expected) =
                    (answer(ask, &caller(&whole)).await, answer(ask, &caller(&without)).await);
                if got != expected || got.contains(CANARY) || (got.contains("vault") && !names_it) {
                    faults.push(format!("{token:?} asked {ask:?}\n got {got:.600}\n not {expected:.600}"));
                }
            }
            if *reveals
                && answer(ask, &whole.with_token(INSIDER)).await
                    == answer(ask, &without.with_token(INSIDER)).await
            {
                faults.push(format!("an insider learns nothing from {ask:?}"));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

#[tokio::test]
async fn a_directorys_allow_covers_its_members() {
    let (member, lists) = (Site::with_posts(&[("pay", CANARY)]).await, Site::empty().await);
    lists.put_json("adopters.json", &json!({"adopters": [{"name": "Member", "url": member.url}]}));
    let directory = format!("[[directories]]\nurl = \"{}/adopters.json\"\nallow_private = true\n", lists.url);
    let gateway = Gateway::ready(&format!("{}{directory}{STAFF_ONLY}", clients())).await;
    let (insider, outsider) = (gateway.with_token(INSIDER), gateway.with_token(OUTSIDER));
    let uri = format!("pdc://{}/api/posts/pay.md", namespaces(&insider).await[0]);
    assert_eq!(insider.read(&uri).await.unwrap(), CANARY);
    assert_eq!(outsider.read(&uri).await.unwrap_err()["code"], -32002);
    assert!(namespaces(&outsider).await.is_empty() && outsider.search(CANARY).await.is_empty());
}

#[tokio::test]
async fn no_shared_cache_may_keep_an_answer_once_there_are_credentials() {
    let site = Site::with_posts(&[("a", "Text")]).await;
    let gateway = Gateway::ready(&format!("{OPEN}{}", site.entry("blog"))).await;
    let scopes = async |client: &Client| {
        let mut scopes = Vec::new();
        for method in
            "server/discover tools/list prompts/list resources/list resources/templates/list resources/read"
                .split(' ')
        {
            let params = if method == "resources/read" {
                json!({"uri": "pdc://blog/api/posts/a.md"})
            } else {
                json!({})
            };
            scopes.push(
                Client::exchange(client.post(&stateless(method, params))).await.1["result"]["cacheScope"]
                    .take(),
            );
        }
        scopes
    };
    assert_eq!(scopes(&gateway).await, ["public"; 6]);
    gateway.reload(&format!("{OPEN}{}{}", site.entry("blog"), clients())).await;
    for client in [gateway.clone(), gateway.with_token(INSIDER)] {
        assert_eq!(scopes(&client).await, ["private"; 6]);
        for path in [
            "/",
            "/sites",
            "/sites/blog",
            "/sites/none",
            "/posts/blog/a",
            "/search?q=a",
            "/feed.xml",
            "/llms.txt",
        ] {
            let caching = header(&client.get(path).await, "cache-control");
            assert!(caching.contains("private") || caching.contains("no-store"), "{path}: {caching}");
        }
    }
}
