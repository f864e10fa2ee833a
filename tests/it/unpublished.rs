//! What a folder's author has not published. tests/outside/test_generators.py compares with real builds.

use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Gateway, Home, field, run, until};

const CONFIG: &str =
    "[gateway]\ncache_dir = \"kept\"\nrefresh = \"1h\"\n[[sites]]\nnamespace = \"s\"\npath = \"site\"\n";
const LOCKS_DIARY: &str = "encrypt:\n  tags:\n  - {name: '#diary', password: hunter2}\n";

fn folder(files: &[(&str, &str)]) -> Home {
    let home = Home::new(CONFIG);
    files.iter().for_each(|(path, text)| home.write(&format!("site/{path}"), text));
    home
}

fn post(matter: &str) -> String {
    format!("---\n{matter}\n---\nQuince\n")
}

async fn serve(home: &Home) -> Gateway {
    let gateway = Gateway::start(home).await;
    gateway.wait_until_ready().await;
    gateway
}

async fn slugs(gateway: &Gateway) -> Vec<String> {
    let recent = gateway.ask("recent_posts", json!({"limit": 50})).await;
    let mut slugs: Vec<_> = field(&recent["results"], "id").iter().map(|id| id[2..].to_owned()).collect();
    slugs.sort();
    slugs
}

async fn text(gateway: &Gateway, slug: &str) -> Result<String, String> {
    gateway.call("fetch", json!({"id": format!("s/{slug}")})).await
}

async fn check(home: &Home) -> (i32, Value) {
    let (status, report, _) = run(home, &["check", "--json"]).await;
    (status, serde_json::from_str::<Value>(&report).unwrap()["sites"][0].take())
}

/// Each file is a path and its front matter. Those that have `open` in their paths are the published ones.
async fn assert_left_out(settings: &[(&str, &str)], files: &[(&str, &str)], skipped: Value) -> Home {
    let home = folder(settings);
    files.iter().for_each(|(path, matter)| home.write(&format!("site/{path}"), post(matter)));
    let gateway = serve(&home).await;
    let (open, closed): (Vec<_>, Vec<_>) = files
        .iter()
        .map(|(path, _)| path.trim_end_matches(".md").trim_end_matches("/index"))
        .partition(|slug| slug.contains("open"));
    let mut found = gateway.search("quince").await;
    found.sort();
    let mut ids: Vec<_> = open.iter().map(|slug| format!("s/{slug}")).collect();
    ids.sort();
    assert_eq!(found, ids);
    for slug in closed {
        let read = gateway.read(&format!("pdc://s/api/posts/{slug}.md")).await;
        assert!(read.is_err(), "{slug}");
        // `fetch` also takes a name, which a published post may have too.
        if text(&gateway, slug).await.is_ok() {
            let found = gateway.ask("fetch", json!({"id": format!("s/{slug}")})).await;
            assert_eq!(found["id"], format!("s/open/{slug}"));
        }
    }
    assert_eq!(check(&home).await.1["skipped"], skipped);
    home
}

#[tokio::test]
async fn hugo() {
    let files = [
        ("content/open.md", "date: 2999-01-01\npublishDate: 2020-01-01"),
        ("content/embargo.md", "publishDate: 2999-01-01"),
        ("content/unclear.md", "publishDate: after the merger"),
        ("content/offer.md", "expiryDate: 2020-01-01"),
        ("content/wip/_index.md", "cascade: {draft: true}"),
        ("content/wip/plan.md", ""),
        ("content/wip/open.md", "draft: false"),
        ("content/torn/_index.md", "cascade: {draft: true"),
        ("content/torn/plan.md", ""),
        ("content/bundle/index.md", "draft: true"),
        ("content/bundle/part.md", ""),
    ];
    let skipped = json!({"draft": 5, "future": 1, "expired": 1, "not-a-page": 1, "unreadable": 1});
    let home = assert_left_out(&[("hugo.toml", "")], &files, skipped).await;
    let (_, table, _) = run(&home, &["check"]).await;
    for said in [
        "left out: 5 draft, 1 future, 1 expired, 1 not-a-page",
        "unclear.md: it is left out",
        "its `cascade`",
    ] {
        assert!(table.contains(said), "{table}");
    }
}

#[tokio::test]
async fn jekyll() {
    let config = "exclude: [internal]\ndefaults:\n- scope: {path: wip}\n  values: {published: false}\n";
    let files = [
        ("_posts/2020-01-01-open.md", ""),
        ("_posts/2999-1-1-a.md", ""),
        ("internal/a.md", ""),
        ("wip/a.md", ""),
    ];
    assert_left_out(&[("_config.yml", config)], &files, json!({"draft": 1, "future": 1, "excluded": 1}))
        .await;
}

