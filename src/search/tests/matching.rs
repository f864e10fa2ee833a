use proptest::prelude::*;

use super::*;
use crate::markdown::outline;
use crate::site::PostDate;

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

#[tokio::test]
async fn text_is_found_as_people_write_it() {
    let cases = [
        ("用Docker部署数据库", &["docker", "ＤＯＣＫＥＲ", "数据库", "库", "什么是库", "“部署数据库”"][..]),
        ("東京のラーメンが好き", &["ラーメン", "ﾗｰﾒﾝ", "「東京」"]),
        ("서울에서 친구를 만났다", &["친구", "서울은"]),
        ("그 책이 좋다", &["책", "책을"]),
        ("吗啡的剂量", &["吗啡", "有吗啡吗？"]),
        ("咖啡 ＧＰＵ２０２６", &["咖啡", "gpu2026"]),
        ("ฉันชอบกินข้าวผัดมาก", &["ข้าวผัด"]),
        (
            "`order.out_trade_no` and systemd-nspawn",
            &["out_trade_no", "outTradeNo", "systemd-nspawn", "nspawn"],
        ),
        ("A café is running getUserName", &["CAFE", "cafés", "who runs?", "user", "getusername"]),
        ("Мы читали интересные книги", &["книгами"]),
        ("लड़कियों की किताबें", &["किताब"]),
        ("ذهبت إلى المكتبة", &["مكتبة"]),
        ("Οι άνθρωποι", &["ΑΝΘΡΩΠΟΣ"]),
    ];
    let index = index_of(&cases.map(|case| case.0)).await;
    for (number, (_, queries)) in cases.iter().enumerate() {
        for text in *queries {
            assert_eq!(slugs(&index, &query(text)), [number.to_string()], "{text}");
            assert!(!index.search(&query(text)).unwrap().typos_allowed, "{text}");
        }
    }
}

#[tokio::test]
async fn each_site_is_stemmed_in_its_language() {
    let index = index_of(&["connected"]).await;
    fill(&index, SiteKey(2), Some("de-AT"), &["", "Häusern"]).await;
    fill(&index, SiteKey(3), Some("tr"), &["", "", "KİTAPLARIMIZDAN"]).await;
    for (text, slug) in [("connections", "0"), ("Haus", "1"), ("kitap", "2")] {
        assert_eq!(slugs(&index, &query(text)), [slug]);
    }
}

#[tokio::test]
async fn phrases_must_match() {
    let index =
        index_of(&["red fox, blue", "fox red\n\nfox blue blue", "主从延迟", "主从，从延，延迟"]).await;
    for text in ["\"red fox\" blue", "“Red Fox”", "«red fox»"] {
        assert_eq!(slugs(&index, &query(text)), ["0"], "{text}");
    }
    assert_eq!(slugs(&index, &query("「主从延迟」")), ["2"]);
    assert_eq!(slugs(&index, &query("\"red fox")).len(), 2);
    assert!(slugs(&index, &query("\"red fix\" blue")).is_empty());
}

#[tokio::test]
async fn typos_are_allowed_only_when_nothing_matches() {
    let index = index_of(&["how to write the configuration", "cart", "card"]).await;
    let found = index.search(&query("how to configuratoin")).unwrap();
    assert!(found.typos_allowed && found.hits.len() == 1);
    assert_eq!(slugs(&index, &query("cart")), ["1"]);
    assert_eq!(index.search(&Query { offset: 1, ..query("cart") }).unwrap(), Hits::default());
}

#[tokio::test]
async fn one_typo_of_any_kind_is_forgiven_but_not_two() {
    let index = index_of(&["用Kubernetes部署"]).await;
    for text in ["kubernetxs", "kuberntes", "kuberrnetes", "kuebrnetes", "学习kuberntes"] {
        let found = index.search(&query(text)).unwrap();
        assert!(found.typos_allowed && found.hits.len() == 1, "{text}");
    }
    for text in ["kubrntes", "\"kuberntes\"", "部暑"] {
        assert_eq!(index.search(&query(text)).unwrap(), Hits::default(), "{text}");
    }
}

#[tokio::test]
async fn operators_are_only_punctuation() {
    let index = index_of(&["walrus", "heron"]).await;
    for text in [
        "title:walrus",
        "-walrus",
        "(walrus AND",
        "walrus^2 OR *",
        "[walrus TO",
        "\"\" walrus\\",
        "\0walrus~",
    ] {
        assert_eq!(slugs(&index, &query(text)), ["0"], "{text}");
    }
    for text in ["", " \n", "*", "\"", "\"\"", "🙂"] {
        assert_eq!(index.search(&query(text)).unwrap(), Hits::default(), "{text}");
    }
}

