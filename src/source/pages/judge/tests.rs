use dom_query::Document;
use url::Url;

use super::*;
use crate::convert::{facts, html};

/// Each page is its path, its head and its body. The first is the home page.
fn judged(pages: &[(String, String, String)]) -> Verdicts {
    let read = |(path, head, body): &(String, String, String)| {
        let url = Url::parse(&format!("https://tea.example{path}")).expect("a URL");
        let page = format!("<html lang=en><head>{head}</head><body>{body}</body></html>");
        let markdown = html::to_markdown(&page, &url).unwrap_or_default();
        (facts::read(&Document::from(page), &url, &markdown), url)
    };
    let read: Vec<_> = pages.iter().map(read).collect();
    let candidates = read.iter().enumerate().map(|(n, (facts, url))| Candidate {
        url: url.clone(),
        is_home: n == 0,
        facts,
    });
    judge(&candidates.collect::<Vec<_>>())
}

/// With a name and a long introduction that every page repeats.
fn page(path: &str, title: &str, head: &str, main: &str) -> (String, String, String) {
    let head =
        format!("<title>{title} | Leaves - a diary</title><meta name=description content='On tea'>{head}");
    let body = format!("<h1><a href=/>Leaves</a></h1><div>{}</div><main>{main}</main>", prose("everything"));
    (path.to_owned(), head, body)
}

fn prose(topic: &str) -> String {
    format!("<p>{}</p>", format!("Here is a sentence that has much to say about {topic}. ").repeat(10))
}

fn post(n: usize, head: &str) -> (String, String, String) {
    let main = format!("<h1>Tea - {n}</h1><p>March {n}, 2021</p>{}", prose(&format!("tea {n}")));
    page(&format!("/p{n}/"), &format!("Tea - {n}"), head, &main)
}

fn blog(head: &str) -> Vec<(String, String, String)> {
    let entries: String =
        (1..=6).map(|n| format!("<div><h2><a href=/p{n}/>Tea - {n}</a></h2></div>")).collect();
    [page("/", "Home", head, &entries)].into_iter().chain((1..=6).map(|n| post(n, head))).collect()
}

fn verdict_beside_a_blog(page: (String, String, String)) -> Result<PostFields, Skip> {
    judged(&[blog(""), vec![page]].concat()).pages.pop().expect("a verdict a page")
}

#[test]
fn what_every_page_shares_is_the_sites() {
    let verdicts =
        judged(&blog("<meta name=date content=2026-01-01><meta name=keywords content='tea, diary'>"));
    assert_eq!((&*verdicts.title, &*verdicts.description), ("Leaves - a diary", "On tea"));
    assert_eq!(verdicts.language.as_deref(), Some("en"));
    assert_eq!(verdicts.pages[0].as_ref().err(), Some(&Skip::List));
    let post = verdicts.pages[2].as_ref().expect("a post");
    assert_eq!((&*post.title, &*post.description, post.tags.len()), ("Tea - 2", "", 0));
    assert_eq!(post.date, PostDate::parse("2021-03-02"));
}

#[test]
fn a_list_is_known_by_its_shape_at_any_address_and_whatever_it_claims() {
    let claim = "<meta property=og:type content=article><meta name=date content=2020-01-01>";
    let text = prose("the first tea");
    for list in [
        format!("<article><h1><a href=/p1/>Tea - 1</a></h1>{text}<h2>More</h2>{text}</article>"),
        format!(
            "<h1>Green</h1><h2><a href=/p1/>Tea - 1</a></h2>{text}<h2><a href=/p2/>Tea - 2</a></h2>{text}"
        ),
        format!("<h1>Green</h1><a href=/p1/><div class=card-title>Tea - 1</div>{text}</a>"),
        format!(
            "<h1>Green</h1><article><h2>Tea - 1</h2>{text}<a href=/p1/></a></article><a href=/p2/>Older</a>"
        ),
        format!("<h1>Green</h1><ul><li><a href=/p1/>Tea - 1</a>{text}</li></ul>"),
        "<h1>Green</h1><p>All that is filed under green</p><dl><dt>1 March 2021<dd><a href=/p1/>Tea</a></dl>"
            .to_owned(),
        [1, 2]
            .map(|n| format!("<div><b>Tea</b><p>2021-03-0{n}</p>{text}<a href=/p{n}/>More</a></div>"))
            .concat(),
        "<h1>Green</h1><ul><li>2021-03-01 <a href=/p1/>Tea - 1</a></li></ul>".to_owned(),
    ] {
        assert_eq!(
            verdict_beside_a_blog(page("/green/", "Green", claim, &list)).err(),
            Some(Skip::List),
            "{list}"
        );
    }
}

