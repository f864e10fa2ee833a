//! Numbers a text's footnotes, and gathers them at its end.

use std::collections::{BTreeMap, HashMap, HashSet};

use pulldown_cmark::Event;

#[derive(Default)]
pub struct Footnotes<'a> {
    numbers: HashMap<String, usize>,
    cited: HashSet<usize>,
    texts: BTreeMap<usize, Vec<Event<'a>>>,
}

impl<'a> Footnotes<'a> {
    /// The HTML of the mark that leads to a note.
    pub fn cite(&mut self, label: &str) -> String {
        let number = self.number(label);
        let id = if self.cited.insert(number) { format!(" id=\"fnref:{number}\"") } else { String::new() };
        format!("<sup{id}><a href=\"#fn:{number}\">[{number}]</a></sup>")
    }

    pub fn define(&mut self, label: &str, text: Vec<Event<'a>>) {
        let number = self.number(label);
        self.texts.entry(number).or_default().extend(text);
    }

    fn number(&mut self, label: &str) -> usize {
        let next = self.numbers.len() + 1;
        *self.numbers.entry(label.to_lowercase()).or_insert(next)
    }

    /// The list of all notes, each with a link back to where it was first cited.
    pub fn into_events(self) -> Vec<Event<'a>> {
        if self.texts.is_empty() {
            return Vec::new();
        }
        let html = |html: String| Event::Html(html.into());
        let mut events = vec![html("<section class=\"footnotes\"><ol>".into())];
        for (number, text) in self.texts {
            events.push(html(format!("<li id=\"fn:{number}\" value=\"{number}\">")));
            events.extend(text);
            if self.cited.contains(&number) {
                events.push(html(format!("<a href=\"#fnref:{number}\">↩\u{fe0e}</a>")));
            }
            events.push(html("</li>".into()));
        }
        events.push(html("</ol></section>".into()));
        events
    }
}
