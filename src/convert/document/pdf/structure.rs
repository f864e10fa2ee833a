//! Measures the streams that list and hold a PDF's objects, before the parser unpacks them with no limit.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use hayro_syntax::object::{MaybeRef, Name, Object, ObjectIdentifier, Stream};
use hayro_syntax::reader::{Reader, ReaderContext, ReaderExt};

use super::filters;
use crate::convert::error::ConvertError;
use crate::limits;

/// Each costs the parser tens of bytes. One that is listed and packed counts twice.
const MAX_OBJECTS: usize = 2_000_000;

/// What is left for the rest of the file's streams.
struct Room {
    bytes: usize,
    objects: usize,
}

/// An encrypted file's object streams pass, since only the parser can decrypt them.
pub fn check(file: &[u8], deadline: Instant) -> Result<(), ConvertError> {
    let in_time = || if Instant::now() > deadline { Err(ConvertError::HeavyPdf) } else { Ok(()) };
    // The parser goes wherever an offset points, so any digit may start an object.
    let mut numbers = BTreeMap::<usize, Vec<u32>>::new();
    for start in (0..file.len()).filter(|&at| file[at].is_ascii_digit()) {
        in_time()?;
        let mut reader = Reader::new_with(file, start);
        let Some(id) = reader.read_without_context::<ObjectIdentifier>() else { continue };
        reader.skip_white_spaces_and_comments();
        if stream_at(file, reader.offset()).is_some() {
            numbers.entry(reader.offset()).or_default().push(id.obj_number);
        }
    }
    let streams = || numbers.iter().filter_map(|(at, numbers)| Some((stream_at(file, *at)?, numbers)));

    let (mut room, mut holders) =
        (Room { bytes: limits::DOCUMENT_BYTES, objects: MAX_OBJECTS }, HashSet::new());
    for (stream, _) in streams() {
        in_time()?;
        let Some([kind, place, index]) = stream.dict().get::<[u8; 3]>("W").map(|it| it.map(usize::from))
        else {
            continue;
        };
        // The parser takes one byte for the kind, however wide that is said to be.
        let (rows, width) = (room.unpack(file, &stream)?, (kind.min(1) + place + index).max(1));
        room.count(rows.len() / width)?;
        let packed = rows.chunks_exact(width).filter(|row| kind > 0 && row[0] == 2);
        holders.extend(
            packed.map(|row| row[1..=place].iter().fold(0, |number, &it| number << 8 | u32::from(it))),
        );
    }
    for (stream, numbers) in streams() {
        in_time()?;
        if stream.dict().get::<Name<'_>>("Type").as_deref() == Some(b"ObjStm")
            || numbers.iter().any(|number| holders.contains(number))
        {
            // An object takes at least four bytes to list.
            let most = room.unpack(file, &stream)?.len() / 4;
            room.count(stream.dict().get::<usize>("N").unwrap_or(most).min(most))?;
        }
    }
    Ok(())
}

fn stream_at(file: &[u8], at: usize) -> Option<Stream<'_>> {
    Reader::new_with(file, at).read_indirect(&ReaderContext::dummy())
}

impl Room {
    fn unpack(&mut self, file: &[u8], stream: &Stream<'_>) -> Result<Vec<u8>, ConvertError> {
        let (dict, own) = (stream.dict(), stream.raw_data());
        // No reference can be followed yet.
        if ["F", "Filter", "DP", "DecodeParms"].iter().filter_map(|key| dict.get_raw(key)).any(has_reference)
        {
            return Err(ConvertError::BrokenPdf);
        }
        // With its length elsewhere, only the data says where it ends.
        let is_open = dict.get_ref("Length").is_some() && !stream.filters().is_empty();
        let start = own.first().and_then(|first| file.element_offset(first)).filter(|_| is_open);
        let raw = start.map_or(&*own, |start| &file[start..]);
        let decoded = filters::decode_as(stream, raw, self.bytes).ok_or(ConvertError::HeavyPdf)?;
        self.bytes -= decoded.bytes.len();
        Ok(decoded.bytes)
    }

    fn count(&mut self, objects: usize) -> Result<(), ConvertError> {
        self.objects = self.objects.checked_sub(objects).ok_or(ConvertError::HeavyPdf)?;
        Ok(())
    }
}

fn has_reference(value: MaybeRef<Object<'_>>) -> bool {
    match value {
        MaybeRef::Ref(_) => true,
        MaybeRef::NotRef(Object::Array(items)) => items.raw_iter().any(has_reference),
        MaybeRef::NotRef(Object::Dict(dict)) => dict.entries().any(|(_, value)| has_reference(value)),
        MaybeRef::NotRef(_) => false,
    }
}
