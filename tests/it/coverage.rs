//! What `check` and a site's page say of how much of a site was read, and of what to do about the rest.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpSocket;
use tokio::time::timeout;

use crate::support::{Fault, Gateway, Home, PATIENCE, Site, command, entry, field, run, until};

const APP_SHELL: &str =
    r#"<!doctype html><html><body><div id="app"></div><script src="a.js"></script></body></html>"#;

async fn check(home: &Home) -> (i32, Value) {
    let (status, report, _) = run(home, &["check", "--json"]).await;
    (status, serde_json::from_str(&report).unwrap())
}

fn site_in<'a>(report: &'a Value, namespace: &str) -> &'a Value {
    report["sites"].as_array().unwrap().iter().find(|site| site["namespace"] == namespace).unwrap()
}

async fn coverage_on_page(gateway: &Gateway, namespace: &str) -> String {
    let page = gateway.get(&format!("/sites/{namespace}")).await.text().await.unwrap();
    page.split_once("class=\"coverage\"").unwrap().1.split_once("</section>").unwrap().0.to_owned()
}

/// An llms.txt site that links these files, none of which is there yet.
async fn linking(files: &[&str]) -> Site {
    let site = Site::empty().await;
    let links: String = files.iter().map(|file| format!("- [About {file}]({file})\n")).collect();
    site.put("llms.txt", format!("# Orchard\n\n## Posts\n\n{links}"));
    site
}

#[tokio::test]
async fn every_page_is_indexed_or_skipped_for_a_reason_that_has_a_remedy() {
    let good = ["a.md", "b.md", "c.md", "d.md", "e.md"];
    let site =
        linking(&[&good[..], &["gone.md", "shut.md", "app.html", "locked.md", "staff.md"]].concat()).await;
    good.iter().chain(&["staff.md"]).for_each(|file| site.put(file, "Quinces keep for months."));
    site.put("app.html", APP_SHELL);
    site.put("locked.md", "<!-- This post is encrypted. Content is not available. -->");
    site.fail("shut.md", Fault::status(403));
    let home = Home::new(&format!("{}exclude = [\"staff\"]\n", site.entry("s")));

    let (status, report) = check(&home).await;
    let report = site_in(&report, "s");
    assert_eq!((status, &report["found"], &report["indexed"]), (0, &json!(10), &json!(5)), "{report}");
    assert_eq!(
        report["skipped"],
        json!({"dead": 1, "unreadable": 1, "no-text": 1, "encrypted": 1, "filtered": 1})
    );
    assert_eq!(field(&report["samples"], "title"), ["About a.md", "About c.md", "About e.md"]);
    assert_eq!(report["samples"][0]["url"], format!("{}/a.md", site.url));
    let (_, table, _) = run(&home, &["check"]).await;
    assert!(
        table.contains("found 10, indexed 5") && table.contains(&format!("About c.md  {}/c.md", site.url)),
        "{table}"
    );
    for (reason, advice) in [
        ("dead", "base URL"),
        ("unreadable", "`headers`"),
        ("no-text", "JavaScript"),
        ("filtered", "`exclude`"),
    ] {
        let remedies = report["remedies"].as_array().unwrap();
        let remedy =
            remedies.iter().find(|pages| pages["reason"] == reason).unwrap()["remedy"].as_str().unwrap();
        assert!(remedy.contains(advice) && table.contains(&format!("1 {reason}: {remedy}")), "{table}");
    }

    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    let page = coverage_on_page(&gateway, "s").await;
    for shown in ["found</dt><dd>9<", "indexed</dt><dd>5<", "1 dead", "<code>headers</code>", "About e.md"] {
        assert!(page.contains(shown), "{shown}: {page}");
    }
}

