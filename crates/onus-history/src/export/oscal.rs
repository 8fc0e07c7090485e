//! OSCAL 1.1.2 assessment results. Each record is an observation. There are no findings: whether a
//! control is satisfied is for an assessor to say.

use std::{
    io::{self, Write},
    ops::Range,
};

use jiff::Timestamp;
use onus_ledger::{Record, random};
use serde_json::{Value, json};
use uuid::{Builder, Uuid};

use super::{Rendering, fields};

/// The namespace of the properties. Its number is the version of their meaning.
const NAMESPACE: &str = "urn:onus:record:1";

/// The document is left open at its list of observations, so that one record is in memory at a time.
pub(super) struct Results<W> {
    out: W,
    now: String,
    /// The earliest and the latest time of the records so far.
    period: Option<(String, String)>,
}

impl<W: Write> Results<W> {
    pub(super) fn begin(mut out: W, instance_id: &str, records: &Range<u64>) -> io::Result<Self> {
        let (now, plan) = (format!("{:.3}", Timestamp::now()), random_uuid()?);
        let document = json!({
            "uuid": random_uuid()?,
            "metadata": {
                "title": "Records of an Onus evidence chain",
                "last-modified": now,
                "version": now,
                "oscal-version": "1.1.2",
                "props": [property("instance_id", instance_id)],
            },
            "import-ap": {"href": format!("#{plan}")},
            "back-matter": {"resources": [{
                "uuid": plan,
                "title": "No assessment plan",
                "description": "Onus follows none. Point import-ap at the plan that these records serve.",
            }]},
        });
        let title = if records.is_empty() {
            "No records".to_owned()
        } else {
            format!("Records {} to {}", records.start, records.end - 1)
        };
        let result = json!({
            "uuid": random_uuid()?,
            "title": title,
            "description": "A rendering that nothing signs. Verify the export in JSON lines, and match it by hash.",
            "reviewed-controls": {"control-selections": [{"description": "None is assessed here."}]},
        });
        write!(out, r#"{{"assessment-results":{},"results":[{}"#, unclosed(&document), unclosed(&result))?;
        Ok(Self { out, now, period: None })
    }
}

impl<W: Write> Rendering for Results<W> {
    fn add(&mut self, record: &Record) -> io::Result<()> {
        let values = fields::NAMES.into_iter().zip(fields::values(record));
        // A description is markup, so users' text goes only into properties.
        let observation = json!({
            "uuid": Uuid::new_v5(&Uuid::NAMESPACE_URL, format!("{NAMESPACE}:{}", record.hash).as_bytes()).to_string(),
            "description": format!("Record {}, of the type `{}`.", record.seq, record.kind),
            "props": values.filter_map(|(name, value)| property(name, &value)).collect::<Vec<_>>(),
            "methods": ["EXAMINE"],
            "collected": record.ts,
        });
        // The schema allows no empty list.
        let before = if self.period.is_none() { r#","observations":["# } else { "," };
        let ts = || record.ts.clone();
        let (start, end) = self.period.take().unwrap_or_else(|| (ts(), ts()));
        self.period = Some((start.min(ts()), end.max(ts())));
        write!(self.out, "{before}\n{observation}")
    }

    fn end(&mut self) -> io::Result<()> {
        match &self.period {
            Some((start, end)) => write!(self.out, "\n],\"start\":{},\"end\":{}", json!(start), json!(end))?,
            None => write!(self.out, ",\"start\":{}", json!(self.now))?,
        }
        self.out.write_all(b"}]}}\n")?;
        self.out.flush()
    }
}

/// A property's value is one line, neither empty nor padded.
fn property(name: &str, value: &str) -> Option<Value> {
    let words = value.split(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}');
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    (!line.is_empty()).then(|| json!({"name": name, "ns": NAMESPACE, "value": line}))
}

fn unclosed(object: &Value) -> String {
    let mut text = object.to_string();
    text.pop();
    text
}

fn random_uuid() -> io::Result<String> {
    Ok(Builder::from_random_bytes(random().map_err(io::Error::other)?).into_uuid().to_string())
}
