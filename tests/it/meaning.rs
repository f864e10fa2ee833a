//! Search by meaning, with a mock server for a model. benches/relevance.py measures the real one.

#[path = "../../src/model/tests/tiny.rs"]
mod tiny;

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::embeddings::{Behaviour, Embeddings, KEY};
use crate::support::{Client, Fault, Gateway, Home, Site, command, field, run, until};

const SITE: &str = "[[sites]]\nnamespace = \"s\"\npath = \"site\"\n";
const POSTS: [(&str, &str); 3] = [
    (
        "ride",
        "---\ntags: [out]\n---\n# Sunday\n\n## Lunch\n\nSoup.\n\n## Repairs\n\nOil the bicycle chain.\n",
    ),
    ("bake", "# 周末\n\n## 做法\n\n烤面包要有耐心。\n"),
    ("pay", "# Contract\n\nThe salary is paid monthly.\n"),
];

fn home_with(model: &Embeddings, posts: &[(&str, &str)]) -> Home {
    let home = Home::new(&format!("{}{SITE}", model.table()));
    posts.iter().for_each(|(slug, text)| home.write(&format!("site/{slug}.md"), text));
    home
}

async fn wait_until_embedded(gateway: &Client, site: &str) {
    until("it is embedded", async || gateway.site(site).await["embedded"] == 1.0).await;
}

async fn embedded(home: &Home) -> Gateway {
    let gateway = Gateway::start(home).await;
    wait_until_embedded(&gateway, "s").await;
    gateway.wait_until_ready().await;
    gateway
}

async fn ids(gateway: &Client, arguments: Value) -> Vec<String> {
    field(&gateway.ask("search", arguments).await["results"], "id").into_iter().map(Into::into).collect()
}

async fn notes(gateway: &Client, query: &str) -> String {
    gateway.ask("search", json!({"query": query})).await["notes"].to_string()
}

