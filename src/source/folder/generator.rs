//! What a site generator's own config says about the source tree around it.

use super::front_matter::salvage;
use super::value::Value;
use crate::location;
use crate::site::PostDate;
use crate::upstream::{self, Scope, SizeLimit};

struct Layout {
    config_files: &'static [&'static str],
    /// The folder that becomes the root of the built site.
    content: &'static str,
    /// Top folders of templates and build output, whose Markdown is nobody's post.
    machinery: &'static [&'static str],
}

const LAYOUTS: [Layout; 3] = [
    // Hexo and Jekyll.
    Layout {
        config_files: &["_config.yml", "_config.yaml"],
        content: "source/",
        machinery: &["themes", "scaffolds", "public", "_site", "_includes", "_layouts", "vendor"],
    },
    // Hugo and Zola.
    Layout {
        config_files: &["hugo.toml", "hugo.yaml", "config.toml"],
        content: "content/",
        machinery: &["themes", "archetypes", "layouts", "public", "_vendor"],
    },
    Layout { config_files: &["mkdocs.yml", "mkdocs.yaml"], content: "docs/", machinery: &["site", "venv"] },
];

#[derive(Default)]
pub struct Generator {
    layout: Option<&'static Layout>,
    pub config: Value,
}

impl Generator {
    pub fn detect(scope: &Scope) -> Self {
        let read = |layout: &'static Layout, name: &'static str| {
            let file = upstream::read_file(scope, &scope.source().file(name), SizeLimit::Page).ok()?;
            let parse = if name.ends_with(".toml") { Value::from_toml } else { Value::from_yaml };
            // A slip elsewhere in the file must not unlock the tags that it encrypts.
            let config = parse(&file.text()).unwrap_or_else(|| salvage(&file.text()));
            // Many programs have a `config.toml`.
            let is_a_sites = name != "config.toml" || config.text_of(&["baseURL", "base_url"]).is_some();
            is_a_sites.then_some(Self { layout: Some(layout), config })
        };
        let found = LAYOUTS.iter().find_map(|l| l.config_files.iter().find_map(|name| read(l, name)));
        found.unwrap_or_default()
    }

    pub fn is_machinery(&self, folder: &str) -> bool {
        self.layout.is_some_and(|layout| layout.machinery.contains(&folder))
    }

    /// Whether hexo-blog-encrypt locks posts with one of these tags.
    pub fn encrypts(&self, tags: &[String]) -> bool {
        let locked = self.config.get("encrypt").and_then(|encrypt| encrypt.get("tags"));
        let mut names = locked.into_iter().flat_map(Value::items).filter_map(|tag| tag.text_of(&["name"]));
        names.any(|name| tags.iter().any(|tag| tag == name))
    }

    /// The encoded path of the page that is built from the file at `stem`, a path less its extension.
    pub fn page_path(&self, stem: &str, date: Option<PostDate>) -> String {
        let stem = self.layout.and_then(|layout| stem.strip_prefix(layout.content)).unwrap_or(stem);
        let permalink = stem.strip_prefix("_posts/").and_then(|name| self.permalink(name, date?));
        let name = stem.rsplit('/').next().unwrap_or(stem);
        let plain = if matches!(name, "index" | "_index") { &stem[..stem.len() - name.len()] } else { stem };
        location::encode_path(permalink.as_deref().unwrap_or(plain)).into_owned()
    }

    fn permalink(&self, name: &str, date: PostDate) -> Option<String> {
        let pattern = self.config.text_of(&["permalink"]).filter(|pattern| pattern.contains(':'))?;
        let day = date.day;
        let path = pattern
            .trim_start_matches('/')
            .replace(":year", &day.year().to_string())
            .replace(":month", &format!("{:02}", day.month()))
            .replace(":day", &format!("{:02}", day.day()))
            .replace(":title", name.strip_prefix(&format!("{day}-")).unwrap_or(name));
        (!path.contains(':')).then_some(path)
    }
}
