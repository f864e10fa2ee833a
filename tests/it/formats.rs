//! Folders of documents that are not Markdown.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use crate::support::{Gateway, Home, field, run, until};

const SITE: &str = "[rate_limit]\nenabled = false\n[[sites]]\nnamespace = \"d\"\npath = \"docs\"\n";
const ALL: &str = "formats = [\"md\", \"rst\", \"adoc\", \"ipynb\", \"html\", \"txt\", \"pdf\"]\n";

/// A PDF with a page for each content stream, or whole stream object. Its pages are objects 10, 12 and so on.
fn pdf(pages: &[&str], catalog: &str, trailer: &str, more: &[&str]) -> String {
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 10 + 2 * page)).collect();
    let resources = "/Resources<</Font<</F 3 0 R/C 4 0 R>>/XObject<</I 5 0 R/Loop 6 0 R>>>>";
    let mut objects = vec![
        format!("<</Type/Catalog/Pages 2 0 R{catalog}>>"),
        format!("<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 600 800]{resources}>>", pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[1/fi]>>>>".into(),
        "<</Type/Font/Subtype/Type0/Encoding/GBK-EUC-H/DescendantFonts[<</CIDSystemInfo<</Ordering(GB1)>>>>]>>".into(),
        stream("/Subtype/Image/Width 1/Height 1", "x"),
        stream("/Subtype/Form", "/Loop Do"),
    ];
    objects.extend((0..3).map(|at| more.get(at).unwrap_or(&"null").to_string()));
    for content in pages {
        objects.push(format!("<</Type/Page/Parent 2 0 R/Contents {} 0 R>>", objects.len() + 2));
        objects.push(if content.ends_with("endstream") { content.to_string() } else { stream("", content) });
    }
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), String::new());
    for (at, object) in objects.iter().enumerate() {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", at + 1);
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!(
        "{file}xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF\n"
    )
}

fn stream(dict: &str, data: &str) -> String {
    format!("<<{dict}/Length {}>>\nstream\n{data}\nendstream", data.len())
}

/// A stream of `data`, which has been through `filters` already.
fn packed(dict: &str, filters: &str, data: &[u8]) -> String {
    let hex: String = data.iter().map(|byte| format!("{byte:02x}")).collect();
    stream(&format!("{dict}/Filter[/ASCIIHexDecode{filters}]"), &(hex + ">"))
}

