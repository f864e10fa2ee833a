//! The last good copy: across restarts, among processes, and once a site withdraws something.

use futures_util::future::join_all;

use super::*;
use crate::support::{Stdio, field, request};

#[tokio::test]
async fn a_start_with_no_network_serves_everything_as_stale() {
    let (blog, notes) = (site_with_template("").await, Site::empty().await);
    blog.put("files/extra", "Extra");
    publish_feed(&notes, &[("first", "Quince jelly")]);
    let gateway = Gateway::ready(&config(&(blog.entry("blog") + &notes.entry("notes")))).await;
    gateway.read("pdc://blog/files/extra").await.unwrap();
    let listed = gateway.result("resources/list", json!({})).await;
    let home = killed(gateway).await;

    // One never answers, and the other refuses connections.
    blog.fail("", Fault::Hang);
    drop(notes);
    let gateway = Gateway::start(&home).await;
    assert_eq!(text(&gateway, "blog/a").await.unwrap(), "Alpha");
    assert_eq!(gateway.read("pdc://blog/files/extra").await.unwrap(), "Extra");
    assert_eq!(gateway.result("resources/list", json!({})).await, listed);
    let found = gateway.ask("search", json!({"query": "quince"})).await;
    assert_eq!(field(&found["results"], "id"), ["notes/first"]);
    assert_eq!(found["notes"], json!(["Results may be incomplete: `blog`, `notes` are stale."]));
    let sites = gateway.ask("list_sites", json!({})).await;
    assert!(sites["notes"].to_string().contains("Site `blog` is stale: its copy is"), "{sites}");
    let metadata = &gateway.ask("fetch", json!({"id": "blog/a"})).await["metadata"];
    assert!(metadata["stale"] == true && metadata["fetched_at"].is_string(), "{metadata}");

    blog.recover();
    gateway.wait_for_state("blog", "ready").await;
}

#[tokio::test]
async fn a_process_that_lives_for_one_request_gets_past_an_old_copy() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let home = killed(Gateway::ready(&config(&(site.entry("blog") + "refresh = \"1s\""))).await).await;
    site.publish(&[("a", "Alpha"), ("b", "Beta")]);
    until("a new process has the new post", async || {
        let mut gateway = Stdio::start(&home, &[]);
        gateway.send(&request("tools/call", json!({"name": "get_post", "arguments": {"slug": "b"}}))).await;
        gateway.finish().await.0[0]["result"]["content"][0]["text"] == "Beta"
    })
    .await;
}

#[tokio::test]
async fn a_copy_past_max_stale_is_not_served_until_the_site_is_back() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let mut gateway = Gateway::ready(&config(&format!("max_stale = \"2s\"{}", site.entry("blog")))).await;
    site.fail("", Fault::status(500));
    for _ in ["running", "restarted"] {
        gateway.wait_for_state("blog", "down").await;
        assert!(text(&gateway, "blog/a").await.unwrap_err().contains("max_stale"));
        assert!(gateway.search("alpha").await.is_empty());
        gateway = ready_in(&killed(gateway).await).await;
    }
    site.recover();
    wait_for_text(&gateway, "blog/a", "Alpha").await;
}

#[cfg(unix)]
#[tokio::test]
async fn the_cache_is_private_and_holds_no_secret() {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let gateway = Gateway::ready(&config(&(site.entry("blog") + "headers = { X-Key = \"hunter2\" }"))).await;
    let inside = std::fs::read_dir(gateway.home.path("kept")).unwrap().map(|entry| entry.unwrap().path());
    for path in inside.chain([gateway.home.path("kept"), gateway.home.path(STORE)]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    assert!(files_holding(&gateway.home, "hunter2").is_empty());
}

#[tokio::test]
async fn stdio_processes_share_one_folder_and_leave_other_configs_copies() {
    let (blog, other) =
        (Site::with_posts(&[("a", "Alpha")]).await, Site::with_posts(&[("a", "Other")]).await);
    let home = Home::new(&config(&blog.entry("blog")));
    home.write("other.toml", config(&other.entry("blog")));
    let session = async |(file, word): (&str, &str)| {
        let mut process = Stdio::start(&home, &["-c", file]);
        let search = request("tools/call", json!({"name": "search", "arguments": {"query": word}}));
        until("the post is found", async || process.ask(&search).await.to_string().contains("blog/a")).await;
        let read = process.ask(&request("resources/read", json!({"uri": "pdc://blog/api/posts/a.md"}))).await;
        assert_eq!(read["result"]["contents"][0]["text"], word);
        assert!(!process.log.text().contains("the cache"), "{}", process.log.text());
        assert!(process.finish().await.1.success());
    };
    let sessions = [("sites.toml", "Alpha"), ("other.toml", "Other")].repeat(3);
    join_all(sessions.iter().copied().map(&session)).await;
    blog.fail("", Fault::Reset);
    other.fail("", Fault::Reset);
    join_all(sessions.iter().copied().map(&session)).await;
}

#[tokio::test]
async fn a_copy_that_another_process_deleted_is_fetched_again() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    let store = rusqlite::Connection::open(gateway.home.path(STORE)).unwrap();
    store
        .execute_batch("DELETE FROM bodies; UPDATE documents SET state = 'missing', digest = 1, etag = NULL")
        .unwrap();
    assert!(text(&gateway, "blog/a").await.is_err());
    site.publish(&[("a", "Alpha"), ("b", "Beta")]);
    wait_for_text(&gateway, "blog/a", "Alpha").await;
}

