//! Where a recorded value first differs from its replay.

use onus_json::{Fault, Path};
use onus_records::Attribution;
use serde::Serialize;
use serde_json::Value;

use crate::Failure;

/// Holds `recorded` equal to `replayed`, but for its members named in `apart_from`.
pub(crate) fn compare(
    at: &Path,
    recorded: &Value,
    replayed: &Value,
    apart_from: &[&str],
) -> Result<(), Failure> {
    if recorded == replayed {
        return Ok(());
    }
    match (recorded, replayed) {
        (Value::Object(was), Value::Object(now)) => {
            // The decision comes first, since it is the difference that matters most.
            let first = ["result", "decision"].into_iter();
            let names = first.chain(now.keys().chain(was.keys()).map(String::as_str));
            for name in names.filter(|name| !apart_from.contains(name)) {
                match (was.get(name), now.get(name)) {
                    (None, None) => {}
                    (Some(was), Some(now)) if was == now => {}
                    (Some(was), Some(now)) => return compare(&at.join(name), was, now, &[]),
                    (was, now) => return Err(diverged(&at.join(name), was, now)),
                }
            }
            Ok(())
        }
        (Value::Array(was), Value::Array(now)) if was.len() == now.len() => was
            .iter()
            .zip(now)
            .enumerate()
            .try_for_each(|(index, (was, now))| compare(&at.join(index), was, now, &[])),
        _ => Err(diverged(at, Some(recorded), Some(replayed))),
    }
}

pub(crate) fn diverged(at: &Path, recorded: Option<&Value>, replayed: Option<&Value>) -> Failure {
    let values = Box::new([recorded, replayed].map(|value| value.cloned().unwrap_or_default()));
    Failure::Diverged { field: at.to_string(), values }
}

/// Holds the decided members of a `recorded` payload equal to those that were `replayed`.
pub(crate) fn same_payload(recorded: &Value, replayed: &impl Serialize) -> Result<(), Failure> {
    let replayed = onus_json::to_value(replayed).map_err(Fault::from)?;
    compare(&Path::default(), recorded, &replayed, &Attribution::UNDECIDED)
}

pub(crate) fn path(dotted: &str) -> Path {
    dotted.split('.').collect()
}
