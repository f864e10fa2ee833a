//! Goes through the instructions of a page or a form, and on past those that are damaged.

use hayro_syntax::content::{Instruction, UntypedIter};
use hayro_syntax::object::Object;

use crate::convert::error::ConvertError;

/// An operator of our own. The parser stops at a fault just as it does at the end, and this tells the two apart.
const END: &[u8] = b"\nend-of-content";

/// Whether all of them could be read.
pub fn each_instruction(
    mut content: Vec<u8>,
    mut follow: impl FnMut(&Instruction<'_, '_>) -> Result<(), ConvertError>,
) -> Result<bool, ConvertError> {
    let end = content.len() + 1;
    content.reserve_exact(END.len());
    content.extend(END);
    let (mut from, mut is_whole) = (0, true);
    loop {
        let mut instructions = UntypedIter::new(&content[from..]);
        while let Some(instruction) = instructions.next() {
            let operator: &[u8] = instruction.operator;
            // A stray bracket or a cut has parted this text from the operator that shows it.
            is_whole &= matches!(operator, b"Tj" | b"'" | b"\"")
                || !instruction.operands().any(|operand| matches!(operand, Object::String(_)));
            from = operator.first().and_then(|first| content.element_offset(first)).unwrap_or(from);
            if from == end {
                return Ok(is_whole && !instruction.operands().any(|it| matches!(it, Object::Array(_))));
            }
            follow(&instruction)?;
        }
        // The next piece of text starts afresh.
        let starts_text = |bytes: &[u8]| {
            matches!(bytes, [before, b'B', b'T', after]
            if !before.is_ascii_alphanumeric() && !after.is_ascii_alphanumeric())
        };
        let Some(gap) = content[from..].windows(4).position(starts_text) else { return Ok(false) };
        (from, is_whole) = (from + gap + 1, false);
    }
}
