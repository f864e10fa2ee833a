"""Of a generator's content, the gateway serves exactly the posts in a real build, and cites their pages."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote

import pytest

from harness import HERE, NO_QUOTA, Config, Gateway, program, run, site_entry

FUTURE, PAST = "2099-01-01", "2001-01-01"
# As a time with no offset, the first has come in Tokyo but not in UTC, and the second not yet in Honolulu.
AHEAD, BEHIND = (f"{datetime.now(UTC) + timedelta(hours=hours):%Y-%m-%d %H:%M:%S}" for hours in [4, -4])

HUGO_LAYOUTS = {"layouts/single.html": "{{ .Content }}", "layouts/list.html": "{{ .Content }}"}
HUGO_DATES = {
    "content/plain.md": f"date: {PAST}",
    "content/future.md": f"date: {FUTURE}",
    "content/embargo.md": f"date: {PAST}\npublishDate: {FUTURE}",
    "content/event.md": f"date: {FUTURE}\npublishDate: {PAST}",
    "content/pubdate.md": f"pubdate: {FUTURE}T10:00:00+02:00",
    "content/published.md": f"published: {FUTURE}",
    "content/lastmod.md": f"lastmod: {FUTURE}",
    "content/expired.md": f"expiryDate: {PAST}",
    "content/unpublishdate.md": f"unpublishdate: {PAST}",
    "content/expiring.md": f"expiryDate: {FUTURE}",
    "content/ahead.md": f"date: {AHEAD}",
    "content/behind.md": f"date: {BEHIND}",
    "content/own-key.md": f"release: {FUTURE}",
    f"content/{FUTURE}-named.md": "",
    f"content/{FUTURE}-bundle/index.md": "",
    "content/draft.md": "draft: true",
}
HUGO_STRUCTURE = {
    "content/_index.md": "",
    "content/My Post.md": "",
    "content/_underscore.md": "",
    "content/#autosave.md": "",
    "content/unlisted.md": "unlisted: true",
    "content/param.md": "params: {draft: true}",
    "content/draft-section/_index.md": "draft: true",
    "content/draft-section/a.md": "",
    "content/wip/_index.md": "cascade: {draft: true}",
    "content/wip/a.md": "",
    "content/wip/deep/b.md": "",
    "content/wip/done.md": "draft: false",
    "content/wip/out/_index.md": "cascade: {draft: false}",
    "content/wip/out/a.md": "",
    "content/params/_index.md": "cascade: {params: {draft: true}}",
    "content/params/a.md": "",
    "content/later/_index.md": f"cascade: {{publishDate: {FUTURE}}}",
    "content/later/a.md": f"date: {PAST}",
    "content/kinds/_index.md": "cascade: [{draft: true, target: {kind: page}}, {draft: false}]",
    "content/kinds/a.md": "",
    "content/paths/_index.md": "cascade: {draft: true, target: {path: '/paths/my-*'}}",
    "content/paths/My Plan.md": "",
    "content/paths/other.md": "",
    "content/staging/_index.md": "cascade: {draft: true, target: {environment: development}}",
    "content/staging/a.md": "",
    "content/unrendered/_index.md": "cascade: {build: {render: never}}",
    "content/unrendered/a.md": "",
    "content/by-config/_index.md": "",
    "content/by-config/a.md": "",
    "content/by-config/deep/er/b.md": "",
    "content/bundle/index.md": "",
    "content/bundle/part.md": "",
    "content/bundle/inner/index.md": "",
    "content/draft-bundle/index.md": "draft: true",
    "content/draft-bundle/part.md": "",
    "content/headless/index.md": "headless: true",
    "content/link.md": "build: {render: link}",
    "content/off-lists.md": "build: {list: never}",
    "content/a.skip.md": "",
    "content/private/a.md": "",
}
HUGO_CONFIG = r"""
ignoreFiles = ['\.skip\.md$', 'content/private/']
[[cascade]]
draft = true
target = { path = "/by-config/**" }
"""

JEKYLL_CONFIG = """
exclude: [internal, "*.tmp.md", notes/, /rooted.md, _posts/old, kept.md]
include: [_pages, kept.md]
collections:
  recipes: {output: true}
  staff: {output: false}
