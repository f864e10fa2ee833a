use proptest::prelude::*;

use super::*;

const FENCED: &str = "```python\nif a < 1:\n\n    b_c(\"*\")\n```\n";

#[track_caller]
fn assert_exact(html: &str) {
    assert_eq!(fragment(html), FENCED);
    assert_eq!(page(&format!("<nav>Menu</nav><main>{html}</main>")), FENCED);
}

#[test]
fn plain_block() {
    assert_exact("<pre><code class=language-python>if a &lt; 1:\r\n\r\n    b_c(\"*\")\r\n</code></pre>");
    assert_exact("<code class=language-python><pre>if a &lt; 1:<br><br>    b_c(\"*\")</pre></code>");
}

#[test]
fn hexo_table() {
    assert_exact(
        "<figure class='highlight python'><table><tr><td class=gutter><pre><span class=line>1</span><br>\
        <span class=line>2</span><br><span class=line>3</span><br></pre></td><td class=code><pre>\
        <span class=line><span class=keyword>if</span> a &lt; 1:</span><br><span class=line></span><br>\
        <span class=line>    b_c(&quot;*&quot;)</span><br></pre></td></tr></table></figure>",
    );
}

#[test]
fn rouge_table() {
    assert_exact(
        "<div class='language-python highlighter-rouge'><div class=highlight><pre class=highlight><code>\
        <table class=rouge-table><tbody><tr><td class='rouge-gutter gl'><pre class=lineno>1\n2\n3\n</pre></td>\n\
        <td class=rouge-code><pre><span class=k>if</span> a &lt; 1:\n\n    b_c(\"*\")\n</pre></td></tr></tbody>\
        </table></code></pre></div></div>",
    );
}

#[test]
fn pygments_table_with_and_without_a_file_name() {
    let table = |head| {
        format!(
            "<div class='highlight-python notranslate'><table class=highlighttable>{head}<tr><td class=linenos>\
            <div class=linenodiv><pre>1\n2\n3</pre></div></td><td class=code><div><pre><span></span>\
            if a &lt; 1:\n\n    b_c(\"*\")\n</pre></div></td></tr></table></div>"
        )
    };
    assert_exact(&table(""));
    let named = table("<tr><th colspan=2 class=filename><span>app.py</span></th></tr>");
    assert_eq!(fragment(&named), format!("app.py\n\n{FENCED}"));
}

#[test]
fn chroma_table() {
    assert_exact(
        "<div class=chroma><table class=lntable><tr><td class=lntd>\n<pre class=chroma><code>\
        <span class=lnt>1\n</span><span class=lnt>2\n</span><span class=lnt>3\n</span></code></pre></td>\n\
        <td class=lntd>\n<pre class=chroma><code data-lang=python><span class=line><span class=cl>if a &lt; 1:\n\
        </span></span><span class=line><span class=cl>\n</span></span><span class=line><span class=cl>    \
        b_c(\"*\")\n</span></span></code></pre></td></tr></table></div>",
    );
}

/// Each line wrapped as `line` shows, where `N` is its number and `L` its code.
fn by_line(line: &str) -> String {
    let lines = ["if a &lt; 1:", "", "    b_c(\"*\")"].iter().zip(["1", "2", "3"]);
    lines.map(|(code, number)| line.replace('N', number).replace('L', code)).collect()
}

#[test]
fn lines_as_elements_and_numbers_within_them() {
    for line in [
        "<span class=linenos>N</span>L\n",
        "<span class=line><span class=ln>N</span><span class=cl>L\n</span></span>",
        "<span style=display:flex><span style='user-select: none'>N</span><span>L\n</span></span>",
        "<span class=line>L</span>\n",
        "<span class=line>L</span>",
        "<span class=token-line>L<br></span>",
        "<div class=ec-line><div class=gutter>N</div><div class=code>L</div></div>",
    ] {
        assert_exact(&format!(
            "<pre data-language=python><button>Copy</button><code>{}</code></pre>",
            by_line(line)
        ));
    }
}

#[test]
fn a_row_for_each_line() {
    let rows = by_line("<tr>\n<td class=blob-num></td>\n<td class=blob-code>L</td>\n</tr>");
    assert_exact(&format!("<table data-lang=python>{rows}</table>"));
}

#[test]
fn numbers_that_are_code_or_data_stay() {
    assert_eq!(fragment("<pre>1\n2\n</pre>"), "```\n1\n2\n```\n");
    assert_eq!(fragment("<pre><span class=gl>x</span></pre>"), "```\nx\n```\n");
    assert_eq!(fragment("<table><tr><td>1<td>one</table>"), "| 1 | one |\n| --- | --- |\n");
}

#[test]
fn a_page_cannot_forge_a_block_or_a_fence() {
    let markdown = fragment("<p>&#xfdd0;0&#xfdd0;</p><pre class='language-a`b'>```</pre>");
    assert_eq!(markdown, "0\n\n````\n```\n````\n");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_code_reads_back_wherever_it_stands(
        code in "[a-z]([ -~茶]|\t|\n|\n\n|```|    ){0,30}[a-z]\n",
        around in prop::sample::select(vec![
            "", "<p>Text", "<ul><li>", "<ol start=9><li>One<li>Two", "<blockquote>", "<ul><li>A<blockquote><ol><li>",
            "<table><tr><td>Cell<td>", "<details><summary>More</summary>", "<a href=x>", "<dl><dt>Term<dd>",
        ]),
    ) {
        let escaped = code.replace('&', "&amp;").replace('<', "&lt;");
        let markdown = fragment(&format!("{around}<pre><code>{escaped}</code></pre>After"));
        prop_assert_eq!(code_blocks(&markdown), [code], "{}", markdown);
    }
}
