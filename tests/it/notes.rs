//! Markdown as teams write it: titles, names, tags, embeds and includes.

use serde_json::json;

use crate::support::{Gateway, Home, field, run, until};

const CONFIG: &str = "[gateway]\nrefresh = \"1h\"\n[rate_limit]\nenabled = false\n\
    [[sites]]\nnamespace = \"s\"\npath = \"site\"\n";

fn folder(more_config: &str, files: &[(&str, &str)]) -> Home {
    let home = Home::new(&format!("{CONFIG}{more_config}"));
    files.iter().for_each(|(path, text)| home.write(&format!("site/{path}"), text));
    home
}

async fn serve(home: &Home) -> Gateway {
    let gateway = Gateway::start(home).await;
    gateway.wait_until_ready().await;
    gateway
}

async fn text(gateway: &Gateway, slug: &str) -> String {
    gateway.read(&format!("pdc://s/api/posts/{slug}.md")).await.unwrap_or_default()
}

async fn tagged(gateway: &Gateway, tag: &str) -> [usize; 2] {
    let listed = gateway.ask("recent_posts", json!({"tag": tag})).await;
    let found = gateway.ask("search", json!({"query": "quince", "tag": tag})).await;
    [listed, found].map(|answer| field(&answer["results"], "id").len())
}

#[tokio::test]
async fn notes_are_found_by_their_names_and_tags() {
    let home = folder(
        "",
        &[
            ("Pancakes.md", "## Ingredients\nQuince #garden #project/shed `#code`"),
            ("gas.md", "---\naliases: [CO2]\nkeywords: fizz, soda\ntags: [project]\n---\n# Carbon\nQuince"),
            ("locked.md", "---\npassword: x\naliases: [medlar]\n---\n#garden"),
            ("Cafe\u{301}.md", "Beans"),
        ],
    );
    let gateway = serve(&home).await;
    let found = gateway.ask("search", json!({"query": "pancakes"})).await;
    assert_eq!(field(&found["results"], "title"), ["Pancakes"]);
    for name in ["gas", "CO2", "soda", "carbon"] {
        assert_eq!(gateway.search(name).await, ["s/gas"], "{name}");
    }
    assert_eq!(gateway.search("medlar").await, [""; 0]);
    for (tag, count) in [("garden", 1), ("Project", 2), ("project/shed", 1), ("shed", 0), ("code", 0)] {
        assert_eq!(tagged(&gateway, tag).await, [count; 2], "{tag}");
    }
    assert_eq!(text(&gateway, "Caf\u{e9}").await, "Beans");
}

#[tokio::test]
async fn jekyll_divides_labels_at_spaces() {
    let post = "---\ntags: tea cake\ntag: high tea\n---\nQuince #word";
    let home = folder("", &[("_config.yml", ""), ("_posts/2020-01-02-a.md", post)]);
    let gateway = serve(&home).await;
    for (tag, count) in [("tea", 1), ("cake", 1), ("high tea", 1), ("tea cake", 0), ("word", 0)] {
        assert_eq!(tagged(&gateway, tag).await, [count; 2], "{tag}");
    }
}

#[tokio::test]
async fn embeds_bring_a_note_a_section_or_a_block() {
    let home = folder(
        "",
        &[
            ("a.md", "> ![[caf\u{e9}#Beans]]\n\n![[Caf\u{e9}#^b]]\n![[loop]]\n![[p.png]] `![[loop]]`"),
            ("x/Cafe\u{301}.md", "---\ntitle: T\n---\nMilk ^b\n## Beans\nRoast%% secret%%\n## Cups"),
            ("loop.md", "Round ![[a]]"),
        ],
    );
    let whole = "> [[caf\u{e9}#Beans]]\n> \n> ## Beans\n> Roast\n> \n\n[[Caf\u{e9}#^b]]\n\nMilk\n\n\
        [[loop]]\n\nRound ![[a]]\n\n![[p.png]] `![[loop]]`";
    assert_eq!(text(&serve(&home).await, "a").await, whole);
    let (_, report, _) = run(&home, &["check"]).await;
    assert!(report.contains("it includes itself") && !report.contains("p.png"), "{report}");
}

