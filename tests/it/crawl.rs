//! Finding a site's pages by its sitemaps and links, as a good guest.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Client, Fault, Gateway, Home, Site, entry, field, run, until};

const FILLER: &str = "It goes on for a while, in whole sentences, as a post does that someone has taken the time to \
    write. There is a second sentence too, and a third, so that nobody could take it for a list of links.";

fn config(rest: &str) -> String {
    format!("[rate_limit]\nenabled = false\n[gateway]\nrefresh = \"1s\"\n{rest}")
}

fn page(title: &str, head: &str, main: &str) -> String {
    format!(
        "<!doctype html><html><head><title>{title}</title>{head}</head><body><nav><a href=\"/\">Home</a></nav>\
         <main>{main}</main></body></html>"
    )
}

fn post(name: &str, head: &str, more: &str) -> String {
    page(
        &format!("On {name}"),
        head,
        &format!("<article><h1>On {name}</h1><p>About {name}. {FILLER}</p>{more}</article>"),
    )
}

fn list(title: &str, links: &[impl AsRef<str>]) -> String {
    let items =
        links.iter().map(|link| format!("<li><a href=\"{0}\">Read all about {0}</a></li>", link.as_ref()));
    page(title, "", &format!("<ul>{}</ul>", items.collect::<String>()))
}

fn sitemap(base: &str, paths: &[impl AsRef<str>]) -> String {
    let urls = paths.iter().map(|path| format!("<url><loc>{base}/{}</loc></url>", path.as_ref()));
    format!("<urlset>{}</urlset>", urls.collect::<String>())
}

/// A site whose home page links a post for each name.
async fn blog(names: &[&str]) -> Site {
    let site = Site::empty().await;
    publish(&site, names);
    site
}

fn publish(site: &Site, names: &[&str]) {
    names.iter().for_each(|name| site.put(&format!("{name}/"), post(name, "", "")));
    site.put("", list("Blog", &names.iter().map(|name| format!("/{name}/")).collect::<Vec<_>>()));
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("p{number}")).collect()
}

async fn ids(client: &Client) -> String {
    let posts = client.ask("recent_posts", json!({"limit": 50})).await;
    let mut ids = field(&posts["results"], "id");
    ids.sort_unstable();
    ids.join(" ")
}

async fn check(sites: &str) -> Value {
    let (_, out, _) = run(&Home::new(&config(sites)), &["check", "--json"]).await;
    serde_json::from_str::<Value>(&out).unwrap()["sites"][0].take()
}

/// Waits for so many more requests for the home page, which each refresh makes one of.
async fn refreshes(site: &Site, more: usize) {
    let wanted = site.visits_to("") + more;
    until("more refreshes", async || site.visits_to("") >= wanted).await;
}

#[tokio::test]
async fn pages_are_found_by_links_and_by_every_form_of_sitemap() {
    let site = blog(&["linked"]).await;
    ["zipped", "plain", "deep"].iter().for_each(|name| site.put(&format!("{name}/"), post(name, "", "")));
    site.put("plain/", post("plain", "", "<a href=\"../deep/#top\">More</a> <a href=\"/paper.pdf\">PDF</a>"));
    site.put("robots.txt", format!("Sitemap: {}/maps/all.xml", site.url));
    let children =
        ["a.xml.gz", "b.txt"].map(|name| format!("<sitemap><loc>{}/maps/{name}</loc></sitemap>", site.url));
    site.put("maps/all.xml", format!("<sitemapindex>{}</sitemapindex>", children.concat()));
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    zipped.write_all(sitemap(&site.url, &["zipped/"]).as_bytes()).unwrap();
    site.put("maps/a.xml.gz", zipped.finish().unwrap());
    site.put("maps/b.txt", format!("{}/plain/\r\n", site.url));

    let gateway = Gateway::ready(&config(&site.entry("s"))).await;
    assert_eq!(ids(&gateway).await, "s/deep s/linked s/plain s/zipped");
    assert_eq!(gateway.site("s").await["kind"], "pages");
    assert_eq!(gateway.search("zipped").await, ["s/zipped"]);
    assert_eq!([site.visits_to("deep/"), site.visits_to("paper.pdf")], [1, 0]);
}

