//! Changes to the config and to sites, and what clients hear of them.

use reqwest::Method;
use serde_json::json;

use crate::support::{Events, Gateway, Home, Site, until};

#[tokio::test]
async fn a_mistake_keeps_the_last_good_config_until_it_is_mended() {
    let site = Site::with_posts(&[("one", "Text")]).await;
    let gateway = Gateway::ready(&site.entry("a")).await;
    gateway.home.write_config(&(site.entry("b") + "refersh = \"1m\""));
    gateway.log.wait_for("sites.toml:5:1", 1).await;
    assert!(gateway.log.text().contains("`refresh`"));
    std::fs::remove_file(gateway.home.path("sites.toml")).unwrap();
    gateway.log.wait_for("cannot read the config", 1).await;
    assert_eq!(gateway.call("a__get_post", json!({"slug": "one"})).await.unwrap(), "Text");

    gateway.reload(&format!("[gateway]\ncache_dir = \"elsewhere\"\n{}", site.entry("b"))).await;
    assert_eq!(gateway.call("b__get_post", json!({"slug": "one"})).await.unwrap(), "Text");
    assert!(gateway.site("a").await.is_null());
    assert!(
        gateway.log.text().contains("gateway.cache_dir needs a restart")
            && !gateway.log.text().contains("http.listen needs")
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_config_map_can_be_swapped_again_and_again() {
    use std::os::unix::fs::symlink;
    let home = Home::empty();
    let swap = |round: usize| {
        home.write(
            &format!("..{round}/sites.toml"),
            "[[resources]]\nuri = \"a:///b\"\nname = \"b\"\nfile = \"b.txt\"",
        );
        home.write(&format!("..{round}/b.txt"), round.to_string());
        symlink(format!("..{round}"), home.path("..data_tmp")).unwrap();
        std::fs::rename(home.path("..data_tmp"), home.path("..data")).unwrap();
    };
    swap(0);
    ["sites.toml", "b.txt"]
        .iter()
        .for_each(|name| symlink(format!("..data/{name}"), home.path(name)).unwrap());
    let gateway = Gateway::start(&home).await;
    for round in 1..6 {
        swap(round);
        std::fs::remove_dir_all(home.path(&format!("..{}", round - 1))).unwrap();
        until("the swap applies", async || gateway.read("a:///b").await.unwrap() == round.to_string()).await;
    }
    gateway.signal("HUP");
    gateway.log.wait_for("config reloaded", 6).await;
}

#[tokio::test]
async fn only_real_changes_are_announced_and_other_sites_are_left_alone() {
    let (site, other) =
        (Site::with_posts(&[("one", "Text")]).await, Site::with_posts(&[("one", "Text")]).await);
    let config = format!("{}{}refresh = \"1s\"\n", other.entry("other"), site.entry("blog"));
    let gateway = Gateway::ready(&config).await;
    let fetched = other.visits().len();
    let mut listener = gateway
        .listen(json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true}))
        .await;
    let get = gateway.request(Method::GET, "/mcp").header("accept", "text/event-stream");
    let mut older = Events::open(get.header("mcp-protocol-version", "2025-11-25")).await;

    gateway.reload(&format!("[gateway]\nname = \"Renamed\"\n{config}")).await;
    let polls = site.visits_to("api/index.json");
    until("two idle refreshes", async || site.visits_to("api/index.json") >= polls + 2).await;
    gateway.reload(&format!("[gateway]\nsite_tools = \"never\"\n{config}")).await;
    for events in [&mut listener, &mut older] {
        assert_eq!(events.next().await.unwrap()["method"], "notifications/tools/list_changed");
    }
    site.publish(&[("one", "Text"), ("prompt-new", "<prompt>\nHi\n</prompt>")]);
    for events in [&mut listener, &mut older] {
        assert_eq!(events.next().await.unwrap()["method"], "notifications/prompts/list_changed");
        assert_eq!(events.next().await.unwrap()["method"], "notifications/resources/list_changed");
    }
    assert_eq!(other.visits().len(), fetched);
}

#[tokio::test]
async fn a_new_manifest_is_picked_up() {
    let site = Site::with_posts(&[("one", "Text")]).await;
    site.put("api/mcp.json", "{\"mcpServers\": {}}");
    let gateway = Gateway::ready(&(site.entry("blog") + "refresh = \"1s\"")).await;
    assert_eq!(gateway.read("pdc://blog/about.md").await.unwrap_err()["code"], -32002);
    site.put("about.md", "About");
    site.put_json("api/mcp.json", &json!({"resources": [{"uri": "/about.md", "name": "About"}]}));
    until("the manifest applies", async || {
        gateway.read("pdc://blog/about.md").await.is_ok_and(|text| text == "About")
    })
    .await;
}