#[tokio::test]
async fn hexo() {
    let files = [
        ("source/_posts/open.md", "date: 2999-01-01"),
        ("source/_posts/_a.md", ""),
        ("source/_posts/_old/a.md", ""),
        ("source/_discarded/a.md", ""),
    ];
    assert_left_out(&[("_config.yml", "title: A")], &files, json!({"excluded": 3})).await;
}

#[tokio::test]
async fn mkdocs() {
    let settings =
        [("mkdocs.yml", "INHERIT: base.yml\ndraft_docs: next/"), ("base.yml", "exclude_docs: pay.md  # HR")];
    let files = [("docs/open.md", ""), ("docs/a/pay.md", ""), ("docs/next/a.md", "")];
    assert_left_out(&settings, &files, json!({"draft": 1, "excluded": 1})).await;
}

#[tokio::test]
async fn docusaurus() {
    let files = [("docs/open.md", "unlisted: false"), ("docs/a.md", "unlisted: true"), ("docs/_part.md", "")];
    assert_left_out(&[("docusaurus.config.ts", "")], &files, json!({"unlisted": 1, "not-a-page": 1})).await;
}

#[tokio::test]
async fn zola() {
    let config = "base_url = 'https://a.example'\nignored_content = ['*.tmp.md']";
    let files = [
        ("content/open.md", "date: 2999-01-01"),
        ("content/a.tmp.md", ""),
        ("content/wip/_index.md", "draft: true"),
        ("content/wip/a.md", ""),
    ];
    assert_left_out(&[("config.toml", config)], &files, json!({"draft": 2, "excluded": 1})).await;
}

#[tokio::test]
async fn a_plain_folder_keeps_notes_of_days_to_come_and_heeds_no_other_programs_config() {
    let files = [("open.md", "date: 2999-01-01"), ("_open.md", ""), ("a.md", "publishDate: 2999-01-01")];
    assert_left_out(&[("config.toml", "not = [toml")], &files, json!({"future": 1})).await;
}

#[tokio::test]
async fn only_gitignore_files_inside_the_folder_count_and_an_edit_to_one_shows_at_once() {
    let rules = [
        ("../.gitignore", "*"),
        (".gitignore", "\u{feff}private/\r\n*.local.md\r\n/top.md\r\n{x}.md\r\n[z-a]\r\n"),
        ("a/.gitignore", "!open.local.md"),
        ("private/.gitignore", "!a.md"),
    ];
    let paths = ["open/top.md", "a/open.local.md", "top.md", "a/b.local.md", "private/a.md", "{x}.md"];
    let home = assert_left_out(&rules, &paths.map(|path| (path, "")), json!({"git-ignored": 4})).await;
    let gateway = serve(&home).await;
    std::fs::write(home.path("site/a/.gitignore"), "").unwrap();
    until("the post is withdrawn", async || text(&gateway, "a/open.local").await.is_err()).await;
}

#[tokio::test]
async fn a_comment_is_in_no_answer_unless_a_generator_publishes_it() {
    let note =
        "---\ndescription: Trip %%marmalade%%\n---\n# May %%marmalade%%\nGo. %%marmalade%% `%%time%%`\n";
    let home = folder(&[("a.md", note), ("b.md", "---\ntitle: B %%marmalade%%\n---\nB\n\n%%\nmarmalade")]);
    let gateway = serve(&home).await;
    let answers = [text(&gateway, "a").await.unwrap(), text(&gateway, "b").await.unwrap()].concat();
    assert!(answers.contains("`%%time%%`") && !answers.contains("marmalade"), "{answers}");
    assert_eq!(gateway.search("marmalade").await, [""; 0]);
    let warning = "b.md: a %% comment is never closed, so all that follows it is left out";
    assert_eq!(check(&home).await.1["warnings"], json!([warning]));

    home.write("site/mkdocs.yml", "docs_dir: .");
    until("it is text", async || gateway.search("marmalade").await.len() == 2).await;
    home.write("site/.obsidian/app.json", "{}");
    home.write("site/c.md", "C");
    until("it is a comment", async || gateway.search("marmalade").await.is_empty()).await;
}

