//! Dense layers, normalisation and activation. Each works on a row without regard to the others.

use rayon::prelude::*;

use crate::checkpoint::Checkpoint;
use crate::math;
use crate::matrix::{LANES, Lanes, Matrix, one_at_a_time};
use crate::quantised::Quantised;
use crate::simd::{InstructionSet, Quads};

/// How many panels of the result one task computes.
const PANELS_PER_TASK: usize = 6;

/// `input × weightsᵀ + bias`, with both sides in bytes.
pub(crate) struct Dense {
    panels: Vec<Panel>,
    /// Panel after panel, so that the next can be fetched while one is in use.
    weights: Vec<Quads>,
}

/// What turns one panel of sums back into floats.
struct Panel {
    scales: Lanes,
    bias: Lanes,
}

impl Dense {
    pub(crate) fn take(
        cpu: InstructionSet,
        checkpoint: &mut Checkpoint,
        name: &str,
        (inputs, outputs): (usize, usize),
    ) -> Result<Self, String> {
        let tensor = checkpoint.take_matrix(&format!("{name}.weight"), outputs, inputs)?;
        let bias = checkpoint.take_vector(&format!("{name}.bias"), outputs)?;
        let depth = inputs / 4;
        let (mut panels, mut weights) =
            (Vec::new(), vec![Quads([[128; 4]; LANES]); depth * outputs.div_ceil(LANES)]);
        for ((first, bias), packed) in
            (0..).step_by(LANES).zip(Lanes::split(&bias)).zip(weights.chunks_exact_mut(depth))
        {
            let rows =
                Matrix::from_rows((first..outputs.min(first + LANES)).map(|row| tensor.row(row)), inputs);
            let rows = Quantised::of(cpu, &rows);
            for (lane, row) in rows.rows().into_iter().enumerate() {
                for (to, quad) in packed.iter_mut().filter_map(|quads| quads.0.get_mut(lane)).zip(row.quads) {
                    *to = quad.map(|weight| weight as u8 ^ 128);
                }
            }
            let mut scales = Lanes::split(&rows.scales).next().unwrap_or(Lanes::ZERO);
            scales.update(|scale| scale / rows.gain());
            panels.push(Panel { scales, bias });
        }
        Ok(Self { panels, weights })
    }

    pub(crate) fn apply(&self, cpu: InstructionSet, input: &Quantised) -> Matrix {
        self.apply_then(
            cpu,
            input,
            #[inline(always)]
            |output| output,
        )
    }

    pub(crate) fn apply_with_gelu(&self, cpu: InstructionSet, input: &Quantised) -> Matrix {
        self.apply_then(cpu, input, math::gelu)
    }

    fn apply_then(
        &self,
        cpu: InstructionSet,
        input: &Quantised,
        finish: impl Fn(f32) -> f32 + Sync,
    ) -> Matrix {
        let (Self { panels, weights }, rows) = (self, input.rows());
        let (depth, mut output) = (weights.len() / panels.len(), Matrix::zeros(rows.len(), panels.len()));
        let tasks =
            output.as_mut_slice().par_chunks_mut(rows.len()).zip(panels).zip(weights.par_chunks(depth));
        tasks.with_min_len(PANELS_PER_TASK).for_each_init(
            || vec![[0; LANES]; rows.len()],
            |sums, ((outputs, Panel { scales, bias }), weights)| {
                cpu.multiply_bytes(sums, &rows, weights);
                cpu.vectorise(
                    #[inline(always)]
                    || {
                        for ((outputs, sums), row_scale) in outputs.iter_mut().zip(&*sums).zip(&input.scales)
                        {
                            one_at_a_time();
                            let mut lanes = Lanes::ZERO;
                            for (((to, sum), scale), bias) in
                                lanes.0.iter_mut().zip(sums).zip(&scales.0).zip(&bias.0)
                            {
                                *to = finish((*sum as f32 * row_scale).mul_add(*scale, *bias));
                            }
                            *outputs = lanes;
                        }
                    },
                );
            },
        );
        output
    }
}

/// Layer normalisation.
pub(crate) struct Norm {
    scale: Vec<Lanes>,
    shift: Vec<Lanes>,
    epsilon: f32,
}

impl Norm {
    pub(crate) fn take(
        checkpoint: &mut Checkpoint,
        owner: &str,
        width: usize,
        epsilon: f32,
    ) -> Result<Self, String> {
        let mut take = |part| {
            let vector = checkpoint.take_vector(&format!("{owner}.LayerNorm.{part}"), width)?;
            Ok::<_, String>(Lanes::split(&vector).collect())
        };
        Ok(Self { scale: take("weight")?, shift: take("bias")?, epsilon })
    }

    /// Normalises `matrix + residual`.
    pub(crate) fn apply(&self, cpu: InstructionSet, mut matrix: Matrix, residual: Option<&Matrix>) -> Matrix {
        cpu.vectorise(
            #[inline(always)]
            || {
                if let Some(residual) = residual {
                    for (lanes, residual) in matrix.as_mut_slice().iter_mut().zip(residual.as_slice()) {
                        one_at_a_time();
                        *lanes = lanes.with(residual, |x, y| x + y);
                    }
                }
                for row in 0..matrix.rows() {
                    self.normalise(&mut matrix, row);
                }
            },
        );
        matrix
    }

    #[inline(always)]
    fn normalise(&self, matrix: &mut Matrix, row: usize) {
        let width = (self.scale.len() * LANES) as f32;
        let mut sums = Lanes::ZERO;
        for lanes in matrix.row(row) {
            one_at_a_time();
            sums = sums.with(lanes, |sum, x| sum + x);
        }
        let mean = sums.reduce(|x, y| x + y) / width;
        let mut squares = Lanes::ZERO;
        for lanes in matrix.row(row) {
            one_at_a_time();
            squares = squares.with(
                lanes,
                #[inline(always)]
                |sum, x| (x - mean).mul_add(x - mean, sum),
            );
        }
        let factor = 1.0 / (squares.reduce(|x, y| x + y) / width + self.epsilon).sqrt();
        for (lanes, (scale, shift)) in matrix.row_mut(row).zip(self.scale.iter().zip(&self.shift)) {
            one_at_a_time();
            *lanes =
                lanes.with(scale, |x, scale| (x - mean) * factor * scale).with(shift, |x, shift| x + shift);
        }
    }
}

/// Turns scores into probabilities. Padding must hold negative infinity, and becomes zero.
#[inline(always)]
pub(crate) fn softmax(scores: &mut [Lanes]) {
    let larger = |x, y| if y > x { y } else { x };
    let mut peaks = Lanes([f32::NEG_INFINITY; LANES]);
    for lanes in &*scores {
        one_at_a_time();
        peaks = peaks.with(lanes, larger);
    }
    let peak = peaks.reduce(larger);
    let mut sums = Lanes::ZERO;
    for lanes in &mut *scores {
        one_at_a_time();
        lanes.update(
            #[inline(always)]
            |score| math::exp(score - peak),
        );
        sums = sums.with(lanes, |sum, x| sum + x);
    }
    let factor = 1.0 / sums.reduce(|x, y| x + y);
    for lanes in scores {
        one_at_a_time();
        lanes.update(|x| x * factor);
    }
}