hidden: &hidden {published: false}
defaults:
- {scope: {path: wip/done}, values: {published: true}}
- {scope: {path: wip}, values: {<<: *hidden}}
- {scope: {path: "teams/*/plans"}, values: {published: false}}
- {scope: {path: news, type: posts}, values: {published: false}}
"""
JEKYLL_POSTS = {
    f"_posts/{PAST}-plain.md": "",
    "_posts/2001-1-2-short.markdown": "",
    f"_posts/{FUTURE}-future.md": "",
    f"_posts/{PAST}-put-off.md": f"date: {FUTURE} 10:00:00 +0800",
    f"_posts/{FUTURE}-brought-forward.md": f"date: {PAST}",
    f"_posts/{PAST}-ahead.md": f"date: {AHEAD}",
    f"_posts/{PAST}-behind.md": f"date: '{BEHIND}'",
    f"_posts/{PAST}-off.md": "published: false",
    "_posts/undated.md": "",
    f"_posts/old/{PAST}-a.md": "",
    f"_posts/_hidden/{PAST}-b.md": "",
    f"_posts/tea/{PAST}-c.md": "",
    f"blog/_posts/{PAST}-d.md": "",
    f"news/_posts/{PAST}-e.md": "",
    "news/page.md": "",
    "_drafts/a.md": "",
    "event.md": f"date: {FUTURE}",
    "internal/pay.md": "",
    "internal-affairs.md": "",
    "a/internal/b.md": "",
    "a/b.tmp.md": "",
    "notes/a.md": "",
    "notes-on-tea.md": "",
    "rooted.md": "",
    "kept.md": "",
    "_pages/about.md": "",
    "_private/a.md": "",
    "a/_b.md": "",
    "#a.md": "",
    "_recipes/jam.md": "",
    "_recipes/later.md": f"date: {FUTURE}",
    "_staff/ann.md": "",
    "wip/a.md": "",
    f"wip/_posts/{PAST}-f.md": "",
    f"wip/done/_posts/{PAST}-g.md": "",
    f"teams/red/plans/_posts/{PAST}-h.md": "",
    "wip/own.md": "published: true",
    "wip/done/a.md": "",
    "teams/red/plans/a.md": "",
    "teams/red/a.md": "",
}

# Jekyll lets `defaults` unpublish posts only, and builds these pages. We do as their author meant.
HELD_BACK = {f"{top}{path}" for top in ["", "source/"] for path in ["wip/a.md", "teams/red/plans/a.md"]}

HEXO_CONFIG = """
theme: t
include: [_kept/**]
exclude: [private/**, "*.tmp.md"]
ignore: ["**/source/_posts/ignored"]
skip_render: [_posts/raw.md, copied.md]
encrypt:
  tags:
  - {name: diary, password: p}
  - {name: "#private", password: p}
  - {name: 日记、随笔, password: p}
  - {name: "a, b", password: p}
"""
HEXO_FILES = {
    "package.json": json.dumps(
        {
            "hexo": {"version": "8.1.2"},
            "dependencies": {"hexo-renderer-marked": "*", "hexo-blog-encrypt": "*"},
        }
    ),
    "themes/t/layout/index.njk": "{{ page.content | safe }}",
}
HEXO_POSTS = {
    "source/_posts/plain.md": f"date: {PAST}",
    "source/_posts/tea/nested.md": "",
    "source/_posts/future.md": f"date: {FUTURE}",
    "source/_posts/ahead.md": f"date: {AHEAD}",
    "source/_posts/off.md": "published: false",
    "source/_posts/_hidden.md": "",
    "source/_posts/_old/a.md": "",
    "source/_posts/ignored/a.md": "",
    "source/_posts/raw.md": "",
    "source/_posts/password.md": "password: p",
    "source/_posts/diary.md": "tags: [tea, diary]",
    "source/_posts/hash.md": "tags: ['#private']",
    "source/_posts/comma.md": "tags: 日记、随笔",
    "source/_posts/spaced.md": "tag: a, b",
    "source/_posts/near.md": "tags: [private, 日记, a]",
    "source/_drafts/a.md": "",
    "source/_discarded/a.md": "",
    "source/_kept/a.md": "",
    "source/about.md": "",
    "source/event.md": f"date: {FUTURE}",
    "source/copied.md": "",
    "source/private/a.md": "",
    "source/a.tmp.md": "",
    "source/deep/b.tmp.md": "",
}

MKDOCS_RULES = """
exclude_docs: |
  # Staff only
  internal/
  /top.md
  *.tmp.md
  !kept.tmp.md
draft_docs: |
  drafts/
  *_next.md
not_in_nav: quiet.md
"""
MKDOCS_POSTS = [
    *["index.md", "README.md", "guide/README.md", "quiet.md", "_underscore.md", "templates/a.md"],
    *["guide/templates/a.md", "internal/a.md", "guide/internal/a.md", "top.md", "guide/top.md"],
    *["a.tmp.md", "kept.tmp.md", "drafts/a.md", "guide/a_next.md"],
]


def under(folder, posts):
    return {f"{folder}/{path}": matter for path, matter in posts.items()}


def hugo(config, posts):
    return "hugo", HUGO_LAYOUTS | config, posts


# The program, the tree's other files, and each post's front matter by its path.
TREES = {
    "hugo": hugo({"hugo.toml": HUGO_CONFIG}, HUGO_DATES | HUGO_STRUCTURE),
    "hugo-zone": hugo({"config.yaml": "timeZone: Asia/Tokyo\nbuildExpired: true"}, HUGO_DATES),
    "hugo-future": hugo({"hugo.json": '{"buildFuture": true, "timeZone": "Pacific/Honolulu"}'}, HUGO_DATES),
    "hugo-config-folder": hugo(
        {
            "config/_default/hugo.toml": "timeZone = 'Pacific/Honolulu'\nbuildFuture = true",
            "config/production/hugo.toml": "buildFuture = false",
            "config/_default/frontmatter.toml": "publishDate = ['release', ':filename', ':default']",
        },
        HUGO_DATES,
    ),
    "hugo-languages": hugo(
        {
            "hugo.yaml": "contentDir: text\ndisableLanguages: [de]\nlanguages: {en: {weight: 1}, fr: {}, de: {}}"
        },
        under("text", dict.fromkeys(["a.md", "a.fr.md", "a.de.md", "b/index.md", "b/index.fr.md"], ""))
        | under(
            "text/c", {"_index.md": "", "a.md": "", "a.fr.md": "", "_index.fr.md": "cascade: {draft: true}"}
        )
        | under("text/d", {"_index.md": "cascade: {draft: true}", "a.md": "", "a.fr.md": "draft: true"}),
    ),
    "hugo-mounts": hugo(
        {"hugo.yaml": "module: {mounts: [{source: notes, target: content/n, files: ['! own/**', '**']}]}"},
        under("notes", {"a.md": "", "own/a.md": "", "later.md": f"date: {FUTURE}"}),
    ),
    "jekyll": ("jekyll", {"_config.yml": JEKYLL_CONFIG}, JEKYLL_POSTS),
    "jekyll-zone": ("jekyll", {"_config.yml": "timezone: Pacific/Honolulu"}, JEKYLL_POSTS),
    "jekyll-future": (
        "jekyll",
        {"_config.yml": f"source: source\nfuture: true{JEKYLL_CONFIG}"},
        under("source", JEKYLL_POSTS),
    ),
    "jekyll-collections": (
        "jekyll",
        {"_config.yml": "collections_dir: c\ncollections: {recipes: {output: true}}"},
        dict.fromkeys(
            [f"c/_posts/{PAST}-a.md", f"_posts/{PAST}-b.md", "c/_recipes/a.md", "_recipes/b.md"], ""
        ),
    ),
    "hexo": ("hexo", HEXO_FILES | {"_config.yml": HEXO_CONFIG}, HEXO_POSTS),
    "hexo-waiting": (
        "hexo",
        HEXO_FILES | {"_config.yml": f"future: false\ntimezone: Asia/Tokyo{HEXO_CONFIG}"},
        HEXO_POSTS,
    ),
    "mkdocs": (
        "mkdocs",
        {"mkdocs.yml": f"site_name: A{MKDOCS_RULES}"},
        under("docs", dict.fromkeys(MKDOCS_POSTS, "")),
    ),
    "mkdocs-inherited": (
        "mkdocs",
        {
            "mkdocs.yml": "INHERIT: base/all.yml\nsite_name: A\ndocs_dir: ./text/",
            "base/all.yml": MKDOCS_RULES,
        },
        under("text", dict.fromkeys(MKDOCS_POSTS, f"date: {FUTURE}")),
    ),
}


HOME = "https://tea.example/shed/"
DAY = "date: 2021-03-04"
HUGO_PAGES = under(
    "content",
    {
        "_index.md": "",
        "about.md": DAY,
        "posts/_index.md": DAY,
        "posts/My Post.md": DAY,
        "posts/What's New? (C++ & Go, v1.2).md": DAY,
        "posts/a - b  c.md": DAY,
        "posts/Crème 茶.md": DAY,
        "posts/slugged.md": f"{DAY}\nslug: Other Name",
        "posts/bundle/index.md": DAY,
        "posts/renamed/index.md": f"{DAY}\nslug: anew",
        "posts/Deep/_index.md": DAY,
        "posts/Deep/er/a.md": DAY,
        "posts/own.md": "url: /Own/Place",
        "posts/own-slash.md": "url: own/slash/",
        "posts/own-file.md": "url: /own/file.html",
        "slugged/_index.md": "slug: section",
        "slugged/a.md": "",
        "news/item.md": "date: 2021-03-04T23:30:00-08:00\ntitle: 'Tea: a How-To, Part 2!'",
        "news/2020-01-02-named.md": "title: Named",
        "given/_index.md": "cascade: {url: '/g/:contentbasename/', target: {kind: page}}",
        "given/a.md": "",
    },
)
HUGO_PERMALINKS = """
frontmatter: {date: [':filename', ':default']}
permalinks:
  page: {news: '/:year/:month/:day/:slug/', posts: '/:sections/:monthname/:slugorcontentbasename', /: '/p/:contentbasename/'}
  section: {posts: '/all/:sections/'}
"""
JEKYLL_PAGES = {
    "index.md": "",
    "About Us.md": "",
    "guide/index.md": "",
    "guide/README.md": "",
    "guide/own.md": "permalink: /mine/",
    "guide/bare.md": "permalink: /bare",
    "given/a.md": "",
    "_posts/2021-03-04-Tea & Cake, v1.2?.md": "categories: Jekyll update",
    "_posts/2021-3-4-listed.md": "categories: [Hot Drinks, 茶]",
    "_posts/2021-03-04-one.md": "category: Hot Drinks\nslug: My Slug",
    "_posts/2021-03-04-late.md": "date: 2021-03-05 01:00:00 +0800",
    "_posts/2021-03-04-unquoted.md": "date: 2021-03-05 23:00:00",
    "_posts/2021-03-04-quoted.md": "date: '2021-03-05 23:00:00'",
    "_posts/2021-03-04-short.md": "date: 2021-03-05 23:00",
    "_posts/inner/2021-03-04-own.md": "permalink: /:year/own/:slug",
    "blog/_posts/2021-03-04-above.md": "categories: [more]",
    "_recipes/Sweet/Plum Jam.md": "",
    "_recipes/index.md": "",
    "_staff/Ann_Lee.md": "",
}
JEKYLL_SITE = """
url: https://tea.example
baseurl: /shed
collections: {recipes: {output: true}, staff: {output: true, permalink: '/who/:name/'}}
defaults: [{scope: {path: given}, values: {permalink: '/g/:basename/'}}]
"""
HEXO_PAGES = under(
    "source",
    {
        "_posts/Hello World.md": "date: 2021-03-04 23:10:00\ncategories: [Hot Drinks, C++]\nabbrlink: a1",
        "_posts/tea/茶.md": f"{DAY}\ncategory: Crème\nslug: other\nabbrlink: a2\ntitle: Green Tea!",
        "_posts/2020-01-02-named.md": f"{DAY}\nabbrlink: a3\ntitle: Named",
        "_posts/own.md": "permalink: /own/place/",
        "_posts/own-file.md": "permalink: own/file.html",
        "about/index.md": "",
        "plain.md": "",
        "moved.md": "permalink: elsewhere/",
        "bare.md": "permalink: barely",
    },
)
MKDOCS_PAGES = dict.fromkeys(
    ["docs/index.md", "docs/a/README.md", "docs/a/My 茶.v2.md", "docs/b.markdown"], ""
)
SUMMARY = "# Summary\n[A](README.md)\n# Part\n- [B](./a/b.md)\n  - [C](<a/My 茶.md>)\n  - [D](a/readme.md)\n- [E]()\n"
BOOK = "[book]\nsrc = 'text'\n[output.html]\ncname = 'tea.example'\nsite-url = '/shed/'"
CHAPTERS = ["README.md", "a/b.md", "a/My 茶.md", "a/readme.md", "unlisted.md"]


def hugo_at_home(config, posts=HUGO_PAGES):
    return hugo({"hugo.yaml": f"baseURL: {HOME}\n{config}"}, posts | {"README.md": ""})


def jekyll_at_home(config):
    return "jekyll", {"_config.yml": JEKYLL_SITE + config}, JEKYLL_PAGES


def hexo_at_home(config):
    return "hexo", HEXO_FILES | {"_config.yml": f"theme: t\nurl: {HOME}\n{config}"}, HEXO_PAGES


def mkdocs_at_home(config):
    files = {"mkdocs.yml": f"site_name: A\nsite_url: {HOME}\n{config}"}
    return "mkdocs", files, MKDOCS_PAGES | {"CONTRIBUTING.md": ""}


LANGUAGES = "languages: {en: {weight: 1}, fr: {permalinks: {p: '/f/:contentbasename/'}}}\n"
TRANSLATED = under("content", dict.fromkeys(["_index.fr.md", "p/a.md", "p/a.fr.md", "b/index.fr.md"], "")) | {
    "content/c.fr.md": "url: /rooted/",
    "content/d.fr.md": "url: relative/",
}
# As TREES, with a config that says that the site is at HOME.
SITES = {
    "hugo": hugo_at_home(""),
    "hugo-permalinks": hugo_at_home(HUGO_PERMALINKS),
    "hugo-flat": hugo_at_home(
        "permalinks: {news: '/:section/:title', posts: '/:year/:contentbasename.html'}"
    ),
    "hugo-ugly": hugo_at_home(f"uglyURLs: true{HUGO_PERMALINKS}"),
    "hugo-case": hugo_at_home("disablePathToLower: true\nremovePathAccents: true\nuglyURLs: {posts: true}"),
    "hugo-languages": hugo_at_home(LANGUAGES, TRANSLATED),
    "hugo-subfolders": hugo_at_home(f"{LANGUAGES}defaultContentLanguageInSubdir: true", TRANSLATED),
    "jekyll": jekyll_at_home(""),
    "jekyll-pretty": jekyll_at_home("permalink: pretty\ntimezone: Asia/Tokyo"),
    "jekyll-ordinal": jekyll_at_home("permalink: ordinal"),
    "jekyll-own": jekyll_at_home("permalink: /:slugified_categories/:short_year/:i_month/:slug"),
    "hexo": hexo_at_home(""),
    "hexo-category": hexo_at_home("permalink: :category/:name/\ncategory_map: {C++: cpp}\nfilename_case: 1"),
    "hexo-named": hexo_at_home(
        "permalink: :i_month/:hour/:title.html\nnew_post_name: :year-:month-:day-:title.md"
    ),
    "hexo-field": hexo_at_home("permalink: :lang/:abbrlink/:post_title/\npermalink_defaults: {lang: en}"),
    "mkdocs": mkdocs_at_home(""),
    "mkdocs-files": mkdocs_at_home("use_directory_urls: false"),
    "mdbook": (
        "mdbook",
        {"book.toml": BOOK, "text/SUMMARY.md": SUMMARY},
        under("text", dict.fromkeys(CHAPTERS, "")),
    ),
}


def write(tree, files, posts):
    """Gives each post's path by the mark in its text."""
    paths = {f"MARK{number}X": path for number, path in enumerate(posts)}
    matters = {
        path: matter if "title:" in matter else f"title: A\n{matter}" for path, matter in posts.items()
    }
    texts = {path: f"---\n{matters[path]}\n---\n\n{mark}\n" for mark, path in paths.items()}
    for path, text in (files | texts).items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text, encoding="utf-8")
    return paths


