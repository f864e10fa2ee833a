//! How pages are got and read: encodings, refresh pages, Markdown on request, anchors and proxies.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{Fault, Gateway, Home, PATIENCE, Site, command, entry, field, run, until};

const OFTEN: &str = "refresh = \"1s\"\n";

fn llms_txt(links: &[&str]) -> String {
    links
        .iter()
        .fold("# Site\n\n## Pages\n\n".to_owned(), |list, link| list + &format!("- [{link}]({link})\n"))
}

fn stub(link: &str) -> String {
    format!("<!doctype html><meta http-equiv=refresh content=\"0; url={link}\"><p>Moved")
}

fn article(words: &str) -> String {
    format!("<!doctype html><article>{words}</article>")
}

async fn text(gateway: &Gateway, id: &str) -> Result<String, String> {
    let answer = gateway.call("fetch", json!({"id": id})).await?;
    Ok(serde_json::from_str::<serde_json::Value>(&answer).unwrap()["text"]
        .as_str()
        .unwrap()
        .trim()
        .to_owned())
}

#[tokio::test]
async fn refresh_pages_are_redirects_on_the_web_and_in_a_folder() {
    let (site, other, home) = (Site::empty().await, Site::empty().await, Home::empty());
    let put = |path: &str, content: String| {
        home.write(&format!("site/{path}"), &content);
        site.put(path.trim_end_matches("index.html"), content);
    };
    put(
        "llms.txt",
        llms_txt(&["old/", "alias.html", "live.html", "circle.html", "away.html", "hidden.html"]),
    );
    put("guide/index.html", article("Guide"));
    put("new.html", article("New"));
    put("old/index.html", stub("../guide/#top"));
    put("alias.html", stub("/old/"));
    put("live.html", stub("live.html").replace("Moved", "Scores"));
    put("circle.html", stub("round.html"));
    put("round.html", stub("circle.html"));
    put("away.html", stub(&format!("{}/there?key=secret", other.url.replace("//", "//me:secret@"))));
    put("hidden.html", stub("file:///nowhere/secret.html"));
    home.write_config(&format!(
        "{}{OFTEN}[[sites]]\nnamespace = \"folder\"\npath = \"site\"\n{OFTEN}",
        site.entry("web")
    ));
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;

    for namespace in ["web", "folder"] {
        let read = async |slug| text(&gateway, &format!("{namespace}/{slug}")).await;
        for (slug, words) in [("old", "Guide"), ("alias", "Guide"), ("live", "Scores")] {
            assert_eq!(read(slug).await.unwrap(), words, "{namespace}");
        }
        let led_away = format!("it redirects to {}/there, and", other.url);
        for (slug, cause) in
            [("circle", "limit of 5 redirects"), ("away", &led_away), ("hidden", "a `file:` address")]
        {
            let error = read(slug).await.unwrap_err();
            assert!(error.contains(cause) && !error.contains("secret"), "{namespace}: {error}");
        }
    }
    assert!(other.visits().is_empty());

    put("old/index.html", stub("/new.html"));
    // A changed list has the bodies asked after, too.
    put("llms.txt", llms_txt(&["old/", "new.html"]));
    for id in ["web/old", "folder/old"] {
        until("the repointed page is read", async || text(&gateway, id).await.as_deref() == Ok("New")).await;
    }
}

#[tokio::test]
async fn a_refusal_never_names_a_restricted_site() {
    let host = Site::empty().await;
    host.put("llms.txt", llms_txt(&["a.html"]));
    host.put("a.html", stub("/payroll/b.html"));
    host.put("payroll/llms.txt", llms_txt(&["b.html"]));
    host.put("payroll/b.html", article("Wages"));
    let inner = entry("inner", &format!("{}/payroll/", host.url)) + "allow = [\"staff\"]\n";
    let staff =
        format!("[[clients]]\nname = \"a\"\ntoken = \"{}\"\ngroups = [\"staff\"]\n", "0123456789".repeat(4));
    let gateway =
        Gateway::ready(&format!("[auth]\nanonymous = true\n{staff}{}{inner}", host.entry("outer"))).await;
    let error = text(&gateway, "outer/a").await.unwrap_err();
    assert!(error.contains("outside the site") && !error.contains("payroll"), "{error}");
}

#[tokio::test]
async fn markdown_is_asked_for_first_and_served_as_it_comes() {
    let (site, markdown) = (Site::empty().await, "<b>A</b>\n\n*  a_b");
    site.put("llms.txt", llms_txt(&["a.html"]));
    let headers = vec![("content-type", "text/markdown; charset=utf-8".into())];
    site.fail("a.html", Fault::Answer { status: 200, headers, body: markdown.into() });
    let accepts = || -> Vec<String> {
        let visits = site.visits().into_iter().rfind(|visit| visit.path == "a.html").unwrap();
        visits.headers.get_all("accept").iter().map(|value| value.to_str().unwrap().into()).collect()
    };
    for (keys, accept) in
        [("", "text/markdown, text/html;q=0.9, */*;q=0.8"), ("headers = { Accept = \"a/b\" }", "a/b")]
    {
        let gateway = Gateway::ready(&(site.entry("s") + keys)).await;
        assert_eq!(text(&gateway, "s/a").await.unwrap(), markdown);
        assert_eq!(accepts(), [accept]);
    }
}