#[tokio::test]
async fn a_hit_shows_its_best_section() {
    let filler = "Nothing of note here. ".repeat(200);
    let index =
        index_of(&[format!("# Notes\nred {filler}\n# Notes\n{filler} A *red* panda! {filler}")]).await;
    let hit = &index.search(&query("red pandas")).unwrap().hits[0];
    let marked: Vec<_> = hit.highlights.iter().map(|range| &hit.snippet[range.clone()]).collect();
    assert_eq!((hit.section.as_deref(), marked), (Some("notes-1"), vec!["red", "panda"]));
}

#[tokio::test]
async fn filters_mean_the_same_inside_and_outside_the_index() {
    let dates = ["", "2026-06-30", "2026-07-01", "2026-07-01T01:00:00.5+08:00", "2026-07-01T20:00:00Z"];
    let (mut entries, mut posts) = (Vec::new(), Vec::new());
    for (number, date) in dates.iter().enumerate() {
        let mut entry = entry(&number.to_string(), "word");
        let post = Arc::make_mut(&mut entry.post);
        post.date = PostDate::parse(date);
        post.tags = vec![["Été", "été long"][number % 2].into()];
        post.categories = vec![["A", "B", "été"][number % 3].into()];
        posts.push(Arc::clone(&entry.post));
        entries.push(entry);
    }
    let index = SearchIndex::open(None);
    index.update(SITE, None, entries, Vec::new()).await;
    index.flush().await;
    for (since, until) in dates.iter().flat_map(|since| dates.map(|until| (since, until))) {
        for (category, tag) in [(None, None), (None, Some("ÉTÉ")), (Some("b"), Some("été"))] {
            let (since, until) = (PostDate::parse(since), PostDate::parse(until));
            let filter = Filter {
                category: category.map(Into::into),
                tag: tag.map(Into::into),
                since,
                until,
                ..Filter::default()
            };
            let mut found = slugs(&index, &Query { filter: &filter, ..query("word") });
            found.sort();
            let admitted = posts.iter().filter(|post| filter.admits(post));
            assert_eq!(found, admitted.map(|post| post.slug.to_string()).collect::<Vec<_>>());
        }
    }
}

const WORDS: &str = "(red |fox |foxes |box |中|文|字|\n# |\n\n){1,25}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]

    #[test]
    fn pages_join_to_the_whole_ranking(bodies in prop::collection::vec(WORDS, 50), text in WORDS, limit in 1..20usize) {
        let index = block_on(index_of(&bodies));
        let whole = index.search(&Query { limit: usize::MAX, ..query(&text) }).unwrap().hits;
        let mut paged = Vec::new();
        while {
            let page = index.search(&Query { limit, offset: paged.len(), ..query(&text) }).unwrap();
            paged.extend(page.hits);
            page.more
        } {}
        prop_assert_eq!(paged, whole);
        let past_the_end = Query { offset: usize::MAX, ..query(&text) };
        prop_assert!(slugs(&index, &past_the_end).is_empty());
    }

    #[test]
    fn other_sites_change_nothing(own in prop::collection::vec(WORDS, 20), others in prop::collection::vec(WORDS, 20)) {
        let (alone, shared) = (block_on(index_of(&own)), SearchIndex::open(None));
        block_on(async {
            shared.update(SiteKey(2), Some("de"), vec![entry("x", "fix fox 中文")], Vec::new()).await;
            shared.update(SITE, None, vec![entry("0", "fix red")], Vec::new()).await;
            fill(&shared, SITE, None, &own).await;
            fill(&shared, SiteKey(3), None, &others).await;
        });
        for text in ["red fox box", "fix", "中文字 foxes", "\"red fox\""] {
            let query = Query { sites: Some(&[SITE]), ..query(text) };
            prop_assert_eq!(shared.search(&query).unwrap(), alone.search(&query).unwrap());
        }
    }

    #[test]
    fn any_text_is_indexed_and_found(body in "([a-z]{1,400}|[ \n\"“」#]|\n# |中文|\\PC){0,300}", from in 0..200usize) {
        let index = block_on(index_of(&[&body]));
        prop_assert_eq!(*index.resets().borrow(), 0);
        for len in [1, 3, 30, 2000] {
            let text: String = body.chars().skip(from).take(len).collect();
            for hit in index.search(&query(&text)).unwrap().hits {
                prop_assert!(hit.snippet.chars().count() <= 300 && !hit.snippet.contains('\n'));
                prop_assert!(hit.highlights.iter().all(|range| hit.snippet.get(range.clone()).is_some()));
                prop_assert!(hit.highlights.windows(2).all(|pair| pair[0].end < pair[1].start));
                prop_assert!(hit.section.is_none_or(|anchor| outline(&body).iter().any(|s| s.anchor == anchor)));
            }
        }
    }
}
