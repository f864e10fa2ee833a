//! A text's direction in a model's space, at one byte a dimension.

/// Its length means nothing.
#[derive(Debug, Clone, PartialEq)]
pub struct Vector(Box<[i8]>);

impl Vector {
    pub fn new(floats: &[f32]) -> Self {
        let largest = floats.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        Self(floats.iter().map(|value| (value / largest * 127.0).round() as i8).collect())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.iter().map(|byte| byte.cast_signed()).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().map(|value| value.cast_unsigned()).collect()
    }

    pub fn dimensions(&self) -> usize {
        self.0.len()
    }

    /// With a length of 1.
    pub fn floats(&self) -> impl Iterator<Item = f32> {
        let scale = self.scale();
        self.0.iter().map(move |&value| f32::from(value) * scale)
    }

    #[inline(always)]
    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.0, &other.0) as f32 * self.scale() * other.scale()
    }

    /// Not kept, since padding would make it cost 8 bytes a vector.
    #[inline(always)]
    fn scale(&self) -> f32 {
        (dot(&self.0, &self.0).max(1) as f32).sqrt().recip()
    }
}

#[inline(always)]
fn dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).fold(0, |sum, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
}