#[tokio::test]
async fn a_blogroll_and_its_pages_are_read_in_their_declared_encodings() {
    let site = Site::empty().await;
    site.put("llms.txt", llms_txt(&["a.html"]));
    site.put("a.html", &b"<!doctype html><meta charset=iso-8859-1><p>Gr\xf6\xdfe"[..]);
    let start = b"<?xml version='1.0' encoding='gb2312'?><opml><body><outline text='\xb2\xe8' htmlUrl='";
    site.put(
        "roll.opml",
        [start, site.url.as_bytes(), b"'/><outline text='\xb2\xe8' htmlUrl='x'/></body></opml>"].concat(),
    );
    let gateway =
        Gateway::ready(&format!("[[directories]]\nurl = \"{}/roll.opml\"\nallow_private = true", site.url))
            .await;
    until("the page is found", async || !gateway.search("größe").await.is_empty()).await;
    let (_, report, log) = run(&gateway.home, &["check", "-c", "sites.toml"]).await;
    assert!(report.contains("entry 2 (茶) was skipped"), "{report}{log}");
}

#[tokio::test]
async fn search_cites_the_pages_own_anchor_and_the_former_one_still_reads() {
    let site = Site::empty().await;
    site.put("llms.txt", llms_txt(&["a.html"]));
    site.put("a.html", article("<h1>A</h1><h2 id=TLS>Turn it on</h2><p>Certificate</p><h2>More</h2>"));
    let gateway = Gateway::ready(&site.entry("s")).await;
    until("the page is found", async || !gateway.search("certificate").await.is_empty()).await;
    assert_eq!(
        field(&gateway.ask("search", json!({"query": "certificate"})).await["results"], "section"),
        ["TLS"]
    );
    for section in ["TLS", "turn-it-on"] {
        let answer = gateway.ask("fetch", json!({"id": "s/a", "section": section})).await;
        assert_eq!(answer["text"], "## Turn it on {#TLS}\n\nCertificate\n\n");
    }
}

#[tokio::test]
async fn a_pages_id_takes_no_former_anchor_from_another_section() {
    let site = Site::empty().await;
    site.put("llms.txt", llms_txt(&["a.html"]));
    site.put("a.html", article("<h2 id=install>Setup</h2>1<h2 id=a>Install</h2>2<h2>Install</h2>3"));
    let gateway = Gateway::ready(&site.entry("s")).await;
    for (anchor, end) in [("setup", "\n1"), ("install", "\n2"), ("a", "\n2"), ("install-1", "\n3")] {
        let section = text(&gateway, &format!("s/a#{anchor}")).await.unwrap();
        assert!(section.ends_with(end) && section.lines().count() == 3, "{anchor}: {section}");
    }
}

/// A SOCKS 5 server that notes what it is asked for, and connects every client to `site`.
async fn socks_server(site: &Site, asked: Arc<Mutex<Vec<String>>>) -> (String, AbortOnDropHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, site) = (listener.local_addr().unwrap().to_string(), site.url.replace("http://", ""));
    let serve = async move |mut client: TcpStream| {
        let mut take = async |count: usize| {
            let mut bytes = vec![0; count];
            client.read_exact(&mut bytes).await.map(|_| bytes).unwrap()
        };
        let methods = take(2).await[1];
        take(methods.into()).await;
        client.write_all(&[5, 0]).await.unwrap();
        let mut request = [0; 262];
        let length = client.read(&mut request).await.unwrap();
        let host = match request[..length - 2] {
            [5, 1, 0, 1, a, b, c, d] => format!("{a}.{b}.{c}.{d}"),
            [5, 1, 0, 3, _, ref name @ ..] => String::from_utf8(name.into()).unwrap(),
            ref other => panic!("not a request to connect: {other:?}"),
        };
        asked.lock().unwrap().push(host);
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await.unwrap();
        let _ =
            tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(&site).await.unwrap()).await;
    };
    let server = tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let serve = serve.clone();
            tokio::spawn(async move { serve(client).await });
        }
    });
    (address, AbortOnDropHandle::new(server))
}

#[tokio::test]
async fn a_socks_proxy_carries_trusted_requests_only() {
    for (scheme, host) in [("socks5", "127.0.0.1"), ("socks5h", "localhost")] {
        let (direct, proxied, asked) = (Site::empty().await, Site::empty().await, Arc::default());
        let stranger = Site::empty().await;
        proxied.put("llms.txt", llms_txt(&["a.md", "b.html"]));
        proxied.put("a.md", "Alpha");
        proxied.put("b.html", stub(&format!("{}/private", stranger.url.replace("127.0.0.1", "localhost"))));
        let (proxy, _server) = socks_server(&proxied, Arc::clone(&asked)).await;
        let home = Home::new(&entry("s", &direct.url.replace("127.0.0.1", host)));
        let mut search = command(&home, &["search", "-c", "sites.toml", "alpha"]);
        let output = search.env("ALL_PROXY", format!("{scheme}://{proxy}")).output();
        let output = tokio::time::timeout(PATIENCE, output).await.unwrap().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("s/a"), "{output:?}");
        assert!(asked.lock().unwrap().iter().all(|name| name == host));
        assert!(proxied.visits_to("b.html") > 0 && proxied.visits_to("private") == 0);
        assert!(direct.visits().is_empty() && stranger.visits().is_empty());
    }
}
