//! Multi-head attention within one text, and ModernBERT's rotary positions.

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::error::ModelError;
use super::math::{matrix, multiply};

/// Queries are scored this many at a time, so that memory grows with a text's length and not with its square.
const GLOBAL_BLOCK: usize = 384;
/// A block's queries are scored against all that any of them sees, so a small one wastes less.
const LOCAL_BLOCK: usize = 48;

#[derive(Clone, Copy)]
pub struct Heads {
    pub count: usize,
    pub size: usize,
}

impl Heads {
    /// Replaces each query by the mix of values that it attends to. There may be fewer queries than keys: they
    /// are then those of the first tokens. With a `window`, a token sees only that many to each side.
    pub fn attend(
        self,
        queries: &mut [f32],
        keys: &[f32],
        values: &[f32],
        window: Option<usize>,
    ) -> Result<(), ModelError> {
        let Self { count, size } = self;
        let width = count * size;
        let tokens = keys.len() / width;
        let reach = window.unwrap_or(tokens).min(tokens);
        let block_rows = if reach < tokens { LOCAL_BLOCK } else { GLOBAL_BLOCK };
        let scale = (size as f32).sqrt().recip();
        let (mut scores, mut mixed) = (Vec::new(), Vec::new());
        for (index, block) in queries.chunks_mut(block_rows * width).enumerate() {
            let (first, rows) = (index * block_rows, block.len() / width);
            let seen = first.saturating_sub(reach)..tokens.min(first + rows + reach);
            scores.resize(rows * seen.len(), 0.0);
            mixed.resize(rows * size, 0.0);
            for column in (0..width).step_by(size) {
                let head = |all| matrix(all, seen.len(), size, width);
                let start = seen.start * width + column;
                let asking = matrix(&block[column..], rows, size, width)?;
                multiply(&mut scores, asking, head(&keys[start..])?.transposed(), scale)?;
                for (token, row) in (first..).zip(scores.chunks_exact_mut(seen.len())) {
                    let from = token.saturating_sub(reach) - seen.start;
                    let to = tokens.min(token + reach + 1) - seen.start;
                    row[..from].fill(0.0);
                    Softmax::new_mut(&mut row[from..to]).dispatch();
                    row[to..].fill(0.0);
                }
                let shares = matrix(&scores, rows, seen.len(), seen.len())?;
                multiply(&mut mixed, shares, head(&values[start..])?, 1.0)?;
                for (row, mixed) in block.chunks_exact_mut(width).zip(mixed.chunks_exact(size)) {
                    row[column..column + size].copy_from_slice(mixed);
                }
            }
        }
        Ok(())
    }
}

/// The angles by which each token's queries and keys are turned.
pub struct Rotation {
    heads: Heads,
    sines: Vec<f32>,
    cosines: Vec<f32>,
}

impl Rotation {
    pub fn new(heads: Heads, theta: f32, tokens: usize) -> Self {
        let pairs = 0..heads.size / 2;
        let speeds: Vec<_> =
            pairs.map(|pair| theta.powf(2.0 * pair as f32 / heads.size as f32).recip()).collect();
        let angles = (0..tokens).flat_map(|token| speeds.iter().map(move |speed| token as f32 * speed));
        let (sines, cosines) = angles.map(f32::sin_cos).unzip();
        Self { heads, sines, cosines }
    }

    pub fn apply(&self, rows: &mut [f32]) {
        let Heads { count, size } = self.heads;
        let half = size / 2;
        for (token, row) in rows.chunks_exact_mut(count * size).enumerate() {
            let (sines, cosines) =
                (&self.sines[token * half..][..half], &self.cosines[token * half..][..half]);
            for head in row.chunks_exact_mut(size) {
                let (low, high) = head.split_at_mut(half);
                for pair in 0..half {
                    let (x, y) = (low[pair], high[pair]);
                    low[pair] = x * cosines[pair] - y * sines[pair];
                    high[pair] = y * cosines[pair] + x * sines[pair];
                }
            }
        }
    }
}
