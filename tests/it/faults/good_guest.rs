//! What a site sees of the gateway.

use std::time::Duration;

use futures_util::future::join_all;

use super::*;

const POST: &str = "api/posts/a.md";

/// The times between the requests for a file, from its `first` on. Load can only make them longer.
fn gaps(site: &Site, path: &str, first: usize) -> Vec<Duration> {
    let times: Vec<_> =
        site.visits().iter().filter(|visit| visit.path == path).map(|visit| visit.at).collect();
    times[first..].windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[tokio::test]
async fn an_unchanged_site_costs_at_most_three_conditional_requests_also_after_a_restart() {
    let (pdc, llms, feed) = (site_with_template("").await, Site::empty().await, Site::empty().await);
    llms.put("llms.txt", "# Docs\n\n## Pages\n\n- [A](a.md)\n");
    llms.put("a.md", "Alpha");
    publish_feed(&feed, &[("a", "Alpha")]);
    let entries = pdc.entry("pdc") + &llms.entry("llms") + &feed.entry("feed");
    let home = killed(Gateway::ready(&calm_config(&entries)).await).await;

    let before = [&pdc, &llms, &feed].map(|site| (site, site.visits().len()));
    let _gateway = ready_in(&home).await;
    for (site, before) in before {
        let visits = &site.visits()[before..];
        assert!((1..=3).contains(&visits.len()), "{} requests", visits.len());
        for visit in visits {
            assert!(visit.headers.contains_key("if-none-match"), "{}", visit.path);
            assert!(visit.headers["user-agent"].to_str().unwrap().starts_with("pdc-gateway/"));
            assert!(visit.headers["accept-encoding"].to_str().unwrap().contains("gzip"));
        }
    }
}

#[tokio::test]
async fn bodies_are_revalidated_when_the_listing_changes_and_not_at_each_refresh() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    wait_for_visits(&site, INDEX, 2).await;
    assert_eq!(site.visits_to(POST), 1);
    site.publish(&[("a", "Edited"), ("b", "Beta")]);
    wait_for_text(&gateway, "blog/a", "Edited").await;
    assert!(
        site.visits().iter().rfind(|visit| visit.path == POST).unwrap().headers.contains_key("if-none-match")
    );
}

#[tokio::test]
async fn last_modified_is_sent_back() {
    let (site, date) = (Site::empty().await, "Mon, 01 Jan 2024 00:00:00 GMT");
    site.fail(INDEX, answer(200, "last-modified", date, r#"{"posts": [{"slug": "a", "title": "A"}]}"#));
    let _gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    wait_for_visits(&site, INDEX, 1).await;
    assert_eq!(
        site.visits().iter().rfind(|visit| visit.path == INDEX).unwrap().headers["if-modified-since"],
        date
    );
}

#[tokio::test]
#[ignore = "waits 20 s for a sweep"]
async fn an_edit_that_shows_in_no_listing_arrives_with_the_sweep() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    site.put(POST, "Quince");
    wait_for_text(&gateway, "blog/a", "Quince").await;
    until("it is searchable", async || gateway.search("quince").await == ["blog/a"]).await;
    assert_eq!(site.visits_to(POST), 2);
}

#[tokio::test]
async fn a_failing_site_is_asked_ever_more_rarely_and_comes_back_without_a_restart() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    site.fail("", Fault::status(500));
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    until("three tries", async || site.visits_to(INDEX) >= 3).await;
    site.recover();
    wait_for_text(&gateway, "blog/a", "Alpha").await;
    for (gap, least) in gaps(&site, INDEX, 0).into_iter().zip([750, 1_500, 3_000]) {
        assert!(gap.as_millis() >= least, "{gap:?}");
    }
}

#[tokio::test]
async fn retry_after_holds_back_the_listing_and_readers_too() {
    let site = site_with_template("").await;
    site.put("files/extra", "Extra");
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    site.fail(INDEX, answer(429, "retry-after", "3", ""));
    gateway.wait_for_state("blog", "stale").await;
    let refused = site.visits().into_iter().rfind(|visit| visit.path == INDEX).unwrap();
    site.recover();
    assert_eq!(text(&gateway, "blog/a").await.unwrap(), "Alpha");
    until("the file is read", async || gateway.read("pdc://blog/files/extra").await.is_ok()).await;
    gateway.wait_for_state("blog", "ready").await;
    for visit in site.visits().iter().filter(|visit| visit.at > refused.at) {
        assert!(visit.at - refused.at >= Duration::from_secs(3), "{}", visit.path);
    }
}

#[tokio::test]
async fn a_pages_retry_after_may_be_a_date() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    site.fail(POST, answer(503, "retry-after", "Fri, 01 Jan 2100 00:00:00 GMT", ""));
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    assert!(text(&gateway, "blog/a").await.unwrap_err().contains("503"));
    wait_for_visits(&site, INDEX, 3).await;
    assert_eq!(site.visits_to(POST), 1);
}

#[tokio::test]
async fn two_hundred_clients_asking_for_one_cold_page_cause_one_fetch() {
    let site = site_with_template("").await;
    site.put("files/cold", "Cold");
    site.fail("files/", Fault::Hang);
    let gateway = Gateway::ready(&calm_config(&site.entry("blog"))).await;
    let reads = join_all((0..200).map(|_| gateway.read("pdc://blog/files/cold")));
    let release = async {
        until("the fetch", async || site.visits_to("files/cold") > 0).await;
        gateway.result("ping", json!({})).await;
        site.recover();
    };
    assert!(tokio::join!(reads, release).0.iter().all(|read| read.as_deref() == Ok("Cold")));
    assert_eq!(site.visits_to("files/cold"), 1);
}

#[tokio::test]
async fn a_missing_template_url_is_asked_for_once_however_the_host_says_so() {
    let site = site_with_template("").await;
    site.fail("files/forbidden", Fault::status(403));
    site.fail("files/catch-all", Fault::body(ERROR_PAGE));
    let gateway = Gateway::ready(&calm_config(&site.entry("blog"))).await;
    for path in ["files/missing", "files/forbidden", "files/catch-all"] {
        for _ in 0..5 {
            assert!(gateway.read(&format!("pdc://blog/{path}")).await.is_err());
        }
        assert_eq!(site.visits_to(path), 1, "{path}");
    }
}

#[tokio::test]
async fn a_host_gets_six_fetches_at_once_and_the_queue_for_it_is_bounded() {
    use futures_util::StreamExt;
    let site = site_with_template("").await;
    site.fail("files/", Fault::Hang);
    let gateway = Gateway::ready(&calm_config(&site.entry("blog"))).await;
    let read = async |number| gateway.read(&format!("pdc://blog/files/{number}")).await;
    let mut reads: futures_util::stream::FuturesUnordered<_> = (0..257).map(&read).collect();
    assert!(reads.next().await.unwrap().unwrap_err().to_string().contains("limit of 256 pages"));
    let asked = || site.visits().iter().filter(|visit| visit.path.starts_with("files/")).count();
    until("six fetches", async || asked() >= 6).await;
    assert_eq!(text(&gateway, "blog/a").await.unwrap(), "Alpha");
    assert_eq!(asked(), 6);
}
