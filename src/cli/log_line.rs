//! The text form of a log line. Every call writes one, and the library's own form costs a tenth of a read.

use std::fmt::{self, Write};

use clap::builder::styling::Style;
use jiff::Timestamp;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use super::output::{DIM, RED, YELLOW};
use crate::text::is_hidden;

pub struct TextLine {
    pub has_colour: bool,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N>
    for TextLine
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut line = Line(String::with_capacity(256));
        let (time, level) = (Timestamp::now(), *event.metadata().level());
        if self.has_colour {
            let style = match level {
                Level::ERROR => RED,
                Level::WARN => YELLOW,
                _ => Style::new(),
            };
            write!(line.0, "{DIM}{time:.6}{DIM:#} {style}{level}{style:#}")?;
        } else {
            write!(line.0, "{time:.6} {}", level.as_str())?;
        }
        event.record(&mut line);
        line.0.push('\n');
        writer.write_str(&line.0)
    }
}

struct Line(String);

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        if value.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"' && byte != b'\\') {
            self.0.extend([" ", field.name(), "=\"", value, "\""]);
        } else {
            self.record_debug(field, &value);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "message" => self.0.push(' '),
            name => self.0.extend([" ", name, "="]),
        }
        let _ = write!(self, "{value:?}");
    }
}

/// Whatever is quoted in a message can neither end the line nor drive a terminal.
impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            return self.0.write_str(text);
        }
        for c in text.chars() {
            if is_hidden(c) { self.0.extend(c.escape_default()) } else { self.0.push(c) }
        }
        Ok(())
    }
}
