//! Reads tensors from a safetensors file, whole or a row at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use serde_json::Value;

use super::error::ModelError;

const LONGEST_HEADER: u64 = 16 << 20;

/// The file stays open and is not mapped: rows that are never read cost no memory, and a file that shrinks
/// gives an error instead of a signal.
pub struct Weights {
    path: PathBuf,
    /// Locked because a seek and its read belong together.
    file: Mutex<File>,
    header: HashMap<String, Value>,
    data: Range<u64>,
}

#[derive(Deserialize)]
struct Listed {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

#[derive(Clone, Copy)]
enum Number {
    F32,
    F16,
    Bf16,
}

impl Number {
    fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
        }
    }
}

/// A tensor that has the expected shape and lies within the file.
pub struct Tensor {
    start: u64,
    number: Number,
    rows: usize,
    columns: usize,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        let unreadable = |cause| ModelError::unreadable(path, cause);
        let file = File::open(path).map_err(unreadable)?;
        let length = file.metadata().map_err(unreadable)?.len();
        let mut weights =
            Self { path: path.into(), file: Mutex::new(file), header: HashMap::new(), data: 0..length };
        let mut header_length = [0; 8];
        weights.read_at(0, &mut header_length)?;
        let header_length = u64::from_le_bytes(header_length);
        if header_length > LONGEST_HEADER {
            return Err(weights.damaged("it is not a safetensors file"));
        }
        let mut header = vec![0; header_length as usize];
        weights.read_at(8, &mut header)?;
        let header: HashMap<String, Value> =
            serde_json::from_slice(&header).map_err(|why| weights.damaged(why))?;
        weights.header = header.into_iter().map(|(name, listed)| (plain_name(&name), listed)).collect();
        weights.data.start = 8 + header_length;
        Ok(weights)
    }

    pub fn damaged(&self, why: impl std::fmt::Display) -> ModelError {
        ModelError::damaged(&self.path, why)
    }

    /// A vector counts as a matrix of one column.
    pub fn find(&self, name: &str, shape: &[usize]) -> Result<Tensor, ModelError> {
        let listed = self.header.get(name).ok_or_else(|| self.damaged(format!("it has no tensor {name}")))?;
        let listed = Listed::deserialize(listed).map_err(|why| self.damaged(why))?;
        if listed.shape != shape {
            let found = listed.shape;
            return Err(self.damaged(format!("{name} is {found:?}, but config.json makes it {shape:?}")));
        }
        let number = match listed.dtype.as_str() {
            "F32" => Number::F32,
            "F16" => Number::F16,
            "BF16" => Number::Bf16,
            other => return Err(ModelError::Unsupported(format!("{other:?} weights"))),
        };
        let (start, end) = listed.data_offsets;
        let bytes = shape.iter().try_fold(number.bytes() as u64, |all, size| all.checked_mul(*size as u64));
        if bytes.is_none() || end.checked_sub(start) != bytes {
            return Err(self.damaged(format!("the length of {name} does not match its shape")));
        }
        if end > self.data.end.saturating_sub(self.data.start) {
            return Err(self.damaged("it is cut short"));
        }
        Ok(Tensor {
            start: self.data.start + start,
            number,
            rows: shape[0],
            columns: shape[1..].iter().product(),
        })
    }

    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, ModelError> {
        self.rows(&self.find(name, shape)?, 0..shape[0])
    }

    pub fn rows(&self, tensor: &Tensor, rows: Range<usize>) -> Result<Vec<f32>, ModelError> {
        if rows.end > tensor.rows {
            return Err(
                self.damaged(format!("a table of {} rows is too short for the tokenizer", tensor.rows))
            );
        }
        let row_bytes = tensor.columns * tensor.number.bytes();
        let mut bytes = vec![0; rows.len() * row_bytes];
        self.read_at(tensor.start + rows.start as u64 * row_bytes as u64, &mut bytes)?;
        let halves = bytes.as_chunks().0.iter().map(|half| u16::from_le_bytes(*half));
        Ok(match tensor.number {
            Number::F32 => bytes.as_chunks().0.iter().map(|number| f32::from_le_bytes(*number)).collect(),
            Number::F16 => halves.map(|half| rten_simd::f16::from_bits(half).to_f32()).collect(),
            Number::Bf16 => halves.map(|half| f32::from_bits(u32::from(half) << 16)).collect(),
        })
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<(), ModelError> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes));
        read.map_err(|cause| match cause.kind() {
            std::io::ErrorKind::UnexpectedEof => self.damaged("it is cut short"),
            _ => ModelError::unreadable(&self.path, cause),
        })
    }
}

/// Weights that were saved with a task's head have a prefix, and early BERTs name a norm's tensors otherwise.
fn plain_name(name: &str) -> String {
    let bare = ["model.", "bert.", "roberta."].iter().find_map(|prefix| name.strip_prefix(prefix));
    bare.unwrap_or(name).replace(".gamma", ".weight").replace(".beta", ".bias")
}
