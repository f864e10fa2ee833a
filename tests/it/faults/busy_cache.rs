//! A store that another program holds, or that is full, delays nothing and is tried again.

use rusqlite::Connection;

use super::*;

fn is_stored(home: &Home, text: &str) -> bool {
    let store = Connection::open(home.path(STORE)).unwrap();
    store.query_row("SELECT count(*) > 0 FROM bodies WHERE body = ?", [text], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn a_backups_open_read_keeps_no_gateway_from_writing() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let home = Home::new(&config(&site.entry("blog")));
    let gateways = [ready_in(&home).await, ready_in(&home).await, ready_in(&home).await];
    let backup = Connection::open(home.path(STORE)).unwrap();
    backup.execute_batch("BEGIN; SELECT count(*) FROM bodies").unwrap();
    // Each edit leaves text to clear from the log. Waiting 10 s for that each time would outlast the test.
    let edits = async {
        for edit in (0..6).map(|number| format!("Edit {number}")) {
            site.publish(&[("a", &edit), (&edit.replace(' ', "-"), "New")]);
            for gateway in &gateways {
                wait_for_text(gateway, "blog/a", &edit).await;
            }
            until("the edit is on disk", async || is_stored(&home, &edit)).await;
        }
    };
    tokio::time::timeout(crate::support::PATIENCE, edits).await.unwrap();
    assert!(gateways.iter().all(|gateway| !gateway.log.text().contains("the cache")));
    backup.execute_batch("COMMIT").unwrap();
    let store = home.path(STORE);
    until("the old text is gone", async || {
        !files_holding(&home, "Edit 4").iter().any(|file| file.parent() == store.parent())
    })
    .await;
}

#[tokio::test]
async fn a_store_that_was_locked_gets_what_it_missed() {
    let site = Site::with_posts(&[("a", "Alpha")]).await;
    let gateway = Gateway::ready(&config(&site.entry("blog"))).await;
    let other = Connection::open(gateway.home.path(STORE)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    site.publish(&[("a", "Alpha"), ("b", "Beta")]);
    wait_for_text(&gateway, "blog/b", "Beta").await;
    gateway.log.wait_for("kept in memory", 1).await;
    other.execute_batch("COMMIT").unwrap();
    gateway.log.wait_for("written to disk again", 1).await;
    site.fail("", Fault::Reset);
    let gateway = ready_in(&killed(gateway).await).await;
    assert_eq!(text(&gateway, "blog/a").await.unwrap(), "Alpha");
    assert_eq!(text(&gateway, "blog/b").await.unwrap(), "Beta");
}

#[cfg(unix)]
#[tokio::test]
async fn what_is_withdrawn_while_the_disk_is_full_stays_so_after_a_restart() {
    let posts = [("kept", "Stays"), ("unlisted", "Secret"), ("gone", "Secret"), ("edited", "Secret")];
    let site = Site::with_posts(&posts).await;
    // It is killed, so its log stays, and is longer than the limit below: no write to it can succeed.
    let home = killed(Gateway::ready(&config(&site.entry("blog"))).await).await;
    let http = ["--transport", "http", "--listen", "127.0.0.1:0"];
    let process = start_under_ulimit(&home, "-f 64", &http);
    let full = Client::new(&process.log.url("listening on ", "/mcp").await);
    process.log.wait_for("kept in memory", 1).await;
    site.publish(&[("kept", "Stays"), ("gone", "Secret"), ("edited", "Redacted")]);
    site.remove("api/posts/gone.md");
    wait_for_text(&full, "blog/edited", "Redacted").await;
    site.publish(&[("kept", "Stays"), ("edited", "Redacted")]);
    until("it is gone", async || text(&full, "blog/gone").await.is_err()).await;
    site.fail("", Fault::Reset);
    drop(process);

    for _ in ["first", "second"] {
        let gateway = ready_in(&home).await;
        assert_eq!(text(&gateway, "blog/kept").await.unwrap(), "Stays");
        for id in ["blog/unlisted", "blog/gone", "blog/edited"] {
            assert!(text(&gateway, id).await.is_err(), "{id}");
        }
        assert!(gateway.search("secret").await.is_empty());
        assert!(!gateway.ask("recent_posts", json!({})).await.to_string().contains("unlisted"));
        gateway.kill().await;
    }
    site.recover();
    wait_for_text(&*ready_in(&home).await, "blog/edited", "Redacted").await;
}

#[tokio::test]
async fn a_store_that_cannot_be_opened_at_first_gives_back_nothing_withdrawn() {
    for is_opened_later in [true, false] {
        let site = Site::with_posts(&[("a", "Alpha"), ("b", "Secret")]).await;
        let home = killed(Gateway::ready(&config(&site.entry("blog"))).await).await;
        Connection::open(home.path(STORE)).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        // SQLite cannot open a database whose log is a folder.
        let log = home.path(&format!("{STORE}-wal"));
        std::fs::create_dir(&log).unwrap();
        site.publish(&[("a", "Alpha")]);
        let gateway = ready_in(&home).await;
        gateway.log.wait_for("kept in memory", 1).await;
        if is_opened_later {
            std::fs::remove_dir(&log).unwrap();
            gateway.log.wait_for("written to disk again", 1).await;
        }
        gateway.kill().await;
        assert_eq!(std::fs::remove_dir(&log).is_err(), is_opened_later);
        site.fail("", Fault::Reset);
        let gateway = ready_in(&home).await;
        assert!(text(&gateway, "blog/b").await.is_err());
        assert_eq!(text(&gateway, "blog/a").await.is_ok(), is_opened_later);
        site.recover();
        wait_for_text(&gateway, "blog/a", "Alpha").await;
    }
}

#[tokio::test]
async fn an_aged_off_entry_outlasts_an_edit_that_the_store_missed() {
    let site = Site::empty().await;
    let publish = |slug: &str| {
        site.put(&format!("{slug}.md"), "First");
        let item = format!("<item><title>{slug}</title><link>{}/{slug}.md</link></item>", site.url);
        site.put(
            "rss.xml",
            format!("<rss version=\"2.0\"><channel><title>News</title>{item}</channel></rss>"),
        );
    };
    publish("old");
    let gateway = Gateway::ready(&config(&site.entry("news"))).await;
    publish("new");
    wait_for_text(&gateway, "news/new", "First").await;
    let other = Connection::open(gateway.home.path(STORE)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    site.put("old.md", "Edited");
    publish("newer");
    wait_for_text(&gateway, "news/old", "Edited").await;
    let home = killed(gateway).await;
    drop(other);
    wait_for_text(&*ready_in(&home).await, "news/old", "Edited").await;
}
