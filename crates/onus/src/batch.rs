//! `onus evaluate --batch`.

use anyhow::{Result, anyhow};
use onus_domain::{Domain, Submission};
use onus_files::{Bar, Progress};
use onus_instance::Instance;
use onus_json::Node;
use onus_kernel::{Ask, Prepared};
use rayon::prelude::*;
use serde_json::json;

use crate::{
    lines::{Line, answer_lines},
    location::local_caller,
    output::{Reply, masked, note},
};

/// A line that cannot be evaluated is answered with `{error, line}` and fails the batch at its end. A
/// ledger that cannot commit stops it at once.
pub(crate) fn run(instance: &Instance, domain: &Domain) -> Result<Reply> {
    let (caller, progress) = (local_caller(instance)?, Bar::counting("lines evaluated"));
    let prepare = |text: String| -> Result<_> {
        let request =
            onus_json::parse(&text).map_err(|error| anyhow!("column {}: {}", error.column, error.cause))?;
        Ok(instance.kernel().adjudicate(
            caller,
            domain,
            &Ask::Evaluate(Submission::read(&Node::root(&request))?),
        )?)
    };
    let mut all_answered = true;
    answer_lines(|lines| {
        let decide =
            |Line { number, text }| (number, text.and_then(prepare).inspect(|_| progress.advance(1)));
        let prepared: Vec<_> = lines.into_par_iter().map(decide).collect();
        let pending: Vec<_> =
            prepared.into_iter().map(|(number, it)| (number, it.map(Prepared::submit))).collect();
        let mut answers = Vec::new();
        for (number, pending) in pending {
            answers.push(match pending {
                Ok(pending) => {
                    let answer = pending.wait()?;
                    answer
                        .review
                        .iter()
                        .for_each(|id| note(format_args!("line {number}: opened review {id}")));
                    answer.package.text.clone()
                }
                Err(error) => {
                    all_answered = false;
                    note(format_args!("error: line {number}: {error}"));
                    json!({"error": masked(error), "line": number}).to_string()
                }
            });
        }
        Ok(answers)
    })?;
    Ok(Reply::streamed().passed(all_answered))
}
