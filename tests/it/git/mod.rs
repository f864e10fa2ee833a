//! Sites that are kept in git.

mod remote;

use std::fs;
use std::path::PathBuf;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Client, Gateway, Home, command, field, run, until};
use remote::{Health, Remote, TOKEN};

fn config(refresh: &str, rest: &str) -> String {
    format!("[gateway]\nrefresh = \"{refresh}\"\n[rate_limit]\nenabled = false\n{rest}")
}

async fn posts(client: &Client, site: &str) -> Value {
    client.ask("recent_posts", json!({"site": site, "limit": 50})).await["results"].take()
}

/// Each post's id and day, sorted.
async fn days(client: &Client, site: &str) -> Vec<String> {
    let posts = posts(client, site).await;
    let pairs = field(&posts, "id").into_iter().zip(field(&posts, "date"));
    let mut days: Vec<_> = pairs.map(|(id, date)| format!("{id} {}", &date[..10])).collect();
    days.sort();
    days
}

async fn finds(client: &Client, word: &str, ids: &[&str]) {
    until(&format!("{word} is in {ids:?}"), async || client.search(word).await == ids).await;
}

async fn is_stale(gateway: &Gateway, why: &str) {
    until(why, async || {
        let site = gateway.site("s").await;
        site["state"] == "stale" && site.to_string().contains(why)
    })
    .await;
}

fn cached_files(home: &Home) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(home.path("cache")).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

#[tokio::test]
#[ignore = "needs git"]
async fn only_the_pictures_in_its_dir_are_shown() {
    let remote = Remote::new().await;
    let post = ("docs/a.md", "![](img/in.png) ![](../out.png) ![](/out.png)");
    remote.commit(1, &[("mkdocs.yml", "site_name: A"), post, ("docs/img/in.png", "in"), ("out.png", "out")]);
    let gateway = Gateway::ready(&config("1h", &(remote.entry("s") + "dir = \"docs\""))).await;
    assert_eq!(gateway.get("/pictures/s/a?src=img/in.png").await.text().await.unwrap(), "in");
    for written in ["../out.png", "/out.png"] {
        assert_eq!(gateway.get(&format!("/pictures/s/a?src={written}")).await.status(), 404, "{written}");
    }
}