def build(generator, tree, zone="UTC"):
    """Builds the tree in place, as its author would, and gives the folder of the result."""
    if generator == "hexo":
        (tree / "node_modules").symlink_to(HERE / "node_modules")
        run([program("node"), HERE / "node_modules/hexo/bin/hexo", "generate"], tree, TZ=zone)
    else:
        run([program(generator), "build"], tree, TZ=zone)
    return tree / {"jekyll": "_site", "mkdocs": "site", "mdbook": "book"}.get(generator, "public")


def marks_in(text):
    return set(re.findall(r"MARK\d+X", text))


@pytest.mark.parametrize("name", TREES)
def test_we_serve_what_a_build_publishes(name, tmp_path):
    generator, files, posts = TREES[name]
    tree = tmp_path / "tree"
    paths = write(tree, files, posts)

    built = (file for file in build(generator, tree).rglob("*") if file.suffix in {".html", ".md"})
    published = {paths[mark] for file in built for mark in marks_in(file.read_text(encoding="utf-8"))}
    assert set() < published < set(posts)

    with Gateway.of(Config(tmp_path, NO_QUOTA + site_entry("s", path=tree))) as gateway:
        client = gateway.client()
        uris = [resource["uri"] for resource in client.listed("resources/list", "resources")]
        answers = [client.ask("resources/read", uri=uri) for uri in uris if "/api/posts/" in uri]
    served = {paths[mark] for mark in marks_in(json.dumps(answers))}
    assert served - published == set(), "served, but not published"
    held_back = HELD_BACK & set(posts) if "defaults:" in files.get("_config.yml", "") else set()
    assert published - served == held_back, "published, but not served"


