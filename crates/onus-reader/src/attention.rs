//! DeBERTa's disentangled attention.
//!
//! A query's score for a key has three terms: content with content, the query's content with the
//! key's relative position, and the key's content with the query's relative position.

use std::ops::Range;

use rayon::prelude::*;

use crate::checkpoint::Checkpoint;
use crate::config::Config;
use crate::layers::{Dense, softmax};
use crate::math::ln;
use crate::matrix::{LANES, Lanes, Matrix, View};
use crate::quantised::Quantised;
use crate::simd::{InstructionSet, Prefetch};

pub(crate) struct Attention {
    query: Dense,
    key: Dense,
    value: Dense,
    heads: Vec<Head>,
}

/// The relative positions do not depend on the text, so their projections are made once, at load.
struct Head {
    panels: Range<usize>,
    /// A column for each position embedding.
    position_keys: Matrix,
    position_queries: Matrix,
}

/// One pair's rows in a batch.
pub(crate) struct Span {
    /// Its rows among the keys and values: one for each token.
    pub(crate) keys: Range<usize>,
    /// Its rows among the queries, which stand for its first tokens.
    pub(crate) queries: Range<usize>,
}

struct Projections {
    queries: Matrix,
    keys: Matrix,
    values: Matrix,
}

impl Attention {
    pub(crate) fn take(
        cpu: InstructionSet,
        checkpoint: &mut Checkpoint,
        name: &str,
        config: &Config,
        positions: &Quantised,
    ) -> Result<Self, String> {
        let mut take = |part| {
            Dense::take(cpu, checkpoint, &format!("{name}.{part}_proj"), (config.hidden, config.hidden))
        };
        let (query, key, value) = (take("query")?, take("key")?, take("value")?);
        let (queries, keys) = (query.apply(cpu, positions), key.apply(cpu, positions));
        let width = config.hidden / config.heads / LANES;
        let heads = (0..config.heads).map(|head| head * width..(head + 1) * width).map(|panels| Head {
            position_keys: keys.transpose(0..keys.rows(), panels.clone()),
            position_queries: queries.transpose(0..queries.rows(), panels.clone()),
            panels,
        });
        Ok(Self { heads: heads.collect(), query, key, value })
    }

    /// What each row of `asking` gathers from the rows of `tokens` in its own span.
    pub(crate) fn apply(
        &self,
        cpu: InstructionSet,
        asking: &Quantised,
        tokens: &Quantised,
        spans: &[Span],
        buckets: &Buckets,
    ) -> Matrix {
        let projections = Projections {
            queries: self.query.apply(cpu, asking),
            keys: self.key.apply(cpu, tokens),
            values: self.value.apply(cpu, tokens),
        };
        let rows = projections.queries.rows();
        let mut context = Matrix::zeros(rows, projections.queries.panels().len());
        let head_length = context.as_mut_slice().len() / self.heads.len();
        context.as_mut_slice().par_chunks_mut(head_length).zip(&self.heads).for_each(|(context, head)| {
            for span in spans {
                let weights = head.weights(cpu, &projections, span, buckets);
                for (context, panel) in context.chunks_exact_mut(rows).zip(head.panels.clone()) {
                    let values =
                        projections.values.view().skip(span.keys.start, 0).panel(panel, span.keys.len());
                    #[expect(clippy::indexing_slicing, reason = "the spans partition the rows")]
                    let sums = &mut context[span.queries.clone()];
                    cpu.multiply_add(sums, weights.view(), values, Prefetch::of(values));
                }
            }
        });
        context
    }
}

