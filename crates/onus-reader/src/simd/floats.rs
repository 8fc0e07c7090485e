//! Products of floats.
//!
//! Vectors run across a product's columns, never along its sums. So every element is one chain of
//! fused multiply-adds in ascending order, and the width of the vectors cannot change it.

use super::{Prefetch, tiling};
use crate::matrix::{LANES, Lanes, View};

pub(super) fn multiply_add(sums: &mut [Lanes], left: View<'_>, right: &[Lanes], upcoming: Prefetch) {
    // SAFETY: arrays need no feature.
    unsafe { tiles::<[f32; 4], 8>(sums, left, right, upcoming) }
}

/// A register of `WIDTH` floats.
///
/// # Safety
/// Every method needs the type's CPU features, and pointers must be valid for `WIDTH` floats.
trait Vector: Copy {
    const WIDTH: usize;
    unsafe fn load(from: *const f32) -> Self;
    unsafe fn store(self, to: *mut f32);
    /// `factor * other + self`, rounded once.
    unsafe fn add_product(self, factor: f32, other: Self) -> Self;
    #[inline(always)]
    unsafe fn prefetch(_address: *const u8) {}
}

impl Vector for [f32; 4] {
    const WIDTH: usize = 4;

    #[inline(always)]
    unsafe fn load(from: *const f32) -> Self {
        // SAFETY: the trait's contract.
        unsafe { from.cast::<Self>().read() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32) {
        // SAFETY: the trait's contract.
        unsafe { to.cast::<Self>().write(self) }
    }

    #[inline(always)]
    unsafe fn add_product(mut self, factor: f32, other: Self) -> Self {
        for (sum, other) in self.iter_mut().zip(other) {
            *sum = factor.mul_add(other, *sum);
        }
        self
    }
}

/// Splits the rows evenly into tiles of at most `MAX_ROWS`, as many as the registers can hold sums for.
///
/// # Safety
/// The CPU must have the features of `V`.
#[inline(always)]
unsafe fn tiles<V: Vector, const MAX_ROWS: usize>(
    mut sums: &mut [Lanes],
    mut left: View<'_>,
    right: &[Lanes],
    upcoming: Prefetch,
) {
    let steps_a_tile = right.len() * (LANES / (2 * V::WIDTH));
    let (heights, mut ahead) = tiling(sums.len(), MAX_ROWS, steps_a_tile, upcoming);
    for rows in heights {
        let (these, rest) = sums.split_at_mut(rows);
        macro_rules! tile_of_height {
            ($($rows:literal)*) => {$(
                if $rows <= MAX_ROWS && let Ok(these) = <&mut [Lanes; $rows]>::try_from(&mut *these) {
                    // SAFETY: the caller's contract.
                    unsafe { tile::<V, $rows>(these, left, right, &mut ahead) }
                }
            )*};
        }
        const { assert!(MAX_ROWS <= 12) };
        tile_of_height!(1 2 3 4 5 6 7 8 9 10 11 12);
        (sums, left) = (rest, left.skip(rows, 0));
    }
}

/// Keeps `ROWS` by two vectors of sums in registers for the whole depth of `right`.
///
/// # Safety
/// The CPU must have the features of `V`.
#[inline(always)]
unsafe fn tile<V: Vector, const ROWS: usize>(
    sums: &mut [Lanes; ROWS],
    left: View<'_>,
    right: &[Lanes],
    (ahead, ahead_step): &mut (*const u8, usize),
) {
    for column in (0..LANES).step_by(2 * V::WIDTH) {
        // SAFETY: twice the width divides `LANES`, so both vectors at `column` lie within a `Lanes`;
        // `depth` counts through a chunk of at most `LANES`; the features are the caller's contract.
        unsafe {
            let load = |lanes: &Lanes| lanes.0.as_ptr().add(column);
            let mut held = [[V::load(load(&Lanes::ZERO)); 2]; ROWS];
            for (held, sum) in held.iter_mut().zip(&*sums) {
                *held = [V::load(load(sum)), V::load(load(sum).add(V::WIDTH))];
            }
            for (panel, right) in right.chunks(LANES).enumerate() {
                let factors = left.panel(panel, ROWS);
                for (depth, right) in right.iter().enumerate() {
                    let (low, high) = (V::load(load(right)), V::load(load(right).add(V::WIDTH)));
                    V::prefetch(*ahead);
                    *ahead = ahead.wrapping_add(*ahead_step);
                    for ([first, second], factors) in held.iter_mut().zip(factors) {
                        let factor = *factors.0.get_unchecked(depth);
                        *first = first.add_product(factor, low);
                        *second = second.add_product(factor, high);
                    }
                }
            }
            for ([first, second], sum) in held.iter().zip(&mut *sums) {
                let to = sum.0.as_mut_ptr().add(column);
                first.store(to);
                second.store(to.add(V::WIDTH));
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;

    use super::{Lanes, Prefetch, Vector, View, tiles};

    #[target_feature(enable = "avx512f")]
    pub(crate) fn multiply_add_avx512(
        sums: &mut [Lanes],
        left: View<'_>,
        right: &[Lanes],
        upcoming: Prefetch,
    ) {
        // SAFETY: this function has the vector's features.
        unsafe { tiles::<__m512, 12>(sums, left, right, upcoming) }
    }

    #[target_feature(enable = "avx2,fma")]
    pub(crate) fn multiply_add_avx2(sums: &mut [Lanes], left: View<'_>, right: &[Lanes], upcoming: Prefetch) {
        // SAFETY: this function has the vector's features.
        unsafe { tiles::<__m256, 6>(sums, left, right, upcoming) }
    }

    macro_rules! vector {
        ($register:ty, $width:literal, $load:ident, $store:ident, $splat:ident, $fused:ident) => {
            impl Vector for $register {
                const WIDTH: usize = $width;

                #[inline(always)]
                unsafe fn load(from: *const f32) -> Self {
                    // SAFETY: the trait's contract.
                    unsafe { $load(from) }
                }

                #[inline(always)]
                unsafe fn store(self, to: *mut f32) {
                    // SAFETY: the trait's contract.
                    unsafe { $store(to, self) }
                }

                #[inline(always)]
                unsafe fn add_product(self, factor: f32, other: Self) -> Self {
                    // SAFETY: the trait's contract.
                    unsafe { $fused($splat(factor), other, self) }
                }

                #[inline(always)]
                unsafe fn prefetch(address: *const u8) {
                    // SAFETY: a prefetch of any address is harmless.
                    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
                }
            }
        };
    }

    vector!(__m512, 16, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_set1_ps, _mm512_fmadd_ps);
    vector!(__m256, 8, _mm256_loadu_ps, _mm256_storeu_ps, _mm256_set1_ps, _mm256_fmadd_ps);
}
