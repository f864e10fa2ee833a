use proptest::prelude::*;

use super::*;
use crate::site::{Document, Post, Slug};

const SITE: &str = "[[sites]]\nnamespace = \"blog\"\nurl = \"https://blog.example\"\n";

fn load_with(text: &str, variables: &[(&str, &str)]) -> Result<Config, ConfigError> {
    let environment = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Inputs { file: Some("sites.toml".into()), environment, ..Inputs::default() }.build(text, &mut Vec::new())
}

fn load(text: &str) -> Config {
    load_with(text, &[]).unwrap()
}

fn mistakes(text: &str) -> Vec<String> {
    load_with(text, &[]).unwrap_err().mistakes.iter().map(Mistake::to_string).collect()
}

#[test]
fn every_mistake_is_reported_once_with_place_and_remedy() {
    let text = "[gateway]\nrefersh = \"5m\"\nmax_stale = 30\n\n[rate_limit]\nburst = 0\n\n\
        [[sites]]\nnamespace = \"My_Blog\"\nulr = \"https://a.example\"\n\n[[sites]]\nurl = \"b.example\"\nkind = \"rss\"\n";
    assert_eq!(
        mistakes(text),
        [
            "sites.toml:2:1: unknown key `gateway.refersh`; did you mean `refresh`?",
            "sites.toml:3:13: `gateway.max_stale` must be a string, not a number; put it in quotes, as in max_stale = \"5m\"",
            "sites.toml:6:9: `rate_limit.burst` is out of range; write a number from 1 to 4294967295",
            "sites.toml:9:13: \"My_Blog\" cannot be a namespace; use a lowercase letter, then up to 23 of a-z, 0-9 and -, as in \"my-blog\"",
            "sites.toml:10:1: unknown key `sites.ulr`; did you mean `url`?",
            "sites.toml:12:1: `sites.namespace` is missing; add namespace = \"…\"",
            "sites.toml:13:7: `sites.url` is not a web URL; start it with https:// or http://",
            "sites.toml:14:8: `sites.kind` cannot be \"rss\"; write one of \"auto\", \"pdc\", \"llms-txt\", \"feed\", \"pages\", \"markdown\"",
        ]
    );
}

#[test]
fn common_slips_get_their_own_remedy() {
    for (text, remedy) in [
        ("[sites]\nnamespace = \"a\"", "[[sites]], with two brackets"),
        ("[[sites]]\npath = \"C:\\Users\\me\"", "single quotes"),
        ("[gateway]\nname = “Hub”", "straight quotes"),
        ("listen = \"127.0.0.1:1\"", "belongs under [http]"),
        ("[gateway]\nrefresh = \"500ms\"", "at least \"1s\""),
        (&format!("{SITE}{SITE}"), "already used at sites.toml:2:13"),
        ("# nothing yet\n", "the config is empty"),
    ] {
        assert!(mistakes(text)[0].contains(remedy), "{:?}", mistakes(text));
    }
}

#[test]
fn no_mistake_repeats_a_secret() {
    for text in [
        "[[clients]]\nname = \"a\"\ntokn = \"hunter2\"",
        "[[clients]]\nname = \"a\"\ntoken = hunter2",
        "[[clients]]\nname = \"a\"\ntoken_sha256 = \"hunter2\"",
        "[rate_limit]\nredis = \"rediz://:hunter2@host\"",
        "[[sites]]\nnamespace = \"a\"\nurl = \"https://me:hunter2@a.example\"",
        &format!("{SITE}headers = {{ \"Bad Name\" = \"hunter2\" }}"),
    ] {
        assert!(!mistakes(text).concat().contains("hunter2"), "{:?}", mistakes(text));
    }
}

#[test]
fn later_layers_win() {
    let variables = [
        ("PDC_GATEWAY__GATEWAY__NAME", "2048"),
        ("PDC_GATEWAY__RATE_LIMIT__BURST", "7"),
        ("PDC_GATEWAY__HTTP__LISTEN", "127.0.0.1:2"),
        ("PDC_GATEWAY__HTTP__ALLOWED_HOSTS", "a.example, B.example:81"),
        ("PDC_GATEWAY_PORT", "tcp://10.0.0.1:80"),
    ];
    let text = "[gateway]\nname = \"File\"\nrefresh = \"1h30m\"\n[http]\nlisten = \"127.0.0.1:1\"";
    let config = load_with(text, &variables).unwrap();
    assert_eq!(
        (config.name.as_str(), config.refresh.as_secs(), config.rate_limit.quota.burst.get()),
        ("2048", 5400, 7)
    );
    assert_eq!(
        (config.http.listen.port(), config.http.allowed_hosts.join(" ")),
        (2, "a.example b.example:81".into())
    );

    let flagged = Inputs { listen: Some("3".into()), ..config.inputs }.build(text, &mut Vec::new()).unwrap();
    assert_eq!(flagged.http.listen.to_string(), "127.0.0.1:3");
}