impl Head {
    /// The attention that each query of a span pays to each of its keys.
    #[expect(clippy::indexing_slicing, reason = "a span is within the token limit, and holds its buckets")]
    fn weights(
        &self,
        cpu: InstructionSet,
        projections: &Projections,
        span: &Span,
        buckets: &Buckets,
    ) -> Matrix {
        let (query_count, key_count) = (span.queries.len(), span.keys.len());
        let queries = projections.queries.view().skip(span.queries.start, self.panels.start);
        let keys = projections.keys.view().skip(span.keys.start, self.panels.start);
        let key_columns = projections.keys.transpose(span.keys.clone(), self.panels.clone());
        let mut scores = product(cpu, queries, query_count, &key_columns, 0..key_count, |_| 0..query_count);

        // Only the positions that can occur within the span.
        let first = buckets.of_query(0)[key_count - 1] / LANES * LANES;
        let positions = first..buckets.of_query(query_count - 1)[0] + 1;
        let by_query = product(cpu, queries, query_count, &self.position_keys, positions.clone(), |panel| {
            let (nearest, furthest) = buckets.distances(panel);
            within(nearest, furthest + key_count as isize, query_count)
        });
        let by_key = product(cpu, keys, key_count, &self.position_queries, positions, |panel| {
            let (nearest, furthest) = buckets.distances(panel);
            within(-furthest, query_count as isize - nearest, key_count)
        });

        let scale = 1.0 / ((3 * self.panels.len() * LANES) as f32).sqrt();
        let mut row = vec![Lanes::ZERO; key_count.div_ceil(LANES)];
        // For each distance, from the last query's to the first key: where its column starts in each product.
        let columns = buckets.of_query(query_count - 1)[..query_count + key_count - 1].iter();
        let columns: Vec<_> =
            columns.map(|bucket| (by_query.column(bucket - first), by_key.column(bucket - first))).collect();
        cpu.vectorise(
            #[inline(always)]
            || {
                for query in 0..query_count {
                    let columns = &columns[query_count - 1 - query..][..key_count];
                    let panels = row.iter_mut().zip(scores.row(query)).zip(columns.chunks(LANES));
                    for (first_key, ((lanes, content), columns)) in (0..).step_by(LANES).zip(panels) {
                        *lanes = Lanes([f32::NEG_INFINITY; LANES]);
                        for ((score, (of_queries, of_keys)), key) in
                            lanes.0.iter_mut().zip(columns).zip(first_key..)
                        {
                            *score = of_queries.at(query) + of_keys.at(key);
                        }
                        *lanes = lanes.with(content, |position, content| (position + content) * scale);
                    }
                    softmax(&mut row);
                    for (to, from) in scores.row_mut(query).zip(&row) {
                        *to = *from;
                    }
                }
            },
        );
        scores
    }
}

/// `left × right`, for the whole panels of `right` that cover `columns`, and in each the rows that are `needed`.
fn product(
    cpu: InstructionSet,
    left: View<'_>,
    rows: usize,
    right: &Matrix,
    columns: Range<usize>,
    needed: impl Fn(usize) -> Range<usize>,
) -> Matrix {
    let mut result = Matrix::zeros(rows, columns.len().div_ceil(LANES));
    for (sums, (panel, right)) in
        result.panels_mut().zip(right.panels().enumerate().skip(columns.start / LANES))
    {
        let rows = needed(panel);
        if let Some(sums) = sums.get_mut(rows.clone()).filter(|sums| !sums.is_empty()) {
            cpu.multiply_add(sums, left.skip(rows.start, 0), right, Prefetch::after(right));
        }
    }
    result
}

fn within(start: isize, end: isize, count: usize) -> Range<usize> {
    start.max(0) as usize..count.min(end.max(0) as usize)
}

/// Which position embedding stands for each distance from a query to a key.
///
/// Near distances have one each. Far ones share them, on a logarithmic scale.
pub(crate) struct Buckets {
    /// From the key furthest before its query to the key furthest after it.
    embeddings: Vec<usize>,
}

impl Buckets {
    pub(crate) fn new(max_tokens: usize, buckets: usize, max_distance: usize) -> Self {
        let exact = buckets / 2;
        let log_ratio = |distance: usize| ln(distance as f64 / exact as f64);
        let bucket = |distance: usize| {
            if distance <= exact {
                return distance;
            }
            exact + (log_ratio(distance) / log_ratio(max_distance - 1) * (exact - 1) as f64).ceil() as usize
        };
        let before = (1..max_tokens).rev().map(|distance| (buckets + bucket(distance)).min(2 * buckets - 1));
        let after = (0..max_tokens).map(|distance| buckets.saturating_sub(bucket(distance)));
        Self { embeddings: before.chain(after).collect() }
    }

    /// The least and the greatest of `query - key` that a panel of embeddings stands for.
    fn distances(&self, panel: usize) -> (isize, isize) {
        let last_from = |panel: usize| {
            let beyond = self.embeddings.partition_point(|&embedding| embedding >= panel * LANES);
            (self.embeddings.len() / 2) as isize - beyond as isize
        };
        (last_from(panel) + 1, last_from(panel + 1))
    }

    /// The embedding for each key in turn. They never increase.
    #[expect(clippy::indexing_slicing, reason = "a query is within the token limit")]
    fn of_query(&self, query: usize) -> &[usize] {
        &self.embeddings[self.embeddings.len() / 2 - query..]
    }
}
