use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(format: Format, text: &str) -> (Option<String>, String) {
    let converted = typed(format, text).unwrap();
    (converted.title, converted.markdown)
}

#[test]
fn rst_keeps_its_headings_code_and_words() {
    let text = ".. _top:\n\n======\nKettle\n======\n\n.. a comment\n   of two lines\n\nUse :func:`~boil` and ``a<b``, \
        see `the\nshop <https://a.example/>`_::\n\n    # heat\n    boil()\n\nCare\n----\n\n\
        .. code-block:: sh\n   :caption: x\n\n   descale\n\n.. note:: It is\n   hot.\n\n- Run::\n\n      go\n\n  Then wait.\n";
    let markdown = "# Kettle\n\nUse `boil` and `a<b`, see [the shop](https://a.example/):\n\n```\n# heat\nboil()\n```\n\n\
        ## Care\n\n```sh\ndescale\n```\n\n**note:** It is\nhot.\n\n- Run:\n\n```\ngo\n```\n\nThen wait.\n";
    assert_eq!(read(Format::Rst, text), (Some("Kettle".into()), markdown.into()));
}

#[test]
fn asciidoc_keeps_its_headings_code_and_words() {
    let text = "// private\n= Pot\n:tea: oolong\n\nFor {tea}, see https://a.example/[the shop].\n\n[[care]]\n== Care\n\n\
        [source,sh]\n----\n== no\n----\n\n////\nprivate\n////\n. Rinse\n";
    let markdown = "# Pot\n\nFor oolong, see [the shop](https://a.example/).\n\n## Care\n\n```sh\n== no\n```\n\n1. Rinse\n";
    assert_eq!(read(Format::Adoc, text), (Some("Pot".into()), markdown.into()));
    assert_eq!(read(Format::Adoc, "== Care\n").0, None);
}

#[test]
fn plain_text_stays_text() {
    let (title, markdown) =
        read(Format::Txt, "Cups\n====\n\n# 3 is <b>chipped\n\n    wash -a\n\nCare\n----\nDry.\n");
    assert_eq!(title.unwrap(), "Cups");
    assert_eq!(markdown, "# Cups\n\n\\# 3 is \\<b>chipped\n\n```\nwash -a\n```\n\n## Care\n\nDry.\n");
    assert_eq!(read(Format::Txt, "Dry.\n\nCare\n----\n").0, None);
}

#[test]
fn a_page_keeps_its_links_as_written() {
    let page = read(Format::Html, "<title>Urn</title><main><p>See <a href=b.html>this</a>.</p></main>");
    assert_eq!(page, (Some("Urn".into()), "See [this](b.html).\n".into()));
}

#[test]
fn a_notebook_has_no_images_and_short_outputs() {
    let json = serde_json::json!({"metadata": {"language_info": {"name": "python"}}, "cells": [
        {"cell_type": "markdown", "source": ["# Brew\n", "![plot](data:image/png;base64,QUJD)"]},
        {"cell_type": "code", "source": "# steep\nplot()", "outputs": [
            {"data": {"image/png": "QUJD", "text/plain": ["<Figure>"]}}, {"text": "x".repeat(9_000)}]},
    ]});
    let Converted { title, markdown, .. } = notebook::convert(&json.to_string(), None).unwrap();
    assert_eq!(title.unwrap(), "Brew");
    assert!(
        markdown
            .starts_with("# Brew\n![plot]()\n\n```python\n# steep\nplot()\n```\n\n```output\n<Figure>\nxx")
    );
    assert!(markdown.len() < 2_200 && markdown.contains("left out"));
    assert_eq!(notebook::convert("[]", None), Err(ConvertError::BrokenNotebook));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_markup_stops_a_converter(
        text in r"(\n|\n\n|\n    | |\u{3000}|\t|茶|a|::|\.\. |\.\.|----|====|= |- |1\. |`|```|<|>|\[|\]|:|////){0,40}",
    ) {
        for format in [Format::Rst, Format::Adoc, Format::Txt] {
            prop_assert!(read(format, &text).1.ends_with('\n'));
        }
    }
}