#[tokio::test]
#[ignore = "needs git"]
async fn commits_are_followed_and_date_their_files() {
    let remote = Remote::new().await;
    let own = "---\nupdated: 2020-05-05\n---\nOwn";
    remote.commit(
        1,
        &[("docs/a.md", "Apples"), ("docs/茶 b.md", "Tea"), ("docs/own.md", own), ("x.md", "Out")],
    );
    remote.commit(2, &[("docs/gone.md", "Gone"), ("docs/a.md", "Apricots")]);
    let gateway =
        Gateway::ready(&config("1s", &(remote.entry("s") + "branch = \"main\"\ndir = \"./docs/\""))).await;
    let first = ["s/a 2025-01-02", "s/gone 2025-01-02", "s/own 2020-05-05", "s/茶 b 2025-01-01"];
    assert_eq!(days(&gateway, "s").await, first);
    let untouched = cached_files(&gateway.home).into_iter().find(|file| file.ends_with("own.md")).unwrap();
    let written = untouched.metadata().unwrap().modified().unwrap();

    remote.git(3, &["switch", "--create", "side"]);
    remote.commit(3, &[("docs/new.md", "Medlars")]);
    remote.git(4, &["switch", "main"]);
    remote.git(4, &["rm", "docs/gone.md"]);
    remote.commit(4, &[("docs/a.md", "Quinces")]);
    remote.git(9, &["merge", "--no-edit", "side"]);
    remote.git(10, &["switch", "--create", "dropped"]);
    remote.commit(10, &[("docs/茶 b.md", "Coffee")]);
    remote.git(10, &["switch", "main"]);
    remote.git(11, &["merge", "--no-edit", "--no-ff", "--strategy=ours", "dropped"]);
    remote.commit(12, &[("docs/last.md", "Last")]);
    let second =
        ["s/a 2025-01-04", "s/last 2025-01-12", "s/new 2025-01-03", "s/own 2020-05-05", "s/茶 b 2025-01-01"];
    until("the merge is served", async || days(&gateway, "s").await == second).await;
    finds(&gateway, "quinces", &["s/a"]).await;
    assert_eq!(untouched.metadata().unwrap().modified().unwrap(), written);

    let holds_token =
        |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains(TOKEN);
    assert!(!cached_files(&gateway.home).iter().any(holds_token) && !gateway.log.text().contains(TOKEN));
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_webhook_brings_a_push_and_a_tag_stays() {
    let remote = Remote::new().await;
    remote.commit(1, &[("a.md", "Apples")]);
    remote.git(1, &["tag", "--annotate", "--message=First", "v1"]);
    let sites =
        format!("{}webhook_secret = \"hook\"\n{}branch = \"v1\"", remote.entry("s"), remote.entry("old"));
    remote.commit(2, &[("a.md", "Pears")]);
    let gateway = Gateway::ready(&config("1h", &sites)).await;
    remote.commit(3, &[("a.md", "Quinces")]);
    let hook = gateway.request(Method::POST, "/sites/s/refresh").header("X-Gitlab-Token", "hook");
    assert_eq!(hook.send().await.unwrap().status(), 202);
    finds(&gateway, "quinces", &["s/a"]).await;
    assert_eq!(days(&gateway, "old").await, ["old/a 2025-01-01"]);
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_remote_in_trouble_leaves_the_last_good_copy() {
    let remote = Remote::new().await;
    remote.commit(1, &[("docs/a.md", "Apples")]);
    remote.commit(2, &[("docs/a.md", "Pears")]);
    let gateway =
        Gateway::ready(&config("1s", &(remote.entry("s") + "branch = \"main\"\ndir = \"docs\""))).await;
    remote.health.send_replace(Health::Down);
    is_stale(&gateway, "503").await;
    remote.git(2, &["branch", "--move", "other"]);
    remote.health.send_replace(Health::Up);
    is_stale(&gateway, "no branch or tag `main`").await;
    assert_eq!((gateway.search("pears").await, remote.fetches()), (vec!["s/a".to_owned()], 1));

    remote.git(2, &["reset", "--hard", "HEAD~"]);
    remote.git(2, &["branch", "--move", "main"]);
    finds(&gateway, "apples", &["s/a"]).await;
    gateway.log.wait_for("history rewritten", 1).await;
    assert_eq!(days(&gateway, "s").await, ["s/a 2025-01-01"]);

    remote.git(3, &["mv", "docs", "manual"]);
    remote.commit(3, &[]);
    is_stale(&gateway, "no folder `docs`").await;
    assert!(gateway.call("fetch", json!({"id": "s/a"})).await.unwrap().contains("Apples"));
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_killed_clone_is_finished_and_processes_share_it() {
    let remote = Remote::new().await;
    let home = Home::new(&config("1s", &remote.entry("s")));
    let kill_during_fetch = async || {
        remote.health.send_replace(Health::Stalled);
        let (before, gateway) = (remote.fetches(), Gateway::start(&home).await);
        until("the fetch", async || remote.fetches() > before).await;
        gateway
    };
    remote.commit(1, &[("a.md", "Apples")]);
    kill_during_fetch().await.kill().await;
    remote.health.send_replace(Health::Up);
    let (one, other) = tokio::join!(Gateway::start(&home), Gateway::start(&home));
    for gateway in [&one, &other] {
        finds(gateway, "apples", &["s/a"]).await;
    }
    remote.commit(2, &[("a.md", "Pears")]);
    for gateway in [one, other] {
        finds(&gateway, "pears", &["s/a"]).await;
        gateway.kill().await;
    }

    remote.commit(3, &[("a.md", "Quinces")]);
    let waiting = kill_during_fetch().await;
    assert!(waiting.call("fetch", json!({"id": "s/a"})).await.unwrap().contains("Pears"));
    waiting.kill().await;
    remote.health.send_replace(Health::Up);
    finds(&*Gateway::start(&home).await, "quinces", &["s/a"]).await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn the_users_own_credentials_are_used_and_never_asked_for() {
    let (remote, home) = (Remote::new().await, Home::empty());
    remote.commit(1, &[("a.md", "Apples")]);
    let check = async || {
        let output =
            command(&home, &["check", "--site", &remote.url]).env("TMPDIR", home.path("tmp")).output();
        let output = output.await.unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    let (is_ok, report) = check().await;
    assert!(
        !is_ok && report.contains("wants credentials") && report.contains("credential helper"),
        "{report}"
    );
    home.write(".gitconfig", "[credential]\nhelper = store\n");
    home.write(
        ".git-credentials",
        remote.url.replace("//", "//me:open-sesame@").replace("/handbook.git", "\n"),
    );
    let (is_ok, report) = check().await;
    assert!(is_ok && report.contains("handbook") && !report.contains("sesame"), "{report}");
    assert_eq!((fs::read_dir(home.path("tmp")).unwrap().count(), cached_files(&home).len()), (0, 0));
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs git"]
async fn nothing_is_run_and_nothing_private_is_read() {
    let (remote, home) = (Remote::new().await, Home::empty());
    home.write("outside.md", "Secret");
    let files = [("docs/a.md", "Open"), ("docs/hr/pay.md", "Secret"), ("top.md", "Secret")];
    remote.commit(1, &files);
    let outside = home.path("outside.md").display().to_string();
    for (name, target) in [("out", &*outside), ("up", "../top.md"), ("pay", "hr/pay.md"), ("same", "a.md")] {
        std::os::unix::fs::symlink(target, remote.home.path(&format!("handbook.git/docs/{name}.md")))
            .unwrap();
    }
    remote.commit(1, &[(".gitattributes", "*.md filter=mark"), ("mkdocs.yml", "site_name: Handbook")]);
    let mark = home.path("ran").display().to_string();
    home.write("hooks/reference-transaction", format!("#!/bin/sh\ntouch {mark}\n"));
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(home.path("hooks/reference-transaction"), executable).unwrap();
    let hooks = home.path("hooks").display().to_string();
    home.write(
        ".gitconfig",
        format!("[filter \"mark\"]\nsmudge = touch {mark}\n[core]\nhooksPath = {hooks}\n"),
    );
    let client = "[auth]\nanonymous = true\n[[clients]]\nname = \"hr\"\ntoken = \"a-token-of-the-hr-team\"\ngroups = [\"hr\"]";
    let (open, private) = (remote.entry("s"), remote.entry("hr"));
    let sites = format!("{client}{open}dir = \"docs\"{private}dir = \"docs/hr\"\nallow = [\"hr\"]");
    home.write_config(&config("1h", &sites));
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    assert_eq!(days(&gateway, "s").await, ["s/a 2025-01-01", "s/same 2025-01-01"]);
    finds(&gateway.with_token("a-token-of-the-hr-team"), "secret", &["hr/pay"]).await;
    assert!(gateway.search("secret").await.is_empty() && !home.path("ran").exists());
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_generators_config_above_dir_still_decides() {
    let remote = Remote::new().await;
    let settings = "site_name: Handbook\nexclude_docs: |\n  internal/\n";
    remote.commit(1, &[("mkdocs.yml", settings), ("README.md", "Top"), ("docs/guide/a.md", "Apples")]);
    remote.commit(1, &[("docs/internal/b.md", "Secret")]);
    let path = remote.home.path("handbook.git");
    let site = format!(
        "[[sites]]\nnamespace = \"s\"\ngit = {path:?}\ndir = \"docs\"\norigin = \"https://a.example/\""
    );
    let gateway = Gateway::ready(&config("1s", &site)).await;
    let posts = posts(&gateway, "s").await;
    assert_eq!(field(&posts, "id"), ["s/guide/a"]);
    assert_eq!(field(&posts, "url")[0].trim_end_matches('/'), "https://a.example/guide/a");
    remote.commit(2, &[("mkdocs.yml", "site_name: [")]);
    is_stale(&gateway, "mkdocs.yml").await;
    assert!(gateway.search("secret").await.is_empty());
}

#[tokio::test]
#[ignore = "needs git"]
async fn what_is_excluded_under_dir_is_not_included() {
    let remote = Remote::new().await;
    let kept = "--8<-- \"docs/hr/index.md\"\n--8<-- \"docs/pay.markdown\"\n";
    let page = format!("{kept}--8<-- \"docs/b.md\"");
    remote.commit(1, &[("mkdocs.yml", "site_name: Handbook"), ("docs/a.md", &page), ("docs/b.md", "Pears")]);
    remote.commit(1, &[("docs/hr/index.md", "Secret"), ("docs/pay.markdown", "Secret")]);
    let site = remote.entry("s") + "dir = \"docs\"\nexclude = [\"hr/index.md\", \"*.markdown\"]";
    let gateway = Gateway::ready(&config("1h", &site)).await;
    assert_eq!(gateway.ask("fetch", json!({"id": "s/a"})).await["text"], format!("{kept}Pears"));
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_book_above_dir_gives_addresses_and_order_and_patterns_start_at_dir() {
    let remote = Remote::new().await;
    let files = [
        ("book.toml", "[output.html]\ncname = \"book.example\""),
        ("src/SUMMARY.md", "- [Z](z.md)\n- [A](a.md)"),
        ("src/z.md", "Z"),
        ("src/a.md", "{{#include pay.mdx}}"),
        ("src/pay.mdx", "Secret"),
    ];
    remote.commit(1, &files);
    let keys = "dir = \"src\"\ninclude = [\"*\", \"gone\"]\nexclude = [\"*.mdx\", \"src/hr/**\"]";
    let gateway = Gateway::ready(&config("1h", &(remote.entry("s") + keys))).await;
    let top = gateway.ask("browse", json!({"site": "s"})).await;
    assert_eq!(
        field(&top["entries"], "url")[..2],
        ["https://book.example/z.html", "https://book.example/a.html"]
    );
    assert!(gateway.search("secret").await.is_empty());

    let report: Value = serde_json::from_str(&run(&gateway.home, &["check", "--json"]).await.1).unwrap();
    let warnings = report["sites"][0]["warnings"].as_array().unwrap();
    let starts = ["`gone` in `include` matches none", "`src/hr/**` in `exclude` matches none", "a.md: "];
    assert_eq!(warnings.len(), starts.len(), "{report}");
    assert!(
        warnings.iter().zip(starts).all(|(it, start)| it.as_str().unwrap().starts_with(start)),
        "{report}"
    );
    let page = gateway.request(Method::GET, "/sites/s").header("accept", "text/html").send().await.unwrap();
    assert!(page.status().is_success() && !page.text().await.unwrap().contains("src/hr"));
}

#[tokio::test]
async fn a_missing_git_is_a_clear_error() {
    let home = Home::empty();
    let output = command(&home, &["check", "--site", "notes.git"]).env("PATH", home.path("none")).output();
    let report = String::from_utf8(output.await.unwrap().stdout).unwrap();
    assert!(report.contains("`git` is not installed") && report.contains("Install git"), "{report}");
}

#[tokio::test]
async fn init_writes_a_repository_and_mistakes_are_named() {
    let home = Home::empty();
    let (code, said, _) = run(&home, &["init", "--site", "git@git.example:team/Handbook.git"]).await;
    assert!(code == 0 && said.contains("`check` names the `formats`"), "{said}");
    let written = fs::read_to_string(home.path("sites.toml")).unwrap();
    assert!(written.ends_with("namespace = \"handbook\"\ngit = \"git@git.example:team/Handbook.git\"\n"));
    for (keys, mistake) in [
        ("git = 'https://me:sesame@git.example/a.git'", "holds a user name or password"),
        ("git = 'a.git'\nbranch = '--all'", "not the name of a branch"),
        ("git = 'a.git'\ndir = 'docs/../..'", "leaves the repository"),
        ("git = 'a.git'\npath = 'a'", "there is both"),
        ("git = 'a.git'\nheaders = { Authorization = 'sesame' }", "only sent"),
        ("path = 'a'\ndir = 'docs'", "only for a git repository"),
    ] {
        home.write_config(&format!("[[sites]]\nnamespace = 's'\n{keys}"));
        let (code, _, errors) = run(&home, &["check", "--offline"]).await;
        assert!(code == 2 && errors.contains(mistake) && !errors.contains("sesame"), "{errors}");
    }
}
