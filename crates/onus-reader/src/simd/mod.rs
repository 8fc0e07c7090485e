//! The inner loops in each instruction set, and all of the crate's `unsafe`.

mod bytes;
mod floats;
mod hadamard;

use crate::matrix::{LANES, Lanes, View};

/// Four inputs' weights for each output of a panel, each with 128 added.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Quads(pub(crate) [[u8; 4]; LANES]);

/// One row of one panel of a product of bytes.
pub(crate) type Sums = [i32; LANES];

/// One row of activations, none of which is -128.
#[derive(Clone, Copy)]
pub(crate) struct ByteRow<'a> {
    pub(crate) quads: &'a [[i8; 4]],
    /// The sum of them all.
    pub(crate) total: i32,
}

/// A way to run the model that this CPU supports. All of them give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Kind);

/// Private, so that holding one proves that its features were detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Vnni,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    DotProduct,
    Portable,
}

impl InstructionSet {
    /// Those that this CPU supports, fastest first. The last is plain Rust, which uses NEON on aarch64.
    pub fn available() -> Vec<Self> {
        let mut kinds = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw") {
                kinds.extend(is_x86_feature_detected!("avx512vnni").then_some(Kind::Vnni));
                kinds.push(Kind::Avx512);
            }
            kinds.push(Kind::Avx2);
        }
        #[cfg(target_arch = "aarch64")]
        kinds.extend(std::arch::is_aarch64_feature_detected!("dotprod").then_some(Kind::DotProduct));
        kinds.push(Kind::Portable);
        kinds.into_iter().map(Self).collect()
    }

    pub(crate) fn fastest() -> Self {
        Self::available().first().copied().unwrap_or(Self(Kind::Portable))
    }

    /// Runs plain code compiled for this instruction set. `work` and what it calls must be
    /// `#[inline(always)]`: anything else stays correct, but is compiled for the baseline CPU.
    #[inline(always)]
    pub(crate) fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            // SAFETY: `available` detected the features.
            #[cfg(target_arch = "x86_64")]
            Kind::Vnni | Kind::Avx512 => unsafe { with_avx512(work) },
            // SAFETY: `available` detected the features.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { with_avx2(work) },
            _ => work(),
        }
    }

    #[inline(always)]
    pub(crate) fn hadamard(self, lanes: &Lanes) -> Lanes {
        match self.0 {
            // SAFETY: `available` detected the features.
            #[cfg(target_arch = "x86_64")]
            Kind::Vnni | Kind::Avx512 | Kind::Avx2 => unsafe { hadamard::transform_avx2(*lanes) },
            _ => hadamard::transform(*lanes),
        }
    }

    /// `sums += left × right`, where `sums` and `right` are one panel wide.
    ///
    /// `upcoming` is fetched into the cache meanwhile.
    pub(crate) fn multiply_add(
        self,
        sums: &mut [Lanes],
        left: View<'_>,
        right: &[Lanes],
        upcoming: Prefetch,
    ) {
        match self.0 {
            // SAFETY: `available` detected the features.
            #[cfg(target_arch = "x86_64")]
            Kind::Vnni | Kind::Avx512 => unsafe {
                floats::x86::multiply_add_avx512(sums, left, right, upcoming)
            },
            // SAFETY: `available` detected the features.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { floats::x86::multiply_add_avx2(sums, left, right, upcoming) },
            _ => floats::multiply_add(sums, left, right, upcoming),
        }
    }

    /// `sums = rows × weights`, for one panel of weights, which is fetched while the last is in use.
    ///
    /// Whole numbers add up the same in any order, so each instruction set takes its own.
    pub(crate) fn multiply_bytes(self, sums: &mut [Sums], rows: &[ByteRow<'_>], weights: &[Quads]) {
        assert!(sums.len() == rows.len() && rows.iter().all(|row| row.quads.len() == weights.len()));
        match self.0 {
            // SAFETY: `available` detected the features, and the lengths are checked above.
            #[cfg(target_arch = "x86_64")]
            Kind::Vnni => unsafe { bytes::x86::multiply_vnni(sums, rows, weights) },
            // SAFETY: the same.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 | Kind::Avx2 => unsafe { bytes::x86::multiply_avx2(sums, rows, weights) },
            // SAFETY: the same.
            #[cfg(target_arch = "aarch64")]
            Kind::DotProduct => unsafe { bytes::arm::multiply(sums, rows, weights) },
            Kind::Portable => bytes::multiply(sums, rows, weights),
        }
    }
}

/// Memory that will be read soon. It is only ever a hint to the CPU, and is never dereferenced.
#[derive(Clone, Copy)]
pub(crate) struct Prefetch {
    start: *const u8,
    bytes: usize,
}

impl Prefetch {
    pub(crate) fn of<T>(items: &[T]) -> Self {
        Self { start: items.as_ptr().cast(), bytes: size_of_val(items) }
    }

    /// As much again as `items`, straight after them: the next panel, if they are a panel.
    pub(crate) fn after<T>(items: &[T]) -> Self {
        Self { start: items.as_ptr_range().end.cast(), ..Self::of(items) }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw")]
fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// The heights of the fewest even tiles of at most `max_rows`, then where to prefetch from and how far to go at each step.
/// Spread over the whole product, the prefetches never queue up and stall it.
#[inline(always)]
fn tiling(
    rows: usize,
    max_rows: usize,
    steps_a_tile: usize,
    upcoming: Prefetch,
) -> (impl Iterator<Item = usize>, (*const u8, usize)) {
    let count = rows.div_ceil(max_rows);
    let (height, taller) = (rows / count.max(1), rows % count.max(1));
    let ahead = (upcoming.start, upcoming.bytes.div_ceil((count * steps_a_tile).max(1)));
    ((0..count).map(move |index| height + usize::from(index < taller)), ahead)
}