fn zlib(data: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(data.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn page(text: &str) -> String {
    format!("BT /F 10 Tf 12 TL 50 700 Td {text} ET")
}

fn folder(config: &str, files: &[(&str, &str)]) -> Home {
    let home = Home::new(&format!("{SITE}{config}"));
    files.iter().for_each(|(name, text)| home.write(&format!("docs/{name}"), text));
    home
}

async fn check(home: &Home) -> Value {
    let (_, report, errors) = run(home, &["check", "--json"]).await;
    serde_json::from_str::<Value>(&report).expect(&errors)["sites"][0].take()
}

async fn serve(home: &Home) -> Gateway {
    let gateway = Gateway::start(home).await;
    gateway.wait_until_ready().await;
    gateway
}

#[tokio::test]
async fn other_formats_are_counted_until_init_or_the_user_chooses_them() {
    let files = [
        ("README.md", "# Read me"),
        ("kettle.rst", "Kettle\r\n======\r\nDescale monthly.\r\n"),
        ("pot.adoc", "\u{feff}= Pot\nDescale."),
        ("n.txt", "Descale."),
        ("n.html", "<main><h1>N</h1><p>Descale.</p></main>"),
        ("requirements.txt", "descale"),
        ("_templates/page.html", "<p>Descale.</p>"),
        ("ignored.rst", "Descale."),
        (".gitignore", "ignored.*"),
    ];
    let home = folder("", &files);
    let (report, setting) = (check(&home).await, r#"formats = ["md", "rst", "adoc", "html", "txt"]"#);
    assert_eq!((&report["indexed"], &report["skipped"]), (&json!(1), &json!({"format": 4})));
    let warning = report["warnings"][0].as_str().unwrap();
    assert!(warning.starts_with("4 files") && warning.contains(setting), "{warning}");

    run(&home, &["init", "-c", "new.toml", "--site", "docs"]).await;
    assert!(std::fs::read_to_string(home.path("new.toml")).unwrap().contains(setting));

    home.write_config(&format!("{SITE}{setting}"));
    assert_eq!(check(&home).await["warnings"], json!([]));
    let mut found = serve(&home).await.search("descale").await;
    found.sort();
    assert_eq!(found, ["d/kettle", "d/n", "d/n.txt", "d/pot"]);
}

#[tokio::test]
async fn markdown_keeps_its_slugs_and_front_matter_keeps_its_say() {
    let files = [
        ("a/index.md", "Markdown"),
        ("a.html", "<p>Page</p>"),
        ("index.html", "<p>Home</p>"),
        ("draft.adoc", "---\ndraft: true\n---\nSecret"),
        ("locked.rst", "---\npassword: x\n---\nSecret\n======\n"),
        ("moved.html", "<!doctype html><meta http-equiv=refresh content='0; url=draft.adoc'>"),
    ];
    let home = folder(ALL, &files);
    assert_eq!(check(&home).await["skipped"], json!({"draft": 1, "duplicate": 1, "encrypted": 1}));
    let gateway = serve(&home).await;
    assert_eq!(gateway.ask("fetch", json!({"id": "d/a"})).await["text"], "Markdown");
    assert_eq!(gateway.ask("fetch", json!({"id": "d/a.html"})).await["text"], "Page\n");
    assert!(gateway.search("secret").await.is_empty());
}

#[tokio::test]
async fn a_pdf_has_a_section_for_each_bookmark_or_else_each_page() {
    let first = page(r"[(Use)-300(a)-300(\001l)20(ter, and de-)] TJ (scale.) ' (# not a heading) '");
    let second = page("(Before.) Tj (2 Care) ' /C 10 Tf <B2E8BAF8> '");
    // The bookmark is its own next one.
    let more = ["<</Title(Kettle manual)>>", "<</Title(Care)/Dest[12 0 R/XYZ 50 699 null]/Next 8 0 R>>"];
    let marked = pdf(&[&first, &second], "/Outlines<</First 8 0 R>>", "/Info 7 0 R", &more);
    let home =
        folder(ALL, &[("marked.pdf", &marked), ("Plain one.PDF", &pdf(&[&first, &second], "", "", &[]))]);
    let gateway = serve(&home).await;
    let marked = gateway.ask("fetch", json!({"id": "d/marked"})).await;
    assert_eq!(marked["title"], "Kettle manual");
    assert_eq!(
        marked["text"],
        "Use a filter, and descale.\n\\# not a heading\n\nBefore.\n\n## Care\n\n茶壶\n"
    );
    let outline = gateway.ask("outline", json!({"id": "d/Plain one"})).await;
    assert_eq!(field(&outline["sections"], "section"), ["page-1", "page-2"]);

    home.write("docs/marked.pdf", pdf(&[&page("(Quince) Tj")], "", "", &[]));
    until("the edit is served", async || {
        let post = gateway.ask("fetch", json!({"id": "d/marked"})).await;
        post["title"] == "marked" && post["text"] == "## Page 1\n\nQuince\n"
    })
    .await;
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named_and_costs_only_itself() {
    let text = page("(Tea) Tj");
    let key = format!("<{}>", "ab".repeat(32));
    let lock = format!("<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>");
    let files = [
        ("scan.pdf", pdf(&["/I Do"], "", "", &[]), "OCR"),
        ("part.pdf", pdf(&[&text, "/I Do"], "", "", &[]), "give no text: 2"),
        ("loop.pdf", pdf(&[&text, "/Loop Do"], "", "", &[]), "damaged, so text is missing: 2"),
        ("locked.pdf", pdf(&[&text], "", "/Encrypt 7 0 R/ID[<01><01>]", &[&lock]), "encrypted"),
        ("cut.pdf", pdf(&[&text], "", "", &[])[..90].to_owned(), "damaged"),
        ("empty.pdf", String::new(), "damaged"),
        ("merged.ipynb", "<<<<<<< HEAD\n{}".into(), "damaged"),
    ];
    let home = folder(ALL, &files.each_ref().map(|(name, bytes, _)| (*name, bytes.as_str())));
    // The second time, they are known from the stored listing.
    for report in [check(&home).await, check(&home).await] {
        assert_eq!(
            (&report["indexed"], &report["skipped"]),
            (&json!(2), &json!({"unreadable": 5})),
            "{report}"
        );
        for (name, _, cause) in &files {
            let mut warnings =
                report["warnings"].as_array().unwrap().iter().map(|warning| warning.as_str().unwrap());
            assert!(
                warnings.any(|warning| warning.starts_with(name) && warning.contains(cause)),
                "{name}: {report}"
            );
        }
    }
}

fn warns(report: &Value, name: &str, cause: &str) -> bool {
    let mut warnings = report["warnings"].as_array().unwrap().iter().filter_map(Value::as_str);
    warnings.any(|warning| warning.starts_with(name) && warning.contains(cause))
}

#[tokio::test]
async fn no_stream_of_a_pdf_is_unpacked_past_the_limit() {
    let text = page("(Tea) Tj");
    // Each pair stands for 128 spaces.
    let spaces = zlib(zlib([b"\x81 ".repeat(65 * 8192), vec![128]].concat()));
    let huge = |dict| packed(dict, "/FlateDecode/FlateDecode/RunLengthDecode", &spaces);
    let holder = packed("/Type/XRef/Size 1/W[1 1 1]", "", &[2, 7, 0]);
    let rows = packed("/Type/XRef/Size 3000000/W[0 1 0]", "/FlateDecode", &zlib(vec![9; 3_000_000]));
    let files = [
        ("page.pdf", pdf(&[&text, &huge("")], "", "", &[]), "text is missing: 2"),
        ("objects.pdf", pdf(&[&text], "", "", &[&huge("/Type/ObjStm/N 1/First 4")]), "too much"),
        ("untyped.pdf", pdf(&[&text], "", "", &[&huge(""), &holder]), "too much"),
        ("table.pdf", pdf(&[&text], "", "", &[&huge("/Type/XRef/Size 1/W[1 200 1]")]), "too much"),
        ("rows.pdf", pdf(&[&text], "", "", &[&rows]), "too much"),
    ];
    let home = folder(ALL, &files.each_ref().map(|(name, bytes, _)| (*name, bytes.as_str())));
    let twice = packed("", "/FlateDecode/FlateDecode", &zlib(zlib(&text)));
    home.write("docs/fine.pdf", pdf(&[&twice], "", "", &[&huge("/Subtype/Image")]));
    let report = check(&home).await;
    assert!(files.iter().all(|(name, _, cause)| warns(&report, name, cause)), "{report}");
    assert!(report["indexed"] == 2 && !warns(&report, "fine.pdf", ""), "{report}");
}

#[tokio::test]
async fn a_damaged_page_gives_what_it_can_and_is_named() {
    let (first, last) = (page("(First) Tj"), page("0 -99 Td (Last) Tj"));
    let lines: String = (0..300).map(|line| format!("(line {line}) '")).collect();
    let long = zlib(format!("{first} {}", page(&lines)));
    let one = |content: &str| pdf(&[content], "", "", &[]);
    let two = pdf(&[&first, &last], "", "", &[]);
    let files = [
        ("cut", one(&packed("", "/FlateDecode", &long[..long.len() / 2])), "First", "missing: 1"),
        ("stray", one(&format!("{first} ) ] }} >>\n{last}")), "First\n\nLast", "missing: 1"),
        ("unclosed", one(&format!("{first} BT (Tea Tj ET {last}")), "First\n\nLast", "missing: 1"),
        ("parted", one(&format!("{first} BT (Tea) pot) Tj ET")), "First", "missing: 1"),
        (
            "part",
            one(&first).replace("/Parent 2 0 R/Contents 11 0 R", "/Contents[99 0 R 11 0 R]     "),
            "First",
            "missing: 1",
        ),
        ("lost", two.replace("12 0 R ]", "99 0 R ]"), "First", "only 1 of its 2 pages"),
    ];
    let home = folder(ALL, &[("whole.pdf", &one(&format!("{first} BI /W 1/H 1 ID ) EI {last} % end")))]);
    files.iter().for_each(|(name, bytes, ..)| home.write(&format!("docs/{name}.pdf"), bytes));
    let report = check(&home).await;
    assert!(!warns(&report, "whole.pdf", ""), "{report}");
    let gateway = serve(&home).await;
    for (name, _, words, cause) in files {
        assert!(warns(&report, &format!("{name}.pdf"), cause), "{name}: {report}");
        let post = gateway.ask("fetch", json!({"id": format!("d/{name}")})).await;
        assert!(post["text"].as_str().unwrap().contains(words), "{name}: {post}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_notebook_costs_little_more_than_its_size() {
    let filler = r#"{"a":0},"#.repeat(250_000);
    let cells = format!(r#"[{filler}{{"cell_type": "markdown", "source": ["Tea", " \ud83d"]}}]"#);
    let peak_kib = async |notebook: &str| {
        let home = folder(ALL, &[("a.ipynb", notebook)]);
        let gateway = serve(&home).await;
        let post = gateway.ask("fetch", json!({"id": "d/a"})).await;
        assert!(post["text"].as_str().unwrap().starts_with("Tea"), "{post}");
        let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.pid())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };
    let small = peak_kib(&format!(r#"{{"cells": {}}}"#, cells.replace(&filler, ""))).await;
    let large = peak_kib(&format!(r#"{{"cells": {cells}, "other": [{filler}0]}}"#)).await;
    assert!(large < small + 100 * 1024, "{small} and {large} KiB");
}

#[tokio::test]
async fn a_wrong_formats_is_refused() {
    for (config, problem) in [
        ("formats = [\"docx\"]", "choose among md, rst"),
        ("formats = []", "is empty"),
        ("formats = [\"pdf\"]\nkind = \"feed\"", "read another way"),
    ] {
        let (status, _, errors) = run(&folder(config, &[("a.md", "A")]), &["check"]).await;
        assert!(status == 2 && errors.contains(problem), "{errors}");
    }
}

async fn linked(gateway: &Gateway, id: &str, list: &str) -> Vec<String> {
    field(&gateway.ask("links", json!({"id": id})).await[list], "id").into_iter().map(Into::into).collect()
}

async fn section_url(gateway: &Gateway, word: &str) -> String {
    let found = gateway.ask("search", json!({"query": word})).await;
    found["results"][0]["section_url"].as_str().expect(word).into()
}

#[tokio::test]
async fn a_file_of_the_same_name_changes_neither_what_is_excluded_nor_what_a_path_names() {
    let (secret, setup) =
        (pdf(&[&page("(Secret) Tj")], "", "", &[]), pdf(&[&page("(Quince) Tj")], "", "", &[]));
    let files = [
        ("mkdocs.yml", "site_name: A"),
        ("docs/a.md", "--8<-- \"docs/pay.txt\""),
        ("docs/pay.pdf", &secret),
        ("docs/pay.txt", "Secret"),
        ("docs/plan/index.md", "Secret"),
        ("docs/plan/index.html", "<p>Secret</p>"),
        ("docs/setup.pdf", &setup),
        ("docs/setup.pdf.txt", "Notes"),
    ];
    let home = folder(&format!("{ALL}exclude = [\"docs/pay\", \"docs/plan\"]"), &files);
    let gateway = serve(&home).await;
    let by_path = async || gateway.ask("fetch", json!({"id": "d/docs/setup.pdf"})).await;
    assert_eq!(by_path().await["id"], "d/docs/setup");
    for name in ["pay", "plan", "setup"] {
        home.write(&format!("docs/docs/{name}.md"), "New");
    }
    until("the PDF has given up its slug", async || by_path().await["id"] == "d/docs/setup.pdf").await;
    assert_eq!(by_path().await["text"], "## Page 1\n\nQuince\n");
    let posts = gateway.ask("recent_posts", json!({})).await;
    let mut ids = field(&posts["results"], "id");
    ids.sort_unstable();
    assert_eq!(ids, ["d/docs/a", "d/docs/setup", "d/docs/setup.pdf", "d/docs/setup.pdf.txt"]);
    assert!(gateway.call("fetch", json!({"id": "d/docs/pay.pdf"})).await.is_err());
    assert_eq!(gateway.ask("fetch", json!({"id": "d/docs/a"})).await["text"], files[1].1);
}

#[tokio::test]
async fn links_lead_from_and_to_every_format() {
    let text = pdf(&[&page("(Tea) Tj")], "", "", &[]);
    let notebook = r#"{"cells": [{"cell_type": "markdown", "source": "Tea"}]}"#;
    let toctree = ".. toctree::\n   :glob:\n\n   views\n   The API </api>\n   self\n   more/*\n";
    let adoc = "[[views]]See <<two.adoc#a,this>>, xref:../three#b[that] and <<views>>.";
    let files = [
        ("sphinx/guide/index.rst", toctree),
        ("sphinx/guide/views.rst", "See :doc:`../views`, :doc:`the\nguide <index>` and :doc:`other:api`."),
        ("sphinx/views.rst", "Views"),
        ("sphinx/api.rst", "API"),
        ("ad/one.adoc", adoc),
        ("ad/two.adoc", "Two"),
        ("three.adoc", "Three"),
        (
            "notes/a.md",
            "[[Spec.pdf]] ![[Report 2026.pdf#page=2]] [[nb.ipynb]] [b](b.pdf) ![c](../files/c.pdf)",
        ),
        ("notes/Spec.md", "Not the PDF"),
        ("files/Spec.pdf", &text),
        ("files/Report 2026.pdf", &text),
        ("files/b.pdf", &text),
        ("files/c.pdf", &text),
        ("files/nb.ipynb", notebook),
    ];
    let home = folder(ALL, &files);
    assert_eq!(check(&home).await["warnings"], json!([]));
    let gateway = serve(&home).await;
    for (from, targets) in [
        ("d/sphinx/guide", &["d/sphinx/guide/views", "d/sphinx/api"][..]),
        ("d/sphinx/guide/views", &["d/sphinx/views", "d/sphinx/guide"]),
        ("d/ad/one", &["d/ad/two", "d/three"]),
        ("d/notes/a", &["d/files/Spec", "d/files/Report 2026", "d/files/nb", "d/files/b", "d/files/c"]),
    ] {
        assert_eq!(linked(&gateway, from, "links").await, targets);
        for target in targets {
            assert_eq!(linked(&gateway, target, "backlinks").await, [from], "{target}");
        }
    }
}

#[tokio::test]
async fn a_section_url_opens_the_file_at_its_section() {
    let pages = [page("(Apple) Tj"), page("(Before.) Tj (Care) ' (Medlar) '"), page("(Damson) Tj")];
    let care = ["<</Title(Care)/Dest[12 0 R/XYZ 50 699 null]>>"];
    let marked = pdf(&[&pages[0], &pages[1], &pages[2]], "/Outlines<</First 7 0 R>>", "", &care);
    let files = [
        ("marked.pdf", &*marked),
        ("plain.pdf", &pdf(&[&pages[0], &page("(Quince) Tj"), &pages[2]], "", "", &[])),
        (
            "a.adoc",
            "= A\n\n[[custom-id]]\n== One\n\nSloe\n\n[#second.wide]\n\n== Two\n\nRowan\n\n== Three [[third]]\n\nElder",
        ),
        ("p.html", "<main><h1>P</h1><h2 id=one>One</h2><p>Fig</p><h2>Two</h2><p>Plum</p></main>"),
    ];
    let home = folder(&format!("{ALL}page_url = 'https://a.example/{{path}}'"), &files);
    let gateway = serve(&home).await;
    for (word, place) in [
        ("Quince", "plain.pdf#page=2"),
        ("Medlar", "marked.pdf#page=2"),
        ("Sloe", "a.adoc#custom-id"),
        ("Rowan", "a.adoc#second"),
        ("Elder", "a.adoc#third"),
        ("Fig", "p.html#one"),
        ("Plum", "p.html"),
    ] {
        assert_opens_at(&gateway, word, &format!("https://a.example/{place}")).await;
    }
    for (id, text) in [
        ("d/plain#page=2", "## Page 2\n\nQuince\n\n"),
        ("d/marked#page=1", "Apple\n\n"),
        ("d/marked#page=2", "Before.\n\n## Care\n\nMedlar\n\nDamson\n"),
        ("d/marked.pdf#page=3", "Damson\n"),
    ] {
        assert_eq!(gateway.ask("fetch", json!({"id": id})).await["text"], text);
    }
    for section in ["page=0", "page=4"] {
        assert!(gateway.call("fetch", json!({"id": "d/plain", "section": section})).await.is_err());
    }
}

#[tokio::test]
async fn files_that_mkdocs_copies_have_that_address_and_their_place_in_its_nav() {
    let nav = "site_name: A\nsite_url: https://d.example/\nnav:\n- Reading:\n  - Manual: z.pdf\n  - p.html\n  - r.rst\n";
    let files = [
        ("mkdocs.yml", nav),
        ("docs/z.pdf", &pdf(&[&page("(Tea) Tj")], "", "", &[])),
        ("docs/p.html", "<h1>P</h1><p>See <a href=\"q.txt\">q</a></p>"),
        ("docs/q.txt", "Q"),
        ("docs/r.rst", "R"),
        ("docs/locked.txt", "---\npassword: x\n---\nSecret"),
        ("docs/s.md", "S"),
        ("docs/s/index.html", "<p>The build writes over this.</p>"),
        ("outside.txt", "O"),
    ];
    let home = folder(ALL, &files);
    let gateway = serve(&home).await;
    let posts = gateway.ask("recent_posts", json!({})).await;
    let mut urls = field(&posts["results"], "url");
    urls.retain(|url| !url.starts_with("pdc:"));
    urls.sort_unstable();
    assert_eq!(urls, ["p.html", "q.txt", "s/", "z.pdf"].map(|path| format!("https://d.example/{path}")));
    let group = gateway.ask("browse", json!({"site": "d", "path": "reading"})).await;
    assert_eq!(field(&group["entries"], "id"), ["d/docs/z", "d/docs/p", "d/docs/r"]);
    assert_eq!(gateway.ask("fetch", json!({"id": "d/docs/p"})).await["text"], "# P\n\nSee [q](q.txt)\n");
    assert_eq!(linked(&gateway, "d/docs/p", "links").await, ["d/docs/q"]);

    for (tool, arguments) in [("search", json!({"query": "absent"})), ("recent_posts", json!({}))] {
        for (path, is_noted) in [("reading", true), ("docs", false)] {
            let mut arguments = arguments.clone();
            arguments["path"] = path.into();
            let notes = gateway.ask(tool, arguments).await["notes"].to_string();
            assert_eq!(notes.contains("No post's slug"), is_noted, "{tool} {path}");
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn no_format_gives_away_text_that_is_kept_back() {
    let notebook = |matter: &str, text: &str| {
        let first = json!({"cell_type": "raw", "source": ["---\n", matter, "\n---"]});
        json!({"cells": [first, {"cell_type": "markdown", "source": text}]}).to_string()
    };
    let files = [
        ("locked.md", "---\npassword: x\n---\nSecret"),
        ("locked/deep/a.txt", "Secret"),
        ("bundle/index.md", "---\ndraft: true\n---\nSecret"),
        ("bundle/a.txt", "Secret"),
        ("section/index.md", "---\ndraft: true\n---\nSecret"),
        ("section/a.md", "Open"),
        ("section/b.txt", "Open"),
        ("draft.ipynb", &notebook("draft: true", "Secret")),
        ("lock.ipynb", &notebook("password: secret", "Secret")),
        ("open.ipynb", &notebook("title: Tea\nupdated: 2026-01-02", "Open")),
        (".env", "Secret"),
        (".gitignore", "ignored.txt"),
        ("ignored.txt", "Secret"),
        ("excluded.txt", "Secret"),
        ("note.md", "%%Secret%%"),
        ("book.toml", "[book]\ntitle = 'B'"),
        ("book/print.html", "<p>Secret</p>"),
        ("book/kept.md", "Open"),
        ("inner/book.toml", "[build]\nbuild-dir = '../out'"),
        ("inner/src/a.md", "Open"),
        ("out/print.html", "<p>Secret</p>"),
        ("build/html/.buildinfo", ""),
        ("build/html/a.html", "<p>Secret</p>"),
    ];
    let home = folder(&format!("{ALL}exclude = ['excluded']"), &files);
    let targets = ["section/b.txt", ".env", "ignored.txt", "excluded.txt", "note.md", "bundle/a.txt"];
    for (number, target) in targets.iter().enumerate() {
        std::os::unix::fs::symlink(target, home.path(&format!("docs/link{number}.txt"))).unwrap();
    }
    assert_eq!(check(&home).await["skipped"]["attachment"], 2);
    let gateway = serve(&home).await;
    assert_eq!(gateway.search("secret").await, [""; 0]);
    let mut open = gateway.search("open").await;
    open.sort();
    assert_eq!(open, ["d/book/kept", "d/inner/src/a", "d/link0", "d/open", "d/section/a", "d/section/b"]);

    home.write("docs/new.md", "Quince");
    until("the folder is read again", async || !gateway.search("quince").await.is_empty()).await;
    let post = gateway.ask("fetch", json!({"id": "d/open"})).await;
    assert_eq!(
        [&post["title"], &post["text"], &post["metadata"]["updated"]],
        ["Tea", "Open\n", "2026-01-02"]
    );
}

#[tokio::test]
async fn a_section_url_has_its_generators_id_or_none() {
    let files = [
        ("mkdocs.yml", "site_name: A"),
        ("docs/a.md", "## Q & A\nSloe\n## Usage\n## 安装\nRowan\n\n--8<-- \"part.log\""),
        ("part.log", "## Usage\nElder"),
        ("docs/b.rst", "B\n=\n\nSet up\n------\n\nFig\n\nWhat's new\n----------\n\nPlum\n"),
        ("docs/c.adoc", "= C\n\n== One\n\nMedlar"),
    ];
    let home = folder(&format!("{ALL}page_url = 'https://a.example/{{stem}}'"), &files);
    let gateway = serve(&home).await;
    for (word, place) in [
        ("Sloe", "a#q-a"),
        ("Rowan", "a#_1"),
        ("Elder", "a#usage_1"),
        ("Fig", "b#set-up"),
        ("Plum", "b"),
        ("Medlar", "c"),
    ] {
        assert_opens_at(&gateway, word, &format!("https://a.example/docs/{place}")).await;
    }
}

/// The hit for `word` has this `section_url`, and fetching that gives the word.
async fn assert_opens_at(gateway: &Gateway, word: &str, expected: &str) {
    let url = section_url(gateway, word).await;
    assert_eq!(url, expected);
    let post = gateway.ask("fetch", json!({"id": url})).await;
    assert!(post["text"].as_str().unwrap().contains(word) && post["notes"].is_null(), "{post}");
}
