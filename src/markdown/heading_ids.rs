//! The ids that other programs give a text's headings, where those are not its anchors.

use std::collections::{BTreeMap, HashMap};

use unicode_normalization::UnicodeNormalization;

use super::anchors::slugify;
use super::outline::{Section, outline};
use crate::location::encode_path;
use crate::site::Places;

/// `takes_written` is whether a heading's `{#id}` counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HeadingIds {
    /// The anchors' own rule.
    GitHub,
    PythonMarkdown {
        takes_written: bool,
    },
    /// Known only for plain words, whose case it keeps.
    Hexo,
    /// Known only where the usual rules agree: lower case ASCII, with a hyphen between words.
    Common {
        takes_written: bool,
    },
    Unknown {
        takes_written: bool,
    },
}

impl HeadingIds {
    /// `None` if every section opens at its anchor.
    pub fn places(self, markdown: &str) -> Option<Places> {
        let takes_written = match self {
            Self::GitHub => return None,
            Self::Hexo => false,
            Self::PythonMarkdown { takes_written }
            | Self::Common { takes_written }
            | Self::Unknown { takes_written } => takes_written,
        };
        let (written, others): (Vec<_>, Vec<_>) =
            outline(markdown).into_iter().partition(|section| has_written_id(markdown, section));
        let (mut sections, mut taken) = (BTreeMap::new(), HashMap::new());
        for Section { anchor, .. } in written {
            if takes_written {
                taken.insert(anchor, 0);
            } else {
                sections.insert(anchor, None);
            }
        }
        for section in others {
            let id = self.id_of(&section, &mut taken);
            if id.as_ref() != Some(&section.anchor) {
                sections.insert(section.anchor, id.map(|id| encode_path(&id).into()));
            }
        }
        (!sections.is_empty()).then(|| Places { sections, ..Places::default() })
    }

    fn id_of(
        self,
        Section { heading, anchor, .. }: &Section,
        taken: &mut HashMap<String, usize>,
    ) -> Option<String> {
        // Each has its own way to number a repeated heading.
        let is_first = *anchor == slugify(heading);
        match self {
            Self::PythonMarkdown { .. } => {
                let is_kept = |c: &char| c.is_ascii_alphanumeric() || " _-".contains(*c);
                let kept = heading.nfkd().filter(is_kept).collect::<String>().trim().to_lowercase();
                let mut id: Vec<_> = kept.replace(' ', "-").chars().collect();
                id.dedup_by(|a, b| (*a, *b) == ('-', '-'));
                Some(numbered(id.into_iter().collect(), taken))
            }
            Self::Hexo => {
                let is_plain = heading
                    .chars()
                    .all(|c| c == ' ' || c.is_ascii_alphanumeric() || ('\u{3040}'..='\u{9fff}').contains(&c));
                (is_first && is_plain).then(|| heading.replace(' ', "-"))
            }
            Self::Common { .. } => {
                let words =
                    heading.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
                let id = words.collect::<Vec<_>>().join("-").to_lowercase();
                (id == *anchor && id.starts_with(char::is_alphabetic)).then_some(id)
            }
            Self::GitHub | Self::Unknown { .. } => None,
        }
    }
}

fn has_written_id(markdown: &str, section: &Section) -> bool {
    let line = markdown[section.range.clone()].lines().next().unwrap_or_default();
    line.rsplit_once('{').is_some_and(|(_, braces)| braces.contains(&format!("#{}", section.anchor)))
}

/// `a`, `a_1`, `a_2`, and `_1` for no words. `taken` has the last number tried after each id.
fn numbered(wanted: String, taken: &mut HashMap<String, usize>) -> String {
    let counted =
        wanted.rsplit_once('_').and_then(|(base, number)| Some((base, number.parse::<u32>().ok()?)));
    let (base, first) = counted.map_or((&*wanted, 0), |(base, number)| (base, number as usize));
    let (mut id, mut number) = (wanted.clone(), taken.get(&wanted).map_or(first, |last| first.max(*last)));
    while id.is_empty() || taken.contains_key(&id) {
        number += 1;
        id = format!("{base}_{number}");
    }
    taken.insert(id.clone(), 0);
    taken.insert(wanted, number);
    id
}
