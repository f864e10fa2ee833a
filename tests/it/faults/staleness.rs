//! Old or partial text is never taken for the current one.

use std::io::Write;

use super::*;

const POST: &str = "api/posts/a.md";

#[tokio::test]
async fn validators_go_only_to_the_url_that_gave_them() {
    let site = Site::with_posts(&[("a", "Unused")]).await;
    site.fail("v1.md", answer(200, "etag", "\"1\"", "First"));
    site.fail("v2.md", answer(200, "etag", "\"1\"", "Second"));
    site.fail(POST, redirect("/v1.md"));
    let home = killed(Gateway::ready(&config(&site.entry("blog"))).await).await;
    let conditional = |path: &str| -> Vec<bool> {
        let visits = site.visits().into_iter().filter(|visit| visit.path == path);
        visits.map(|visit| visit.headers.contains_key("if-none-match")).collect()
    };

    // A post whose entry changes is asked for again.
    let retitle = |title| site.put_json(INDEX, &json!({"posts": [{"slug": "a", "title": title}]}));
    retitle("Again");
    let gateway = ready_in(&home).await;
    until("it is asked for again", async || conditional("v1.md") == [false, true]).await;
    site.fail(POST, redirect("/v2.md"));
    retitle("Moved");
    wait_for_text(&gateway, "blog/a", "Second").await;
    assert_eq!(conditional("v2.md"), [false]);
    assert!(!conditional(POST).contains(&true));
}

#[tokio::test]
async fn gzip_of_several_members_is_read_whole_and_half_of_one_is_refused() {
    let member = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let site = Site::with_posts(&[("a", ""), ("cut", "")]).await;
    let whole = [member("First, "), member("second.")].concat();
    site.fail("api/posts/cut.md", answer(200, "content-encoding", "gzip", whole[..whole.len() - 9].to_vec()));
    site.fail(POST, answer(200, "content-encoding", "gzip", [&whole[..], b"\n"].concat()));
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    assert_eq!(text(&gateway, "blog/a").await.unwrap(), "First, second.");
    assert!(text(&gateway, "blog/cut").await.unwrap_err().contains("gzip is broken"));
}

#[tokio::test]
async fn a_clock_that_was_set_back_stops_no_sweep() {
    let site = site_with_template("").await;
    site.put("files/extra", "Old");
    let gateway = Gateway::ready(&calm_config(&site.entry("blog"))).await;
    assert_eq!(gateway.read("pdc://blog/files/extra").await.unwrap(), "Old");
    let home = killed(gateway).await;
    let a_year_ahead =
        "UPDATE sources SET fetched_at = fetched_at + 31536000000, swept_at = swept_at + 31536000000;
        UPDATE documents SET fetched_at = fetched_at + 31536000000";
    rusqlite::Connection::open(home.path(STORE)).unwrap().execute_batch(a_year_ahead).unwrap();
    site.put(POST, "Edited");
    site.put("files/extra", "New");
    let gateway = ready_in(&home).await;
    wait_for_text(&gateway, "blog/a", "Edited").await;
    until("the file is new", async || gateway.read("pdc://blog/files/extra").await.unwrap() == "New").await;
}
