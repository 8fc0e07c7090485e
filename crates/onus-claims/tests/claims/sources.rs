//! Files as people save them, the report, and the stored form.

use std::cell::Cell;

use onus_claims::{Format, GapReason, KnowledgeBase, Source, Verdict, Vocabulary, ground, ground_with};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::grounded;

const FIRST: &str = include_str!("../knowledge-base-1.json");
const FROZEN: &str = include_str!("../knowledge-base-2.json");

fn statements(name: &str, text: &str) -> Vec<String> {
    grounded(&[(name, text)], "").knowledge_base.facts(None).into_iter().map(|fact| fact.statement).collect()
}

fn table_error(text: &str) -> String {
    let source = Source { name: "t.csv".into(), format: Format::Table, text: text.into() };
    ground(&[source], &Vocabulary::default()).unwrap_err().to_string()
}

#[test]
fn a_table_gives_the_same_facts_however_it_was_saved() {
    for text in [
        "subject,relation,object\nAlder,supplies,Birch\n",
        "\u{feff}Subject,RELATION,Object\r\nAlder,supplies,Birch\r\n",
        "subject;relation;object\rAlder;supplies;Birch",
        "object\tsubject\trelation\nBirch\tAlder\tsupplies\n",
        "Suppliers, 2024\n\nsubject, relation, object,\n,,,\n\"Alder\", supplies ,Birch,\n\n",
    ] {
        assert_eq!(statements("t.csv", text), ["alder | supply | birch"], "{text:?}");
    }
}

#[test]
fn a_faulty_table_is_refused_with_its_line_and_cause() {
    assert_eq!(table_error("a,b,c\n"), "t.csv, line 1: a table needs a header, and a row under it");
    assert_eq!(
        table_error("subject,relation,object\n\n\nAlder,supplies\n"),
        "t.csv, line 4: the object is empty"
    );
    assert!(
        table_error("subject,relation,object\nAlder,pays,1,500\n")
            .starts_with("t.csv, line 2: the row has more cells")
    );
    assert!(
        table_error("subject,relation,object\nA,pays,\"B\nC,pays,D\n")
            .starts_with("t.csv, line 2: the object runs over")
    );
    assert_eq!(
        table_error("subject,relation,object\n\u{1b}[32mAlder\u{1b}[0m,pays,Birch\n"),
        "t.csv, line 2: the subject holds the control character U+001B"
    );
}

#[test]
fn characters_that_show_nothing_change_no_fact() {
    for (name, text) in [
        ("t.csv", "subject,relation,object\nAlder\0\0,supplies,\u{200e}Birch\n"),
        ("a.txt", "Alder sup\u{ad}plies Birch.\0"),
        ("a.md", "\u{200b}Al\u{2060}der supplies \u{feff}Birch."),
    ] {
        assert_eq!(statements(name, text), ["alder | supply | birch"], "{text:?}");
    }
}

#[test]
fn a_word_after_our_or_your_is_not_the_verb() {
    assert_eq!(statements("a.txt", "Fill it with your own apples."), [""; 0]);
    assert_eq!(statements("a.txt", "Our orders ship quickly."), ["our orders | quickly ship"]);
}

#[test]
fn a_remark_in_a_further_column_can_limit_its_row() {
    let facts = statements("t.csv", "subject,relation,object,status\nAlder,supplies,Birch,planned\n");
    assert_eq!(facts, ["alder | supply | birch | limited by: [marked \"planned\"]"]);
}

#[test]
fn wrapped_lines_are_joined_and_notes_without_full_stops_are_not() {
    for name in ["a.txt", "a.md"] {
        assert_eq!(
            statements(name, "Alder supplies\r\nfresh apples.\r\n"),
            ["alder | supply | fresh apples"]
        );
        assert_eq!(
            statements(name, "Alder supplies Birch\nCedar owns Elm"),
            ["alder | supply | birch", "cedar | own | elm"]
        );
    }
}

#[test]
fn the_report_places_what_was_not_read_and_stays_short() {
    let text = format!("Alder supplies Birch.\n\n```\ncode\n```\n\n{}", "What now?\n".repeat(2000));
    let report = grounded(&[("a.md", &text)], "").report;
    assert_eq!((report.sentences, report.facts, report.gap_count), (2001, 1, 2001));
    let gaps: Vec<_> = report.gaps.iter().take(2).map(|gap| (gap.line, gap.reason)).collect();
    assert_eq!(gaps, [(3, GapReason::NotProse), (7, GapReason::Unparsed)]);
    assert_eq!(report.to_string().lines().count(), 13);
}

#[test]
fn progress_adds_up_to_the_length_of_the_sources() {
    let sources = ["One. Two.\n\nThree is here.\n\nFour.", ""].map(|text| Source {
        name: "a".into(),
        format: Format::Text,
        text: text.into(),
    });
    let done = Cell::new(0);
    ground_with(&sources, &Vocabulary::default(), &|bytes| done.set(done.get() + bytes)).unwrap();
    assert_eq!(done.get(), sources[0].text.len() as u64);
}

