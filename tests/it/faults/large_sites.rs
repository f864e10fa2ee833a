//! The limits on what a site sends.

use std::io::Write;

use super::*;

/// 1 GiB of spaces, as gzip. The first MiB's blocks are repeated, which is quicker than compressing it all.
fn gzip_bomb() -> Fault {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    let [first, next] = [(); 2].map(|()| {
        encoder.write_all(&vec![b' '; MIB]).unwrap();
        encoder.flush().unwrap();
        std::mem::take(encoder.get_mut())
    });
    answer(200, "content-encoding", "gzip", [first, next.repeat(1023)].concat())
}

#[tokio::test]
async fn an_endless_body_and_a_gzip_bomb_are_refused_in_bounded_memory() {
    for fault in [Fault::Endless(vec![b' '; 64 * 1024].into()), gzip_bomb()] {
        let (listing, page) = (Site::empty().await, Site::with_posts(&[("a", "Alpha"), ("b", "Beta")]).await);
        listing.fail("", fault.clone());
        page.fail("api/posts/a.md", fault);
        let gateway = Gateway::ready(&calm_config(&(listing.entry("listing") + &page.entry("page")))).await;
        let error = gateway.site("listing").await["error"].to_string();
        assert!(error.contains("limit of 32 MiB"), "{error}");
        assert!(text(&gateway, "page/a").await.unwrap_err().contains("limit of 8 MiB"));
        assert_eq!(text(&gateway, "page/b").await.unwrap(), "Beta");
        assert_peak_below(gateway.pid(), 400);
    }
}

#[tokio::test]
async fn deep_html_is_refused_and_the_other_pages_are_served() {
    let site = Site::empty().await;
    site.put("llms.txt", "# Docs\n\n## Pages\n\n- [Deep](deep.html)\n- [Fine](fine.html)\n");
    site.put("deep.html", format!("<html><body>{}Text", "<div>".repeat(100_000)));
    site.put("fine.html", format!("<html><body>{}Text", "<div>".repeat(250)));
    let gateway = Gateway::ready(&calm_config(&site.entry("docs"))).await;
    assert!(text(&gateway, "docs/deep").await.unwrap_err().contains("limit of 256"));
    assert_eq!(text(&gateway, "docs/fine").await.unwrap(), "Text\n");
}

#[tokio::test]
async fn a_site_with_too_many_posts_is_refused() {
    let site = Site::empty().await;
    let posts: Vec<_> = (0..50_001).map(|number| format!(r#"{{"slug":"{number}","title":"T"}}"#)).collect();
    site.put(INDEX, format!(r#"{{"posts":[{}]}}"#, posts.join(",")));
    let gateway = Gateway::ready(&calm_config(&site.entry("blog"))).await;
    let error = gateway.site("blog").await["error"].to_string();
    assert!(error.contains("limit of 50000 posts"), "{error}");
}

#[tokio::test]
async fn a_directory_with_too_many_sites_is_refused() {
    let hub = Site::empty().await;
    let outline = |number| format!("<outline text=\"A\" htmlUrl=\"{}/{number}/\"/>", hub.url);
    hub.put(
        "roll.opml",
        format!("<opml><body>{}</body></opml>", (0..10_001).map(outline).collect::<String>()),
    );
    let gateway =
        Gateway::ready(&calm_config(&format!("[[directories]]\nurl = \"{}/roll.opml\"", hub.url))).await;
    gateway.log.wait_for("limit of 10000 sites", 1).await;
}

#[tokio::test]
#[ignore = "waits out the 30 s of a fetch"]
async fn a_byte_a_second_ends_at_the_time_limit() {
    let (listing, page) = (Site::empty().await, site_with_template("").await);
    listing.fail("", Fault::Trickle);
    page.fail("files/", Fault::Trickle);
    let gateway =
        Gateway::start(&Home::new(&calm_config(&(listing.entry("listing") + &page.entry("page"))))).await;
    assert!(gateway.read("pdc://page/files/slow").await.unwrap_err().to_string().contains("limit of 30 s"));
    gateway.wait_for_state("listing", "down").await;
    assert!(gateway.site("listing").await["error"].to_string().contains("limit of 30 s"));
}

#[tokio::test]
#[ignore = "waits out the 5 s to connect"]
async fn a_handshake_that_never_ends_meets_the_limit_to_connect() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", silent.local_addr().unwrap());
    let root = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let home =
        Home::new(&calm_config(&format!("ca_file = \"root.pem\"{}", crate::support::entry("blog", &url))));
    home.write("root.pem", root.cert.pem());
    let error = ready_in(&home).await.site("blog").await["error"].to_string();
    assert!(error.contains("limit of 5 s"), "{error}");
}
