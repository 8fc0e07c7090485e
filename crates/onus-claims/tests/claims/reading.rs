//! What the engine shows a reader, and when it takes the reader's word.

use std::sync::Mutex;

use onus_claims::{
    CheckError, DemotionReason, Finding, Pair, Reader, ReaderError, Reading, Thresholds, Verdict,
};

use crate::grounded;

const YES: Reading = Reading { entailment: 0.99, contradiction: 0.0 };
const NO: Reading = Reading { entailment: 0.0, contradiction: 0.99 };
const UNSURE: Reading = Reading { entailment: 0.5, contradiction: 0.1 };

/// Answers by a rule, so that a test shows what the engine allows whatever a model says.
struct Scripted<F> {
    rule: F,
    shown: Mutex<Vec<String>>,
}

impl<F: Fn(&Pair<'_>) -> Option<Reading> + Send + Sync> Reader for Scripted<F> {
    fn read(&self, pairs: &[Pair<'_>]) -> Result<Vec<Option<Reading>>, ReaderError> {
        self.shown.lock().unwrap().extend(pairs.iter().map(|pair| pair.passage.to_owned()));
        Ok(pairs.iter().map(&self.rule).collect())
    }
}

/// The last claim's finding, and the passages that were shown.
fn read(
    file: (&str, &str),
    text: &str,
    rule: impl Fn(&Pair<'_>) -> Option<Reading> + Send + Sync,
) -> (Finding, Vec<String>) {
    let reader = Scripted { rule, shown: Mutex::default() };
    let mut findings =
        grounded(&[file], "").knowledge_base.check(text, Some((&reader, &Thresholds::default()))).unwrap();
    (findings.claims.pop().unwrap(), reader.shown.into_inner().unwrap())
}

#[test]
fn a_paraphrase_is_verified_with_its_passage_and_score_and_is_not_asserted() {
    let (found, _) =
        read(("a.txt", "Rain fell.\nAlder took over Birch in 2020."), "Alder bought Birch.", |_| Some(YES));
    assert_eq!(
        (found.verdict, found.score, found.endpoints_asserted, found.links),
        (Verdict::Verified, Some(0.99), false, None)
    );
    assert_eq!(found.endpoints, ["alder", "birch"]);
    assert_eq!(found.sources.iter().map(|source| source.line).collect::<Vec<_>>(), [2]);
}

#[test]
fn what_the_facts_settle_is_not_read() {
    for claim in ["Alder sells pears.", "Alder does not sell pears.", "Cedar sells pears."] {
        assert_eq!(read(("a.txt", "Alder sells pears."), claim, |_| Some(YES)).1, [""; 0], "{claim}");
    }
}

#[test]
fn a_reader_that_agrees_with_everything_cannot_pass_these() {
    for (source, claim) in [
        ("Alder took on 40 pickers.", "Alder hired 50 pickers."),
        ("Alder shipped 40 kg of pears.", "Alder sent 40 tonnes of pears."),
        ("Alder took over Birch in 2020.", "Alder bought Birch in 2021."),
        ("Alder took over a farm.\n\n# Other\n\nBirch is small.", "Alder bought Birch."),
        ("Alder opened in 1948 and was sold in 1968.", "Alder opened in 1968."),
        ("Alder is a small Kentish orchard, on a hill.", "Alder is a small Kentish brewery."),
        (r#"{"name": "Cedar Inn", "rooms": 12}"#, "Cedar Inn has a sauna."),
        (r#"{"name": "Cedar Inn", "hours": {"Friday": null}}"#, "Cedar Inn is shut on Fridays."),
        ("Alder owns Birch.", "Birch owns Alder."),
        ("Alder may sell pears.", "Alder sells pears."),
        ("If it rains, Alder shuts.", "Alder closes."),
        ("Alder claims that pears cure colds.", "Pears cure colds."),
        ("Alder is a cooperative, its founders say.", "Alder is a cooperative."),
        ("Alder is a cooperative, according to Birch.", "Alder is a cooperative."),
        ("Alder is probably a cooperative.", "Alder is a cooperative."),
        ("Alder is a former cooperative.", "Alder is a cooperative."),
        ("Alder's founder bought Birch.", "Alder bought Birch."),
        ("Alder sold fake pears.", "Alder sold pears."),
        ("Alder won three prizes.", "Alder gained zero prizes."),
        ("Check that the gate is shut.", "The gate is shut."),
        ("Children under five pick free.", "Children pick free."),
        ("Alder sells pears.", "Alder does not sell plums."),
        ("Alder sells pears.", "Alder stocks only pears."),
        ("Alder sells pears.", "Does Alder sell pears?"),
        ("Alder sells pears.", "Alder stocks [masked:secret] pears."),
        ("Alder sells pears.", "Why not? It stocks pears."),
        ("# Planned\n\nAlder sells pears.", "Alder stocks pears."),
        ("| Farm | Sells |\n|-|-|\n| Alder | pears |", "Alder stocks pears."),
    ] {
        assert_ne!(
            read((if source.starts_with('{') { "a.json" } else { "a.md" }, source), claim, |_| Some(YES))
                .0
                .verdict,
            Verdict::Verified,
            "{claim}"
        );
    }
}

#[test]
fn no_veto_stands_in_the_way_of_these() {
    for (source, claim) in [
        ("Alder is traditionally a pear orchard.", "Alder is an orchard."),
        ("Alder is an orchard in Kent, where a ghost is said to walk.", "Alder is an orchard in Kent."),
        ("Alder is an orchard run by a former pilot.", "Alder is an orchard."),
        ("Alder is a former pear orchard.", "Alder is a former orchard."),
        ("Alder failed to sell its pears.", "Alder did not sell its pears."),
        ("Alder lies entirely within Kent.", "Alder is only in Kent."),
    ] {
        assert_eq!(read(("a.md", source), claim, |_| Some(YES)).0.verdict, Verdict::Verified, "{claim}");
    }
}

#[test]
fn each_part_of_a_claim_must_pass_on_its_own() {
    let source = ("a.txt", "Alder took over Birch. Alder grows pears.");
    let doubts_exports =
        |pair: &Pair<'_>| Some(if pair.claim == "Alder exports pears." { UNSURE } else { YES });
    for joint in [" and", ", and Alder", "; it", ", but it"] {
        let claim = |verb| format!("Alder bought Birch{joint} {verb} pears.");
        assert_eq!(read(source, &claim("exports"), doubts_exports).0.verdict, Verdict::Uncertain, "{joint}");
        assert_eq!(read(source, &claim("raises"), doubts_exports).0.verdict, Verdict::Verified, "{joint}");
    }
}

#[test]
fn a_passage_has_the_heading_and_the_sentence_that_its_pronoun_needs() {
    let source = ("a.md", "# Alder Farm\n\nRain fell. The orchard was planted long ago. It yields pears.");
    let (_, shown) = read(source, "Alder Farm produces pears.", |_| Some(UNSURE));
    assert!(
        shown.contains(&"Alder Farm. The orchard was planted long ago. It yields pears.".to_owned()),
        "{shown:?}"
    );
}

#[test]
fn a_long_claim_is_read_against_sentences_from_across_the_page() {
    let page = format!(
        "News\nPublished 3 May 2020\n{}Alder has taken over the Birch cider press from its founders.",
        "Rain fell.\n".repeat(9)
    );
    let (found, _) =
        read(("a.txt", &page), "In May 2020, Alder bought the Birch cider press from its founders.", |_| {
            Some(YES)
        });
    assert_eq!(found.sources.iter().map(|source| source.line).collect::<Vec<_>>(), [2, 12]);
}

#[test]
fn a_contradiction_counts_only_from_a_passage_with_all_of_the_claim() {
    let source = ("a.txt", "Alder failed to sell pears. Birch sells plums.");
    assert_eq!(
        read(source, "Alder sold pears.", |_| Some(NO)).0.demotion_reason,
        Some(DemotionReason::Contradicted)
    );
    assert_eq!(read(source, "Birch sells cherries.", |_| Some(NO)).0.verdict, Verdict::Uncertain);
}

#[test]
fn a_pair_that_is_too_long_for_the_model_settles_nothing() {
    let (found, shown) = read(("a.txt", "Alder took over Birch."), "Alder bought Birch.", |_| None);
    assert_eq!((found.verdict, shown.len()), (Verdict::Uncertain, 1));
}

#[test]
fn a_reader_that_fails_is_an_error() {
    struct Broken;
    impl Reader for Broken {
        fn read(&self, _: &[Pair<'_>]) -> Result<Vec<Option<Reading>>, ReaderError> {
            Err(ReaderError("out of memory".into()))
        }
    }
    let knowledge = grounded(&[("a.txt", "Alder took over Birch.")], "").knowledge_base;
    assert!(matches!(
        knowledge.check("Alder bought Birch.", Some((&Broken, &Thresholds::default()))),
        Err(CheckError::Reader(_))
    ));
}

#[test]
fn thresholds_out_of_range_or_misspelt_are_refused() {
    assert_eq!(toml::from_str::<Thresholds>("").unwrap(), Thresholds::default());
    assert_ne!(toml::from_str::<Thresholds>("entailment = 1").unwrap(), Thresholds::default());
    for text in ["entailment = 0.5", "contradiction = 1.01", "close_entailment = nan", "entail = 0.9"] {
        assert!(toml::from_str::<Thresholds>(text).is_err(), "{text}");
    }
}
