use super::*;

const PROSE: &str = "Beans climb a pole faster than peas do, and they want more water while they flower.";

#[test]
fn only_the_marked_content_is_kept() {
    for (open, close) in [
        ("<main>", "</main>"),
        ("<article>", "</article>"),
        ("<div role=main>", "</div>"),
        ("<div class=post-content>", "</div>"),
        ("<div id=content>", "</div>"),
    ] {
        let html = format!(
            "<title>Site</title><header><a href=/>Home</a></header><div class=menu>Archive</div>{open}\
            <nav>Contents</nav><h1>Beans<a class=headerlink href=#b>¶</a></h1><script>track()</script>\
            <p>{PROSE}</p><div id=comments>Nice post</div>{close}<footer>Copyright</footer>"
        );
        assert_eq!(page(&html), format!("# Beans\n\n{PROSE}\n"), "{open}");
    }
}

#[test]
fn a_title_beside_the_content_is_kept() {
    let html = format!(
        "<article><header><h1>Beans</h1>Share</header><div class=entry-content>{PROSE}</div></article>"
    );
    assert_eq!(page(&html), format!("# Beans\n\n{PROSE}\n"));
}

#[test]
fn a_page_that_marks_nothing_is_scored() {
    let prose = format!("<p>{PROSE}</p>").repeat(8);
    let markdown = page(&format!(
        "<div class=menu><a href=/>Home</a> <a href=/a>Archive</a></div>\
        <div><div><h1>Beans</h1>{prose}<h2>Sowing</h2>{prose}<pre>sow  --deep</pre></div>\
        <div><ul><li><a href=/old>Archive of 2025</a></ul></div></div>"
    ));
    assert!(
        markdown.starts_with("# Beans\n\nBeans climb") && markdown.contains("\n## Sowing\n"),
        "{markdown}"
    );
    assert!(!markdown.contains("Archive"), "{markdown}");
    assert_eq!(code_blocks(&markdown), ["sow  --deep\n"]);
}

#[test]
fn a_short_bare_page_is_kept_whole() {
    let html = "<h1>Beans</h1><p>Sow in May.</p><h2>Kinds</h2><ul><li><a href=r>Runner</a></ul>";
    assert_eq!(
        page(html),
        "# Beans\n\nSow in May.\n\n## Kinds\n\n- [Runner](https://a.example/docs/page/r)\n"
    );
}

#[test]
fn text_needs_no_paragraphs() {
    assert_eq!(
        page(&format!("<div><div>{PROSE}</div><div>{PROSE}</div></div>")),
        format!("{PROSE}\n\n{PROSE}\n")
    );
}

#[test]
fn an_empty_shell_is_an_error() {
    let shell = "<div id=app></div><noscript>Turn on JavaScript</noscript><script src=app.js></script>";
    assert_eq!(to_markdown(shell, &address()), Err(ConvertError::NoContent));
}

#[test]
fn links_and_images_become_absolute() {
    assert_eq!(
        fragment("<a href=../b>B</a> <a href=#c>C</a> <img alt=D src='data:,' data-src=/d.png>"),
        "[B](https://a.example/docs/b) [C](https://a.example/docs/page/#c) ![D](https://a.example/d.png)\n"
    );
    assert_eq!(fragment("<a href='/?a=1&amp;b=2'>B</a>"), "[B](https://a.example/?a=1&b=2)\n");
    assert_eq!(fragment("<base href=/v2/><a href=b>B</a>"), "[B](https://a.example/v2/b)\n");
    assert_eq!(
        fragment("<a href=b><h3>Card</h3><p>Text</p></a>"),
        "### [Card](https://a.example/docs/page/b)\n\nText\n"
    );
}

#[test]
fn links_tell_no_script_path_or_credential() {
    assert_eq!(fragment("<a href='javascript:go()'>Go</a>"), "Go\n");
    let from = |url: &str| fragment_to_markdown("<a href=b>B</a>", &url.parse().unwrap()).unwrap();
    assert_eq!(from("file:///srv/site/a.html"), "[B](b)\n");
    assert_eq!(from("https://me:pw@a.example/a"), "[B](https://a.example/b)\n");
}

#[test]
fn tables_keep_their_columns() {
    let html = "<table><caption>Yield</caption><tr><th>Crop<th colspan=2>Kilos\
        <tr><th rowspan=2>Bean<td><code>a|b</code><td>1<br>2<tr><td>3<td>4</table>";
    assert_eq!(
        fragment(html),
        "Yield\n\n| Crop | Kilos |  |\n| --- | --- | --- |\n| Bean | `a\\|b` | 1<br>2 |\n|  | 3 | 4 |\n"
    );
}

#[test]
fn each_tab_follows_its_label() {
    let html = "<div class=tabbed-labels><label>Linux</label><label>Windows</label></div>\
        <div><div><pre>ls</pre></div><div hidden><pre>dir</pre></div></div>";
    assert_eq!(fragment(html), "**Linux**\n\n```\nls\n```\n\n**Windows**\n\n```\ndir\n```\n");
}

#[test]
fn formulas_and_struck_text_keep_their_meaning() {
    let formula =
        "<span class=katex><math><mi>x</mi><annotation>x_1</annotation></math><span>x1</span></span>";
    assert_eq!(fragment(&format!("<del>Not</del> {formula}")), "~~Not~~ `$x_1$`\n");
}

#[test]
fn text_that_looks_like_markup_stays_text() {
    assert_eq!(fragment("<p># a &lt;script&gt; [b](c)</p>"), "\\# a \\<script> \\[b\\](c)\n");
}
