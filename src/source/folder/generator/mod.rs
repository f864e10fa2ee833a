//! What site generators make of the source tree around their config. Each has a module, and a row in `ALL`.

mod docusaurus;
mod hexo;
mod hugo;
mod jekyll;
mod mkdocs;
mod plain;
mod rules;
mod zola;

pub use rules::{Period, Rules};

use super::files::{ConfigFile, Files};
use crate::convert::markdown_file::front_matter::Note;
use crate::location;
use crate::site::PostDate;
use crate::source::error::SourceError;
use rules::{Generator, Tree, prefix};

const ALL: [&Generator; 6] = [
    &hexo::GENERATOR,
    &jekyll::GENERATOR,
    &hugo::GENERATOR,
    &zola::GENERATOR,
    &mkdocs::GENERATOR,
    &docusaurus::GENERATOR,
];

/// Those whose config is at the top of a folder. The first gives the site its title and addresses, and any
/// of them can leave a post out.
pub struct Generators {
    found: Vec<FoundGenerator>,
    locked_tags: Vec<String>,
}

struct FoundGenerator {
    generator: &'static Generator,
    config: ConfigFile,
}

impl FoundGenerator {
    fn content(&self) -> String {
        let (key, default) = self.generator.content;
        prefix(self.config.settings.text_of(&[key]).unwrap_or(default))
    }
}

impl Generators {
    pub fn detect(files: &Files<'_>, warnings: &mut Vec<String>) -> Result<Self, SourceError> {
        // Not even `unpublished` does without these.
        let locked_tags = hexo::locked_tags(files)?;
        let mut found = Vec::new();
        for generator in ALL {
            match (generator.find)(files) {
                Ok(config) => found.extend(config.map(|config| FoundGenerator { generator, config })),
                Err(SourceError::Undecided { file, problem }) if files.scope.source().unpublished => {
                    warnings.push(format!("{file}: {problem}"));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Self { found, locked_tags })
    }

    pub fn are_present(&self) -> bool {
        !self.found.is_empty()
    }

    pub fn setting(&self, keys: &[&str]) -> Option<&str> {
        self.found.first()?.config.settings.text_of(keys)
    }

    /// Folders of templates and build output.
    pub fn machinery(&self) -> Vec<String> {
        let mut folders = Vec::new();
        for FoundGenerator { generator, config } in &self.found {
            let named =
                generator.machinery.iter().copied().chain(config.settings.text_of(&[generator.output]));
            folders.extend(named.map(|folder| prefix(folder).trim_end_matches('/').to_owned()));
        }
        folders
    }

    pub fn rules(
        &self,
        files: &Files<'_>,
        paths: &[String],
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Box<dyn Rules>>, SourceError> {
        if self.found.is_empty() {
            return Ok(vec![Box::new(plain::Plain)]);
        }
        let rules = |found: &FoundGenerator| {
            (found.generator.rules)(&mut Tree {
                files,
                config: &found.config,
                content: found.content(),
                paths,
                warnings,
            })
        };
        self.found.iter().map(rules).collect()
    }

    pub fn has_jekyll(&self) -> bool {
        self.found.iter().any(|found| found.generator.content == jekyll::GENERATOR.content)
    }

    pub fn encrypt(&self, note: &Note<'_>) -> bool {
        self.locked_tags.iter().any(|tag| note.may_have_tag(tag))
    }

    /// The encoded path of the page that is built from the file at `stem`, a path less its extension.
    pub fn page_path(&self, stem: &str, date: Option<PostDate>) -> String {
        let stem = self.found.first().and_then(|first| stem.strip_prefix(&first.content())).unwrap_or(stem);
        let permalink = stem.strip_prefix("_posts/").and_then(|name| self.permalink(name, date?));
        let name = stem.rsplit('/').next().unwrap_or(stem);
        let plain = if matches!(name, "index" | "_index") { &stem[..stem.len() - name.len()] } else { stem };
        location::encode_path(permalink.as_deref().unwrap_or(plain)).into_owned()
    }

    fn permalink(&self, name: &str, date: PostDate) -> Option<String> {
        let pattern = self.setting(&["permalink"]).filter(|pattern| pattern.contains(':'))?;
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
