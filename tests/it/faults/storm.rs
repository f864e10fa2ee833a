//! Many faults at once.

use std::cell::Cell;

use futures_util::future::join_all;

use super::*;

fn slugs(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("post-{number}")).collect()
}

fn body(site: usize, slug: &str) -> String {
    format!("# {slug}\n\nFrom site {site}. {}", "Some words to index. ".repeat(50))
}

fn publish(site: &Site, number: usize, posts: usize) {
    let posts: Vec<_> = slugs(posts).into_iter().map(|slug| (body(number, &slug), slug)).collect();
    site.publish(&posts.iter().map(|(body, slug)| (slug.as_str(), body.as_str())).collect::<Vec<_>>());
}

#[tokio::test]
#[ignore = "takes a minute"]
async fn twenty_failing_sites_and_a_hundred_config_rewrites_fail_no_read() {
    const POSTS: usize = 10;
    let sites = join_all((0..20).map(|_| Site::empty())).await;
    sites.iter().enumerate().for_each(|(number, site)| publish(site, number, POSTS));
    let passing = Site::with_posts(&[("a", "Alpha")]).await;
    let rewritten = |round: usize| {
        let entry = |(number, site): (usize, &Site)| {
            site.entry(&format!("s{number}")) + &format!("title = \"{round}\"\n")
        };
        let mut entries: Vec<_> = sites.iter().enumerate().map(entry).collect();
        entries.rotate_left(round % 20);
        entries.extend((round % 2 == 1).then(|| passing.entry("passing")));
        config(&entries.concat())
    };
    let gateway = Gateway::ready(&rewritten(0)).await;

    let (is_over, reads, saw_stale) = (Cell::new(false), Cell::new(0), Cell::new(false));
    let read = async |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        while !is_over.get() {
            let (number, slug) = (random.usize(..20), format!("post-{}", random.usize(..POSTS)));
            let id = format!("s{number}/{slug}");
            let read = match random.u8(..3) {
                0 => text(&gateway, &id).await,
                1 => gateway.call(&format!("s{number}__get_post"), json!({"slug": slug})).await,
                _ => {
                    let fetched = gateway.ask("fetch", json!({"id": id})).await;
                    saw_stale.set(saw_stale.get() || fetched["metadata"]["stale"] == true);
                    Ok(fetched["text"].as_str().unwrap().into())
                }
            };
            assert_eq!(read, Ok(body(number, &slug)), "{id}");
            reads.set(reads.get() + 1);
        }
    };
    let storm = async {
        let faults = [
            Fault::Hang,
            Fault::Reset,
            Fault::status(500),
            Fault::HalfBody,
            Fault::body(NOISE),
            Fault::body(ERROR_PAGE),
        ];
        let mut random = fastrand::Rng::with_seed(5);
        for round in 1..=100 {
            for _ in 0..4 {
                let number = random.usize(..20);
                sites[number].recover();
                // A changed listing has the bodies asked for again, so that they meet the faults too.
                publish(&sites[number], number, POSTS + round % 3);
                if let Some(fault) = faults.get(random.usize(..faults.len() + 2)) {
                    sites[number].fail(if random.bool() { "" } else { "api/posts/" }, fault.clone());
                }
            }
            if round % 10 == 0 {
                gateway.home.write_config("[[sites]\nbroken");
                gateway.log.wait_for("the last good config stays", round / 10).await;
            }
            gateway.reload(&rewritten(round)).await;
        }
        for (number, site) in sites.iter().enumerate() {
            site.recover();
            publish(site, number, POSTS + 4);
        }
        for number in 0..20 {
            wait_for_text(&gateway, &format!("s{number}/post-13"), &body(number, "post-13")).await;
            gateway.wait_for_state(&format!("s{number}"), "ready").await;
        }
        is_over.set(true);
    };
    tokio::join!(join_all((0..4).map(&read)), storm);
    assert!(reads.get() > 1_000 && saw_stale.get(), "{} reads", reads.get());
    assert!(!gateway.log.text().contains("panic"));
}

#[tokio::test]
#[ignore = "starts 60 gateways"]
async fn twenty_kills_during_a_first_load_each_restart_cleanly() {
    const POSTS: usize = 100;
    for round in 0..20 {
        let site = Site::empty().await;
        publish(&site, 0, POSTS);
        // The last post never comes, so the load cannot end before the kill.
        site.fail("api/posts/post-99.md", Fault::Hang);
        let gateway = Gateway::start(&Home::new(&calm_config(&site.entry("blog")))).await;
        let progress = async {
            while site.visits().len() < round * POSTS / 19 {
                tokio::task::yield_now().await;
            }
        };
        tokio::time::timeout(crate::support::PATIENCE, progress).await.unwrap();
        let mut home = killed(gateway).await;

        site.recover();
        for _ in ["with the site", "from the cache alone"] {
            let gateway = ready_in(&home).await;
            for slug in slugs(POSTS) {
                assert_eq!(
                    text(&gateway, &format!("blog/{slug}")).await,
                    Ok(body(0, &slug)),
                    "round {round}"
                );
            }
            let last = gateway.ask("search", json!({"query": "words", "offset": POSTS - 1})).await;
            assert_eq!(last["results"].as_array().unwrap().len(), 1, "round {round}");
            let log = gateway.log.text();
            assert!(!log.contains("the cache") && !log.contains("search index"), "round {round}: {log}");
            home = killed(gateway).await;
            site.fail("", Fault::Reset);
        }
    }
}
