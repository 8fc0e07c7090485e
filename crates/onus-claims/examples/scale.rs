//! Measures how grounding and checking grow from 10,000 sentences to 100,000.
//!
//! Run `cargo run --release -p onus-claims --example scale`. Peak memory is read from Linux's `/proc`.

use std::error::Error;
use std::fs;
use std::time::{Duration, Instant};

use onus_claims::{Format, KnowledgeBase, MAX_CLAIMS, Source, Verdict, Vocabulary, ground};

const SIZES: [usize; 2] = [10_000, 100_000];
const ROUNDS: usize = 15;

fn main() -> Result<(), Box<dyn Error>> {
    let mut built = Vec::new();
    for size in SIZES {
        let text: String = (0..size).map(|number| pair(number, size).0 + "\n").collect();
        let sources = [Source { name: "corpus.txt".into(), format: Format::Text, text }];
        let start = Instant::now();
        let knowledge = ground(&sources, &Vocabulary::default())?.knowledge_base;
        let stored = knowledge.to_bytes().len();
        let seconds = start.elapsed().as_secs_f64();
        println!(
            "{size:>7} sentences: built in {seconds:.2} s, stored in {} MB, peak {}",
            stored / 1_000_000,
            peak_memory()
        );
        let claims: String = (0..MAX_CLAIMS).map(|claim| pair(claim * 7919 % size, size).1 + "\n").collect();
        built.push((knowledge, claims, seconds, Duration::MAX));
    }
    // The sizes take turns, so that a change in the machine's speed reaches both.
    for _ in 0..ROUNDS {
        for (knowledge, claims, _, best) in &mut built {
            *best = time_checks(knowledge, claims)?.min(*best);
        }
    }
    if let [(.., small_build, small_check), (.., large_build, large_check)] = built.as_slice() {
        let [small, large] =
            [small_check, large_check].map(|time| time.as_secs_f64() * 1e6 / MAX_CLAIMS as f64);
        println!("building takes {:.1} times as long on the larger", large_build / small_build);
        println!("a claim takes {small:.0} µs and {large:.0} µs: {:.2} times as long", large / small);
    }
    Ok(())
}

fn time_checks(knowledge: &KnowledgeBase, claims: &str) -> Result<Duration, Box<dyn Error>> {
    let start = Instant::now();
    let findings = knowledge.check(claims, None)?.claims;
    let time = start.elapsed();
    match findings.iter().find(|finding| !matches!(finding.verdict, Verdict::Verified | Verdict::Contested)) {
        Some(open) => Err(format!("the facts did not settle {:?}", open.claim).into()),
        None => Ok(time),
    }
}

/// A sentence, and a claim that it settles. The same 300 names recur at both sizes.
fn pair(number: usize, size: usize) -> (String, String) {
    let (firm, other) = (name(number / 5), name(size + number * 31 % 300));
    let (year, amount) = (1900 + number % 120, 2 + number % 900);
    match number % 5 {
        0 => (
            format!("{firm}, a regional carrier based in {other}, was founded in {year}."),
            format!("{firm} is a carrier."),
        ),
        1 => (
            format!("{firm} supplies {other} and {} with spare parts.", name(number + 1)),
            format!("{other} is supplied by {firm} with spare parts."),
        ),
        2 => (
            format!("{firm} does not accept {other}, but it accepts cash."),
            format!("{firm} accepts {other}."),
        ),
        3 => (
            format!("{firm} charges a fee of {amount} euros on late orders."),
            format!("{firm} charges a fee of €{amount} on late orders."),
        ),
        _ => (
            format!("In {year}, {other} acquired {firm} for ${amount} million."),
            format!("{other} acquired {firm}."),
        ),
    }
}

fn name(mut number: usize) -> String {
    const SYLLABLES: [&str; 12] = ["ka", "lo", "mi", "ra", "tu", "ve", "zo", "ni", "pa", "gu", "fe", "do"];
    let mut name = String::from("Q");
    while number > 0 || name.len() < 4 {
        name.extend(SYLLABLES.get(number % SYLLABLES.len()).copied());
        number /= SYLLABLES.len();
    }
    name
}

fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok());
    kilobytes.map_or_else(|| "unknown".into(), |kilobytes| format!("{} MB", kilobytes * 1024 / 1_000_000))
}