#[tokio::test]
async fn a_sites_page_counts_nothing_that_is_hidden_from_callers() {
    let mut pages = Vec::new();
    for has_secrets in [false, true] {
        let site = |name| format!("[[sites]]\nnamespace = \"{name}\"\npath = \"{name}\"\n");
        let home = Home::new(&format!("{}{}exclude = [\"staff/**\"]\n", site("plain"), site("filtered")));
        for name in ["plain", "filtered"] {
            home.write(&format!("{name}/rota.md"), "# Rota <b>\n\nMondays.");
            if has_secrets {
                home.write(&format!("{name}/plan.md"), "---\ndraft: true\n---\nA plan.");
                home.write("filtered/staff/pay.md", "Salaries.");
            }
        }
        let gateway = Gateway::start(&home).await;
        gateway.wait_until_ready().await;
        pages.push([coverage_on_page(&gateway, "plain").await, coverage_on_page(&gateway, "filtered").await]);
        let found = site_in(&check(&home).await.1, "filtered")["found"].clone();
        assert_eq!(found, if has_secrets { 3 } else { 1 });
    }
    assert_eq!(pages[0], pages[1]);
    assert!(pages[0][0].contains("found</dt><dd>1<") && !pages[0][0].contains("<b>"), "{}", pages[0][0]);
}

#[tokio::test]
async fn each_failure_has_its_own_remedy() {
    // Bound but not listening, so it refuses connections and nothing else can take its port.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (site, closed) = (Site::empty().await, (format!("http://{}", closed.local_addr().unwrap()), closed));
    for status in [403, 429, 503] {
        site.fail(&format!("s{status}/"), Fault::status(status));
    }
    site.put("broken/api/index.json", "{\"posts\": [");
    let at = |path: &str| format!("{}/{path}/", site.url);
    let cases = [
        ("refused", closed.0.clone(), "", "Nothing listens"),
        ("tls", site.url.replace("http:", "https:"), "", "certificate"),
        ("forbidden", at("s403"), "", "`headers`"),
        ("limited", at("s429"), "", "fewer requests"),
        ("failing", at("s503"), "", "error log"),
        ("empty", at("empty"), "", "home page"),
        ("missing", at("missing"), "kind = \"pdc\"\n", "Nothing is at that address"),
        ("broken", at("broken"), "kind = \"pdc\"\n", "Correct the file"),
    ];
    let sites: String = cases.iter().map(|(name, url, more, _)| entry(name, url) + more).collect();
    let directory = format!("[[directories]]\nurl = \"{}members.opml\"\n", at("s403"));
    let home = Home::new(&format!("[gateway]\nca_file = \"ca.pem\"\n{sites}{directory}"));
    home.write("ca.pem", rcgen::generate_simple_self_signed(["localhost".into()]).unwrap().cert.pem());

    let ((status, report), (_, table, _)) = (check(&home).await, run(&home, &["check"]).await);
    assert_eq!(status, 1);
    for (name, _, _, advice) in cases {
        let site = site_in(&report, name);
        let remedy = site["remedy"].as_str().unwrap_or_default();
        assert!(remedy.contains(advice) && table.contains(remedy), "{site}");
    }
    assert!(report["directories"][0]["remedy"].as_str().unwrap().contains("turns the gateway away"));
}

