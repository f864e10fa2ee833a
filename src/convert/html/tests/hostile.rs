use proptest::prelude::*;

use super::*;

fn refusal(html: &str) -> ConvertError {
    let refusal = to_markdown(html, &address()).unwrap_err();
    assert_eq!(fragment_to_markdown(html, &address()), Err(refusal));
    refusal
}

#[test]
fn the_nesting_limit_is_exact_and_named() {
    // `html` and `body` are two of the levels.
    let nested = |tag: &str, depth| format!("{}Text", tag.repeat(depth - 2));
    for tag in ["<div>", "<blockquote>", "<span>", "<b>"] {
        assert!(page(&nested(tag, limits::HTML_DEPTH)).contains("Text"), "{tag}");
        assert_eq!(refusal(&nested(tag, limits::HTML_DEPTH + 1)), ConvertError::TooDeep, "{tag}");
    }
    assert!(ConvertError::TooDeep.to_string().contains("limit of 256"));
}

#[test]
fn a_whole_page_of_nesting_is_refused() {
    for tag in ["<div>", "<ul><li>", "<table><td>", "<svg>", "<template>", "<b><div>"] {
        assert_eq!(refusal(&tag.repeat(limits::PAGE_BYTES / tag.len())), ConvertError::TooDeep, "{tag}");
    }
}

#[test]
fn unclosed_siblings_are_not_nesting() {
    assert_eq!(fragment(&"<p>A<br><img>".repeat(1000)).matches('A').count(), 1000);
    assert_eq!(fragment(&format!("<ul>{}", "<li>A".repeat(1000))).lines().count(), 1000);
}

#[test]
fn markup_that_nests_only_when_read_again_is_refused() {
    let html = format!("<main><code><math><mtext><table><mglyph>{}Text", "<input>".repeat(5000));
    assert_eq!(refusal(&html), ConvertError::TooDeep);
}

#[test]
fn small_pages_that_stand_for_huge_ones_are_refused() {
    let long = "a".repeat(100_000);
    let attributes: String = (0..2000).map(|n| format!(" a{n}")).collect();
    for html in [
        format!("<p><a href={long}>{}", "<p>A".repeat(1000)),
        format!("<base href=/{long}/><main>{}", "<a href=b>B</a>".repeat(1000)),
        format!("{}{}", "<blockquote>".repeat(250), "A<br>".repeat(15_000)),
        format!("<main>{}<pre>{}", "<blockquote>".repeat(250), "A\n".repeat(40_000)),
        format!("<p{attributes}>A"),
        "$$a$$ ".repeat(limits::HTML_TAGS + 1),
    ] {
        assert_eq!(refusal(&html), ConvertError::TooComplex, "{}", &html[..20]);
    }
    assert!(fragment("<table><tr><td colspan=999999999 rowspan=999999999>A").len() < 1000);
}

fn tag_soup() -> impl Strategy<Value = String> {
    let name = "(a|b|p|br|h1|ol|ul|li|pre|code|table|tr|td|th|caption|main|article|nav|div|span|img|del|label|svg|math\
        |sup|sub|ruby|rt|input|mfrac|mtext|annotation|template|select|frameset|body|xmp|base|blockquote)";
    let attribute = "( class=(line|'line add'|gutter|katex|tabbed-labels|math|'highlight a')| role=(tab|tablist|tabpanel)\
        | (href|src|start|colspan|rowspan)=(#|0|-1|99999999|//|茶))?";
    let piece = proptest::string::string_regex(&format!(
        "<{name}{attribute}>|</{name}>|\\PC{{0,4}}|\n|&#xfdd0;|<!--"
    ));
    prop::collection::vec(piece.unwrap(), 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_input_panics_or_leaves_a_stand_in(html in prop_oneof![4 => tag_soup(), 1 => any::<String>()]) {
        for markdown in [to_markdown(&html, &address()), fragment_to_markdown(&html, &address())] {
            prop_assert!(!markdown.unwrap_or_default().contains(crate::convert::html::code::MARK));
        }
    }
}