#[test]
fn a_variable_is_named_as_the_place_of_its_mistake() {
    let error =
        load_with(SITE, &[("PDC_GATEWAY__GATEWAY__REFRSH", "1m"), ("PDC_GATEWAY__HTTP__LISTEN", "x")])
            .unwrap_err();
    assert!(
        error.mistakes[0].to_string().starts_with("PDC_GATEWAY__GATEWAY__REFRSH: unknown key"),
        "{error}"
    );
    assert!(error.mistakes[1].to_string().starts_with("PDC_GATEWAY__HTTP__LISTEN: \"x\" is not"), "{error}");
}

#[test]
fn a_file_saved_on_windows_is_the_same_config() {
    let folder = tempfile::tempdir().unwrap();
    let text = format!(
        "[gateway]\nname = \"茶馆\"\n[[clients]]\nname = \"ci\"\ntoken = {{ file = \"token\" }}\n{SITE}"
    );
    let save = |encode: &dyn Fn(&str) -> Vec<u8>| {
        std::fs::write(folder.path().join("token"), encode("abc\n")).unwrap();
        std::fs::write(folder.path().join("sites.toml"), encode(&text)).unwrap();
        Config::load(folder.path().join("sites.toml")).unwrap()
    };
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let tidy = save(&|text| text.into());
    assert_eq!(tidy.auth.clients[0].token_sha256, Some(sha256(b"abc")));
    assert_eq!(save(&|text| windows(text).into()), tidy);
    assert_eq!(save(&|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()), tidy);
}

#[test]
fn flags_name_their_sites() {
    let sites = [
        "https://Blog.example/x",
        "https://blog.example/y?a=b",
        "http://127.0.0.1:1",
        "docs=https://a.example",
    ];
    let config = Inputs { sites: sites.map(String::from).into(), ..Inputs::default() }.load().unwrap();
    let names: Vec<_> = config.sites.iter().map(|site| site.namespace.as_str()).collect();
    assert_eq!(names, ["blog", "blog-2", "site", "docs"]);
}

#[test]
fn anonymous_is_the_default_only_on_a_plain_loopback_listener() {
    assert!(load("[http]").admits_anonymous());
    for line in [
        "listen = \"0.0.0.0:1\"",
        "public_url = \"https://h.example\"",
        "allowed_hosts = [\"h\"]",
        "trusted_proxies = [\"::1\"]",
    ] {
        let error = load(&format!("[http]\n{line}")).check_way_in().unwrap_err();
        assert!(error.to_string().contains("auth.anonymous"), "{line}");
    }
}

#[test]
fn a_reload_never_turns_anonymous_on_unless_it_is_written() {
    let running = load("[[clients]]\nname = \"ci\"\ntoken = \"abc\"");
    let (mut silent, mut written) =
        (load("[http]\nlisten = \"127.0.0.1:9\""), load("[auth]\nanonymous = true"));
    assert_eq!(silent.carry_over(&running), ["http.listen"]);
    written.carry_over(&running);
    assert_eq!((silent.admits_anonymous(), written.admits_anonymous()), (false, true));
}

#[test]
fn globs_cover_slugs_and_files_as_people_write_them() {
    for (glob, slug, file, is_hidden) in [
        ("drafts/**", "drafts", "api/posts/drafts.md", true),
        ("drafts/**", "drafts/a/b", "api/posts/drafts/a/b.md", true),
        ("drafts/**", "draftsman", "draftsman.md", false),
        ("hr/", "HR/pay", "HR/pay.md", true),
        ("todo.md", "todo", "api/posts/todo.md", true),
        ("pay.markdown", "pay", "pay.markdown", true),
        ("薪资 表.mdx", "薪资 表", "薪资 表.mdx", true),
        ("*.mdx", "pay", "pay.md", false),
        ("*.md", "pay", "pay.mdx", false),
        ("**/index.md", "guide", "guide/index.md", true),
        ("**/index.md", "guide", "guide.md", false),
        ("api/**", "guide", "api/posts/guide.md", false),
    ] {
        let config = load(&format!("{SITE}exclude = [{glob:?}]"));
        let site = &config.sites[0];
        let body = Document::at(&site.source.base.join(file).unwrap());
        assert_eq!(site.serves(&Post::new(Slug::new(slug).unwrap(), "", body)), !is_hidden, "{glob} {file}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_text_panics(text in "(\\[\\[sites\\]\\]|\\[http\\]|\n|url|tls|listen| = |\"|\\{|\\}|\\[|\\]|1|茶|\\PC){0,24}") {
        if let Err(error) = load_with(&text, &[]) {
            prop_assert!(error.to_string().starts_with("sites.toml"));
        }
    }
}
