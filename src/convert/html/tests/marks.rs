use super::*;
use crate::markdown::outline;

fn assert_converts(cases: &[(&str, &str)]) {
    let converted: Vec<_> = cases.iter().map(|(html, _)| fragment(html).trim_end().to_owned()).collect();
    assert_eq!(converted, cases.iter().map(|(_, markdown)| *markdown).collect::<Vec<_>>());
}

#[test]
fn raised_and_lowered_text_is_told_from_the_line() {
    assert_converts(&[
        ("2<sup>16</sup> jobs, 10<sup>-6</sup> s", "2^16 jobs, 10^-6 s"),
        ("x<sup>n+1</sup> and x<sup>2</sup>y", "x^(n+1) and x^(2)y"),
        ("H<sub>2</sub>O, x<sub>i</sub>, x<sub>i+1</sub>", "H₂O, x_i, x_(i+1)"),
        ("1<sup>st</sup> <sub>small print</sub>", "1st small print"),
        ("In 1990<sup><a href=/n>1</a></sup>", "In 1990^[1](https://a.example/n)"),
        ("<ruby>漢<rp>(</rp><rt>かん</rt><rp>)</rp>字<rt>じ</rt></ruby>を", "漢字(かんじ)を"),
    ]);
}

#[test]
fn a_formula_is_its_source() {
    assert_converts(&[
        (r"As <span class=arithmatex>\(t_n \cdot 2^n\)</span>.", r"As `\(t_n \cdot 2^n\)`."),
        ("<p>$$<br>a_1 * b<br>$$</p>", "```math\n$$\na_1 * b\n$$\n```"),
        (
            "<span class=MathJax_Preview>a</span><script type='math/tex; mode=display'>a_1<b</script>",
            "`$$a_1<b$$`",
        ),
        ("<script src=/MathJax.js></script><p>$a_1$ costs $5 or $6", "`$a_1$` costs \\$5 or \\$6"),
        ("<p>$a_1$ <code>$$b$$</code>", "\\$a\\_1\\$ `$$b$$`"),
        (r"<math alttext='\pi_1'><mi>π</mi></math>", r"`$\pi_1$`"),
        (
            "<mjx-container><svg></svg><math><mfrac><mn>1</mn><msup><mi>x</mi><mn>10</mn></msup></mfrac></math>",
            r"`$\frac{1}{x^{10}}$`",
        ),
        ("<mjx-container><svg></svg></mjx-container>", "(a formula that the page only draws)"),
    ]);
}

#[test]
fn tasks_keep_their_boxes() {
    assert_converts(&[
        (
            "<ul><li><label><input type=checkbox checked><span></span></label> done<li><p><input type=checkbox>open</ul>",
            "- [x] done\n- [ ] open",
        ),
        ("<ul><li>Tick <input type=checkbox>here</ul>", "- Tick here"),
        ("<data data-markdown='# a'>b</data>", "b"),
    ]);
}

#[test]
fn changed_lines_of_code_become_a_diff() {
    assert_converts(&[
        (
            "<pre class=language-js><span class=line>a</span>\n<span class='line diff remove'>- b</span>\n\
            <span class='line diff add'>c</span></pre>",
            "```diff\n a\n-- b\n+c\n```",
        ),
        (
            "<pre><div class='ec-line del'><div>a</div></div><div class='ec-line ins'><div>b</div></div></pre>",
            "```diff\n-a\n+b\n```",
        ),
        ("<pre class=language-diff><span class='line add'>+a</span></pre>", "```diff\n+a\n```"),
    ]);
}

#[test]
fn the_pages_own_ids_are_the_anchors() {
    let markdown = fragment(
        "<h2 id=tls>Turn it on <a class=headerlink href=#tls>¶</a></h2><h2 id=more>More</h2><h2 id=Kit.__init__>More</h2>\
        <section id=outer><span id=label></span><h2>Sphinx</h2><h3>Inner</h3></section><h2><a name=old></a>Named</h2>\
        <h2 id='a} b'>Odd</h2>",
    );
    assert!(
        markdown.starts_with("## Turn it on {#tls}\n\n## More\n\n## More {#Kit.__init__}\n"),
        "{markdown}"
    );
    let anchors: Vec<_> = outline(&markdown).into_iter().map(|section| section.anchor).collect();
    assert_eq!(anchors, ["tls", "more", "Kit.__init__", "outer", "inner", "old", "odd"]);
}

#[test]
fn an_encrypted_page_is_the_marker() {
    let html =
        "<article><h1>Diary</h1><script id=hbeData type=hbeData>00ff</script>Enter the password</article>";
    assert_eq!(page(html), ENCRYPTED_MARKER);
    assert_eq!(page("<p><code>&lt;script id=hbeData></code>"), "`<script id=hbeData>`\n");
}
