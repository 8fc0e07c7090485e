//! The forward pass: embeddings, encoder layers and classifier.

use std::iter;

use rayon::prelude::*;

use crate::attention::{Attention, Buckets, Span};
use crate::checkpoint::{Checkpoint, Tensor};
use crate::config::{Config, Labels};
use crate::layers::{Dense, Norm};
use crate::matrix::Matrix;
use crate::quantised::Quantised;
use crate::simd::InstructionSet;

/// The logit of a label that a model does not have.
const NEVER: f32 = -80.0;

pub(crate) struct Network {
    cpu: InstructionSet,
    embeddings: Tensor,
    embedding_norm: Norm,
    buckets: Buckets,
    layers: Vec<Layer>,
    pooler: Dense,
    classifier: Dense,
    labels: Labels,
}

impl Network {
    pub(crate) fn build(
        cpu: InstructionSet,
        config: &Config,
        mut checkpoint: Checkpoint,
    ) -> Result<Self, String> {
        let &Config { hidden, epsilon, position_buckets, .. } = config;
        let positions =
            checkpoint.take_matrix("deberta.encoder.rel_embeddings.weight", 2 * position_buckets, hidden)?;
        let positions = Matrix::from_rows((0..positions.rows).map(|row| positions.row(row)), hidden);
        let positions =
            Norm::take(&mut checkpoint, "deberta.encoder", hidden, epsilon)?.apply(cpu, positions, None);
        let positions = Quantised::of(cpu, &positions);

        let prefixes = (0..config.layers).map(|layer| format!("deberta.encoder.layer.{layer}."));
        let parts: Vec<_> = prefixes.map(|prefix| (checkpoint.split_off(&prefix), prefix)).collect();
        let layers: Vec<_> = parts
            .into_par_iter()
            .map(|(part, prefix)| Layer::build(cpu, part, &prefix, config, &positions))
            .collect();

        let network = Self {
            cpu,
            embeddings: checkpoint.take_matrix(
                "deberta.embeddings.word_embeddings.weight",
                config.vocabulary,
                hidden,
            )?,
            embedding_norm: Norm::take(&mut checkpoint, "deberta.embeddings", hidden, epsilon)?,
            buckets: Buckets::new(config.max_tokens, position_buckets, config.max_distance),
            layers: layers.into_iter().collect::<Result<_, _>>()?,
            pooler: Dense::take(cpu, &mut checkpoint, "pooler.dense", (hidden, hidden))?,
            classifier: Dense::take(
                cpu,
                &mut checkpoint,
                "classifier",
                (hidden, 2 + usize::from(config.labels.contradiction.is_some())),
            )?,
            labels: config.labels,
        };
        checkpoint.finish().map(|()| network)
    }

    /// The logits of entailment, neutral and contradiction for each of one or more token sequences.
    ///
    /// The sequences are stacked with no padding, so the weights are streamed once for all of them.
    pub(crate) fn logits(&self, sequences: &[&[u32]]) -> Vec<[f32; 3]> {
        let tokens = sequences.concat();
        let embedded = tokens.iter().map(|&token| self.embeddings.row(token as usize));
        let mut state =
            self.embedding_norm.apply(self.cpu, Matrix::from_rows(embedded, self.embeddings.columns), None);

        let mut end = 0;
        let rows = sequences.iter().map(|sequence| {
            end += sequence.len();
            end - sequence.len()..end
        });
        let mut spans: Vec<_> = rows.map(|rows| Span { queries: rows.clone(), keys: rows }).collect();
        let mut layers = self.layers.iter();
        let last = layers.next_back();
        for layer in layers {
            state = layer.apply(self.cpu, &state, None, &spans, &self.buckets);
        }
        // The classifier reads only each sequence's first token, so the last layer computes no other.
        let mut summary = state.select_rows(&spans.iter().map(|span| span.keys.start).collect::<Vec<_>>());
        iter::zip(0.., &mut spans).for_each(|(row, span)| span.queries = row..row + 1);
        if let Some(layer) = last {
            summary = layer.apply(self.cpu, &state, Some(&summary), &spans, &self.buckets);
        }

        let pooled = self.pooler.apply_with_gelu(self.cpu, &Quantised::of(self.cpu, &summary));
        let logits = self.classifier.apply(self.cpu, &Quantised::of(self.cpu, &pooled));
        let Labels { entailment, neutral, contradiction } = self.labels;
        (0..logits.rows())
            .map(|row| {
                [Some(entailment), Some(neutral), contradiction]
                    .map(|label| label.map_or(NEVER, |label| logits.column(label).at(row)))
            })
            .collect()
    }
}

struct Layer {
    attention: Attention,
    attention_output: Dense,
    attention_norm: Norm,
    intermediate: Dense,
    output: Dense,
    output_norm: Norm,
}

impl Layer {
    fn build(
        cpu: InstructionSet,
        mut checkpoint: Checkpoint,
        prefix: &str,
        config: &Config,
        positions: &Quantised,
    ) -> Result<Self, String> {
        let &Config { hidden, intermediate, epsilon, .. } = config;
        let name = |part| format!("{prefix}{part}");
        let layer = Self {
            attention: Attention::take(cpu, &mut checkpoint, &name("attention.self"), config, positions)?,
            attention_output: Dense::take(
                cpu,
                &mut checkpoint,
                &name("attention.output.dense"),
                (hidden, hidden),
            )?,
            attention_norm: Norm::take(&mut checkpoint, &name("attention.output"), hidden, epsilon)?,
            intermediate: Dense::take(
                cpu,
                &mut checkpoint,
                &name("intermediate.dense"),
                (hidden, intermediate),
            )?,
            output: Dense::take(cpu, &mut checkpoint, &name("output.dense"), (intermediate, hidden))?,
            output_norm: Norm::take(&mut checkpoint, &name("output"), hidden, epsilon)?,
        };
        checkpoint.finish().map(|()| layer)
    }

    /// The next state of `tokens`, or of `only` some of them.
    fn apply(
        &self,
        cpu: InstructionSet,
        tokens: &Matrix,
        only: Option<&Matrix>,
        spans: &[Span],
        buckets: &Buckets,
    ) -> Matrix {
        let bytes = |matrix: &Matrix| Quantised::of(cpu, matrix);
        let (all, some) = (bytes(tokens), only.map(bytes));
        let context = self.attention.apply(cpu, some.as_ref().unwrap_or(&all), &all, spans, buckets);
        let attended = self.attention_output.apply(cpu, &bytes(&context));
        let attended = self.attention_norm.apply(cpu, attended, only.or(Some(tokens)));
        let expanded = self.intermediate.apply_with_gelu(cpu, &bytes(&attended));
        self.output_norm.apply(cpu, self.output.apply(cpu, &bytes(&expanded)), Some(&attended))
    }
}