#[tokio::test]
async fn a_built_folder_is_crawled_and_cited_at_its_own_address() {
    let home = Home::new(&config("[[sites]]\nnamespace = \"s\"\npath = \"public\""));
    let links = list("Blog", &["https://a.example/blog/tea", "/blog/cake.html"]);
    home.write(
        "public/index.html",
        links.replace("</head>", "<link rel=canonical href=\"https://a.example/blog/\"></head>"),
    );
    home.write("public/tea/index.html", post("tea", "", "<a href=\"green.html\">Green</a>"));
    home.write("public/tea/green.html", post("green", "", ""));
    home.write("public/cake.html", post("cake", "", ""));
    home.write("public/README.md", "# How to build this");
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    assert_eq!(ids(&gateway).await, "s/cake s/tea s/tea/green");
    assert_eq!(
        gateway.ask("fetch", json!({"id": "s/cake"})).await["url"],
        "https://a.example/blog/cake.html"
    );
    home.write("public/cake.html", post("cake", "", "<p>Quince.</p>"));
    until("the edit", async || gateway.search("quince").await == ["s/cake"]).await;
}

#[tokio::test]
async fn notes_with_some_html_among_them_stay_notes() {
    let home = Home::new(&config("[[sites]]\nnamespace = \"s\"\npath = \"notes\""));
    home.write("notes/index.html", list("Export", &["private.html"]));
    home.write("notes/private.html", post("private", "", ""));
    home.write("notes/more.html", post("more", "", ""));
    home.write("notes/tea.md", "Tea");
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    assert_eq!(ids(&gateway).await, "s/tea");
}

#[tokio::test]
async fn a_page_is_one_post_whatever_its_addresses() {
    let site = blog(&["tea"]).await;
    site.put(
        "",
        list(
            "Blog",
            &["/print/tea/", "/tea/index.html", "/tea/?utm_source=x", "/old/", "/tea/?replyto=1", "/tea/"],
        ),
    );
    site.put("print/tea/", post("tea", "<link rel=\"canonical\" href=\"/tea/\">", "<p>Printed.</p>"));
    ["tea/index.html", "tea/?replyto=1"].iter().for_each(|path| site.put(path, post("tea", "", "")));
    site.fail(
        "old/",
        Fault::Answer { status: 301, headers: vec![("location", "/tea/".into())], body: "".into() },
    );
    let gateway = Gateway::ready(&config(&site.entry("s"))).await;
    assert_eq!(ids(&gateway).await, "s/tea");
    assert_eq!(gateway.ask("fetch", json!({"id": "s/old"})).await["id"], "s/tea");
}

#[tokio::test]
async fn robots_txt_noindex_and_forms_are_respected() {
    let site = blog(&["open", "staff", "quiet", "behind"]).await;
    site.put(
        "",
        list("Blog", &["/open/", "/staff/", "/quiet/"]).replace("<ul>", "<form action=\"/find\"></form><ul>"),
    );
    site.put("robots.txt", "User-agent: other\nDisallow: /\n\nUser-agent: *\nDisallow: /st*f/\n");
    site.put(
        "quiet/",
        post("quiet", "<meta name=\"ROBOTS\" content=\"NOINDEX,follow\">", "<a href=\"/behind/\">On</a>"),
    );
    assert_eq!(ids(&*Gateway::ready(&config(&site.entry("s"))).await).await, "s/behind s/open");
    assert_eq!([site.visits_to("staff/"), site.visits_to("find")], [0, 0]);
    let skipped = &check(&site.entry("s")).await["skipped"];
    assert_eq!((&skipped["robots"], &skipped["noindex"]), (&json!(1), &json!(1)));

    let long = format!("Disallow: /{}", "a*".repeat(5_000));
    site.put("robots.txt", format!("User-agent: PDC-Gateway/1.0\r\n{long}\r\nDisallow: /%73taff/\0\0\0"));
    assert_eq!(
        (&check(&site.entry("s")).await["skipped"]["robots"], site.visits_to("staff/")),
        (&json!(1), 0)
    );

    site.fail("robots.txt", Fault::status(503));
    let failed = check(&site.entry("s")).await;
    assert!(failed["state"] == "down" && failed["error"].to_string().contains("robots.txt"), "{failed}");
}

