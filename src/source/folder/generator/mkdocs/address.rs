//! Where MkDocs publishes a file, and its `nav`.

use crate::convert::markdown_file::value::Value;
use crate::markdown::HeadingIds;
use crate::source::error::SourceError;
use crate::source::folder::generator::pages::{
    Chapter, PageFile, PagePath, Pages, Unknown, flag, split, text,
};
use crate::source::folder::generator::rules::{Tree, prefix};

struct Addresses {
    settings: Value,
    content: String,
}

pub fn pages(tree: &mut Tree<'_>) -> Result<Box<dyn Pages>, SourceError> {
    Ok(Box::new(Addresses { settings: tree.settings().clone(), content: tree.content.clone() }))
}

impl Addresses {
    /// A plugin's settings, or its name if it has none.
    fn plugin(&self, name: &str) -> Option<&Value> {
        let names = [name, &format!("material/{name}")];
        self.settings.each("plugins").iter().find_map(|plugin| {
            names.iter().find_map(|name| plugin.get(name).or((plugin.text() == Some(name)).then_some(plugin)))
        })
    }

    /// The same for an extension of Markdown. They may be a list or a table.
    fn extension(&self, name: &str) -> Option<&Value> {
        let names = [name, &format!("markdown.extensions.{name}"), &format!("pymdownx.{name}")];
        self.settings.each("markdown_extensions").iter().find_map(|it| {
            names.iter().find_map(|name| it.get(name).or((it.text() == Some(name)).then_some(it)))
        })
    }

    /// The plugin that gives this file another address than its path does.
    fn moved_by(&self, inner: &str) -> Option<&'static str> {
        let is_post = self.plugin("blog").is_some_and(|blog| {
            let posts = blog.text_of(&["post_dir"]).unwrap_or("{blog}/posts");
            inner
                .starts_with(&prefix(&posts.replace("{blog}", blog.text_of(&["blog_dir"]).unwrap_or("blog"))))
        });
        let is_translated = self.plugin("i18n").is_some_and(|i18n| {
            i18n.text_of(&["docs_structure"]) == Some("folder") || split(inner).1.contains('.')
        });
        is_post.then_some("blog").or(is_translated.then_some("i18n"))
    }

    fn chapters(&self, nav: &Value) -> Vec<Chapter> {
        let titled = |title: &str, target: &Value| Chapter {
            title: title.into(),
            path: target.text().map(|path| format!("{}{}", self.content, prefix(path).trim_end_matches('/'))),
            children: if target.text().is_some() { Vec::new() } else { self.chapters(target) },
        };
        match nav {
            Value::Text(_) => nav.text().map(|_| titled("", nav)).into_iter().collect(),
            Value::List(items) => items.iter().flat_map(|item| self.chapters(item)).collect(),
            Value::Map(entries) => entries.iter().map(|(title, target)| titled(title, target)).collect(),
        }
    }
}

impl Pages for Addresses {
    fn heading_ids(&self) -> HeadingIds {
        let takes_written = ["attr_list", "extra"].iter().any(|name| self.extension(name).is_some());
        if self.extension("toc").is_some_and(|toc| toc.get("slugify").or(toc.get("separator")).is_some()) {
            return HeadingIds::Unknown { takes_written };
        }
        HeadingIds::PythonMarkdown { takes_written }
    }

    fn home(&self) -> Result<Option<String>, Unknown> {
        let Some(home) = text(&self.settings, "site_url")? else { return Ok(None) };
        // mike puts each version in a folder that the config need not name.
        let is_versioned =
            self.settings.at(&["extra", "version", "provider"]).and_then(Value::text) == Some("mike");
        if is_versioned && !["/latest", "/stable"].iter().any(|end| home.trim_end_matches('/').ends_with(end))
        {
            return Err(Unknown("the version that mike adds to `site_url`".into()));
        }
        Ok(Some(home.into()))
    }

    fn path(&self, file: &PageFile<'_>) -> PagePath {
        let Some(inner) = file.within(&self.content) else { return Ok(None) };
        let (folder, stem, extension) = split(inner);
        match extension {
            "md" | "markdown" | "mdown" | "mkdn" | "mkd" => {}
            "ipynb" if self.plugin("mkdocs-jupyter").is_some() => {}
            _ => return Ok(Some(inner.into())),
        }
        if let Some(plugin) = self.moved_by(inner) {
            return Err(Unknown(format!("the plugin `{plugin}`")));
        }
        Ok(Some(match (stem, flag(&self.settings, "use_directory_urls")?.unwrap_or(true)) {
            ("index" | "README", true) => folder.into(),
            ("index" | "README", false) => format!("{folder}index.html"),
            (_, true) => format!("{folder}{stem}/"),
            (_, false) => format!("{folder}{stem}.html"),
        }))
    }

    fn knows_documents(&self) -> bool {
        true
    }

    fn contents(&self) -> Vec<Chapter> {
        self.settings.get("nav").map(|nav| self.chapters(nav)).unwrap_or_default()
    }
}
