//! The terminal: exit codes, first steps and messages.

use serde_json::{Value, json};

use crate::support::{Gateway, Home, Site, command, run};

#[tokio::test]
async fn each_failure_has_its_status_and_says_what_to_do() {
    let home = Home::empty();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    home.write(
        "typos.toml",
        "[gateway]\nrefersh = \"1m\"\n[[sites]]\nnamespace = \"My_Blog\"\npath = \".\"\n",
    );
    home.write("closed.toml", "[http]\nlisten = \"127.0.0.1:0\"\npublic_url = \"https://hub.example\"\n");
    let failures: [(&[&str], i32, &[&str]); 6] = [
        (&[], 2, &["pdc-gateway init", "--demo"]),
        (&["-c", "none.toml"], 2, &["none.toml", "pdc-gateway init"]),
        (
            &["check", "-c", "typos.toml", "--offline"],
            2,
            &["typos.toml:2:1", "`refresh`", "typos.toml:4:", "my-blog"],
        ),
        (&["-c", "closed.toml"], 2, &["auth.anonymous"]),
        (&["--demo", "--listen", &taken], 1, &[&taken, "--listen"]),
        (&["search", "--demo", "tea", "--since", "soon"], 2, &["not a date"]),
    ];
    for (args, expected, hints) in failures {
        let (status, stdout, stderr) = run(&home, args).await;
        assert_eq!((status, stdout.as_str()), (expected, ""), "{args:?}: {stderr}");
        assert!(hints.iter().all(|hint| stderr.contains(hint)), "{args:?}: {stderr}");
    }
}

#[tokio::test]
async fn init_writes_a_working_config_once() {
    let site = Site::with_posts(&[("one", "Text")]).await;
    let home = Home::empty();
    home.write("my notes/a.md", "# A");
    assert_eq!(
        run(&home, &["init", "--site", &format!("blog={}", site.url), "--site", "my notes"]).await.0,
        0
    );
    let (status, table, _) = run(&home, &["check"]).await;
    assert!(status == 0 && table.contains("blog      ready") && table.contains("my-notes  ready"), "{table}");

    let written = std::fs::read(home.path("sites.toml")).unwrap();
    assert_eq!(run(&home, &["init"]).await.0, 2);
    assert_eq!(std::fs::read(home.path("sites.toml")).unwrap(), written);
    assert_eq!(
        (run(&home, &["init", "-c", "bare.toml"]).await.0, run(&home, &["check", "-c", "bare.toml"]).await.0),
        (0, 0)
    );
}

#[tokio::test]
async fn a_new_token_opens_the_gateway_with_its_printed_entry() {
    let (_, printed, _) = run(&Home::empty(), &["token", "a \"quoted\" name"]).await;
    let token = printed.split_whitespace().find(|word| word.starts_with("pdc_")).unwrap();
    let gateway = Gateway::ready(&printed).await;
    assert_eq!(gateway.with_token(token).result("ping", json!({})).await, json!({}));
    assert_eq!(gateway.get("/").await.status(), 401);
}

#[tokio::test]
async fn the_committed_schema_is_the_printed_one() {
    let (_, printed, _) = run(&Home::empty(), &["schema"]).await;
    let committed = include_str!("../../config/schema.json");
    assert!(printed.lines().eq(committed.lines()), "run `pdc-gateway schema > config/schema.json`");
}

#[tokio::test]
async fn a_sites_text_cannot_drive_the_terminal() {
    let site = Site::empty().await;
    site.put_json(
        "api/index.json",
        &json!([{"slug": "a", "title": "Tea \u{1b}]0;x\u{7}"}, {"slug": "\u{1b}[2J", "title": "\u{9b}2J"}]),
    );
    site.put("api/posts/a.md", "## \u{1b}[31mKettle\n\nA kettle \u{1b}[2J\u{202e}boils.");
    let home = Home::new(&site.entry("blog"));
    let (_, found, _) = run(&home, &["search", "kettle", "--json"]).await;
    assert_eq!(serde_json::from_str::<Value>(&found).unwrap()["results"][0]["id"], "blog/a");
    for args in [&["search", "kettle"][..], &["check"]] {
        let output = command(&home, args).env("CLICOLOR_FORCE", "1").output().await.unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let ours = ["0", "1", "2", "31", "32", "33"]
            .iter()
            .fold(text.clone(), |text, code| text.replace(&format!("\u{1b}[{code}m"), ""));
        assert!(
            ours != text
                && ours.contains("blog")
                && !ours.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']),
            "{text:?}"
        );
        let output =
            command(&home, args).env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1").output().await.unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), ours);
    }
}

#[tokio::test]
async fn a_search_fails_only_for_a_site_that_it_covers() {
    let (up, down) = (Site::with_posts(&[("one", "A kettle")]).await, Site::empty().await);
    let home = Home::new(&format!("{}{}", up.entry("up"), down.entry("down")));
    for (sites, expected) in [("up", 0), ("up,down", 1), ("", 1)] {
        let (status, found, notes) = run(&home, &["search", "kettle", "--in", sites]).await;
        assert_eq!((status, found.contains("up/one")), (expected, true), "{sites}: {notes}");
        assert_eq!(
            notes.contains("`down` is down") && notes.contains("pdc-gateway check"),
            expected == 1,
            "{notes}"
        );
    }
}

#[tokio::test]
async fn a_closed_pipe_is_a_clean_exit() {
    let home = Home::empty();
    for args in
        [&["schema"][..], &["completions", "zsh"], &["check", "--demo"], &["search", "--demo", "compost"]]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(&home, args).stdout(writer).spawn().unwrap().wait_with_output().await.unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{args:?}");
    }
}

#[tokio::test]
async fn slips_that_would_expose_or_hide_posts_do_not_pass_unseen() {
    let client =
        "[[clients]]\nname = \"a\"\ntoken = \"a-token-for-this-test-only\"\ngroups = [\"engineering\"]\n";
    let site =
        "[[sites]]\nnamespace = \"n\"\npath = \"n\"\nexclude = [\"private/**\"]\nallow = [\"enginering\"]\n";
    let home = Home::new(&format!("{client}{site}"));
    home.write("n/Private/pay.md", "Salaries");
    home.write("n/open.md", "Rota");
    let (status, report, _) = run(&home, &["check"]).await;
    assert!(
        status == 0
            && report.contains("markdown      1")
            && report.contains("sites.toml:9:")
            && report.contains("`engineering`"),
        "{report}"
    );

    for broken in ["", "[{\"slug\": \"open\", \"title\": \"T\", \"encrypted\": true},]"] {
        home.write("n/api/index.json", broken);
        let (status, report, _) = run(&home, &["check"]).await;
        assert!(status == 1 && report.contains("api/index.json: not valid JSON"), "{report}");
    }
}