#[tokio::test]
async fn a_feed_is_completed_only_where_that_is_asked_for_or_safe() {
    let site = blog(&["new", "old"]).await;
    let item = format!("<item><title>New</title><link>{}/new/</link></item>", site.url);
    site.put("rss.xml", format!("<rss version=\"2.0\"><channel><title>Blog</title>{item}</channel></rss>"));
    site.put("sitemap.xml", sitemap(&site.url, &["new/", "old/"]));
    let (origin, named) =
        (format!("origin = \"{}\"\n", site.url), entry("s", &format!("{}/rss.xml", site.url)));
    for (sites, posts) in [
        (site.entry("s"), 1),
        (site.entry("s") + &origin, 2),
        (site.entry("s") + &origin + "headers = { X-Key = \"k\" }", 1),
        (site.entry("s") + &origin + "crawl = false", 1),
        (named.clone() + &origin, 1),
        (named + "crawl = true", 2),
    ] {
        let checked = check(&sites).await;
        assert_eq!((&checked["kind"], &checked["posts"]), (&json!("feed"), &json!(posts)), "{sites}");
        let warnings = checked["warnings"].to_string();
        assert_eq!(
            warnings.contains("1 more page") && warnings.contains("`crawl"),
            posts == 1,
            "{sites}{warnings}"
        );
    }

    let gateway = Gateway::ready(&config(&(site.entry("s") + &origin))).await;
    assert_eq!(ids(&gateway).await, "s/new s/old");
    site.fail("", Fault::Reset);
    gateway.reload(&config(&(site.entry("s") + &origin + "crawl = false"))).await;
    gateway.wait_for_state("s", "stale").await;
    assert_eq!(ids(&gateway).await, "s/new");
}

#[tokio::test]
async fn an_endless_calendar_ends_with_a_warning_and_real_paging_does_not() {
    let site = Site::empty().await;
    site.put("", list("Blog", &["/calendar?month=0", "/page/0/"]));
    for number in 0..1_000 {
        site.put(
            &format!("calendar?month={number}"),
            list(&format!("Month {number}"), &[format!("?month={}", number + 1)]),
        );
    }
    for number in 0..40 {
        site.put(
            &format!("page/{number}/"),
            list("Older", &[format!("/p{number}/"), format!("/page/{}/", number + 1)]),
        );
        site.put(&format!("p{number}/"), post(&format!("p{number}"), "", ""));
    }
    let checked = check(&site.entry("s")).await;
    assert_eq!(checked["posts"], 40);
    assert!(checked["warnings"].to_string().contains("without end"), "{checked}");
    assert!(site.visits().iter().filter(|visit| visit.path.starts_with("calendar")).count() < 40);
}

