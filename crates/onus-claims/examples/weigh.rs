//! Prints what the support model weighs, for `bench/fit.py`.
//!
//! For each line of input such as `{"text": …, "question": …, "sources": […]}`, it prints the claims, each with
//! what the facts make of it and a weighing of each clause that they leave open.

use std::error::Error;
use std::io;

use onus_claims::{Answer, Source, Vocabulary, ground};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Case {
    text: String,
    question: Option<String>,
    sources: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in io::stdin().lines() {
        let Case { text, question, sources } = serde_json::from_str(&line?)?;
        let sources: Vec<_> =
            (1..).zip(sources).map(|(at, text)| Source::new(format!("source {at}"), text)).collect();
        let knowledge = ground(&sources, &Vocabulary::default())?.knowledge_base;
        let answer = Answer { text: &text, question: question.as_deref() };
        println!(
            "{}",
            json!({"checked": knowledge.check(answer, None)?, "weighings": knowledge.weighings(answer)?})
        );
    }
    Ok(())
}