#[tokio::test]
async fn a_post_appears_and_another_expires_when_the_time_comes() {
    let soon = Timestamp::now() + SignedDuration::from_secs(8);
    let in_tokyo = jiff::tz::offset(9).to_datetime(soon).strftime("%F %T").to_string();
    let home = folder(&[
        ("hugo.toml", "timeZone = 'Asia/Tokyo'"),
        ("content/new.md", &post(&format!("date: {in_tokyo}"))),
        (
            "content/old.md",
            &post(&format!("date: 2020-01-01\nexpiryDate: {}", soon + SignedDuration::from_secs(1))),
        ),
    ]);
    let gateway = serve(&home).await;
    let before = slugs(&gateway).await;
    assert!(
        before == ["content/old"] || Timestamp::now() > soon - SignedDuration::from_secs(1),
        "{before:?}"
    );
    until("they change places", async || slugs(&gateway).await == ["content/new"]).await;
}

#[tokio::test]
async fn unpublished_serves_all_but_what_is_locked_and_its_copy_is_not_served_without_it() {
    let home = folder(&[
        ("_config.yml", &format!("future: false\n{LOCKS_DIARY}")),
        (".gitignore", "ignored.md"),
        ("source/_drafts/a.md", &post("")),
        ("source/_posts/draft.md", &post("draft: true")),
        ("source/_posts/future.md", &post("date: 2999-01-01")),
        ("source/_posts/ignored.md", &post("")),
        ("source/_posts/locked.md", &post("draft: true\npassword: hunter2")),
        ("source/_posts/tagged.md", &post("draft: true\ntags: ['#diary']")),
        ("source/open.md", &post("")),
    ]);
    home.write_config(&format!("{CONFIG}unpublished = true\n"));
    let gateway = serve(&home).await;
    assert_eq!(gateway.search("quince").await.len(), 5);
    assert!(text(&gateway, "source/_posts/draft").await.unwrap().contains("Quince"));
    for slug in ["source/_posts/locked", "source/_posts/tagged"] {
        assert!(text(&gateway, slug).await.unwrap_err().contains("encrypted"));
    }

    std::fs::rename(home.path("site"), home.path("away")).unwrap();
    gateway.reload(CONFIG).await;
    gateway.wait_for_state("s", "down").await;
    assert!(text(&gateway, "source/_posts/draft").await.is_err());
    gateway.kill().await;
    std::fs::rename(home.path("away"), home.path("site")).unwrap();
    assert_eq!(serve(&home).await.search("quince").await, ["s/source/open"]);

    home.write_config("[[sites]]\nnamespace = \"s\"\nurl = \"http://127.0.0.1:0\"\nunpublished = true\n");
    let (status, _, mistake) = run(&home, &["check", "--offline"]).await;
    assert!(status == 2 && mistake.contains("only a Markdown folder"), "{mistake}");
}

