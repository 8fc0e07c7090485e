//! The one layout that activations and weights share.
//!
//! A matrix is cut into panels of [`LANES`] columns, and each panel is stored whole, row after row. Both
//! sides of a product are then read contiguously with no packing step, a thread can own a panel of the
//! result, and an attention head is a run of panels.

use std::ops::Range;
use std::slice::{ChunksExact, ChunksExactMut};

pub(crate) const LANES: usize = 32;

/// One row of one panel, aligned to a cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub(crate) [f32; LANES]);

impl Lanes {
    pub(crate) const ZERO: Self = Self([0.0; LANES]);

    /// Cuts a row into panels, padding the last with zeros.
    pub(crate) fn split(row: &[f32]) -> impl Iterator<Item = Self> {
        row.chunks(LANES).map(|values| {
            let mut lanes = Self::ZERO;
            lanes.0.iter_mut().zip(values).for_each(|(lane, value)| *lane = *value);
            lanes
        })
    }

    #[inline(always)]
    pub(crate) fn update(&mut self, function: impl Fn(f32) -> f32) {
        for lane in &mut self.0 {
            *lane = function(*lane);
        }
    }

    #[inline(always)]
    pub(crate) fn with(mut self, other: &Self, function: impl Fn(f32, f32) -> f32) -> Self {
        for (lane, other) in self.0.iter_mut().zip(other.0) {
            *lane = function(*lane, other);
        }
        self
    }

    /// Folds the upper half onto the lower until one value is left: an order that no CPU changes.
    #[inline(always)]
    pub(crate) fn reduce(mut self, function: impl Fn(f32, f32) -> f32) -> f32 {
        for width in [16, 8, 4, 2, 1] {
            let (low, high) = self.0.split_at_mut(width);
            for (low, high) in low.iter_mut().zip(high) {
                *low = function(*low, *high);
            }
        }
        self.0[0]
    }
}

/// Goes in the body of a loop over [`Lanes`], so that the compiler makes vectors along each of them.
///
/// It would otherwise make vectors across the loop's turns, out of gathers, which is several times slower.
#[inline(always)]
pub(crate) fn one_at_a_time() {
    std::hint::black_box(());
}

/// At least one row of `f32`, in panels.
pub(crate) struct Matrix {
    rows: usize,
    lanes: Vec<Lanes>,
}

#[expect(clippy::indexing_slicing, reason = "callers' rows and panels follow from shapes checked at load")]
impl Matrix {
    pub(crate) fn zeros(rows: usize, panels: usize) -> Self {
        Self { rows, lanes: vec![Lanes::ZERO; rows * panels] }
    }

    pub(crate) fn from_rows(rows: impl ExactSizeIterator<Item = Vec<f32>>, columns: usize) -> Self {
        let mut matrix = Self::zeros(rows.len(), columns.div_ceil(LANES));
        for (index, row) in rows.enumerate() {
            matrix.row_mut(index).zip(Lanes::split(&row)).for_each(|(to, from)| *to = from);
        }
        matrix
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn as_slice(&self) -> &[Lanes] {
        &self.lanes
    }

    pub(crate) fn as_mut_slice(&mut self) -> &mut [Lanes] {
        &mut self.lanes
    }

    pub(crate) fn panels(&self) -> ChunksExact<'_, Lanes> {
        self.lanes.chunks_exact(self.rows)
    }

    pub(crate) fn panels_mut(&mut self) -> ChunksExactMut<'_, Lanes> {
        self.lanes.chunks_exact_mut(self.rows)
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = &Lanes> {
        self.lanes[row..].iter().step_by(self.rows)
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, row: usize) -> impl Iterator<Item = &mut Lanes> {
        self.lanes[row..].iter_mut().step_by(self.rows)
    }

    pub(crate) fn column(&self, column: usize) -> Column<'_> {
        Column { panel: self.view().panel(column / LANES, self.rows), lane: column % LANES }
    }

    pub(crate) fn view(&self) -> View<'_> {
        View { lanes: &self.lanes, stride: self.rows }
    }

    pub(crate) fn select_rows(&self, rows: &[usize]) -> Self {
        let lanes = self.panels().flat_map(|panel| rows.iter().map(|&row| panel[row])).collect();
        Self { rows: rows.len(), lanes }
    }

    /// The transpose of some rows of some panels.
    pub(crate) fn transpose(&self, rows: Range<usize>, panels: Range<usize>) -> Self {
        let mut result = Self::zeros(panels.len() * LANES, rows.len().div_ceil(LANES));
        for (to, first) in result.panels_mut().zip(rows.clone().step_by(LANES)) {
            for (to, panel) in to.as_chunks_mut::<LANES>().0.iter_mut().zip(panels.clone()) {
                let from = self.view().skip(first, 0).panel(panel, LANES.min(rows.end - first));
                for (lane, from) in (0..LANES).zip(from) {
                    to.iter_mut().zip(&from.0).for_each(|(to, value)| to.0[lane] = *value);
                }
            }
        }
        result
    }
}

pub(crate) struct Column<'a> {
    panel: &'a [Lanes],
    lane: usize,
}

impl Column<'_> {
    #[inline(always)]
    #[expect(clippy::indexing_slicing, reason = "callers' rows follow from shapes checked at load")]
    pub(crate) fn at(&self, row: usize) -> f32 {
        self.panel[row].0[self.lane % LANES]
    }
}

/// A matrix from some row and panel on.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    lanes: &'a [Lanes],
    stride: usize,
}

#[expect(clippy::indexing_slicing, reason = "callers' rows and panels follow from shapes checked at load")]
impl<'a> View<'a> {
    #[inline(always)]
    pub(crate) fn skip(self, rows: usize, panels: usize) -> Self {
        Self { lanes: &self.lanes[panels * self.stride + rows..], ..self }
    }

    /// The first `rows` rows of a panel.
    #[inline(always)]
    pub(crate) fn panel(self, panel: usize, rows: usize) -> &'a [Lanes] {
        &self.lanes[panel * self.stride..][..rows]
    }
}
