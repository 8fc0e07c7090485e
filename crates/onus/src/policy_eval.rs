//! `onus policy eval`: Σ_pol as a filter, for testing terms and comparing hosts.

use anyhow::Result;
use onus_json::{Fault, Node, deserialize};
use onus_sigma::{Context, Params, Policy, Population, Schema, Sort, Term};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{lines::answer_lines, output::Reply};

pub(crate) fn run() -> Result<Reply> {
    let answer = |text: String| Ok(evaluate(&Node::root(&onus_json::parse_rounding(&text)?))?);
    answer_lines(|lines| {
        let answers = lines.into_iter().map(|line| line.text.and_then(answer));
        Ok(answers
            .map(|it| it.unwrap_or_else(|error| json!({"error": error.to_string()})).to_string())
            .collect())
    })?;
    Ok(Reply::streamed())
}

#[derive(Serialize)]
struct Answer {
    sort: Sort,
    encoding: onus_sigma::Encoding,
    identity: onus_json::Digest,
    fingerprint: String,
    #[serde(flatten)]
    evaluation: Map<String, Value>,
}

fn evaluate(line: &Node<'_>) -> Result<Value, Fault> {
    line.only_keys(&["term", "fields", "tier_order", "envelope", "candidates", "ctx", "params", "failures"])?;
    let schema = Schema::read(line)?;
    let mut term = schema.admit(&line.required("term")?)?;
    if let Some(envelope) = line.optional("envelope") {
        term = Term::from(term.into_policy().within(&schema.admit_envelope(&envelope)?));
    }
    let (sort, encoding) = (term.sort(), term.encoding());
    let evaluation = outcomes(&term.into_policy(), line)?;
    Ok(json!(Answer {
        sort,
        identity: encoding.identity(),
        fingerprint: encoding.fingerprint(),
        encoding,
        evaluation
    }))
}

fn outcomes(policy: &Policy, line: &Node<'_>) -> Result<Map<String, Value>, Fault> {
    let mut outcomes = Map::new();
    if let Some(candidates) = line.optional("candidates") {
        let context: Context = or_default(line.optional("ctx"))?;
        let state = or_default(line.optional("ctx").and_then(|context| context.optional("state")))?;
        let population = Population::new(deserialize(&candidates)?, &state);
        let plan = policy.rank(&population, &context);
        outcomes.extend([("ordered".into(), json!(plan.ordered)), ("rejected".into(), json!(plan.rejected))]);
        if let Some(first) = plan.ordered.first() {
            let mut params: Params = or_default(line.optional("params"))?;
            policy.transform(&mut params, first, &population, &context);
            outcomes.insert("params".into(), params.into());
        }
    }
    if let Some(failures) = line.optional("failures") {
        let actions = failures.list(|reason| Ok(policy.on_failure(reason.string()?)))?;
        outcomes.insert("actions".into(), json!(actions));
    }
    Ok(outcomes)
}

fn or_default<'a, T: Default + Deserialize<'a>>(node: Option<Node<'a>>) -> Result<T, Fault> {
    node.map_or_else(|| Ok(T::default()), |node| deserialize(&node))
}