#[test]
fn the_stored_format_is_written_as_it_was_frozen() {
    let text = "# Growers\n\nAlder Farm (AF), a grower in Lund, may sell only 40 kg of pears if it rains. It was founded on 3 May 1990.";
    let vocabulary = "entities.lund.aliases = [\"Lund City\"]\nrelations.sells.phrasings = [\"offers\"]";
    let knowledge =
        grounded(&[("a.md", text), ("b.csv", "subject,relation,object\nAF,owns,Birch")], vocabulary)
            .knowledge_base;
    assert_eq!(String::from_utf8(knowledge.to_bytes()).unwrap(), FROZEN.trim_end());
}

#[test]
fn each_stored_format_gives_the_same_verdicts_and_places() {
    for stored in [FIRST, FROZEN] {
        let knowledge = KnowledgeBase::from_bytes(stored.as_bytes()).unwrap();
        let text =
            "Alder Farm owns Birch. AF was founded in 1990. Alder Farm offers pears. Cedar owns Birch.";
        let found = knowledge.check(text, None).unwrap().claims;
        assert_eq!(
            found.iter().map(|it| it.verdict).collect::<Vec<_>>(),
            [Verdict::Verified, Verdict::Verified, Verdict::Uncertain, Verdict::Hallucinated]
        );
        let places = found.iter().take(2).map(|it| (it.sources[0].file.as_str(), it.sources[0].line));
        assert_eq!(places.collect::<Vec<_>>(), [("b.csv", 2), ("a.md", 3)]);
    }
}

#[test]
fn another_format_or_a_dangling_place_is_refused() {
    for (old, new) in [
        ("onus-knowledge-base/1", "onus-knowledge-base/2"),
        ("onus-knowledge-base/1", "onus-knowledge-base/3"),
        ("\"file\":1", "\"file\":2"),
    ] {
        assert!(KnowledgeBase::from_bytes(FIRST.replace(old, new).as_bytes()).is_err(), "{new}");
    }
}

#[test]
fn a_sentence_whose_lists_multiply_is_reported_and_not_expanded() {
    let list =
        |prefix: &str| (0..30).map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(" and ");
    let report =
        grounded(&[("a.txt", &format!("{} send {} to {}.", list("A"), list("B"), list("C")))], "").report;
    assert_eq!((report.facts, report.gap_count), (0, 1));
}

fn word_salad() -> impl Strategy<Value = String> {
    const WORDS: &str = "Alder Birch the a it its is was not only and or but , ; : ( ) . \n - # | * \" 's of in by to which if \
                         unlike may has sells sold selling said 5 1990 May % $ kg more than é 字 [masked:x] following either";
    proptest::collection::vec(proptest::sample::select(WORDS.split(' ').collect::<Vec<_>>()), 0..24)
        .prop_map(|words| words.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn storing_changes_no_finding(source in word_salad(), claim in word_salad()) {
        let knowledge = grounded(&[("a.md", &source), ("b.txt", &claim)], "").knowledge_base;
        let loaded = KnowledgeBase::from_bytes(&knowledge.to_bytes()).unwrap();
        prop_assert_eq!(loaded.check(&*claim, None).unwrap().claims, knowledge.check(&*claim, None).unwrap().claims);
    }

    #[test]
    fn a_claim_with_a_word_that_no_source_has_is_never_verified(source in word_salad(), place: proptest::sample::Index) {
        let mut words: Vec<_> = source.split(' ').collect();
        words.insert(place.index(words.len() + 1), "zinc");
        let findings = grounded(&[("a.txt", &source)], "").knowledge_base.check(&*words.join(" "), None).unwrap().claims;
        prop_assert!(findings.iter().any(|finding| finding.claim.contains("zinc") && finding.verdict != Verdict::Verified));
    }

    #[test]
    fn altered_bytes_are_refused_or_usable(place: proptest::sample::Index, byte in 32_u8..127) {
        let mut bytes = if byte % 2 == 0 { FIRST } else { FROZEN }.as_bytes().to_vec();
        *place.get_mut(&mut bytes) = byte;
        if let Ok(knowledge) = KnowledgeBase::from_bytes(&bytes) {
            prop_assert_eq!(knowledge.check("AF offers pears. It was founded in 1990.", None).unwrap().claims.len(), 2);
        }
    }
}

#[test]
fn a_quotation_that_was_cut_short_does_not_cover_the_rest_of_a_page() {
    let page =
        format!("Corby said, \"The dam is old. Denby owns the dam.\n{}", "Eston sells lime.\n".repeat(13));
    let knowledge = grounded(&[("page.txt", &page)], "").knowledge_base;
    let found = knowledge.check("Denby owns the dam. Eston sells lime.", None).unwrap().claims;
    assert_eq!(
        found.iter().map(|it| it.verdict).collect::<Vec<_>>(),
        [Verdict::Uncertain, Verdict::Verified]
    );
}
