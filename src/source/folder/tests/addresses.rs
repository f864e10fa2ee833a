//! tests/outside/test_generators.py compares more addresses with real builds.

use super::*;
use crate::site::NavEntry;

/// Each post is its path, its front matter and its address under the origin, or `-` for none.
#[track_caller]
fn assert_addresses(configs: &[(&str, &str)], posts: &[(&str, &str, &str)]) -> Site {
    let mut files: Vec<_> = configs.iter().map(|&(path, text)| (path, text.to_owned())).collect();
    files.extend(posts.iter().map(|&(path, matter, _)| (path, format!("---\n{matter}\n---\nBody"))));
    let site = Folder::of(&files).site;
    for (path, _, address) in posts {
        let is_it =
            |post: &&Arc<Post>| crate::location::decode(post.body.key()).ends_with(&format!("/{path}"));
        let url = site.posts.iter().find(is_it).unwrap().url.as_ref();
        assert_eq!(url.map_or("-", Url::path), *address, "{path}");
    }
    site
}

fn outline(entries: &[NavEntry]) -> String {
    let line = |entry: &NavEntry| {
        let slug = entry.slug.as_ref().map_or("", |slug| slug.as_str());
        format!("{}={slug}[{}]", entry.title, outline(&entry.children))
    };
    entries.iter().map(line).collect::<Vec<_>>().join(" ")
}

#[test]
fn hugo_hexo_and_jekyll_follow_their_permalinks() {
    let hugo = [
        ("content/posts/slugged.md", "slug: other-name", "/posts/other-name/"),
        ("content/news/item.md", "title: Item\ndate: 2026-01-02", "/2026/item/"),
        ("content/posts/My Post.md", "", "/posts/my-post/"),
        ("README.md", "", "-"),
    ];
    assert_addresses(&[("hugo.toml", "[permalinks]\nnews = '/:year/:slug/'")], &hugo);
    let hexo = [("source/_posts/hello.md", "categories: [tea]", "/tea/hello/")];
    assert_addresses(&[("_config.yml", "permalink: :category/:title/")], &hexo);
    let matter = "date: 2026-01-02 10:00:00 +0800\ncategories: jekyll update";
    let welcome = [("_posts/2026-01-02-welcome.markdown", matter, "/jekyll/update/2026/01/02/welcome.html")];
    assert_addresses(&[("_config.yml", "title: J")], &welcome);
    let kettle = [("_posts/2024-03-05-kettle.md", "", "/2024/03/kettle.html")];
    assert_addresses(&[("_config.yml", "permalink: /:categories/:year/:month/:title:output_ext")], &kettle);
}

#[test]
fn mkdocs_navigation_names_only_what_is_served() {
    let config = "exclude_docs: pay.md\nnav:\n- Guide: [guide/README.md, {Pay: pay.md}]\n- Staff: [pay.md]\n\
                  - Start: index.md\n- Code: https://a.example/";
    let posts = [
        ("docs/guide/README.md", "title: G", "/guide/"),
        ("docs/index.md", "", "/"),
        ("CONTRIBUTING.md", "", "-"),
    ];
    let site = assert_addresses(&[("mkdocs.yml", config), ("docs/pay.md", "Pay")], &posts);
    assert_eq!(outline(&site.navigation), "Guide=[G=docs/guide/README[]] Start=docs[]");
}

#[test]
fn a_books_pages_are_those_of_its_summary() {
    let summary = "# Summary\n[Hi](README.md)\n# Tools\n- [The `kettle`](./kettle.md)\n  - [Lid](a/lid.md)\n- [Later]()";
    let posts = [
        ("src/README.md", "", "/index.html"),
        ("src/kettle.md", "", "/kettle.html"),
        ("src/a/lid.md", "", "/a/lid.html"),
        ("src/unlisted.md", "", "-"),
    ];
    let site =
        assert_addresses(&[("book.toml", "[book]\ntitle = 'Shed'"), ("src/SUMMARY.md", summary)], &posts);
    assert_eq!(site.title, "Shed");
    assert_eq!(outline(&site.navigation), "Hi=src/README[] Tools=[The kettle=src/kettle[Lid=src/a/lid[]]]");
}