#[tokio::test]
async fn a_config_that_cannot_be_read_fails_the_site_and_says_why() {
    let large = format!("# {}\nexclude: [a.md]", "x".repeat(300_000));
    for (file, text, why) in [
        ("_config.yml", "title: A\nsubtitle: a: hunter2\n", "line 2"),
        ("_config.yml", "<<<<<<< HEAD\nexclude: [a.md]\n=======\n", "line"),
        ("_config.yml", "e\0x\0c\0", "UTF-8"),
        ("_config.yml", "- exclude", "table"),
        ("_config.yml", "title: \"A\nexclude: [a.md]\nauthor: \"B\"\n", "line"),
        ("_config.yml", "title: A\nexclude [a.md]\n", "line"),
        ("_config.yml", "exclude: {a.md: true}", "`exclude`"),
        ("_config.yml", "encrypt:\n  tags: {diary: hunter2}", "`name`"),
        ("_config.yml", &large, "256 KiB"),
        ("hugo.toml", "title = 'A'\nignoreFiles = hunter2", "line 2"),
        ("hugo.toml", "ignoreFiles = ['(']", "`ignoreFiles`"),
        ("config.toml", "baseURL = hunter2", "line 1"),
        ("config/_default/hugo.yaml", "a: [", "line"),
        ("mkdocs.yml", "INHERIT: ../base.yml", "inherits"),
        ("mkdocs.yml", "INHERIT: mkdocs.yml", "never ends"),
        (".gitignore", "a\0.\0m\0d\0", "UTF-8"),
    ] {
        let (status, site) = check(&folder(&[(file, text), ("a.md", "A")])).await;
        let error = site["error"].as_str().unwrap_or_default();
        assert_eq!((status, &site["posts"]), (1, &json!(0)), "{file}: {site}");
        assert!(error.starts_with(file) && error.contains(why) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_config_is_read_as_people_write_it() {
    for config in [
        "\u{feff}title: A\r\nexclude:\r\n  - a.md\r\n",
        "---\nexclude: [a.md]\n---\n",
        "exclude: [\n  a.md,\n]\n",
        "exclude: [x,\na.md]\n",
        "description: \"one\ntwo\"\nexclude: [a.md]\n",
        "title:\tA\t# tabs\nexclude: [a.md]\n",
        "title: A\ntitle: B\nkey: !ENV [A, b]\nexclude: [\"a.md\"]#note\n",
        "base: &base {exclude: [a.md]}\n<<: *base\n",
    ] {
        let (status, site) = check(&folder(&[("_config.yml", config), ("a.md", "A")])).await;
        assert_eq!((status, &site["skipped"]), (0, &json!({"excluded": 1})), "{config}: {site}");
    }
}

#[tokio::test]
async fn a_config_that_breaks_leaves_the_last_good_copy() {
    let home = folder(&[("_config.yml", "exclude: [a.md]"), ("a.md", "Quince"), ("b.md", "Quince")]);
    let gateway = serve(&home).await;
    home.write("site/_config.yml", "exclude: [a.md");
    gateway.wait_for_state("s", "stale").await;
    assert_eq!(gateway.search("quince").await, ["s/b"]);
}

#[tokio::test]
async fn a_built_folder_with_a_broken_index_is_not_read_as_markdown() {
    let index = r#"[{"slug": "a", "title": "A"}]"#;
    for start in ["// built today\n", "<!-- built today -->", "<<<<<<< HEAD\n", "<html>", "{"] {
        for post in ["api/posts/unlisted.md", "unlisted.md"] {
            let (status, site) =
                check(&folder(&[("api/index.json", &format!("{start}{index}")), (post, "A")])).await;
            assert_eq!((status, &site["posts"]), (1, &json!(0)), "{start}: {site}");
            assert!(site["error"].as_str().unwrap().starts_with("api/index.json: "), "{site}");
        }
    }
    assert_eq!(check(&folder(&[("api/index.json", "{}"), ("api/posts/a.md", "A")])).await.0, 1);
    for other in ["---\n---\n{{ site.posts | jsonify }}", r#"{"openapi": "3.1.0"}"#] {
        assert_eq!(check(&folder(&[("api/index.json", other), ("a.md", "A")])).await.1["kind"], "markdown");
    }
}

/// A folder whose cache is as 0.1.0 wrote it, with a comment and a post that `mkdocs.yml` will exclude.
async fn cached_by_the_first_release() -> Home {
    let home = folder(&[("docs/a.md", "Quince %%marmalade%%"), ("docs/pay.md", "Marmalade")]);
    // An old file is not read again while its time is the same.
    let note = std::fs::File::options().write(true).open(home.path("site/docs/a.md")).unwrap();
    note.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    let mut gateway = serve(&home).await;
    gateway.signal("TERM");
    gateway.exit_status().await;
    let store = rusqlite::Connection::open(home.path("kept/store.sqlite3")).unwrap();
    for change in [
        "UPDATE bodies SET key = replace(key, '#comments-hidden', ''), body = 'Quince %%marmalade%%' WHERE key LIKE '%#%'",
        "UPDATE documents SET key = replace(key, '#comments-hidden', ''), digest = 1 WHERE key LIKE '%#%'",
        "UPDATE listings SET json = json_remove(json_set(replace(json, '#comments-hidden', ''), '$.parser_revision', 2),
            '$.site.skipped', '$.site.changes_at')",
    ] {
        assert_eq!(store.execute(change, []).unwrap(), 1, "{change}");
    }
    home.write("site/.obsidian/app.json", "{}");
    home
}

#[tokio::test]
async fn an_older_cache_gives_up_its_comments_and_unpublished_posts() {
    let home = cached_by_the_first_release().await;
    home.write("site/mkdocs.yml", "exclude_docs: pay.md");
    let gateway = serve(&home).await;
    assert!(!text(&gateway, "docs/a").await.unwrap().contains("marmalade"));
    assert_eq!(gateway.search("marmalade").await, [""; 0]);
}

#[tokio::test]
async fn an_older_cache_does_not_stand_in_for_a_config_that_cannot_be_read() {
    let home = cached_by_the_first_release().await;
    home.write("site/mkdocs.yml", "exclude_docs: [pay.md");
    let gateway = serve(&home).await;
    assert_eq!(gateway.site("s").await["state"], "down");
    assert!(text(&gateway, "docs/pay").await.is_err());
}