#[tokio::test]
async fn reaching_max_pages_and_a_broken_sitemap_are_warnings() {
    let names = numbered(12);
    let site = blog(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
    let limited = check(&(site.entry("s") + "max_pages = 5")).await;
    assert!(
        limited["posts"] == 5 && limited["warnings"].to_string().contains("`max_pages = 5`"),
        "{limited}"
    );

    site.put("orphan/", post("orphan", "", ""));
    site.put("sitemap.xml", sitemap(&site.url, &["orphan/"]).replace("</urlset>", "<url><loc>ht"));
    let cut = check(&site.entry("s")).await;
    assert!(
        cut["posts"] == 13 && cut["warnings"].to_string().contains("sitemap.xml: it is cut short"),
        "{cut}"
    );
}

#[tokio::test]
async fn an_unchanged_site_costs_three_requests_and_a_new_post_a_handful() {
    let (site, mut paths) = (blog(&["first"]).await, numbered(60));
    paths.iter().for_each(|path| site.put(path, post(path, "", "")));
    site.put("sitemap.xml", sitemap(&site.url, &paths));
    let sites = config(&site.entry("s")).replace("\"1s\"", "\"1000d\"");
    let home = Home::new(&sites);
    let cost_of_a_start = async || {
        let (before, gateway) = (site.visits().len(), Gateway::start(&home).await);
        gateway.wait_until_ready().await;
        (site.visits().len() - before, gateway.site("s").await["posts"].clone())
    };
    assert_eq!(cost_of_a_start().await.1, 61);
    assert_eq!(cost_of_a_start().await, (2, json!(61)));
    paths.push("latest".into());
    site.put("latest", post("latest", "", ""));
    site.put("sitemap.xml", sitemap(&site.url, &paths));
    assert_eq!(cost_of_a_start().await, (3, json!(62)));
}

#[tokio::test]
async fn only_the_page_itself_withdraws_a_post() {
    let site = blog(&["a", "b", "c", "d"]).await;
    site.put("sitemap.xml", sitemap(&site.url, &["a/", "b/", "c/", "d/"]));
    let gateway = Gateway::ready(&config(&site.entry("s"))).await;
    site.fail("a/", Fault::status(500));
    site.fail("b/", Fault::body(list("Blog", &["/a/"])));
    site.put("c/", page("Private", "<meta name=robots content=noindex>", "<form><input></form>"));
    site.put("", list("Blog", &["/d/"]));
    site.put("sitemap.xml", sitemap(&site.url, &["d/"]));
    until("c is gone", async || ids(&gateway).await != "s/a s/b s/c s/d").await;
    refreshes(&site, 2).await;
    assert_eq!(ids(&gateway).await, "s/a s/b s/d");
    site.fail("", Fault::status(404));
    gateway.wait_for_state("s", "stale").await;
    assert_eq!(gateway.search("about").await.len(), 3);
    site.recover();
    site.remove("d/");
    site.put("sitemap.xml", sitemap(&site.url, &["a/"]));
    until("d is gone", async || ids(&gateway).await == "s/a s/b").await;
}

#[tokio::test]
async fn a_restart_resumes_a_crawl() {
    let names = numbered(30);
    let site = blog(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
    // The rest of the site fails, which ends the step as running out of time does.
    ["p1", "p2"].iter().for_each(|start| site.fail(start, Fault::status(503)));
    let home = Home::new(&config(&site.entry("s")).replace("\"1s\"", "\"1000d\""));
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    assert_eq!(gateway.site("s").await["posts"], 8);
    gateway.kill().await;
    site.recover();
    let gateway = Gateway::start(&home).await;
    until("the rest", async || gateway.site("s").await["posts"] == 30).await;
    assert_eq!([site.visits_to("p0/"), site.visits_to("p9/")], [1, 1]);
}

#[tokio::test]
async fn a_list_that_is_broken_or_refused_is_no_reason_to_crawl() {
    for (file, fault) in [("llms.txt", Fault::status(403)), ("api/index.json", Fault::body("{\"posts\": ["))]
    {
        let site = blog(&["unlisted"]).await;
        site.fail(file, fault);
        assert_eq!(
            check(&(site.entry("s") + "headers = { X-Key = \"k\" }")).await["state"],
            "down",
            "{file}"
        );
        assert_eq!(site.visits_to("unlisted/"), 0);
    }
}

#[tokio::test]
async fn posts_and_lists_that_differ_only_in_their_queries_are_all_found() {
    let site = Site::empty().await;
    site.put("", list("Blog", &["/?paged=0"]));
    for number in 0..40 {
        let links = [format!("/?p={number}"), format!("/?tag={number}"), format!("/?paged={}", number + 1)];
        site.put(&format!("?paged={number}"), list("Older", &links));
        site.put(&format!("?tag={number}"), list("Tagged", &links[..1]));
        site.put(&format!("?p={number}"), post(&format!("p{number}"), "", ""));
    }
    assert_eq!(check(&site.entry("s")).await["posts"], 40);
}
