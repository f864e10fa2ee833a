//! Sites that share a host.

use super::*;
use crate::support::entry;

#[tokio::test]
async fn sites_that_hang_leave_their_neighbour_a_way_in() {
    let host = Site::with_posts(&[("a", "Alpha")]).await;
    let mut entries = host.entry("good");
    for name in ["one", "two", "three"] {
        let posts: Vec<_> = (0..9).map(|slug| json!({"slug": slug.to_string(), "title": "Post"})).collect();
        host.put_json(&format!("{name}/{INDEX}"), &json!({"posts": posts}));
        host.fail(&format!("{name}/api/posts/"), Fault::Hang);
        entries += &entry(name, &format!("{}/{name}", host.url));
    }
    let gateway = Gateway::start(&Home::new(&config(&entries))).await;
    let hanging = || host.visits().into_iter().filter(|visit| visit.path.contains("/api/posts/"));
    until("every slot hangs", async || hanging().count() >= 6).await;
    host.publish(&[("a", "Alpha"), ("b", "Beta")]);
    wait_for_text(&gateway, "good/b", "Beta").await;
    let waited = hanging().next().unwrap().at.elapsed();
    assert!(waited.as_secs() < 29, "the neighbour got in only once a fetch had timed out");
}