fn stored_vectors(home: &Home) -> i64 {
    let database =
        rusqlite::Connection::open(home.path("cache/pdc-gateway/vectors-v1/vectors.sqlite3")).unwrap();
    database.query_row("SELECT count(*) FROM vectors", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn a_post_in_other_words_or_another_language_is_found_with_its_section() {
    let model = Embeddings::start().await;
    let gateway = embedded(&home_with(&model, &POSTS)).await;
    for (query, id, section, snippet) in [
        ("自行车", "s/ride", "repairs", "Oil the bicycle chain."),
        ("a good loaf", "s/bake", "做法", "烤面包要有耐心。"),
    ] {
        let found = gateway.ask("search", json!({"query": query})).await;
        let hit = &found["results"][0];
        assert_eq!((field(&found["results"], "id"), &found["notes"]), (vec![id], &json!([])));
        assert_eq!((&hit["section"], &hit["match"]), (&json!(section), &json!("strong")));
        assert!(hit["snippet"].as_str().unwrap().ends_with(snippet), "{hit}");
    }
    assert_eq!(ids(&gateway, json!({"query": "bike monthly"})).await, ["s/ride", "s/pay"]);
    assert_eq!(ids(&gateway, json!({"query": "bike monthly", "mode": "meaning"})).await, ["s/ride"]);
    model.take();
    assert_eq!(ids(&gateway, json!({"query": "bike monthly", "mode": "words"})).await, ["s/pay"]);
    assert_eq!(model.take(), [""; 0]);
    let wrong = gateway.call("search", json!({"query": "bike", "mode": "both"})).await;
    assert_eq!(wrong.unwrap_err(), "`mode` must be auto, words or meaning.");
}

#[tokio::test]
async fn quotes_identifiers_error_messages_and_filters_stay_exact() {
    let model = Embeddings::start().await;
    let log = "# Log\n\nAbout bread, a bike and wages. It said: socket is not connected. Set max_idle_ms.\n";
    let near = "# Network\n\nIs a socket connected? Max is idle for some ms. Why set it?\n";
    let gateway = embedded(&home_with(&model, &[POSTS[0], POSTS[1], ("log", log), ("near", near)])).await;
    assert_eq!(gateway.search("connected socket").await[0], "s/near");
    for query in ["socket is not connected", "why set max_idle_ms on a socket", "max_idle_ms"] {
        assert_eq!(gateway.search(query).await[0], "s/log", "{query}");
    }
    assert_eq!(gateway.search("BREAD_404").await, ["s/log"]);
    for mode in ["auto", "meaning"] {
        assert_eq!(ids(&gateway, json!({"query": "loaf \"oil the\"", "mode": mode})).await, ["s/ride"]);
        for (name, value) in [("tag", "out"), ("path", "ride")] {
            assert_eq!(
                ids(&gateway, json!({"query": "自行车 面包", "mode": mode, name: value})).await,
                ["s/ride"]
            );
        }
        assert_eq!(ids(&gateway, json!({"query": "自行车", "mode": mode, "since": "2020"})).await, [""; 0]);
    }
}

#[tokio::test]
async fn pages_join_to_one_ranking() {
    let model = Embeddings::start().await;
    let home = home_with(&model, &[]);
    for number in 0..130 {
        let words = ["bike", "trip", "trip bike bread"][number % 3];
        home.write(&format!("site/{number}.md"), format!("{words} {}", "and ".repeat(number)));
    }
    let (gateway, mut paged) = (embedded(&home).await, Vec::new());
    for offset in (0..140).step_by(7) {
        paged.extend(ids(&gateway, json!({"query": "自行车 trip", "limit": 7, "offset": offset})).await);
    }
    assert_eq!((paged.len(), paged.iter().collect::<HashSet<_>>().len()), (130, 130));
    assert_eq!(ids(&gateway, json!({"query": "自行车 trip", "limit": 50})).await, paged[..50]);
}

#[tokio::test]
async fn a_site_that_the_caller_cannot_see_has_no_effect() {
    let model = Embeddings::start().await;
    let home = home_with(&model, &POSTS);
    let gateway = embedded(&home).await;
    let query = json!({"query": "wages for a bike, monthly"});
    let before = gateway.ask("search", query.clone()).await;

    (0..60).for_each(|number| home.write(&format!("hr/{number}.md"), "Monthly wages for a bike."));
    home.write("hr/slow.md", "# Slow\n\nMarmalade");
    model.set(Behaviour::HangsOn("Marmalade"));
    let access = "[auth]\nanonymous = true\n[[clients]]\nname = \"hr\"\ntoken = \"a-long-enough-token\"\ngroups = [\"hr\"]\n";
    let hr = "[[sites]]\nnamespace = \"hr\"\npath = \"hr\"\nallow = [\"hr\"]\n";
    gateway.reload(&format!("{}{access}{SITE}{hr}", model.table())).await;
    let member = gateway.with_token("a-long-enough-token");
    until("it is under way", async || member.site("hr").await["embedded"].as_f64() > Some(0.5)).await;
    assert_eq!(gateway.ask("search", query.clone()).await, before);
    model.set(Behaviour::Works);
    wait_until_embedded(&member, "hr").await;
    assert_eq!(gateway.ask("search", query.clone()).await, before);
    assert!(ids(&member, query).await[0].starts_with("hr/"));
}

#[tokio::test]
async fn all_sites_titles_come_first_and_meanwhile_search_says_what_is_missing() {
    let model = Embeddings::start().await;
    let home = home_with(&model, &POSTS);
    home.write_config(&format!("{}{SITE}[[sites]]\nnamespace = \"t\"\npath = \"other\"\n", model.table()));
    (0..80).for_each(|number| home.write(&format!("other/{number}.md"), format!("# Bike {number}\n\nText")));
    model.set(Behaviour::Hangs);
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    assert_eq!(gateway.search("salary").await, ["s/pay"]);
    assert!(
        notes(&gateway, "salary")
            .await
            .contains("by words alone, since the model for search by meaning is still loading")
    );

    // Only the text of a section has a line break here.
    model.set(Behaviour::HangsOn("\n"));
    let mut titles = 0;
    until("every title is embedded", async || {
        titles += model.take().iter().filter(|text| text.starts_with("Bike ") || *text == "Contract").count();
        titles == 81
    })
    .await;
    until("titles are searched", async || gateway.search("自行车").await.len() == 10).await;
    assert_eq!(gateway.search("salary bike").await.len(), 10);
    assert_eq!(gateway.search("salary").await, ["s/pay"]);
    assert!(notes(&gateway, "salary").await.contains("0% of the posts are embedded"));
    assert_eq!(gateway.site("s").await["embedded"], 0.0);
}

#[tokio::test]
async fn nothing_is_embedded_twice() {
    let model = Embeddings::start().await;
    let paragraphs: Vec<_> =
        (0..120).map(|number| format!("Day {number}. {}", "All went well. ".repeat(25))).collect();
    let diary =
        |tag: &str| format!("---\ntitle: Diary\ntags: [{tag}]\n---\n## May\n{}", paragraphs.join("\n\n"));
    let home = home_with(&model, &[("diary", &diary("a")), POSTS[0], POSTS[1]]);
    let of_posts = || model.take().into_iter().filter(|text| text.contains("Diary")).collect::<Vec<_>>();
    let (first, second) = tokio::join!(embedded(&home), embedded(&home));
    let texts = of_posts();
    assert!(texts.len() > 50 && texts.iter().collect::<HashSet<_>>().len() == texts.len());
    tokio::join!(first.kill(), second.kill());

    let gateway = embedded(&home).await;
    assert_eq!(model.take(), [""; 0]);
    let wait_for = async |arguments: Value, id: &str| {
        until("the change shows", async || ids(&gateway, arguments.clone()).await == [id]).await;
        wait_until_embedded(&gateway, "s").await;
    };
    home.write("site/diary.md", diary("b"));
    wait_for(json!({"query": "day", "tag": "b"}), "s/diary").await;
    std::fs::rename(home.path("site/diary.md"), home.path("site/days.md")).unwrap();
    wait_for(json!({"query": "day", "tag": "b"}), "s/days").await;
    assert_eq!(of_posts(), [""; 0]);
    home.write("site/days.md", diary("b").replace("Day 30. ", "Day 30. The salary came. "));
    wait_for(json!({"query": "wages"}), "s/days").await;
    assert!((1..=3).contains(&of_posts().len()));
}

#[tokio::test]
async fn vectors_go_with_their_post_and_a_locked_one_is_never_sent() {
    let model = Embeddings::start().await;
    let home =
        home_with(&model, &[POSTS[0], POSTS[1], POSTS[2], ("secret", "---\npassword: x\n---\nMarmalade")]);
    let gateway = embedded(&home).await;
    assert!(!model.take().concat().contains("Marmalade"));
    let before = stored_vectors(&home);

    model.set(Behaviour::Answers(503, ""));
    std::fs::remove_file(home.path("site/ride.md")).unwrap();
    home.write("site/pay.md", format!("---\ntitle: Contract\npassword: x\n---\n{}", POSTS[2].1));
    // The title and two sections of one, and the text of the other.
    until("they are deleted", async || stored_vectors(&home) == before - 4).await;
    model.set(Behaviour::Works);
    until("they are not found", async || gateway.search("wages bike 面包").await == ["s/bake"]).await;

    gateway.kill().await;
    home.write_config(&format!("{}{SITE}exclude = [\"bake\"]", model.table()));
    let _gateway = embedded(&home).await;
    until("they are deleted after a restart", async || stored_vectors(&home) == before - 6).await;
}

#[tokio::test]
async fn when_the_server_fails_or_is_slow_search_is_by_words_and_says_so() {
    let model = Embeddings::start().await;
    let home = home_with(&model, &POSTS);
    let gateway = embedded(&home).await;
    let faults = [
        Behaviour::Answers(401, r#"{"error": {"message": "sk-quince is wrong for monthly"}}"#),
        Behaviour::Answers(200, "<html>"),
        Behaviour::Answers(200, r#"{"data": []}"#),
        Behaviour::Answers(200, r#"{"data": [{"embedding": [1, 2]}]}"#),
        Behaviour::Answers(200, r#"{"data": [{"embedding": [1e99, 0, 0, 0]}]}"#),
        Behaviour::Hangs,
    ];
    for fault in faults {
        model.set(fault);
        let found = gateway.ask("search", json!({"query": "bike monthly"})).await;
        assert_eq!(field(&found["results"], "id"), ["s/pay"]);
        assert!(found["notes"].to_string().contains("This search is by words alone"), "{found}");
    }
    gateway.log.wait_for("did not answer within 2 s", 1).await;
    assert!(!gateway.log.text().contains(KEY) && !gateway.log.text().contains("wrong for monthly"));

    model.set(Behaviour::Answers(503, ""));
    home.write("site/new.md", format!("# New\n\n{}A socket.", "More words. ".repeat(70)));
    gateway.log.wait_for("answered 503: Service Unavailable", 1).await;
    model.set(Behaviour::Refuses(|text| text.len() > 500));
    until("it has caught up", async || gateway.search("network").await == ["s/new"]).await;
}

#[tokio::test]
async fn a_reload_turns_it_on_and_off_and_a_damaged_store_is_started_afresh() {
    let model = Embeddings::start().await;
    let home = home_with(&model, &POSTS);
    home.write_config(SITE);
    home.write("cache/pdc-gateway/vectors-v1/vectors.sqlite3", "Not a database. ".repeat(100));
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    let found = gateway.ask("search", json!({"query": "salary", "mode": "meaning"})).await;
    assert_eq!(field(&found["results"], "id"), ["s/pay"]);
    assert!(found["notes"][0].as_str().unwrap().contains("has no model"), "{found}");
    assert_eq!(gateway.site("s").await["embedded"], 0.0);

    gateway.reload(&format!("{}{SITE}", model.table())).await;
    wait_until_embedded(&gateway, "s").await;
    assert_eq!(gateway.search("wages").await, ["s/pay"]);
    assert!(stored_vectors(&home) > 0);
    gateway.reload(SITE).await;
    assert_eq!(gateway.search("wages").await, [""; 0]);
}

#[tokio::test]
async fn a_match_is_weak_when_nothing_answers_with_or_without_a_model() {
    let model = Embeddings::start().await;
    let gateway = embedded(&home_with(&model, &POSTS)).await;
    for mode in ["auto", "words"] {
        let found =
            gateway.ask("search", json!({"query": "monthly rainfall in coastal Peru", "mode": mode})).await;
        assert_eq!(field(&found["results"], "match"), ["weak"]);
        assert_eq!(
            found["notes"],
            json!(["These matches are all weak: the sites may have no answer to this."])
        );
        let found = gateway.ask("search", json!({"query": "what is paid monthly?", "mode": mode})).await;
        assert_eq!((field(&found["results"], "match"), &found["notes"]), (vec!["strong"], &json!([])));
    }
    assert!(!notes(&gateway, "salarry").await.contains("weak"));
    assert!(notes(&gateway, "salarry of coastal Peru").await.contains("all weak"));
    let page = gateway.get("/search?q=monthly+rainfall+in+coastal+Peru").await.text().await.unwrap();
    assert!(page.contains("These matches are all weak") && page.contains("Weak match"), "{page}");
}

#[tokio::test]
async fn the_command_line_waits_for_vectors_and_check_tries_the_model() {
    let model = Embeddings::start().await;
    let home = home_with(&model, &POSTS);
    let (status, report, _) = run(&home, &["check"]).await;
    assert!(status == 0 && report.contains("the model works"), "{report}");
    assert!(!model.take().concat().contains("Sunday"));
    let (status, found, _) = run(&home, &["search", "wages"]).await;
    assert!(status == 0 && found.contains("s/pay"), "{found}");

    model.set(Behaviour::Answers(401, r#"{"error": {"message": "sk-quince is wrong"}}"#));
    let (status, report, _) = run(&home, &["check"]).await;
    assert!(status == 1 && report.contains("answered 401: <secret> is wrong"), "{report}");

    for (table, problem) in [
        ("model_url = \"http://127.0.0.1/v1\"", "`model_url` needs a `model`"),
        ("model = \"./absent\"", "is neither a folder nor a model's name"),
        ("model = \"a/b\"\napi_key = \"k\"", "`api_key` is only sent to `model_url`"),
        ("model = \"a/b\"\nthreads = 0", "threads"),
    ] {
        home.write_config(&format!("[search]\n{table}\n{SITE}"));
        let (status, _, error) = run(&home, &["check", "--offline"]).await;
        assert!(status == 2 && error.contains(problem), "{error}");
    }
    run(&home, &["init", "-c", "new.toml", "--semantic", "--site", "site"]).await;
    let written: toml::Table = std::fs::read_to_string(home.path("new.toml")).unwrap().parse().unwrap();
    assert_eq!(
        written["search"]["model"].as_str(),
        Some("ibm-granite/granite-embedding-97m-multilingual-r2")
    );
}

#[tokio::test]
async fn a_model_runs_in_the_process_from_a_folder_or_from_hugging_faces_cache() {
    let home = Home::new(&format!("[search]\nmodel = \"tiny\"\nthreads = 2\n{SITE}"));
    POSTS.iter().for_each(|(slug, text)| home.write(&format!("site/{slug}.md"), text));
    std::fs::create_dir(home.path("tiny")).unwrap();
    tiny::write_bert(&home.path("tiny"));
    let gateway = embedded(&home).await;
    // Random weights know no meaning, but the same text still has the same vector.
    let query = "Contract\nThe salary is paid monthly.";
    let found = gateway.ask("search", json!({"query": query, "mode": "meaning"})).await;
    assert_eq!((&found["results"][0]["id"], &found["notes"]), (&json!("s/pay"), &json!([])));

    let search = async || {
        let mut command = command(&home, &["search", "--semantic", "--site", "site", "--json", "salary"]);
        let output =
            command.env("HF_HUB_OFFLINE", "1").env("HF_HOME", home.path("hf")).output().await.unwrap();
        (serde_json::from_slice::<Value>(&output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let (found, warning) = search().await;
    assert!(
        warning.contains("HF_HUB_OFFLINE") && found["notes"].to_string().contains("by words alone"),
        "{warning}"
    );
    assert_eq!(field(&found["results"], "id"), ["site/pay"]);

    let (cached, commit) =
        ("hf/hub/models--ibm-granite--granite-embedding-97m-multilingual-r2", "a".repeat(40));
    home.write(&format!("{cached}/refs/main"), &commit);
    std::fs::create_dir(home.path(&format!("{cached}/snapshots"))).unwrap();
    std::fs::rename(home.path("tiny"), home.path(&format!("{cached}/snapshots/{commit}"))).unwrap();
    let (found, _) = search().await;
    assert_eq!((&found["results"][0]["id"], &found["notes"]), (&json!("site/pay"), &json!([])));
}

#[tokio::test]
async fn a_text_that_the_server_refuses_is_named_and_holds_up_nothing() {
    let model = Embeddings::start().await;
    model.set(Behaviour::Refuses(|text| text.contains("Marmalade")));
    let gateway = embedded(&home_with(&model, &[("a", "# Marmalade\n\nA loaf."), POSTS[0], POSTS[2]])).await;
    gateway.log.wait_for("refuses a piece of s/a,", 1).await;
    assert_eq!(gateway.search("wages").await, ["s/pay"]);
}

#[tokio::test]
async fn a_post_whose_body_is_on_its_way_is_not_done_and_keeps_the_vectors_it_may_need() {
    let (model, site) = (Embeddings::start().await, Site::with_posts(&[("old", POSTS[0].1), POSTS[2]]).await);
    let config = format!("{}{}refresh = \"1s\"\n", model.table(), site.entry("s"));
    let gateway = embedded(&Home::new(&config)).await;
    model.take();

    site.fail("api/posts/new", Fault::Hang);
    site.put("api/posts/new.md", POSTS[0].1);
    let posts = [("new", "Title of old"), ("pay", "Title of pay")];
    site.put_json(
        "api/index.json",
        &json!({"posts": posts.map(|(slug, title)| json!({"slug": slug, "title": title}))}),
    );
    until("it waits for the body", async || gateway.site("s").await["embedded"] == 0.5).await;
    site.recover();
    wait_until_embedded(&gateway, "s").await;
    assert_eq!(model.take(), [""; 0]);
    until("it is found", async || gateway.search("bike").await == ["s/new"]).await;
}
