//! Nothing but a good answer replaces a good copy.

use futures_util::future::join_all;

use super::*;

fn bad_answers() -> Vec<Fault> {
    let statuses = [500, 503, 403, 204].map(Fault::status);
    let bodies =
        [Fault::body(NOISE), Fault::body(ERROR_PAGE), answer(200, "content-encoding", "gzip", "not gzip")];
    [Fault::Reset, Fault::HalfBody].into_iter().chain(statuses).chain(bodies).collect()
}

/// One site for each fault, named `s0`, `s1` and so on, behind one gateway.
async fn sites_for(faults: &[Fault], publish: impl Fn(&Site)) -> (Vec<Site>, Gateway) {
    let sites = join_all(faults.iter().map(|_| Site::empty())).await;
    sites.iter().for_each(publish);
    let entries: String = sites.iter().enumerate().map(|(at, site)| site.entry(&format!("s{at}"))).collect();
    let gateway = Gateway::ready(&config(&entries)).await;
    (sites, gateway)
}

async fn listing_outlasts_faults(publish: impl Fn(&Site), cut_short: &'static str) {
    let mut faults = bad_answers();
    faults.extend([Fault::status(404), Fault::body(""), Fault::body("Bad gateway"), Fault::body(cut_short)]);
    let (sites, gateway) = sites_for(&faults, publish).await;
    sites.iter().zip(&faults).for_each(|(site, fault)| site.fail("", fault.clone()));
    for at in 0..sites.len() {
        gateway.wait_for_state(&format!("s{at}"), "stale").await;
    }
    let gateway = ready_in(&killed(gateway).await).await;
    for (at, fault) in faults.iter().enumerate() {
        assert_eq!(
            text(&gateway, &format!("s{at}/a")).await.as_deref().map(str::trim),
            Ok("Alpha"),
            "{fault:?}"
        );
        assert!(gateway.site(&format!("s{at}")).await["error"].is_string(), "{fault:?}");
    }
    sites.iter().for_each(Site::recover);
    for at in 0..sites.len() {
        gateway.wait_for_state(&format!("s{at}"), "ready").await;
    }
}

#[tokio::test]
async fn an_index_outlasts_every_fault() {
    listing_outlasts_faults(|site| site.publish(&[("a", "Alpha")]), r#"{"posts": [{"slug": "#).await;
}

#[tokio::test]
async fn an_llms_txt_outlasts_every_fault() {
    let publish = |site: &Site| {
        site.put("a.md", "Alpha");
        site.put("llms.txt", "# Docs\n\n## Pages\n\n- [A](a.md)\n");
    };
    listing_outlasts_faults(publish, "# Docs\n\n## Pages\n\n- [A](a.").await;
}

#[tokio::test]
async fn a_feed_outlasts_every_fault() {
    let cut_short = "<feed xmlns=\"http://www.w3.org/2005/Atom\"><title>Notes</title><entry><id>ur";
    listing_outlasts_faults(|site| publish_feed(site, &[("a", "Alpha")]), cut_short).await;
}

#[tokio::test]
async fn a_body_outlasts_every_fault_and_its_edit_arrives_afterwards() {
    let faults = bad_answers();
    let (sites, gateway) = sites_for(&faults, |site| site.publish(&[("a", "Alpha")])).await;
    for (site, fault) in sites.iter().zip(&faults) {
        site.fail("api/posts/a.md", fault.clone());
        site.publish(&[("a", "Edited"), ("b", "Beta")]);
    }
    for (at, (site, fault)) in sites.iter().zip(&faults).enumerate() {
        until("the body is asked for", async || site.visits_to("api/posts/a.md") > 1).await;
        wait_for_text(&gateway, &format!("s{at}/b"), "Beta").await;
        assert_eq!(text(&gateway, &format!("s{at}/a")).await.as_deref(), Ok("Alpha"), "{fault:?}");
    }
    sites.iter().for_each(Site::recover);
    // A 403 or a 204 is the site's settled answer, and waits for the sweep.
    for (at, fault) in faults.iter().enumerate() {
        if !matches!(fault, Fault::Answer { status: 403 | 204, .. }) {
            wait_for_text(&gateway, &format!("s{at}/a"), "Edited").await;
        }
    }
}

#[tokio::test]
async fn a_listed_json_or_binary_file_outlasts_garbage() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let listed =
        |path, mime_type| json!({"uri": format!("{}/{path}", site.url), "name": path, "mimeType": mime_type});
    let resources = [listed("tags.json", "application/json"), listed("logo.png", "image/png")];
    site.put_json("api/mcp.json", &json!({"resources": resources}));
    site.put("tags.json", "[1, 2]");
    site.put("logo.png", "PNG");
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    site.put("tags.json", "[1, ");
    site.put("logo.png", ERROR_PAGE);
    site.publish(&[("b", "Beta")]);
    tokio::join!(wait_for_visits(&site, "tags.json", 2), wait_for_visits(&site, "logo.png", 2));
    assert_eq!(gateway.read("pdc://blog/tags.json").await.unwrap(), "[1, 2]");
    let logo = gateway.result("resources/read", json!({"uri": "pdc://blog/logo.png"})).await;
    assert_eq!(logo["contents"][0]["blob"], "UE5H");
}

#[tokio::test]
async fn a_page_that_may_not_be_deployed_yet_is_asked_for_once_more() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    site.put_json(INDEX, &json!({"posts": [{"slug": "a", "title": "A"}, {"slug": "b", "title": "B"}]}));
    until("the page is asked for twice", async || site.visits_to("api/posts/b.md") >= 2).await;
    wait_for_visits(&site, INDEX, 2).await;
    // No sweep has come yet, and a link that stays dead is left alone.
    assert_eq!((site.visits_to("api/posts/a.md"), site.visits_to("api/posts/b.md")), (2, 2));
    assert!(text(&gateway, "blog/b").await.is_err());
}

#[tokio::test]
async fn a_hanging_site_delays_no_other() {
    let (hanging, well) = (Site::empty().await, Site::with_posts(&[("a", "Alpha")]).await);
    hanging.fail("", Fault::Hang);
    let gateway =
        Gateway::start(&Home::new(&config(&(hanging.entry("hanging") + &well.entry("well"))))).await;
    assert_eq!(text(&gateway, "well/a").await.unwrap(), "Alpha");
    well.publish(&[("b", "Beta")]);
    wait_for_text(&gateway, "well/b", "Beta").await;
    assert_eq!(gateway.site("hanging").await["state"], "loading");
}
