//! One thing written in several ways.

use super::*;

/// The posts found with no typo allowed, best first.
fn found(index: &SearchIndex, text: &str) -> Vec<String> {
    let is_exact = !index.search(&query(text)).unwrap().typos_allowed;
    if is_exact { slugs(index, &query(text)) } else { Vec::new() }
}

#[tokio::test]
async fn simplified_and_traditional_chinese_find_each_other() {
    let index = index_of(&["備份這個數據庫之前要加鎖。", "负载均衡让网络更稳定。"]).await;
    for (text, slug, shown) in [
        ("数据库", "0", "數據庫"),
        ("“这个数据库”", "0", "這個數據庫"),
        ("锁", "0", "鎖"),
        ("負載均衡", "1", "负载均衡"),
        ("請問哪個「網絡」", "1", "网络"),
    ] {
        assert_eq!(found(&index, text), [slug], "{text}");
        assert_eq!(marked(&index.search(&query(text)).unwrap().hits[0]), [shown], "{text}");
    }
}

#[tokio::test]
async fn japanese_keeps_its_characters_apart() {
    let index =
        index_of(&["この機械はとても古いものです。", "その机はとても新しいものです。", "这台机械很旧。"])
            .await;
    for (text, expected) in
        [("机", &["1", "2"][..]), ("機", &["0", "2"]), ("「機械」", &["0", "2"]), ("「机械」", &["2"])]
    {
        let mut slugs = found(&index, text);
        slugs.sort();
        assert_eq!(slugs, expected, "{text}");
    }
}

#[tokio::test]
async fn a_version_is_found_with_or_without_its_v() {
    for written in ["v3.7.2", "3.7.2", "V3.7.2", "tool-v3.7.2", "go3.7.2"] {
        let wanted =
            format!("After a long wait and much testing, we have now released {written} to everyone.");
        let index = index_of(&[&wanted, "3.7 has 2 bugs", "3.7.0 and 1.7.2", "37 72", "v3 v3.7.1"]).await;
        for text in ["3.7.2", "v3.7.2"] {
            assert_eq!(found(&index, text)[0], "0", "{text} in {written}");
            assert_eq!(found(&index, &format!("\"{text}\"")), ["0"], "{text} in {written}");
            assert!(!found(&index, text).contains(&"3".into()));
        }
    }
    let index = index_of(&["v3.7.2", "3 apples", "25.000 Euro"]).await;
    assert_eq!(found(&index, "25000"), ["2"]);
    assert_eq!(found(&index, "v3"), ["0"]);
    assert_eq!(marked(&index.search(&query("3.7.2")).unwrap().hits[0]), ["v3.7.2"]);
}

#[tokio::test]
async fn a_compound_is_found_by_its_start_and_its_end() {
    for (language, compound, words) in [
        ("de", "Niederspannungsmessgeräte", &["Messgerät", "Gerät", "Niederspannung"][..]),
        ("de", "Mietwohnungen", &["Wohnung", "Miete"]),
        ("nl", "ziektekostenverzekering", &["verzekeringen", "ziekte"]),
        ("sv", "järnvägsstationen", &["station", "järnväg"]),
        ("fi", "tietokantapalvelin", &["palvelin", "tietokanta"]),
    ] {
        let index = SearchIndex::open(None);
        fill(&index, SITE, Some(language), &[compound]).await;
        for word in words {
            assert_eq!(found(&index, word), ["0"], "{word}");
            assert_eq!(marked(&index.search(&query(word)).unwrap().hits[0]), [compound]);
            assert!(found(&index, &format!("\"{word}\"")).is_empty(), "{word}");
        }
    }
    assert!(found(&index_of(&["understand"]).await, "stand").is_empty());
}

#[tokio::test]
async fn a_word_comes_before_its_compounds_however_common_it_is() {
    let index = SearchIndex::open(None);
    let mut bodies = vec!["zwei Pumpen"; 8];
    bodies.push("zwei Wärmepumpen");
    fill(&index, SITE, Some("de"), &bodies).await;
    assert_eq!(found(&index, "Pumpe")[8], "8");
}

#[tokio::test]
async fn invisible_characters_hide_neither_a_word_nor_its_parts() {
    for (written, texts) in [
        ("dish\u{ad}wash\u{ad}er", &["dishwasher", "\"dishwasher\"", "washers", "dish"][..]),
        ("tea\u{200b}spoon", &["teaspoon", "tea", "spoons"]),
        ("ket\u{200e}tle\u{2060}s", &["kettle", "\"ket\u{200b}tles\""]),
        ("get\u{200b}User\u{200b}Name", &["getUserName", "user_name"]),
        ("out_\u{200b}trade", &["outtrade"]),
        ("数\u{200b}据\u{ad}库", &["\"数据库\""]),
    ] {
        let index = index_of(&[written]).await;
        for text in texts {
            assert_eq!(found(&index, text), ["0"], "{text}");
        }
    }
}
