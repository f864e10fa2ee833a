//! Reads parts of a JSON text without building the rest, which can take a hundred times its size.
//!
//! A value of another type than was asked for counts as absent.

use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// A value that is not parsed yet, if there is one.
#[derive(Clone, Copy, Default)]
pub struct Json<'a>(Option<&'a RawValue>);

impl<'a> Json<'a> {
    /// Absent unless all of it is JSON.
    pub fn new(text: &'a str) -> Self {
        Self(serde_json::from_str(text).ok())
    }

    pub fn fields<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        self.0.and_then(|raw| raw.deserialize_map(Fields(names)).ok()).unwrap_or([Self(None); N])
    }

    pub fn field(self, name: &str) -> Self {
        self.fields([name])[0]
    }

    pub fn is_list(self) -> bool {
        self.0.is_some_and(|raw| raw.get().starts_with('['))
    }

    pub fn for_each(self, visit: impl FnMut(Self)) {
        self.0.and_then(|raw| raw.deserialize_seq(Items(visit)).ok());
    }

    pub fn first(self) -> Self {
        let mut first = None;
        self.for_each(|item| first = first.or(item.0));
        Self(first)
    }

    pub fn text(self) -> Option<String> {
        self.0?.deserialize_bytes(Text).ok()
    }

    pub fn count(self) -> Option<usize> {
        self.0?.get().parse().ok()
    }
}

struct Fields<'n, const N: usize>([&'n str; N]);

impl<'a, const N: usize> Visitor<'a> for Fields<'_, N> {
    type Value = [Json<'a>; N];

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut values = [Json(None); N];
        while let Some((key, value)) = map.next_entry::<String, _>()? {
            if let Some(at) = self.0.iter().position(|name| *name == key) {
                values[at] = Json(Some(value));
            }
        }
        Ok(values)
    }
}

struct Items<F>(F);

impl<'a, F: FnMut(Json<'a>)> Visitor<'a> for Items<F> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0(Json(Some(item)));
        }
        Ok(())
    }
}

/// Read as bytes, so that half a surrogate pair costs only itself.
struct Text;

impl Visitor<'_> for Text {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
