//! `onus domain calibrate`: what each `min_support` would do to a team's own labelled answers.

use std::{fmt::Write, path::Path};

use anyhow::{Result, ensure};
use onus_claims::{DEFAULT_THRESHOLD, FULL_SUPPORT};
use onus_domain::{Domain, MAX_DOMAIN_BYTES, Submission};
use onus_files::{Bar, FileFault, Progress, read_text};
use onus_json::{Fault, Node};
use onus_masking::Masker;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use crate::output::{Reply, note};

const STEP: usize = 50;
const BAR_WIDTH: usize = 20;
/// With fewer answers of a kind, one of them moves its share by more than three points.
const ENOUGH: usize = 30;

/// What one threshold does.
#[derive(Clone, Copy, Serialize)]
struct Point {
    min_support: u16,
    faulty_held: f64,
    faithful_passed: f64,
}

/// The support of each answer's weakest claim.
struct Supports {
    faithful: Vec<u16>,
    faulty: Vec<u16>,
}

/// Proposes the lowest threshold that holds `hold` percent of the faulty answers. Nothing is recorded.
pub(crate) fn run(domain: &Domain, masker: &Masker, file: &Path, hold: u8) -> Result<Reply> {
    let Supports { faithful, faulty } = weigh(domain, masker, file)?;
    let name = file.display();
    ensure!(!faithful.is_empty() && !faulty.is_empty(), "{name}: it needs both faithful and faulty answers");
    if faithful.len().min(faulty.len()) < ENOUGH {
        note(format_args!(
            "warning: {name} has under {ENOUGH} answers of one kind, so these shares are rough"
        ));
    }
    let share = |all: &[u16], test: &dyn Fn(u16) -> bool| {
        (1000 * all.iter().filter(|support| test(**support)).count() / all.len()) as f64 / 10.0
    };
    let point = |min_support| Point {
        min_support,
        faulty_held: share(&faulty, &|support| support < min_support),
        faithful_passed: share(&faithful, &|support| support >= min_support),
    };
    let proposed = (1..=FULL_SUPPORT).map(point).find(|point| point.faulty_held >= f64::from(hold));
    let curve: Vec<_> = (0..=FULL_SUPPORT).step_by(STEP).skip(1).map(point).collect();

    let mut out = format!("{} faithful and {} faulty answers\n\n", faithful.len(), faulty.len());
    writeln!(out, "min_support  {:27} faithful passed", "faulty held")?;
    let bar = |percent: f64| {
        format!("{percent:5.1}% {:BAR_WIDTH$}", "#".repeat(percent as usize * BAR_WIDTH / 100))
    };
    for Point { min_support, faulty_held, faithful_passed } in &curve {
        let mark = if *min_support == DEFAULT_THRESHOLD { " (default)" } else { "" };
        writeln!(out, "{min_support:11}  {} {}{mark}", bar(*faulty_held), bar(*faithful_passed))?;
    }
    match proposed {
        Some(Point { min_support, faulty_held, faithful_passed }) => write!(
            out,
            "\nPut \"min_support\": {min_support} in policy.json to hold {faulty_held}% of these faulty answers and \
             pass {faithful_passed}% of the faithful ones.\nCheck it on answers that it was not chosen on."
        ),
        None => {
            write!(out, "\nNo threshold holds {hold}% of these faulty answers: the sources' own words pass.")
        }
    }?;
    let answer =
        json!({"faithful": faithful.len(), "faulty": faulty.len(), "curve": curve, "proposed": proposed});
    Ok(Reply::new(&answer, out)?.passed(proposed.is_some()))
}

fn weigh(domain: &Domain, masker: &Masker, file: &Path) -> Result<Supports> {
    let text = read_text(file, MAX_DOMAIN_BYTES)?;
    let lines =
        (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty());
    let fault = |line: usize, cause: String| FileFault::new(file, cause).on_line(line);
    let read = |(number, line)| {
        let row = onus_json::parse(line)
            .map_err(|it| fault(number, format!("column {}: {}", it.column, it.cause)))?;
        labelled(row).map(|labelled| (number, labelled)).map_err(|it| fault(number, it.to_string()))
    };
    let answers = lines.map(read).collect::<Result<Vec<_>, _>>()?;

    let progress = Bar::default();
    progress.begin("checking", answers.len() as u64);
    let weighed = answers.par_iter().map(|(number, (answer, is_faithful))| {
        let support = domain.weakest_support(answer, masker).map_err(|it| fault(*number, it.to_string()))?;
        progress.advance(1);
        Ok((support, *is_faithful))
    });
    let weighed = weighed.collect::<Result<Vec<_>, FileFault>>()?;
    let of_kind = |wanted: bool| weighed.iter().filter(|it| it.1 == wanted).map(|it| it.0).collect();
    Ok(Supports { faithful: of_kind(true), faulty: of_kind(false) })
}

/// A line of a batch, with a `label`.
fn labelled(mut row: serde_json::Value) -> Result<(Submission, bool), Fault> {
    let is_faithful =
        Node::root(&row).required("label")?.choice("label", &[("faithful", true), ("faulty", false)])?;
    row.as_object_mut().and_then(|members| members.remove("label"));
    Ok((Submission::read(&Node::root(&row))?, is_faithful))
}
