//! The arithmetic of a layer, on row-major `f32` matrices with one row a token.
//!
//! The `rten` crates choose AVX-512, AVX2, NEON or plain code at run time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::sync_channel;

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{ApproxGelu, Gelu, Normalize, NormalizeOptions, Silu, Sum, SumSquareSub};

use super::error::ModelError;

/// Runs `job` on the calling thread, with every matrix product in it.
///
/// `rten_gemm` spreads its work over the current rayon pool, and starts the global one if there is none. So the
/// caller becomes the only worker of a pool that lasts for this job. Rayon's `use_current_thread` would do the
/// same, but leaks the pool.
pub fn on_this_thread<T: Send + 'static>(
    job: impl FnOnce() -> Result<T, ModelError> + Send + 'static,
) -> Result<T, ModelError> {
    if rayon_core::current_thread_index().is_some() {
        // A thread cannot work for two pools.
        return job();
    }
    let mut worker = None;
    let builder = rayon_core::ThreadPoolBuilder::new().num_threads(1).spawn_handler(|thread| {
        worker = Some(thread);
        Ok(())
    });
    let pool = builder.build().map_err(ModelError::internal)?;
    let (sender, receiver) = sync_channel(1);
    // Rayon aborts the process if a spawned job panics.
    pool.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(job)))));
    drop(pool);
    if let Some(worker) = worker {
        worker.run();
    }
    receiver.try_recv().map_err(ModelError::internal)?.map_err(|_| ModelError::internal("it panicked"))?
}

/// Rows of `columns` numbers, each `stride` after the last.
pub fn matrix(data: &[f32], rows: usize, columns: usize, stride: usize) -> Result<Matrix<'_>, ModelError> {
    Matrix::from_slice_with_strides([rows, columns], data, [stride, 1]).map_err(ModelError::internal)
}

/// Sets `output` to `scale` × `left` × `right`.
pub fn multiply(output: &mut [f32], left: Matrix, right: Matrix, scale: f32) -> Result<(), ModelError> {
    let options = GemmOptions { alpha: scale, ..GemmOptions::default() };
    let done = GemmExecutor::<f32>::new().gemm(
        output,
        GemmInputA::Unpacked(left),
        GemmInputB::Unpacked(right),
        options,
    );
    done.map_err(ModelError::internal)
}

/// A dense layer, with its weights laid out once for this CPU's kernel.
pub struct Linear {
    weights: PackedBMatrix<f32>,
    bias: Option<Vec<f32>>,
}

impl Linear {
    /// `weights` has one row of `inputs` numbers for each output.
    pub fn new(weights: &[f32], inputs: usize, bias: Option<Vec<f32>>) -> Result<Self, ModelError> {
        let weights = matrix(weights, weights.len() / inputs, inputs, inputs)?;
        Ok(Self { weights: GemmExecutor::<f32>::new().prepack_b(weights.transposed()), bias })
    }

    pub fn apply(&self, input: &[f32], output: &mut Vec<f32>) -> Result<(), ModelError> {
        output.resize(input.len() / self.weights.rows() * self.weights.cols(), 0.0);
        self.run(input, output, 0.0)
    }

    /// Adds the result to `sum`, which makes a residual connection.
    pub fn add_to(&self, input: &[f32], sum: &mut [f32]) -> Result<(), ModelError> {
        self.run(input, sum, 1.0)
    }

    fn run(&self, input: &[f32], output: &mut [f32], beta: f32) -> Result<(), ModelError> {
        let inputs = self.weights.rows();
        let input = GemmInputA::Unpacked(matrix(input, input.len() / inputs, inputs, inputs)?);
        let bias = self.bias.as_deref().map(BiasVector::Row);
        let options = GemmOptions { beta, bias, ..GemmOptions::default() };
        let done = GemmExecutor::<f32>::new().gemm(output, input, GemmInputB::Packed(&self.weights), options);
        done.map_err(ModelError::internal)
    }
}

pub struct LayerNorm {
    pub scale: Vec<f32>,
    pub bias: Option<Vec<f32>>,
    pub epsilon: f32,
}

impl LayerNorm {
    pub fn apply(&self, rows: &mut [f32]) {
        let width = self.scale.len() as f32;
        for row in rows.chunks_exact_mut(self.scale.len()) {
            let mean = Sum::new(row).dispatch() / width;
            let variance = SumSquareSub::new(row, mean).dispatch() / width;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: self.bias.as_deref(),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

#[derive(Clone, Copy)]
pub enum Activation {
    Gelu,
    TanhGelu,
    Silu,
    Relu,
}

impl Activation {
    pub fn apply(self, values: &mut [f32]) {
        match self {
            Self::Gelu => Gelu {}.map_mut(values),
            Self::TanhGelu => ApproxGelu {}.map_mut(values),
            Self::Silu => Silu {}.map_mut(values),
            Self::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
        }
    }
}

pub fn add(sum: &mut [f32], other: &[f32]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
}
