//! `POST /sites/NAMESPACE/refresh`.

use aws_lc_rs::hmac;
use reqwest::{Method, RequestBuilder};

use crate::support::{Client, Gateway, Site, until};

const TOKEN: &str = "a-token-for-this-test-only";
const SECRET: &str = "a-webhook-secret-for-this-test-only";
/// For tests that ask again and again until a post has arrived.
const NO_QUOTA: &str = "[rate_limit]\nenabled = false\n";

fn ping(client: &Client, namespace: &str) -> RequestBuilder {
    client.request(Method::POST, &format!("/sites/{namespace}/refresh"))
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

/// All of an answer but its date.
async fn answer(request: RequestBuilder) -> String {
    let mut response = request.send().await.unwrap();
    response.headers_mut().remove("date");
    format!("{} {:?} {}", response.status(), response.headers().clone(), response.text().await.unwrap())
}

/// The header of each forge.
fn proofs(secret: &str, body: &[u8]) -> [(&'static str, String); 3] {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body);
    let hex: String = tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    [
        ("X-Hub-Signature-256", format!("sha256={hex}")),
        ("X-Gitea-Signature", hex),
        ("X-Gitlab-Token", secret.into()),
    ]
}

/// `vault` has a webhook secret and `wiki` has none; only `staff` sees them. `more` goes first.
fn private_hub(site: &Site, more: &str) -> String {
    let (vault, wiki) = (site.entry("vault"), site.entry("wiki"));
    format!(
        "{more}[[clients]]\nname = \"ci\"\ntoken = \"{TOKEN}\"\ngroups = [\"staff\"]\n\
        {vault}allow = [\"staff\"]\nwebhook_secret = \"{SECRET}\"\n{wiki}allow = [\"staff\"]\n"
    )
}

async fn finds(gateway: &Gateway, word: &str, id: &str) {
    until(&format!("{word} is in {id}"), async || gateway.search(word).await == [id]).await;
}

#[tokio::test]
async fn a_new_and_an_edited_post_arrive() {
    let (one, other) =
        (Site::with_posts(&[("a", "Pears.")]).await, Site::with_posts(&[("a", "Figs.")]).await);
    let gateway = Gateway::ready(&format!(
        "{NO_QUOTA}[gateway]\nrefresh = \"1h\"\n{}{}",
        one.entry("one"),
        other.entry("other")
    ))
    .await;
    one.publish(&[("a", "Pears."), ("b", "Medlars.")]);
    // No listing shows this edit.
    other.put("api/posts/a.md", "Quinces.");
    assert_eq!((status(ping(&gateway, "one")).await, status(ping(&gateway, "other")).await), (202, 202));
    finds(&gateway, "medlars", "one/b").await;
    finds(&gateway, "quinces", "other/a").await;
}

#[tokio::test]
#[ignore = "waits out the 30 s between two refreshes"]
async fn a_second_ping_is_put_off_and_not_lost() {
    let site = Site::with_posts(&[("a", "Pears.")]).await;
    let gateway = Gateway::ready(&format!("{NO_QUOTA}{}refresh = \"1h\"\n", site.entry("s"))).await;
    let started = std::time::Instant::now();
    for word in ["medlars", "quinces"] {
        site.publish(&[("a", word)]);
        assert_eq!(status(ping(&gateway, "s")).await, 202);
        finds(&gateway, word, "s/a").await;
    }
    assert!(started.elapsed().as_secs() >= 30, "the second ping was not put off");
}

#[tokio::test]
async fn a_forges_signature_stands_in_for_credentials() {
    let site = Site::with_posts(&[("a", "Pears.")]).await;
    let gateway = Gateway::ready(&private_hub(&site, "")).await;
    site.publish(&[("a", "Pears."), ("b", "Medlars.")]);
    // Past the limit of an MCP message, as a large push can be.
    for body in [Vec::new(), vec![b' '; 5 << 20]] {
        for (name, proof) in proofs(SECRET, &body) {
            assert_eq!(
                status(ping(&gateway, "vault").header(name, proof).body(body.clone())).await,
                202,
                "{name}"
            );
        }
    }
    let staff = gateway.with_token(TOKEN);
    until("the new post", async || staff.search("medlars").await.contains(&"vault/b".into())).await;
    gateway.log.wait_for("webhook:vault", 6).await;
    assert!(!gateway.log.text().contains(SECRET));

    let [(name, proof), _, (token, _)] = proofs(SECRET, b"{}");
    assert_eq!(status(ping(&gateway, "vault").header(name, proof).body("{ }")).await, 401);
    assert_eq!(status(gateway.request(Method::GET, "/sites/vault").header(token, SECRET)).await, 401);
    assert_eq!(status(ping(&gateway, "vault").header(token, SECRET).body(vec![0; 26 << 20])).await, 413);
}

#[tokio::test]
async fn an_unseen_site_answers_as_a_missing_one() {
    let site = Site::with_posts(&[("a", "Pears.")]).await;
    for (more, unsigned) in [("", "401"), ("[auth]\nanonymous = true\n", "404")] {
        let gateway = Gateway::ready(&private_hub(&site, more)).await;
        let asked = site.visits().len();
        let wrong =
            [proofs("another-secret", b""), proofs("", b"")].concat().into_iter().map(|proof| (proof, "401"));
        for ((name, value), expected) in wrong.chain([(("Accept", "*/*".into()), unsigned)]) {
            let ask = async |namespace| answer(ping(&gateway, namespace).header(name, &value)).await;
            let missing = ask("nowhere").await;
            assert!(missing.starts_with(expected), "{name}: {missing}");
            assert_eq!([ask("vault").await, ask("wiki").await], [missing.as_str(); 2], "{name}");
        }
        assert_eq!(status(ping(&gateway, "wiki").header("X-Gitlab-Token", SECRET)).await, 401);
        assert_eq!(site.visits().len(), asked);
        assert_eq!(status(ping(&gateway.with_token(TOKEN), "wiki")).await, 202);
    }
}

#[tokio::test]
async fn a_ping_meets_the_guards_of_any_post() {
    let site = Site::with_posts(&[("a", "Pears.")]).await;
    let gateway = Gateway::ready(&private_hub(&site, "[rate_limit]\nper_minute = 1\nburst = 2\n")).await;
    let staff = gateway.with_token(TOKEN);
    assert_eq!(status(ping(&staff, "vault").header("Origin", "https://elsewhere.example")).await, 403);
    // A browser would send this one unasked.
    assert_eq!(status(ping(&gateway, "vault").basic_auth("", Some(TOKEN))).await, 401);
    assert_eq!(staff.get("/sites/vault/refresh").await.status(), 405);
    let with_token = |token| ping(&gateway, "vault").header("X-Gitlab-Token", token);
    for expected in [202, 202, 429] {
        assert_eq!([status(ping(&staff, "vault")).await, status(with_token(SECRET)).await], [expected; 2]);
    }
    until("guesses are slowed", async || status(with_token("a-guess")).await == 429).await;
}
