use std::path::PathBuf;

use super::*;
use crate::convert::html::dom::select;

#[test]
#[ignore = "needs the faststream pages under PDC_DATA_DIR"]
fn faststream_has_no_navigation_and_exact_code() {
    let root = PathBuf::from(std::env::var_os("PDC_DATA_DIR").expect("PDC_DATA_DIR")).join("faststream");
    let files = walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    let (mut pages, mut blocks) = (0, 0);
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "html")) {
        let html = std::fs::read_to_string(&path).unwrap();
        let (markdown, original) = (page(&html), Document::from(html.as_str()));
        let texts =
            |selector| select(&original.root(), selector).into_iter().map(|node| node.text().to_string());

        let code: Vec<String> =
            texts("article pre > code").map(|code| code.lines().flat_map(|l| [l, "\n"]).collect()).collect();
        assert_eq!(code_blocks(&markdown), code, "{path:?}");

        let article: String = texts("article").collect();
        let around: Vec<_> = texts("nav a, nav label, header a, footer a, .md-skip, .md-copyright").collect();
        assert!(!around.is_empty(), "{path:?}");
        // A single word may also be part of a link's address.
        for label in around.iter().map(|label| label.trim()).filter(|label| label.contains(' ')) {
            assert!(article.contains(label) || !markdown.contains(label), "{path:?} has {label:?}");
        }

        let is_heading =
            |event: &_| matches!(event, pulldown_cmark::Event::Start(pulldown_cmark::Tag::Heading { .. }));
        let headings = pulldown_cmark::Parser::new(&markdown).filter(is_heading).count();
        assert_eq!(headings, texts("article :is(h1, h2, h3, h4, h5, h6)").count(), "{path:?}");
        pages += 1;
        blocks += code.len();
    }
    assert_eq!((pages, blocks), (122, 1237));
}
