"""What a website costs to crawl as it grows, and what one new post on it costs."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from harness import BenchError, corpus
from harness.gateway import Gateway, write_config
from harness.nginx import Hosts, address_of, hosting
from harness.process import anonymous_memory, profiled
from harness.report import Row
from harness.settings import Settings

SMALL, LARGE = 500, 5000
POSTS_A_LIST = 10


class Blog:
    """Posts, and paged lists of them with the newest first."""

    def __init__(self, folder: Path, url: str, has_sitemap: bool) -> None:
        self.folder, self.url, self.has_sitemap = folder, url, has_sitemap
        self.author, self.posts = corpus.Author(1), 0

    def write(self, path: str, text: str) -> None:
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")

    def write_page(self, path: str, title: str, main: str) -> None:
        head = f"<!doctype html><meta charset=utf-8><title>{title} | Bench</title>"
        self.write(f"{path}index.html", f"{head}<nav><a href=/>Bench</a></nav><main>{main}</main>")

    def add_posts(self, count: int) -> None:
        for post in range(self.posts, self.posts + count):
            text = "".join(f"<p>{line}</p>" for line in self.author.body(word_of(post)).splitlines() if line)
            self.write_page(f"p/{post}/", f"Post {post}", f"<h1>Post {post}</h1>{time_of(post)}{text}")
        self.posts += count
        newest = range(self.posts)[::-1]
        for page, start in enumerate(range(0, self.posts, POSTS_A_LIST)):
            main = "".join(
                f"<article><h2><a href=/p/{post}/>Post {post}</a></h2>{time_of(post)}</article>"
                for post in newest[start : start + POSTS_A_LIST]
            )
            older = f"<a href=/page/{page + 1}/>Older</a>" if start + POSTS_A_LIST < self.posts else ""
            self.write_page(f"page/{page}/" if page else "", "Posts", main + older)
        if self.has_sitemap:
            urls = "".join(
                f"<url><loc>{self.url}/p/{post}/</loc><lastmod>{day_of(post)}</lastmod></url>"
                for post in newest
            )
            self.write(
                "sitemap.xml", f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
            )


def day_of(post: int) -> date:
    return date(2005, 1, 1) + timedelta(days=post)


def time_of(post: int) -> str:
    return f"<time datetime={day_of(post)}></time>"


def word_of(post: int) -> str:
    return f"zqpage{post}"


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    megabytes: float
    unchanged_requests: int
    new_post_requests: int


def refresh_requests(gateway: Gateway, hosts: Hosts, posts: int) -> int:
    """Of one refresh, after which the site must have that many posts."""
    hosts.new_requests()
    if (status := gateway.client.fetch("POST", "/sites/blog/refresh").status) != 202:
        raise BenchError(f"asking for a refresh gave status {status}")
    gateway.wait_for("refresh", lambda: hosts.log.stat().st_size > hosts.read_to)
    gateway.wait_for("index the last post", lambda: gateway.search(word_of(posts - 1)), pause=0.2)
    gateway.wait_until_idle(2)
    if (found := gateway.client.tool("list_sites")["sites"][0]["posts"]) != posts:
        raise BenchError(f"{gateway.name} has {found} of {posts} posts")
    return len(hosts.new_requests())


def cost(settings: Settings, folder: Path, posts: int, has_sitemap: bool) -> Cost:
    folder.mkdir()
    address = address_of(0)
    with hosting(folder, folder / "www", [address]) as hosts:
        blog = Blog(folder / "www" / address, hosts.url(address), has_sitemap)
        blog.add_posts(posts)
        # nginx's validators count whole seconds, so a file written again at once could look unchanged.
        for file in blog.folder.rglob("*"):
            os.utime(file, (time.time() - 86_400,) * 2)
        config = write_config(
            folder / "config", [{"namespace": "blog", "url": blog.url, "max_pages": 2 * LARGE}]
        )
        with Gateway(settings, config, folder.name) as gateway:
            with anonymous_memory(gateway) as samples, profiled(gateway, settings.profiles, "crawl"):
                gateway.wait_until_ready()
                gateway.wait_until_idle()
            cpu_seconds = gateway.cpu_seconds()
        # A start polls the site. A refresh on request would go on to look for an edit.
        hosts.new_requests()
        with Gateway(settings, config, folder.name) as gateway:
            gateway.wait_until_ready()
            unchanged = len(hosts.new_requests())
            blog.add_posts(1)
            return Cost(cpu_seconds, max(samples), unchanged, refresh_requests(gateway, hosts, posts + 1))


def crawl(settings: Settings, folder: Path) -> Iterator[Row]:
    for way in ("sitemap", "links"):
        small, large = (cost(settings, folder / f"{way}-{n}", n, way == "sitemap") for n in (SMALL, LARGE))
        sizes = f"{LARGE:,} posts against {SMALL}"
        yield Row(f"by {way}: CPU, {sizes}", "s", large.cpu_seconds, small.cpu_seconds, at_most=12)
        yield Row(f"by {way}: memory, {sizes}", "MB", large.megabytes, small.megabytes, at_most=12)
        yield Row(f"by {way}: requests when nothing changed", "", large.unchanged_requests, at_most=3)
        yield Row(f"by {way}: requests for one new post", "", large.new_post_requests, at_most=10)
