//! Verdicts on handbooks from unrelated fields, and on sentences that invite a misreading.

use std::fs;
use std::path::Path;

use onus_claims::{KnowledgeBase, Verdict};

use crate::grounded;

/// The lines whose claim does not get the verdict that their first letter gives.
fn failures<'a>(knowledge: &KnowledgeBase, lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let failure = |line: &str| {
        let (letter, claim) = line.split_once(' ').unwrap();
        let verdicts: Vec<_> =
            knowledge.check(claim, None).unwrap().claims.iter().map(|finding| finding.verdict).collect();
        let all = |verdict| verdicts.iter().all(|found| *found == verdict);
        let holds = match letter {
            "V" => all(Verdict::Verified),
            "C" => all(Verdict::Contested),
            "H" => all(Verdict::Hallucinated),
            "N" => !all(Verdict::Verified),
            _ => panic!("no verdict is written {letter}"),
        };
        (!holds || verdicts.is_empty()).then(|| format!("{line} {verdicts:?}"))
    };
    lines.filter_map(failure).collect()
}

fn handbook_failures(name: &str) -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/domains").join(name);
    let entries = ["corpus", "facts"].into_iter().flat_map(|part| fs::read_dir(folder.join(part))).flatten();
    let mut files: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap()))
        .collect();
    files.sort();
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    let stored = grounded(&files, "").knowledge_base.to_bytes();
    failures(
        &KnowledgeBase::from_bytes(&stored).unwrap(),
        fs::read_to_string(folder.join("claims.txt")).unwrap().lines(),
    )
}

#[test]
fn a_hospital_formulary_needs_no_vocabulary() {
    assert_eq!(handbook_failures("pharmacy"), [""; 0]);
}

#[test]
fn a_ferry_guide_needs_no_vocabulary() {
    assert_eq!(handbook_failures("ferries"), [""; 0]);
}

#[test]
fn an_engineering_handbook_needs_no_vocabulary() {
    assert_eq!(handbook_failures("platform"), [""; 0]);
}

#[test]
fn each_construction_is_read_for_what_it_asserts() {
    let cases = include_str!("../grammar.txt").replace('\r', "");
    let failed = cases.split("\n\n").skip(1).flat_map(|case| {
        let mut lines = case.lines();
        failures(&grounded(&[("source.txt", lines.next().unwrap())], "").knowledge_base, lines)
    });
    assert_eq!(failed.collect::<Vec<_>>(), [""; 0]);
}