#[tokio::test]
async fn mkdocs_snippets_and_included_markdown() {
    let home = folder(
        "",
        &[
            ("mkdocs.yml", "markdown_extensions:\n- pymdownx.snippets:\n    base_path: [parts]\n"),
            ("README.md", "# Shed\n<!--a-->Rakes<!--b-->"),
            ("parts/th\u{e9}.py", "one\ntwo\n"),
            (
                "docs/index.md",
                "--8<-- \"README.md:1:1\"\n!!! note\n    --8<--\n    the\u{301}.py\n    ; no\n    --8<--\n",
            ),
            (
                "docs/b.md",
                "{% include-markdown '../README.md'\n start='<!--a-->' end='<!--b-->' %}\n;--8<-- \"README.md\"",
            ),
        ],
    );
    let gateway = serve(&home).await;
    assert_eq!(text(&gateway, "docs").await, "# Shed\n!!! note\n    one\n    two\n");
    assert_eq!(text(&gateway, "docs/b").await, "Rakes\n;--8<-- \"README.md\"");
    let found = gateway.ask("search", json!({"query": "two"})).await;
    assert_eq!(field(&found["results"], "title"), ["Shed"]);
}

#[tokio::test]
async fn an_include_follows_its_file() {
    let page = "```\n{{#include ../out.txt}}\n\\{{#include x}}\n```\n{{#include part.md}}";
    let home = folder(
        "",
        &[("book.toml", ""), ("src/a.md", page), ("src/part.md", "Quince"), ("out.txt", "E9001\n")],
    );
    let gateway = serve(&home).await;
    assert_eq!(text(&gateway, "src/a").await, "```\nE9001\n\\{{#include x}}\n```\nQuince");
    home.write("site/out.txt", "E9002\n");
    until("the new text is found", async || gateway.search("\"E9002\"").await == ["s/src/a"]).await;
    assert!(text(&gateway, "src/a").await.contains("E9002"));

    // With a broken config there is no scan, which must not keep a locked text in the post that included it.
    home.write("site/_config.yml", "a: [");
    home.write("site/src/part.md", "---\npassword: x\n---\nQuince");
    until("the post is as typed", async || text(&gateway, "src/a").await == page).await;
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_that_is_kept_from_readers_is_included() {
    let kept = [
        ("locked.md", "---\npassword: x\n---\nQuince"),
        ("draft.md", "---\ndraft: true\n---\nQuince"),
        ("later.md", "---\npublishDate: 2999-01-01\n---\nQuince"),
        ("hidden.mdx", "Quince"),
        ("hidden.txt", "Quince"),
        ("ignored.txt", "Quince"),
        (".env", "Quince"),
        ("hr/pay.txt", "Quince"),
        ("../outside.txt", "Quince"),
    ];
    let config = "exclude = [\"hidden.*\"]\n[[sites]]\nnamespace = \"hr\"\npath = \"site/hr\"\nallow = []\n";
    let home = folder(config, &[("book.toml", ""), (".gitignore", "ignored.txt"), ("hr/a.md", "A")]);
    let mut page = String::new();
    for (number, (path, content)) in kept.iter().enumerate() {
        home.write(&format!("site/{path}"), content);
        std::os::unix::fs::symlink(path, home.path(&format!("site/link{number}.txt"))).unwrap();
        page += &format!("{{{{#include {path}}}}}\n{{{{#include link{number}.txt}}}}\n");
    }
    home.write("site/a.md", &page);
    let gateway = serve(&home).await;
    assert_eq!(text(&gateway, "a").await, page);
    assert_eq!(gateway.search("quince").await, [""; 0]);
    let (_, report, _) = run(&home, &["check", "--json"]).await;
    assert_eq!(report.matches("was not included").count(), 2 * kept.len(), "{report}");
}

#[tokio::test]
async fn a_left_out_file_of_any_format_is_not_included() {
    let kept = [
        ("draft.rst", "---\ndraft: true\n---\nQuince"),
        ("draft.qmd", "---\ndraft: true\n---\nQuince"),
        ("unpublished.html", "---\npublished: false\n---\n<p>Quince</p>"),
        ("later.adoc", "---\npublishDate: 2999-01-01\n---\nQuince"),
        ("salaries.txt", "Quince"),
        ("hr/index.rst", "Quince"),
        ("sums.ipynb", r#"{"cells": [{"cell_type": "markdown", "source": "Quince"}]}"#),
    ];
    let open = [
        ("open.rst", "Pears"),
        ("requirements.txt", "plums"),
        ("salaries.py", "pay()"),
        ("request.json", r#"{"draft": true}"#),
    ];
    let includes = |files: &[(&str, &str)]| -> String {
        files.iter().map(|(path, _)| format!("{{{{#include {path}}}}}\n")).collect()
    };
    for formats in ["", r#"formats = ["md", "rst", "adoc", "html", "txt", "ipynb"]"#] {
        let config = format!("exclude = [\"salaries\", \"hr\", \"sums\"]\n{formats}");
        let home = folder(&config, &[&kept[..], &open, &[("SUMMARY.md", "")]].concat());
        home.write("site/a.md", includes(&kept) + &includes(&open));
        let whole = includes(&kept) + "Pears\nplums\npay()\n{\"draft\": true}\n";
        assert_eq!(text(&serve(&home).await, "a").await, whole, "{formats}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_does_not_bring_a_notes_comments() {
    let page = "{{#include link.txt}}";
    let home = folder("", &[("SUMMARY.md", ""), ("a.md", page), ("b.md", "Pears %%Quince%%")]);
    std::os::unix::fs::symlink("b.md", home.path("site/link.txt")).unwrap();
    assert_eq!(text(&serve(&home).await, "a").await, page);
}

#[tokio::test]
async fn an_included_file_appears_when_its_time_comes() {
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3);
    let part = format!("---\npublishDate: {soon:.0}\n---\nQuince");
    let home = folder("", &[("SUMMARY.md", ""), ("a.md", "{{#include b.rst:4}}"), ("b.rst", &part)]);
    let gateway = serve(&home).await;
    until("it is included", async || text(&gateway, "a").await == "Quince").await;
}

#[tokio::test]
async fn an_anchor_of_the_first_release_opens_the_same_section() {
    let page = "{{#include part.md}}\n\n## Example\nOwn\n## Setup {: #install }\nFirst\n## Install\nSecond\n";
    let part = "Example\n---\nIncluded\n## More\nQuince";
    let home = folder("", &[("SUMMARY.md", ""), ("a.md", page), ("part.md", part)]);
    let gateway = serve(&home).await;
    for (anchor, section) in [
        ("example", "## Example\nOwn\n"),
        ("example-1", "Example {#example-1}\n---\nIncluded\n"),
        ("more", "## More\nQuince\n\n"),
        ("install", "## Install\nSecond\n"),
        ("setup--install-", "## Setup {: #install }\nFirst\n"),
    ] {
        assert_eq!(gateway.ask("fetch", json!({"id": format!("s/a#{anchor}")})).await["text"], section);
    }
    let found = gateway.ask("search", json!({"query": "own"})).await;
    assert_eq!(field(&found["results"], "section"), ["example"]);
}

#[tokio::test]
async fn includes_that_multiply_come_to_an_end() {
    let home = folder("", &[("n6.md", "End")]);
    (0..6).for_each(|n| home.write(&format!("site/n{n}.md"), format!("![[n{}]]\n", n + 1).repeat(9)));
    let (_, report, _) = run(&home, &["check", "--json"]).await;
    assert!(report.contains("includes too much"), "{report}");
}
