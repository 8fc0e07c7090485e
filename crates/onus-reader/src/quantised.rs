//! Rows of floats as bytes, each row with a scale of its own.
//!
//! A few of DeBERTa's activations are far larger than the rest, and would take the whole range of a byte. So a row is
//! first turned by a Hadamard matrix, which spreads each value over its block. Weights are turned alike, and since the
//! matrix is orthogonal, their products stay what they were. No sample of text is needed to calibrate this.

use crate::matrix::{LANES, Lanes, Matrix, one_at_a_time};
use crate::simd::{ByteRow, InstructionSet};

/// A block is this many panels at most.
const BLOCK_PANELS: usize = 8;
/// Adding 1.5 * 2^23 rounds to an integer, and leaves that integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;
/// A row of zeros has this for its peak, so that it can be divided by.
const LEAST_PEAK: f32 = 1e-20;

pub(crate) struct Quantised {
    panels: usize,
    bytes: Vec<[i8; LANES]>,
    totals: Vec<i32>,
    /// What a byte of each row stands for. It is not finite if any value of the row was not.
    pub(crate) scales: Vec<f32>,
}

impl Quantised {
    pub(crate) fn of(cpu: InstructionSet, matrix: &Matrix) -> Self {
        let (rows, panels) = (matrix.rows(), matrix.panels().len());
        let (mut bytes, mut turned) = (vec![[0; LANES]; rows * panels], vec![[0.0; LANES]; panels]);
        let (mut scales, mut totals) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        cpu.vectorise(
            #[inline(always)]
            || {
                for (row, bytes) in bytes.chunks_exact_mut(panels).enumerate() {
                    for (to, from) in turned.iter_mut().zip(matrix.row(row)) {
                        one_at_a_time();
                        *to = cpu.hadamard(from).0;
                    }
                    turn_across_panels(&mut turned);
                    let (scale, total) = round(turned.as_flattened(), bytes.as_flattened_mut());
                    scales.push(scale);
                    totals.push(total);
                }
            },
        );
        Self { panels, bytes, totals, scales }
    }

    /// By how much turning both sides has multiplied a product.
    pub(crate) fn gain(&self) -> f32 {
        (block_panels(self.panels) * LANES) as f32
    }

    pub(crate) fn rows(&self) -> Vec<ByteRow<'_>> {
        let rows = self.bytes.chunks_exact(self.panels).zip(&self.totals);
        rows.map(|(bytes, &total)| ByteRow { quads: bytes.as_flattened().as_chunks().0, total }).collect()
    }
}

fn block_panels(panels: usize) -> usize {
    (1 << panels.trailing_zeros()).min(BLOCK_PANELS)
}

#[inline(always)]
fn turn_across_panels(row: &mut [[f32; LANES]]) {
    for level in 0..block_panels(row.len()).ilog2() {
        for both in row.chunks_exact_mut(2 << level) {
            let (lows, highs) = both.split_at_mut(1 << level);
            for (low, high) in lows.iter_mut().zip(highs) {
                one_at_a_time();
                let (x, y) = (Lanes(*low), Lanes(*high));
                (*low, *high) = (x.with(&y, |x, y| x + y).0, x.with(&y, |x, y| x - y).0);
            }
        }
    }
}

/// Gives the scale, and the sum of the bytes.
#[inline(always)]
fn round(row: &[f32], bytes: &mut [i8]) -> (f32, i32) {
    // Without their signs floats sort as their bits do, and a NaN sorts last.
    let mut peak = LEAST_PEAK.to_bits();
    for value in row {
        peak = peak.max(value.abs().to_bits());
    }
    let (factor, mut total) = (127.0 / f32::from_bits(peak), 0);
    for (byte, value) in bytes.iter_mut().zip(row) {
        *byte = value.mul_add(factor, ROUNDER).to_bits() as i8;
        total += i32::from(*byte);
    }
    (f32::from_bits(peak) / 127.0, total)
}