#[tokio::test]
async fn a_copy_belongs_to_its_source_and_not_to_its_namespace() {
    let (old, new) = (Site::with_posts(&[("a", "Alpha")]).await, Site::with_posts(&[("a", "Beta")]).await);
    let mut gateway = Gateway::ready(&config(&old.entry("blog"))).await;
    assert_eq!(text(&gateway, "blog/a").await.unwrap(), "Alpha");
    old.fail("", Fault::Reset);
    new.fail("", Fault::Reset);
    gateway.reload(&config(&new.entry("blog"))).await;
    for _ in ["reloaded", "restarted"] {
        assert!(text(&gateway, "blog/a").await.is_err());
        assert!(gateway.search("alpha").await.is_empty());
        gateway = ready_in(&killed(gateway).await).await;
    }
    gateway.reload(&config(&(new.entry("blog") + &old.entry("renamed")))).await;
    assert_eq!(text(&gateway, "renamed/a").await.unwrap(), "Alpha");
    new.recover();
    wait_for_text(&gateway, "blog/a", "Beta").await;
}

#[tokio::test]
async fn withdrawn_text_leaves_every_file_of_the_cache() {
    let secrets =
        [("unlisted", "zq81xv7w"), ("gone", "k3j9pm2y"), ("locked", "w5t0hb6n"), ("edited", "f4r8dc1u")];
    // So many others that the index has no reason of its own to rewrite its files.
    let others: Vec<_> = (0..40).map(|number| format!("other-{number}")).collect();
    let posts: Vec<_> = others.iter().map(|slug| (slug.as_str(), "Stays")).chain(secrets).collect();
    let site = Site::with_posts(&posts).await;
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    for (_, secret) in secrets {
        assert!(files_holding(&gateway.home, secret).len() > 1, "the store and the index have {secret}");
    }

    site.remove("api/posts/gone.md");
    site.put("api/posts/edited.md", "Redacted");
    let listed = posts.iter().filter(|(slug, _)| *slug != "unlisted");
    let listed: Vec<_> = listed
        .map(|(slug, _)| json!({"slug": slug, "title": format!("Title of {slug}"), "encrypted": *slug == "locked"}))
        .collect();
    site.put_json(INDEX, &json!({"posts": listed}));
    for (slug, secret) in secrets {
        until(&format!("{slug} has left the cache"), async || {
            files_holding(&gateway.home, secret).is_empty()
        })
        .await;
        assert!(gateway.search(secret).await.is_empty());
    }
    assert_eq!(text(&gateway, "blog/edited").await.unwrap(), "Redacted");
    assert!(text(&gateway, "blog/gone").await.is_err());
}

#[tokio::test]
async fn an_entry_that_aged_off_its_feed_survives_restarts_and_leaves_with_its_page() {
    let site = Site::empty().await;
    publish_feed(&site, &[("first", "Medlar cheese")]);
    let gateway = Gateway::ready(&config(&site.entry("notes"))).await;
    publish_feed(&site, &[("second", "Quince jelly")]);
    until("the new entry", async || text(&gateway, "notes/second").await.is_ok()).await;

    let gateway = ready_in(&killed(gateway).await).await;
    site.fail("first.html", Fault::status(500));
    publish_feed(&site, &[("third", "Sloe gin")]);
    until("the new entry", async || text(&gateway, "notes/third").await.is_ok()).await;
    wait_for_visits(&site, "first.html", 1).await;
    assert!(text(&gateway, "notes/first").await.unwrap().contains("Medlar cheese"));
    assert_eq!(gateway.search("medlar").await, ["notes/first"]);

    site.remove("first.html");
    site.recover();
    until("it has left the cache", async || files_holding(&gateway.home, "Medlar").is_empty()).await;
    let gateway = ready_in(&killed(gateway).await).await;
    assert!(text(&gateway, "notes/first").await.is_err());
    assert!(text(&gateway, "notes/second").await.is_ok());
}

#[tokio::test]
async fn a_directorys_members_outlast_its_outage_and_a_restart() {
    let (hub, member) = (Site::empty().await, Site::with_posts(&[("a", "Alpha")]).await);
    hub.put(
        "roll.opml",
        format!("<opml><body><outline text=\"A\" htmlUrl=\"{}\"/></body></opml>", member.url),
    );
    let directory = format!("[[directories]]\nurl = \"{}/roll.opml\"\nallow_private = true", hub.url);
    let gateway = Gateway::ready(&config(&directory)).await;
    let found = gateway.search("alpha").await;
    hub.fail("", Fault::body(ERROR_PAGE));
    member.fail("", Fault::Reset);
    let gateway = ready_in(&killed(gateway).await).await;
    assert_eq!(text(&gateway, &found[0]).await.unwrap(), "Alpha");
}
