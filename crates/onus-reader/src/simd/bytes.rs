//! Products of bytes.

use super::{ByteRow, Quads, Sums};
use crate::matrix::LANES;

pub(super) fn multiply(sums: &mut [Sums], rows: &[ByteRow<'_>], weights: &[Quads]) {
    for (sums, row) in sums.iter_mut().zip(rows) {
        *sums = [unbiased(row); LANES];
        for (inputs, quads) in row.quads.iter().zip(weights) {
            for (sum, quad) in sums.iter_mut().zip(&quads.0) {
                let products =
                    quad.iter().zip(inputs).map(|(weight, input)| i32::from(*weight) * i32::from(*input));
                *sum = sum.wrapping_add(products.sum());
            }
        }
    }
}

/// What takes the 128 that each weight has added back out of a sum.
fn unbiased(row: &ByteRow<'_>) -> i32 {
    -128 * row.total
}

/// A register of `WIDTH` sums.
///
/// # Safety
/// Every method needs the type's CPU features, and pointers must be valid for `WIDTH` items.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
trait Vector: Copy {
    const WIDTH: usize;
    /// The sums that a row starts from.
    unsafe fn start(row: &ByteRow<'_>) -> Self;
    /// Weights, in the form that `add_products` takes.
    unsafe fn load(from: *const [u8; 4]) -> Self;
    unsafe fn add_products(self, inputs: i32, weights: Self) -> Self;
    unsafe fn store(self, to: *mut i32);
    #[inline(always)]
    unsafe fn prefetch(_address: *const u8) {}
}

/// Splits the rows evenly into tiles of at most `MAX_ROWS`, as many as the registers can hold sums for.
///
/// # Safety
/// The CPU must have the features of `V`, and each row must be as long as `weights`.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
unsafe fn tiles<V: Vector, const MAX_ROWS: usize>(
    mut sums: &mut [Sums],
    mut rows: &[ByteRow<'_>],
    weights: &[Quads],
) {
    let steps_a_tile = weights.len() * (LANES / (2 * V::WIDTH));
    let (heights, mut ahead) =
        super::tiling(sums.len(), MAX_ROWS, steps_a_tile, super::Prefetch::after(weights));
    for height in heights {
        let (these, their_rows);
        ((these, sums), (their_rows, rows)) = (sums.split_at_mut(height), rows.split_at(height));
        macro_rules! tile_of_height {
            ($($rows:literal)*) => {$(
                if $rows <= MAX_ROWS && let Ok(their_rows) = <&[ByteRow<'_>; $rows]>::try_from(their_rows) {
                    // SAFETY: the caller's contract.
                    unsafe { tile::<V, $rows>(these, their_rows, weights, &mut ahead) }
                }
            )*};
        }
        const { assert!(MAX_ROWS <= 12) };
        tile_of_height!(1 2 3 4 5 6 7 8 9 10 11 12);
    }
}

/// Keeps `ROWS` by two vectors of sums in registers for the whole depth of `weights`.
///
/// # Safety
/// As for [`tiles`].
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
unsafe fn tile<V: Vector, const ROWS: usize>(
    sums: &mut [Sums],
    rows: &[ByteRow<'_>; ROWS],
    weights: &[Quads],
    (ahead, ahead_step): &mut (*const u8, usize),
) {
    for column in (0..LANES).step_by(2 * V::WIDTH) {
        // SAFETY: twice the width divides `LANES`, so both vectors at `column` lie within a panel; the features, and
        // that `depth` is within each row, are the caller's contract.
        unsafe {
            let mut held = [[V::start(&ByteRow { quads: &[], total: 0 }); 2]; ROWS];
            for (held, row) in held.iter_mut().zip(rows) {
                *held = [V::start(row); 2];
            }
            let starts = rows.map(|row| row.quads.as_ptr().cast::<i32>());
            for (depth, quads) in weights.iter().enumerate() {
                let from = quads.0.as_ptr().add(column);
                let (low, high) = (V::load(from), V::load(from.add(V::WIDTH)));
                V::prefetch(*ahead);
                *ahead = ahead.wrapping_add(*ahead_step);
                for ([first, second], start) in held.iter_mut().zip(starts) {
                    let inputs = start.add(depth).read_unaligned();
                    *first = first.add_products(inputs, low);
                    *second = second.add_products(inputs, high);
                }
            }
            for ([first, second], sum) in held.iter().zip(&mut *sums) {
                first.store(sum.as_mut_ptr().add(column));
                second.store(sum.as_mut_ptr().add(column + V::WIDTH));
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;

    use super::{ByteRow, Quads, Sums, Vector, tiles, unbiased};

    /// # Safety
    /// Each row must be as long as `weights`.
    #[target_feature(enable = "avx512f,avx512vnni")]
    pub(crate) unsafe fn multiply_vnni(sums: &mut [Sums], rows: &[ByteRow<'_>], weights: &[Quads]) {
        // SAFETY: this function has the vector's features.
        unsafe { tiles::<__m512i, 10>(sums, rows, weights) }
    }

    /// # Safety
    /// The same.
    #[target_feature(enable = "avx2")]
    pub(crate) unsafe fn multiply_avx2(sums: &mut [Sums], rows: &[ByteRow<'_>], weights: &[Quads]) {
        // SAFETY: this function has the vector's features.
        unsafe { tiles::<__m256i, 4>(sums, rows, weights) }
    }

    #[expect(clippy::undocumented_unsafe_blocks, reason = "each is the trait's contract")]
    impl Vector for __m512i {
        const WIDTH: usize = 16;

        #[inline(always)]
        unsafe fn start(row: &ByteRow<'_>) -> Self {
            unsafe { _mm512_set1_epi32(unbiased(row)) }
        }

        #[inline(always)]
        unsafe fn load(from: *const [u8; 4]) -> Self {
            unsafe { _mm512_loadu_si512(from.cast()) }
        }

        #[inline(always)]
        unsafe fn add_products(self, inputs: i32, weights: Self) -> Self {
            unsafe { _mm512_dpbusd_epi32(self, weights, _mm512_set1_epi32(inputs)) }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut i32) {
            unsafe { _mm512_storeu_si512(to.cast(), self) }
        }

        #[inline(always)]
        unsafe fn prefetch(address: *const u8) {
            unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
        }
    }

    /// AVX2 adds pairs of products in 16 bits, which saturate. With each weight's sign moved to its input, none can.
    #[expect(clippy::undocumented_unsafe_blocks, reason = "each is the trait's contract")]
    impl Vector for __m256i {
        const WIDTH: usize = 8;

        #[inline(always)]
        unsafe fn start(_: &ByteRow<'_>) -> Self {
            unsafe { _mm256_setzero_si256() }
        }

        #[inline(always)]
        unsafe fn load(from: *const [u8; 4]) -> Self {
            unsafe { _mm256_xor_si256(_mm256_loadu_si256(from.cast()), _mm256_set1_epi8(i8::MIN)) }
        }

        #[inline(always)]
        unsafe fn add_products(self, inputs: i32, weights: Self) -> Self {
            unsafe {
                let signed = _mm256_sign_epi8(_mm256_set1_epi32(inputs), weights);
                let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(weights), signed);
                _mm256_add_epi32(self, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
            }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut i32) {
            unsafe { _mm256_storeu_si256(to.cast(), self) }
        }

        #[inline(always)]
        unsafe fn prefetch(address: *const u8) {
            unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
        }
    }
}

#[cfg(target_arch = "aarch64")]
pub(super) mod arm {
    use std::arch::{aarch64::*, asm};

    use super::{ByteRow, Quads, Sums, Vector, tiles};

    /// # Safety
    /// Each row must be as long as `weights`.
    #[target_feature(enable = "dotprod")]
    pub(crate) unsafe fn multiply(sums: &mut [Sums], rows: &[ByteRow<'_>], weights: &[Quads]) {
        // SAFETY: this function has the vector's features.
        unsafe { tiles::<int32x4_t, 10>(sums, rows, weights) }
    }

    /// Its intrinsic is not in stable Rust.
    #[inline]
    #[target_feature(enable = "dotprod")]
    fn dot(mut sums: int32x4_t, left: int32x4_t, right: int32x4_t) -> int32x4_t {
        // SAFETY: it touches only these registers.
        unsafe {
            asm!(
                "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                inout(vreg) sums, in(vreg) left, in(vreg) right,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }

    #[expect(clippy::undocumented_unsafe_blocks, reason = "each is the trait's contract")]
    impl Vector for int32x4_t {
        const WIDTH: usize = 4;

        #[inline(always)]
        unsafe fn start(_: &ByteRow<'_>) -> Self {
            unsafe { vdupq_n_s32(0) }
        }

        #[inline(always)]
        unsafe fn load(from: *const [u8; 4]) -> Self {
            unsafe { vreinterpretq_s32_u8(veorq_u8(vld1q_u8(from.cast()), vdupq_n_u8(128))) }
        }

        #[inline(always)]
        unsafe fn add_products(self, inputs: i32, weights: Self) -> Self {
            unsafe { dot(self, weights, vdupq_n_s32(inputs)) }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut i32) {
            unsafe { vst1q_s32(to, self) }
        }
    }
}