#[test]
fn a_page_with_its_own_prose_is_a_post_at_any_address() {
    let (text, related) =
        (prose("labels"), "<div><h3><a href=/p1/>Tea - 1</a></h3><p>A teaser of it.</p></div>");
    for main in [
        "<h1>Labels</h1><p>I drink tea and write about it.</p>".to_owned(),
        format!("<h1>Labels</h1><p>2021-04-01</p>{text}{related}"),
        format!("<h1><a href=/tags/index.html>Labels</a></h1><p>2021-04-01</p>{related}{text}"),
        format!("<h1>Labels</h1>{text}<ul><li><a href=/p1/>Tea - 1</a></li></ul>"),
    ] {
        let verdict = verdict_beside_a_blog(page("/tags/", "Labels", "", &main));
        assert_eq!(verdict.map(|post| post.title).as_deref(), Ok("Labels"), "{main}");
    }
}

#[test]
fn search_and_error_pages_are_left_out() {
    let search = page("/find/", "Search", "", "<h1>Search</h1><input type=search>");
    assert_eq!(verdict_beside_a_blog(search).err(), Some(Skip::NoText));
    let help = page("/find/", "Search", "", "<h1>Search</h1><p>Every word has to match.</p><input>");
    assert!(verdict_beside_a_blog(help).is_err());
    let missing =
        page("/gone/", "Page not found", "", "<h1>Oh dear</h1><p>Nothing lives at this address.</p>");
    assert_eq!(verdict_beside_a_blog(missing).err(), Some(Skip::ErrorPage));
}

#[test]
fn a_listed_post_may_be_one_word() {
    let mut pages = blog("");
    pages[1] = page("/p1/", "Tea - 1", "", "<h1>Tea - 1</h1><time datetime=2021-03-01></time><p>Good.</p>");
    assert!(judged(&pages).pages[1].is_ok());
}

#[test]
fn a_lone_page_and_a_manuals_front_page_are_kept() {
    assert!(judged(&[("/".into(), "<title>Hi</title>".into(), "<p>Hello.</p>".into())]).pages[0].is_ok());
    let front =
        page("/", "Kettle", "", &format!("<h1>Kettle</h1>{}<a href=/v1/>Boiling</a>", prose("kettles")));
    let version =
        |n| page(&format!("/v{n}/"), "Boiling", "", &format!("<h1>Boiling</h1>{}", prose("boiling")));
    assert!(judged(&[front, version(1), version(2), version(3)]).pages.iter().all(Result::is_ok));
}

#[test]
fn the_heading_names_a_page_whose_title_is_the_sites() {
    let pages: Vec<_> =
        blog("").into_iter().map(|(path, _, body)| (path, "<title>Leaves</title>".into(), body)).collect();
    assert_eq!(judged(&pages).pages[3].as_ref().map(|post| &*post.title), Ok("Tea - 3"));
}

#[test]
fn the_day_is_the_authors() {
    let head = "<meta property=article:published_time content=2021-03-03T20:00:00Z>";
    let post = verdict_beside_a_blog(page("/2021/03/04/a/", "A", head, &prose("dawn"))).expect("a post");
    assert_eq!(post.date, PostDate::parse("2021-03-04T04:00:00+08:00"));
}
