//! Which part of a post a hit shows.

use super::*;

async fn hit(body: &str, text: &str) -> Hit {
    index_of(&[body]).await.search(&query(text)).unwrap().hits.remove(0)
}

#[tokio::test]
async fn a_match_is_near_the_start_of_its_snippet() {
    for (filler, word) in [("and so on ", "walrus"), ("Nothing here. ", "walrus"), ("没有内容", "海象")]
    {
        for after in [0, 100] {
            let hit = hit(&format!("{}{word} {}", filler.repeat(30), filler.repeat(after)), word).await;
            assert!(hit.highlights[0].start <= 63 && marked(&hit) == [word], "{}", hit.snippet);
        }
    }
    let body = format!("{}We met a walrus.", "Nothing here. ".repeat(30));
    assert_eq!(hit(&body, "walrus").await.snippet, "…We met a walrus.");
}

#[tokio::test]
async fn lines_do_not_run_into_each_other() {
    let hit = hit("## Walrus food\nClams come first.\n\n- snails\n- crabs\n", "walrus crabs").await;
    assert_eq!(hit.snippet, "Walrus food · Clams come first. snails · crabs");
    assert_eq!(marked(&hit), ["Walrus", "crabs"]);
}

#[tokio::test]
async fn a_list_of_links_is_shown_only_when_prose_will_not_do() {
    let body = format!(
        "## Food\n{}A walrus has a plain diet.\n## More\n- [Walrus diet](/a)\n- [Walrus diet, part two](/b)\n\
         - [Untitled tusks](/c)",
        "We sailed on. ".repeat(60)
    );
    for (text, section) in [
        ("walrus diet", Some("food")),
        ("walrus tusks", Some("food")),
        ("tusks", Some("more")),
        ("\"walrus diet\"", Some("more")),
        // The title has it too.
        ("untitled", None),
    ] {
        assert_eq!(hit(&body, text).await.section.as_deref(), section, "{text}");
    }
}