def text_at(built, url):
    """What a static host answers, which also tries `.html` after a bare name."""
    assert url.startswith(HOME)
    path = unquote(url.removeprefix(HOME))
    names = [f"{path}index.html"] if url.endswith("/") else [path, f"{path}.html"]
    return "".join((built / name).read_text(encoding="utf-8") for name in names if (built / name).is_file())


@pytest.mark.parametrize("name", [*SITES, *(f"{name} with origin" for name in TREES)])
def test_an_address_is_the_posts_page_in_a_build(name, tmp_path):
    generator, files, posts = SITES.get(name) or TREES[name.removesuffix(" with origin")]
    tree, keys = tmp_path / "tree", {} if name in SITES else {"origin": HOME}
    paths = write(tree, files, posts)
    with Gateway.of(Config(tmp_path, NO_QUOTA + site_entry("s", path=tree, **keys))) as gateway:
        client = gateway.client()
        pages = (client.tool("recent_posts", limit=50, offset=offset) for offset in [0, 50])
        readable = (post for page in pages for post in page["results"] if not post.get("encrypted"))
        served = [client.tool("fetch", id=post["id"]) for post in readable]
    urls = {mark: post["url"] for post in served for mark in marks_in(post["text"])}
    given = {mark: url for mark, url in urls.items() if not url.startswith("pdc://")}
    assert given

    # Hexo dates an address by the clock of the machine, which for an author is in the site's zone.
    built = build(generator, tree, "Asia/Tokyo" if name.startswith("hexo-waiting") else "UTC")
    html = filter(Path.is_file, built.rglob("*.html"))
    texts = {file.relative_to(built): file.read_text(encoding="utf-8") for file in html}
    places = {mark: [str(file) for file, text in texts.items() if mark in text] for mark in urls}
    wrong = {
        paths[mark]: (url, places[mark]) for mark, url in given.items() if mark not in text_at(built, url)
    }
    assert wrong == {}, "not the post's page"
    lacking = {paths[mark] for mark in urls if places[mark] and mark not in given}
    if generator == "hexo":
        # Hexo dates these by when their files were made.
        lacking = {path for path in lacking if "_posts/" not in path or "date:" in posts[path]}
    assert lacking == set(), "has a page, but no address"