#[test]
fn docusaurus_by_default() {
    let posts = [
        ("docs/01-basics/02-install.md", "", "/docs/basics/install"),
        ("docs/01-basics/README.md", "id: x", "/docs/basics/"),
        ("docs/tea/Tea.mdx", "", "/docs/tea/"),
        ("docs/tea/1.2-notes.md", "", "/docs/tea/1.2-notes"),
        ("docs/tea/Named.md", "id: other", "/docs/tea/other"),
        ("docs/tea/up.md", "slug: ../above", "/docs/above"),
        ("docs/moved.md", "slug: /elsewhere", "/docs/elsewhere"),
        ("blog/2021-08-26-welcome/index.md", "", "/blog/2021/08/26/welcome"),
        ("blog/2021-08-27-own.md", "slug: own", "/blog/own"),
        ("src/pages/about.md", "", "/about"),
        ("CHANGELOG.md", "", "-"),
    ];
    assert_addresses(&[("docusaurus.config.js", "export default {}")], &posts);
}

#[test]
fn docusaurus_in_a_folder_of_its_own_with_versions() {
    let config = "import type {Config} from 'x' // it's typed\nconst route = '/'\n\
        const config: Config = { title: `A ${b}`, trailingSlash: true, edit: (a) => { return /\\/'/ },\n\
        presets: [['classic', /** @type {X} */ ({ blog: false,\n\
        docs: { path: '../docs', routeBasePath: route, sidebarPath: require.resolve('./s.js'), exclude: ['old/**'] },\n\
        }) satisfies Options]] }\nexport default config";
    let posts = [
        ("docs/a.md", "title: A\nsidebar_position: 2", "/next/a/"),
        ("docs/b.md", "title: B\nsidebar_position: 1", "/next/b/"),
        ("docs/old/c.md", "", "-"),
        ("docs/_partial.md", "", "-"),
        ("website/blog/d.md", "", "-"),
    ];
    let config = ("website/docusaurus.config.ts", config);
    let versions = ("website/versions.json", r#"["2.0", "1.0"]"#);
    let site = assert_addresses(&[config, versions], &posts);
    assert_eq!(outline(&site.navigation), "B=docs/b[] A=docs/a[]");
    let older = [
        ("website/versioned_docs/version-2.0/a.md", "", "/a/"),
        ("website/versioned_docs/version-1.0/a.md", "", "/1.0/a/"),
    ];
    assert_addresses(&[config, versions], &older);
}

#[test]
fn vitepress_follows_its_rewrites() {
    let config = "export default defineConfig({ srcDir: './src', cleanUrls: true, srcExclude: ['**/TODO.md'],\n\
                  rewrites: { 'en/:rest*': ':rest*', 'p/:name/doc.md': ':name/index.md' } })";
    let posts = [
        ("docs/src/en/a/b.md", "", "/a/b"),
        ("docs/src/p/tea/doc.md", "", "/tea/"),
        ("docs/src/TODO.md", "", "-"),
        ("README.md", "", "-"),
    ];
    assert_addresses(&[("docs/.vitepress/config.mts", config)], &posts);
    assert_addresses(&[(".vitepress/config.js", "export default {}")], &[("a.md", "", "/a.html")]);
}

#[test]
fn a_rule_that_is_not_understood_gives_one_warning_and_no_address() {
    for (config, folder) in [
        (("_config.yml", "permalink: :hash/\nsource_dir: source"), "source/_posts"),
        (("hugo.toml", "[permalinks]\nnews = '/:sections[1:]/'"), "content/news"),
        (("mkdocs.yml", "plugins: [blog]"), "docs/blog/posts"),
        (("docusaurus.config.js", "export default { presets: [['classic', { docs: options() }]] }"), "docs"),
        (("docusaurus.config.js", "export default make()"), "docs"),
        ((".vitepress/config.js", "export default { rewrites(id) { return id } }"), "a"),
        (("book.toml", "[book]"), "src"),
    ] {
        let (a, b) = (format!("{folder}/a.md"), format!("{folder}/b.md"));
        let site = assert_addresses(&[config], &[(&a, "", "-"), (&b, "", "-")]);
        let [warning] = &site.warnings[..] else { panic!("{config:?}: {:?}", site.warnings) };
        assert!(warning.contains("2 of its posts") && warning.contains("`page_url`"), "{warning}");
    }
}

#[test]
fn a_script_that_never_ends_is_not_understood() {
    let doubling: String = (0..60).map(|n| format!("const a{n} = [a{0}, a{0}, a{0}];", n + 1)).collect();
    for config in [
        format!("{doubling} export default {{ a0 }}"),
        "{".repeat(100_000),
        "const a = a; export default a".into(),
    ] {
        assert_addresses(&[("docusaurus.config.js", &config)], &[("docs/a.md", "", "-")]);
    }
}