#[tokio::test]
async fn a_site_with_no_post_to_read_is_down_until_it_has_one() {
    let (dead, scripted, locked) =
        (Site::empty().await, linking(&["app.html"]).await, linking(&["a.md"]).await);
    let item = format!(
        "<item><title>Moved</title><link>{}/moved.html</link><description>Medlars.</description></item>",
        dead.url
    );
    dead.put("rss.xml", format!("<rss version=\"2.0\"><channel><title>Cat</title>{item}</channel></rss>"));
    scripted.put("app.html", APP_SHELL);
    locked.put("a.md", "<!-- This post is encrypted. Content is not available. -->");
    let (shut, empty) = (Site::with_posts(&[("a", "Pears.")]).await, Site::with_posts(&[]).await);
    shut.fail("api/posts/", Fault::status(403));
    let sites =
        [("dead", &dead), ("scripted", &scripted), ("shut", &shut), ("locked", &locked), ("empty", &empty)];
    let home = Home::new(&sites.map(|(name, site)| site.entry(name)).concat());

    let (status, report) = check(&home).await;
    assert_eq!(status, 1);
    for (name, why) in [("dead", "links are dead"), ("scripted", "JavaScript"), ("shut", "HTTP 403")] {
        let site = site_in(&report, name);
        assert!(
            site["state"] == "down"
                && site["error"].as_str().unwrap().contains(why)
                && site["remedy"].is_string(),
            "{site}"
        );
    }
    assert_eq!([&site_in(&report, "locked")["state"], &site_in(&report, "empty")["state"]], ["ready"; 2]);

    let gateway =
        Gateway::ready(&format!("[rate_limit]\nenabled = false\n{}refresh = \"1s\"\n", dead.entry("dead")))
            .await;
    assert_eq!(gateway.site("dead").await["error"], "none of its posts can be read: their links are dead");
    assert!(gateway.get("/sites/dead").await.text().await.unwrap().contains("For its owner"));
    gateway.log.wait_for("site dead is down", 1).await;
    dead.put("moved.html", "<html><body><article><h1>Moved</h1><p>Store medlars in straw until they soften.</p></article></body></html>");
    gateway.wait_for_state("dead", "ready").await;
    assert_eq!(gateway.site("dead").await["error"], Value::Null);
    until("its post is found", async || gateway.search("straw").await.len() == 1).await;
}

#[tokio::test]
async fn check_shows_progress_and_waits_for_a_site_that_recovers_meanwhile() {
    let (slow, late) =
        (Site::with_posts(&[("a", "Pears.")]).await, Site::with_posts(&[("b", "Plums.")]).await);
    slow.fail("api/posts/", Fault::Hang);
    late.fail("api/index.json", Fault::status(503));
    let home = Home::new(&format!("{}{}refresh = \"1s\"\n", slow.entry("slow"), late.entry("late")));
    let mut child = command(&home, &["check", "--json"]).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut progress_ending_in = async |end: &str| {
        while !timeout(PATIENCE, lines.next_line())
            .await
            .unwrap()
            .unwrap()
            .expect("check has ended")
            .ends_with(end)
        {}
    };

    progress_ending_in("; waiting for slow").await;
    late.recover();
    late.fail("api/posts/", Fault::Hang);
    until("the late site is listed", async || late.visits_to("api/posts/b.md") > 0).await;
    slow.recover();
    progress_ending_in("; waiting for late").await;
    late.recover();
    let output = timeout(PATIENCE, child.wait_with_output()).await.unwrap().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), field(&report["sites"], "state")), (Some(0), vec!["ready"; 2]));
}

#[tokio::test]
async fn check_names_crawl_where_a_sitemap_shows_more_and_robots_txt_where_it_forbids_all() {
    let (listed, closed) = (linking(&["a.md"]).await, Site::empty().await);
    listed.put("a.md", "Pears.");
    let urls =
        ["b.html", "c.html"].map(|page| format!("<url><loc>{}/{page}</loc></url>", listed.url)).concat();
    listed.put("sitemap.xml", format!("<urlset>{urls}</urlset>"));
    closed.put("", "<!doctype html><html><body><a href=\"a.html\">A post</a></body></html>");
    closed.put("robots.txt", "User-agent: *\nDisallow: /\n");
    let (_, report) =
        check(&Home::new(&format!("{}{}", listed.entry("listed"), closed.entry("closed")))).await;
    let hint = site_in(&report, "listed")["warnings"][0].as_str().unwrap_or_default();
    assert!(hint.contains("2 more pages") && hint.contains("`crawl = true`"), "{report}");
    let closed = site_in(&report, "closed");
    assert!(
        closed["state"] == "down" && closed["remedy"].as_str().unwrap().contains("robots.txt"),
        "{closed}"
    );
}
