//! Restores bytes that were stored as differences from their neighbours, as in PNG and TIFF.

use hayro_syntax::object::Dict;

/// In place, since nothing grows. `None` for settings that only images have.
pub fn undo(bytes: &mut Vec<u8>, settings: &Dict<'_>) -> Option<()> {
    let setting = |key: &str, default: usize| settings.get::<usize>(key).unwrap_or(default);
    let (predictor, bits) = (setting("Predictor", 1), setting("BitsPerComponent", 8));
    if predictor == 1 {
        return Some(());
    }
    let pixel_bits = setting("Colors", 1).checked_mul(bits)?;
    let row = Some(setting("Columns", 1).checked_mul(pixel_bits)?.div_ceil(8)).filter(|row| *row > 0)?;
    let pixel = pixel_bits.div_ceil(8);
    match predictor {
        2 if bits == 8 => bytes.chunks_mut(row).for_each(|row| {
            (pixel..row.len()).for_each(|at| row[at] = row[at].wrapping_add(row[at - pixel]));
        }),
        10..=15 => png(bytes, row, pixel),
        _ => return None,
    }
    Some(())
}

/// Each row starts with a byte that says how it was predicted.
fn png(bytes: &mut Vec<u8>, row: usize, pixel: usize) {
    let mut at = 0_usize;
    for start in (0..bytes.len()).step_by(row + 1) {
        let method = bytes[start];
        for column in 0..row.min(bytes.len() - start - 1) {
            let back = |by: usize| at.checked_sub(by).map_or(0, |at| i16::from(bytes[at]));
            let (left, corner) = if column < pixel { (0, 0) } else { (back(pixel), back(row + pixel)) };
            let up = back(row);
            let guess = match method {
                1 => left,
                2 => up,
                3 => (left + up) / 2,
                4 => [left, up, corner]
                    .into_iter()
                    .min_by_key(|it| (left + up - corner - it).abs())
                    .unwrap_or(0),
                _ => 0,
            };
            bytes[at] = bytes[start + 1 + column].wrapping_add(guess as u8);
            at += 1;
        }
    }
    bytes.truncate(at);
}
