//! A cache that cannot be used is a warning, and nothing more.

use std::fs;
use std::io::{Seek, SeekFrom, Write};

use rusqlite::Connection;

use super::*;

/// A folder whose cache holds `blog/a`, all of it in the database's main file.
async fn filled_home(site: &Site) -> Home {
    let home = killed(Gateway::ready(&config(&site.entry("blog"))).await).await;
    Connection::open(home.path(STORE)).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    home
}

fn overwrite(home: &Home, at: u64, bytes: &[u8]) {
    let mut file = fs::OpenOptions::new().write(true).open(home.path(STORE)).unwrap();
    file.seek(SeekFrom::Start(at)).unwrap();
    file.write_all(bytes).unwrap();
}

async fn assert_works(home: &Home, site: &Site, warning: &str) -> Gateway {
    site.publish(&[("a", "Alpha"), ("b", "Beta")]);
    let gateway = ready_in(home).await;
    gateway.log.wait_for(warning, 1).await;
    assert_eq!(gateway.search("beta").await, ["blog/b"]);
    site.fail("", Fault::Reset);
    gateway.wait_for_state("blog", "stale").await;
    assert_eq!(text(&gateway, "blog/a").await.unwrap(), "Alpha");
    assert_eq!(text(&gateway, "blog/b").await.unwrap(), "Beta");
    site.recover();
    gateway
}

#[tokio::test]
async fn a_corrupt_cache_is_replaced_wherever_the_damage_is() {
    for at in [0, 4096] {
        let site = Site::with_posts(&[("a", "Alpha")]).await;
        let home = filled_home(&site).await;
        overwrite(&home, at, &[0xa5; 16_384]);
        assert_works(&home, &site, "the cache").await.kill().await;
        ready_in(&home).await.kill().await;
        site.fail("", Fault::Reset);
        assert_eq!(text(&*ready_in(&home).await, "blog/b").await.unwrap(), "Beta");
    }
}

#[tokio::test]
async fn damage_that_shows_later_costs_no_entry_of_an_unchanged_feed() {
    let site = Site::empty().await;
    publish_feed(&site, &[("first", "Quince jelly")]);
    let home = filled_home(&site).await;
    let bodies = "SELECT rootpage FROM sqlite_schema WHERE name = 'bodies'";
    let page: u32 =
        Connection::open(home.path(STORE)).unwrap().query_row(bodies, [], |row| row.get(0)).unwrap();
    overwrite(&home, u64::from(page - 1) * 4096, &[0xa5; 4096]);
    let gateway = ready_in(&home).await;
    until("the entry is back", async || text(&gateway, "blog/first").await.is_ok()).await;
    gateway.log.wait_for("the cache cannot be used", 1).await;
}

#[tokio::test]
async fn a_cache_that_cannot_be_created_is_kept_in_memory() {
    let site = Site::empty().await;
    let home = Home::new(&config(&site.entry("blog")));
    home.write("kept", "a file where the folder should be");
    assert_works(&home, &site, "kept in memory").await;
}

#[tokio::test]
async fn a_read_only_cache_is_still_read() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let home = filled_home(&site).await;
    // File modes do not bind root. SQLite opens a file with an unknown write version read-only for anyone.
    overwrite(&home, 18, &[3]);
    assert_works(&home, &site, "readonly").await.kill().await;
    site.fail("", Fault::Reset);
    assert_eq!(text(&*ready_in(&home).await, "blog/a").await.unwrap(), "Alpha");
}

#[tokio::test]
async fn a_newer_format_is_left_untouched() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let home = filled_home(&site).await;
    Connection::open(home.path(STORE)).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = fs::read(home.path(STORE)).unwrap();
    assert_works(&home, &site, "format 99").await.kill().await;
    assert!(fs::read(home.path(STORE)).unwrap() == before);
}

#[cfg(unix)]
#[tokio::test]
async fn a_disk_that_fills_up_loses_no_post() {
    use crate::support::request;
    let long = |word| (0..40_000).fold(format!("{word} "), |text, number| text + &format!("w{number} "));
    let (a, b) = (long("alpha"), long("beta"));
    let site = Site::with_posts(&[("a", &a), ("b", &b)]).await;
    let home = Home::new(&config(&site.entry("blog")));
    let mut process = start_under_ulimit(&home, "-f 200", &[]);
    process.log.wait_for("site blog is ready", 1).await;
    process.log.wait_for("kept in memory", 1).await;
    site.fail("", Fault::Reset);
    for (slug, word, body) in [("a", "alpha", a), ("b", "beta", b)] {
        let read = request("resources/read", json!({"uri": format!("pdc://blog/api/posts/{slug}.md")}));
        assert!(process.ask(&read).await["result"]["contents"][0]["text"] == body);
        let search = request("tools/call", json!({"name": "search", "arguments": {"query": word}}));
        until(word, async || process.ask(&search).await.to_string().contains(&format!("blog/{slug}"))).await;
    }
}
