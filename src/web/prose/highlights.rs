//! Marks the words between `==` and `==`.

use pulldown_cmark::{Event, Tag, TagEnd};

use super::surroundings::Surroundings;
use crate::text::{Pattern, pattern};

static SIGNS: Pattern = pattern!(r"={2,}");

pub fn marked(events: Vec<(Event<'static>, usize)>) -> Vec<(Event<'static>, usize)> {
    let (mut out, mut around) = (Vec::with_capacity(events.len()), Surroundings::default());
    // Where the opening signs wait in `out`, for this element and those around it. A pair stands in one.
    let (mut waiting, mut outer) = (None::<usize>, Vec::new());
    let mut events = events.into_iter().peekable();
    while let Some((event, start)) = events.next() {
        around.pass(&event);
        match &event {
            Event::Start(_) => outer.push(waiting.take()),
            Event::End(_) => waiting = outer.pop().flatten(),
            Event::Text(words) if !around.is_code() && words.contains("==") => {
                let text = |words: &str| (Event::Text(words.to_owned().into()), start);
                let follows_words = out.last().is_some_and(|(event, _)| is_among_words(event));
                let precedes_words = events.peek().is_some_and(|(event, _)| is_among_words(event));
                let mut done = 0;
                for signs in SIGNS.find_iter(words).filter(|signs| signs.len() == 2) {
                    let before = words[..signs.start()].chars().next_back();
                    let after = words[signs.end()..].chars().next();
                    if let Some(opening) = waiting.take_if(|_| is_edge(before, follows_words, after)) {
                        out[opening].0 = Event::InlineHtml("<mark>".into());
                        out.extend([
                            text(&words[done..signs.start()]),
                            (Event::InlineHtml("</mark>".into()), start),
                        ]);
                    } else if is_edge(after, precedes_words, before) {
                        out.extend([text(&words[done..signs.start()]), text("==")]);
                        waiting = Some(out.len() - 1);
                    } else {
                        continue;
                    }
                    done = signs.end();
                }
                out.push(text(&words[done..]));
                continue;
            }
            _ => {}
        }
        out.push((event, start));
    }
    out
}

/// The signs of `a == b` and `a==b` are none. `has_markup_inside` counts where the text ends.
fn is_edge(inside: Option<char>, has_markup_inside: bool, outside: Option<char>) -> bool {
    inside.map_or(has_markup_inside, |c| !c.is_whitespace())
        && !outside.is_some_and(|c| c.is_ascii_alphanumeric())
}

fn is_among_words(event: &Event<'_>) -> bool {
    matches!(
        event,
        Event::Code(_)
            | Event::InlineHtml(_)
            | Event::FootnoteReference(_)
            | Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. })
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link)
    )
}
