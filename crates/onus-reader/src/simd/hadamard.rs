//! The Hadamard transform of one [`Lanes`]: sums and differences of lanes 1, 2, 4, 8 and then 16 apart.

use crate::matrix::Lanes;

#[inline(always)]
pub(super) fn transform(mut lanes: Lanes) -> Lanes {
    for stride in [1, 2, 4, 8, 16] {
        for both in lanes.0.chunks_exact_mut(2 * stride) {
            let (lows, highs) = both.split_at_mut(stride);
            for (low, high) in lows.iter_mut().zip(highs) {
                (*low, *high) = (*low + *high, *low - *high);
            }
        }
    }
    lanes
}

#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn transform_avx2(lanes: Lanes) -> Lanes {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    // SAFETY: both types are 32 floats.
    let mut vectors = unsafe { transmute::<Lanes, [__m256; 4]>(lanes) };
    // A product with 1 or -1 is exact, so each step rounds as the plain sum or difference does.
    for x in &mut vectors {
        *x = _mm256_fmadd_ps(
            *x,
            _mm256_setr_ps(1., -1., 1., -1., 1., -1., 1., -1.),
            _mm256_permute_ps::<0xB1>(*x),
        );
        *x = _mm256_fmadd_ps(
            *x,
            _mm256_setr_ps(1., 1., -1., -1., 1., 1., -1., -1.),
            _mm256_permute_ps::<0x4E>(*x),
        );
        *x = _mm256_fmadd_ps(
            *x,
            _mm256_setr_ps(1., 1., 1., 1., -1., -1., -1., -1.),
            _mm256_permute2f128_ps::<1>(*x, *x),
        );
    }
    let step = |x, y| (_mm256_add_ps(x, y), _mm256_sub_ps(x, y));
    let [a, b, c, d] = vectors;
    let ((a, b), (c, d)) = (step(a, b), step(c, d));
    let ((a, c), (b, d)) = (step(a, c), step(b, d));
    // SAFETY: both types are 32 floats.
    unsafe { transmute([a, b, c, d]) }
}