HEADINGS = [
    "Set Up",
    "Q & A",
    "Usage",
    "Usage",
    "安装",
    "配置",
    "Café 2.0",
    "What's `new_thing`?",
    "1. First",
]
HEADING_SITES = {
    "hugo": ({"hugo.toml": "title = 'A'", **HUGO_LAYOUTS}, "content/a.md"),
    "jekyll": ({"_config.yml": "title: A"}, "a.md"),
    "hexo": (hexo_at_home("")[1], "source/a.md"),
    "mkdocs": ({"mkdocs.yml": "site_name: A"}, "docs/a.md"),
    "mdbook": ({"book.toml": "[book]\ntitle = 'A'", "src/SUMMARY.md": "- [A](a.md)"}, "src/a.md"),
}


@pytest.mark.parametrize("generator", HEADING_SITES)
def test_a_section_url_opens_its_section_in_a_build(generator, tmp_path):
    (files, path), tree = HEADING_SITES[generator], tmp_path / "tree"
    text = "".join(f"## {heading}\n\nMARK{number}X\n\n" for number, heading in enumerate(HEADINGS))
    write(tree, files | {path: ("" if generator == "mdbook" else "---\ntitle: A\n---\n\n") + text}, {})
    with Gateway.of(Config(tmp_path, NO_QUOTA + site_entry("s", path=tree, origin=HOME))) as gateway:
        client = gateway.client()
        hits = [
            client.tool("search", query=f"MARK{number}X")["results"][0] for number in range(len(HEADINGS))
        ]
    built = build(generator, tree)
    for number, hit in enumerate(hits):
        url, _, fragment = hit["section_url"].partition("#")
        assert fragment or (generator == "hexo" and number > 0)
        if fragment:
            _, found, rest = text_at(built, url).partition(f' id="{unquote(fragment)}"')
            assert found and re.search(r"MARK\d+X", rest)[0] == f"MARK{number}X", hit["section_url"]


@pytest.mark.parametrize("generator", ["mkdocs", "mdbook"])
def test_a_copied_file_is_cited_where_a_build_has_it(generator, tmp_path):
    (files, path), tree = HEADING_SITES[generator], tmp_path / "tree"
    names = ["b c.txt", "web/index.html", "web/page.html"]
    copied = {path.replace("a.md", name): f"MARK{number}X" for number, name in enumerate(names)}
    write(tree, files | copied | {path: "A"}, {})
    built = build(generator, tree)
    entry = site_entry("s", path=tree, origin=HOME) + 'formats = ["html", "txt"]'
    with Gateway.of(Config(tmp_path, NO_QUOTA + entry)) as gateway:
        urls = [post["url"] for post in gateway.client().tool("recent_posts")["results"]]
    assert sorted(text_at(built, url) for url in urls) == sorted(copied.values())
