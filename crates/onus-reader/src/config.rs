//! `config.json`: the model's sizes and labels, and the settings that the reader runs.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::matrix::LANES;

#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) hidden: usize,
    pub(crate) intermediate: usize,
    pub(crate) heads: usize,
    pub(crate) layers: usize,
    pub(crate) vocabulary: usize,
    pub(crate) max_tokens: usize,
    pub(crate) position_buckets: usize,
    pub(crate) max_distance: usize,
    pub(crate) epsilon: f32,
    pub(crate) labels: Labels,
}

/// The place of each label among the classifier's outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Labels {
    pub(crate) entailment: usize,
    pub(crate) neutral: usize,
    /// A checker with two labels says only whether a claim is supported.
    pub(crate) contradiction: Option<usize>,
}

impl Config {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let settings = Settings(serde_json::from_str(text).map_err(|error| error.to_string())?);
        settings.require_deberta_v3()?;
        let max_tokens = settings.size("max_position_embeddings", 4..=4096)?;
        let position_buckets = settings.size("position_buckets", 2..=4096)?;
        let max_distance = settings.get::<i64>("max_relative_positions")?.filter(|&distance| distance > 0);
        let config = Self {
            hidden: settings.size("hidden_size", LANES..=1 << 14)?,
            intermediate: settings.size("intermediate_size", LANES..=1 << 16)?,
            heads: settings.size("num_attention_heads", 1..=512)?,
            layers: settings.size("num_hidden_layers", 1..=256)?,
            vocabulary: settings.size("vocab_size", 1..=1 << 24)?,
            max_tokens,
            position_buckets,
            max_distance: max_distance.and_then(|distance| distance.try_into().ok()).unwrap_or(max_tokens),
            epsilon: settings.get("layer_norm_eps")?.unwrap_or(1e-7),
            labels: settings.labels()?,
        };
        if !config.hidden.is_multiple_of(config.heads * LANES) {
            return Err(format!("hidden_size must be a multiple of {LANES} times num_attention_heads"));
        }
        if !config.intermediate.is_multiple_of(LANES) {
            return Err(format!("intermediate_size must be a multiple of {LANES}"));
        }
        if config.max_distance <= position_buckets / 2 + 1 {
            return Err("position_buckets is too large for max_relative_positions".to_owned());
        }
        if !(config.epsilon > 0.0 && config.epsilon < 1.0) {
            return Err("layer_norm_eps must be between 0 and 1".to_owned());
        }
        for name in ["embedding_size", "pooler_hidden_size"] {
            settings.require(name, json!(config.hidden), json!(config.hidden))?;
        }
        let head_size = json!(config.hidden / config.heads);
        settings.require("attention_head_size", head_size.clone(), head_size)?;
        Ok(config)
    }
}

/// Reads one of a model's JSON files as text, without the byte-order mark that an editor may add.
pub(crate) fn read_json(stream: &mut impl Read, length: u64) -> Result<String, String> {
    const MAX_MEBIBYTES: u64 = 128;
    if length > MAX_MEBIBYTES << 20 {
        return Err(format!("it is larger than {MAX_MEBIBYTES} MiB"));
    }
    let mut text = String::with_capacity(length as usize);
    stream.read_to_string(&mut text).map_err(|error| error.to_string())?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

struct Settings(Map<String, Value>);

impl Settings {
    fn require_deberta_v3(&self) -> Result<(), String> {
        // Each setting, the value that the reader runs, and what Transformers assumes in its absence.
        for (name, supported, default) in [
            ("model_type", json!("deberta-v2"), Value::Null),
            ("relative_attention", json!(true), json!(false)),
            ("share_att_key", json!(true), json!(false)),
            ("position_biased_input", json!(false), json!(true)),
            ("norm_rel_ebd", json!("layer_norm"), json!("none")),
            ("hidden_act", json!("gelu"), json!("gelu")),
            ("pooler_hidden_act", json!("gelu"), json!("gelu")),
            ("type_vocab_size", json!(0), json!(0)),
            ("conv_kernel_size", json!(0), json!(0)),
        ] {
            self.require(name, supported, default)?;
        }
        let kinds = self.0.get("pos_att_type").unwrap_or(&Value::Null);
        let both = [json!(["p2c", "c2p"]), json!(["c2p", "p2c"]), json!("p2c|c2p"), json!("c2p|p2c")];
        if !both.contains(kinds) {
            return Err(format!("pos_att_type is {kinds}, but the reader supports only p2c with c2p"));
        }
        Ok(())
    }

    fn require(&self, name: &str, supported: Value, default: Value) -> Result<(), String> {
        let value = self.0.get(name).unwrap_or(&default);
        if *value != supported {
            return Err(format!("{name} is {value}, but the reader supports only {supported}"));
        }
        Ok(())
    }

    fn labels(&self) -> Result<Labels, String> {
        // What Transformers assumes, and leaves out of the file.
        let unnamed = || BTreeMap::from([(0, "LABEL_0".to_owned()), (1, "LABEL_1".to_owned())]);
        let names: BTreeMap<usize, String> = self.get("id2label")?.unwrap_or_else(unnamed);
        let place =
            |label| names.iter().find(|(_, name)| name.eq_ignore_ascii_case(label)).map(|(id, _)| *id);
        let supported = ["entailment", "supported", "consistent", "label_1", "1"].into_iter().find_map(place);
        match (["entailment", "neutral", "contradiction"].map(place), supported) {
            ([Some(entailment), Some(neutral), contradiction @ Some(_)], _)
                if names.keys().eq(&[0, 1, 2]) =>
            {
                Ok(Labels { entailment, neutral, contradiction })
            }
            (_, Some(entailment)) if names.keys().eq(&[0, 1]) => {
                Ok(Labels { entailment, neutral: 1 - entailment, contradiction: None })
            }
            _ => Err(format!(
                "id2label is {names:?}, but the reader needs entailment, neutral and contradiction, \
                 or two labels of which one is entailment, supported or LABEL_1"
            )),
        }
    }

    fn size(&self, name: &str, range: RangeInclusive<usize>) -> Result<usize, String> {
        let size = self.get(name)?.ok_or_else(|| format!("{name} is missing"))?;
        if !range.contains(&size) {
            return Err(format!("{name} is {size}, but must be from {} to {}", range.start(), range.end()));
        }
        Ok(size)
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, String> {
        self.0.get(name).map(T::deserialize).transpose().map_err(|error| format!("{name}: {error}"))
    }
}
