"""Of a real build with a real theme, the gateway finds every post, by its title and date, and no list."""

import json
import shutil
from datetime import date, timedelta
from urllib.parse import urlsplit

import pytest

from harness import HERE, NO_QUOTA, Config, Gateway, program, run, site_entry, static_site

NAME, ORIGIN = "Leaves - a diary", "https://leaves.example"
# More than a feed holds. Each is its title, date and tag; some titles look like a list's or an error's.
TITLES = ["Tags", "Archives - a history", "Fixing a 404", "乌龙茶", *(f"Cup {n}" for n in range(4, 26))]
POSTS = [(title, date(2021, 1, 5) + timedelta(days=23 * n), f"tea{n % 7}") for n, title in enumerate(TITLES)]
ABOUT = "I grow tea on a hill, and I write down how each cup of it turned out."


def text_of(number):
    """Every fifth post is one line."""
    paragraphs = (f"Steeping {n} of cup {number} was paler and sweeter than the last." for n in range(12))
    return "\n\n".join(list(paragraphs)[: 12 if number % 5 else 1])


def blog_files(path, matter=""):
    return {
        path.format(day=day, number=number): (
            f'---\ntitle: "{title}"\ndate: {day} 10:00:00\ntags: [{tag}]\ncategories: [notes]\n{matter}---\n\n'
            f"{text_of(number)}\n"
        )
        for number, (title, day, tag) in enumerate(POSTS)
    }


def write(tree, files):
    for path, text in files.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text, encoding="utf-8")


def hexo(tree, theme):
    installed = json.loads((HERE / "package.json").read_bytes())["devDependencies"]
    plugins = {name: "*" for name in installed if name.startswith(("hexo-generator", "hexo-renderer"))}
    files = {
        "package.json": json.dumps({"hexo": {"version": installed["hexo"]}, "dependencies": plugins}),
        "_config.yml": f"title: {NAME}\nurl: {ORIGIN}\ntheme: {theme}\npermalink: p/:name/\nlanguage: en",
        "_config.next.yml": "menu: {about: /about/, tags: /tags/, archives: /archives/}",
        "_config.landscape.yml": "menu: {About: /about/, Archives: /archives/}",
        "source/about/index.md": f"---\ntitle: About\n---\n{ABOUT}",
        "source/tags/index.md": "---\ntitle: Every tag\ntype: tags\n---\n",
    }
    write(tree, files | blog_files("source/_posts/n{number}.md"))
    (tree / "node_modules").symlink_to(HERE / "node_modules")
    run([program("node"), HERE / "node_modules/hexo/bin/hexo", "generate"], tree, TZ="UTC")
    return tree / "public"


def hugo(tree, theme):
    menu = "[[menus.main]]\nname = 'About'\npageRef = '/about'"
    files = {
        "hugo.toml": f"title = '{NAME}'\nbaseURL = '{ORIGIN}'\n{menu}",
        "content/about.md": f"---\ntitle: About\n---\n{ABOUT}",
    }
    write(tree, files | blog_files("content/posts/n{number}.md"))
    run([program("hugo"), "new", "theme", theme], tree)
    shutil.rmtree(tree / "themes" / theme / "content")
    run([program("hugo"), "build", "--theme", theme], tree, TZ="UTC")
    return tree / "public"


def jekyll(tree, theme):
    files = {
        "_config.yml": f"title: {NAME}\nurl: {ORIGIN}\ntheme: {theme}\nplugins: [jekyll-feed, jekyll-sitemap]",
        "index.md": "---\nlayout: home\n---\n",
        "about.md": f"---\nlayout: page\ntitle: About\n---\n{ABOUT}",
        "404.md": "---\nlayout: default\n---\n# 404\n\nThere is nothing at this address.",
    }
    write(tree, files | blog_files("_posts/{day}-n{number}.md", "layout: post\n"))
    run([program("jekyll"), "build"], tree, TZ="UTC")
    return tree / "_site"


def sphinx(tree, theme):
    def page(title, text):
        return f"{title}\n{'=' * 40}\n\n{text}\n"

    contents = ".. toctree::\n   :glob:\n\n   {}"
    files = {
        "conf.py": f"project = '{NAME}'\nhtml_theme = '{theme}'\nhtml_last_updated_fmt = '%b %d, %Y'",
        "index.rst": page("About", f"{ABOUT * 8}\n\n{contents.format('cups/index')}"),
        "cups/index.rst": page("Every cup", contents.format("*")),
    }
    pages = {
        f"cups/n{n}.rst": page(title, f".. index:: cup{n}\n\n{text_of(n)}") for n, title in enumerate(TITLES)
    }
    write(tree, files | pages)
    run([program("sphinx-build"), "--quiet", ".", "_build"], tree)
    return tree / "_build"


BUILDS = [
    (hexo, "landscape"),
    (hexo, "next"),
    (hugo, "starter"),
    (jekyll, "minima"),
    (sphinx, "alabaster"),
    (sphinx, "furo"),
]


@pytest.fixture(scope="module", params=BUILDS, ids=lambda build: f"{build[0].__name__}-{build[1]}")
def built(request, tmp_path_factory):
    generator, theme = request.param
    return generator, generator(tmp_path_factory.mktemp("tree"), theme)


def posts_of(folder, **keys):
    with Gateway.of(Config(folder, NO_QUOTA + site_entry("s", **keys))) as gateway:
        return gateway.client().tool("recent_posts", limit=50)["results"]


@pytest.mark.parametrize("way", ["served", "links-only", "folder"])
def test_every_post_is_found_and_no_list(built, way, tmp_path):
    generator, output = built
    if way == "folder":
        found = posts_of(tmp_path, path=output, origin=ORIGIN)
    else:
        with static_site(output, lambda path: way == "served" or not path.endswith((".xml", ".txt"))) as site:
            found = posts_of(tmp_path, url=site.url, origin=ORIGIN)

    assert sorted(post["title"] for post in found) == sorted([*TITLES, "About"])
    assert {urlsplit(post["url"]).hostname for post in found} == {urlsplit(ORIGIN).hostname}
    dates = {post["title"]: post["date"] for post in found if post["title"] != "About"}
    # Sphinx shows only the day of the build.
    assert dates == {title: None if generator is sphinx else str(day) for title, day, _ in POSTS}
