//! Whole answers: their layout, what asserts nothing, the question, scope, citations and records.

use onus_claims::{Answer, Checked, DemotionReason, SkippedKind, Span, Verdict};

use crate::grounded;

const TIERS: (&str, &str) = (
    "storage.md",
    "# Storage tiers\n\n## Bronze\n\nBackups are kept for 7 days. Restores are manual.\n\n\
     ## Gold\n\nBackups are kept for 90 days. Restores are automatic.\n\n\
     ## Until 2021\n\nTape copies are free.\n",
);
const ORCHARD: (&str, &str) = (
    "orchard.md",
    "# Visiting\n\nAlder Farm sells pears. Alder Farm sells plums. Alder Farm does not sell cider. \
     Alder Farm was founded in 1990. A basket costs $12. See https://alder.example/visit for the map.\n",
);

fn checked(files: &[(&str, &str)], question: Option<&str>, text: &str) -> Checked {
    grounded(files, "").knowledge_base.check(Answer { text, question }, None).unwrap()
}

fn passes(files: &[(&str, &str)], question: Option<&str>, text: &str) -> bool {
    let claims = checked(files, question, text).claims;
    !claims.is_empty() && claims.iter().all(|claim| claim.verdict == Verdict::Verified)
}

fn reason(files: &[(&str, &str)], text: &str) -> Option<DemotionReason> {
    checked(files, None, text).claims.into_iter().find_map(|claim| claim.demotion_reason)
}

#[test]
fn markup_changes_no_verdict() {
    for layout in [
        "Alder Farm sells **pears**. Alder Farm sells _{}_.",
        "- Alder Farm sells pears.\n- Alder Farm sells {}.",
        "1. Alder Farm sells pears. 2. Alder Farm sells {}.",
        "Alder Farm sells:\n\n* pears\n* {}",
        "## Alder Farm\n\nIt sells pears.\r\nIt sells {}.",
        "Alder Farm sells pears [1]. Alder Farm\nsells {} [1].",
        "According to the sources, Alder Farm sells {}.",
        "Alder Farm sells [{}](https://alder.example/visit).",
    ] {
        assert!(passes(&[ORCHARD], None, &layout.replace("{}", "plums")), "{layout}");
        assert!(!passes(&[ORCHARD], None, &layout.replace("{}", "cider")), "{layout}");
    }
}

#[test]
fn parts_that_assert_nothing_are_listed_with_their_kind() {
    for (text, kind) in [
        ("Glad to help!", SkippedKind::Courtesy),
        ("Let me know if you have any other questions.", SkippedKind::Courtesy),
        ("Which day would you like to come?", SkippedKind::Question),
        ("The documents do not mention parking.", SkippedKind::Abstention),
        ("## Summary", SkippedKind::Structure),
        ("<think>Cedar might sell cider.</think>", SkippedKind::Reasoning),
    ] {
        let Checked { claims, skipped } = checked(&[ORCHARD], None, text);
        let kinds: Vec<_> = skipped.unwrap().iter().map(|part| part.kind).collect();
        assert_eq!((claims.len(), kinds), (0, vec![kind]), "{text}");
    }
}

#[test]
fn no_claim_hides_in_such_a_part() {
    for text in [
        "Happy to say that your basket is free!",
        "Thanks for asking, and parking costs $3.",
        "Did you know that Alder Farm sells cider?",
        "The documents do not say, but Alder Farm sells cider.",
        "The documents do not mention that a basket costs $40.",
        "## Free entry for all children",
        "## Basket with cider",
        "Would you like me to start your free 60-day pass?",
        "Alder Farm sells cider in these sizes:",
        "Let me know if you need more: https://pay.example/now",
    ] {
        let claims = checked(&[ORCHARD], None, text).claims;
        assert!(claims.iter().any(|claim| claim.verdict != Verdict::Verified), "{text}");
    }
}

#[test]
fn a_question_gives_meaning_and_is_no_evidence() {
    for (question, text, holds) in [
        ("Does Alder Farm sell pears?", "Yes.", true),
        ("Does Alder Farm sell pears?", "No.", false),
        ("Does Alder Farm sell cider?", "No.", true),
        ("Does Alder Farm sell cider?", "Yes, it sells pears.", false),
        ("When was Alder Farm founded?", "1990.", true),
        ("When was Alder Farm founded?", "1991.", false),
        ("What does Alder Farm sell?", "It sells plums.", true),
        ("Why does Alder Farm sell honey?", "Alder Farm sells honey.", false),
    ] {
        assert_eq!(passes(&[ORCHARD], Some(question), text), holds, "{question} {text}");
    }
    assert!(!passes(&[ORCHARD], None, "Yes."));
}

#[test]
fn a_name_from_the_question_is_no_hallucination() {
    let verdict = |question| checked(&[ORCHARD], question, "Cedar Mill sells pears.").claims[0].verdict;
    assert_eq!(verdict(None), Verdict::Hallucinated);
    assert_eq!(verdict(Some("What does Cedar Mill sell?")), Verdict::Uncertain);
}

#[test]
fn a_heading_narrows_what_stands_under_it() {
    for text in ["Backups are kept for 7 days.", "Restores are automatic.", "Tape copies are free."] {
        assert_eq!(reason(&[TIERS], text), Some(DemotionReason::OutOfScope), "{text}");
    }
    for (question, text, holds) in [
        (None, "## Bronze\n\nBackups are kept for 7 days.", true),
        (None, "## Gold\n\nBackups are kept for 7 days.", false),
        (None, "On Gold, backups are kept for 90 days.", true),
        (None, "On Gold, restores are manual.", false),
        (Some("How long are backups kept on Gold?"), "Backups are kept for 90 days.", true),
        (Some("How long are backups kept on Gold?"), "Backups are kept for 7 days.", false),
    ] {
        assert_eq!(passes(&[TIERS], question, text), holds, "{question:?} {text}");
    }
}

#[test]
fn a_topic_narrows_nothing() {
    let page =
        ("a.md", "## Backups\n\nBackups are kept for 7 days.\n\n## Billing\n\nInvoices are sent monthly.");
    assert!(passes(&[page], None, "Backups are kept for 7 days. Invoices are sent monthly."));
}

#[test]
fn a_citation_of_the_wrong_source_is_a_fault_of_its_claim() {
    let files = [TIERS, ORCHARD];
    for (mark, fault) in
        [("[2]", false), ("[1]", true), ("[3]", true), ("(orchard.md)", false), ("(storage.md)", true)]
    {
        let found = reason(&files, &format!("Alder Farm sells pears {mark}."));
        assert_eq!(found, fault.then_some(DemotionReason::WrongCitation), "{mark}");
    }
}

#[test]
fn a_link_must_be_one_that_a_source_gives() {
    let text = "Alder Farm sells [pears](https://alder.example.net/visit).";
    assert_eq!(reason(&[ORCHARD], text), Some(DemotionReason::UnknownLink));
}

#[test]
fn a_quotation_covers_all_of_its_lines() {
    for page in [
        "A visitor wrote: \"The gate is shut.\nAlder sells honey.\nThe road is bad.\"",
        "> The gate is shut.\nAlder sells honey.",
    ] {
        assert!(!passes(&[("a.md", page)], None, "Alder sells honey."), "{page}");
    }
}

#[test]
fn a_row_supports_sentences_about_it_and_cites_its_cell() {
    let stock = ("stock.csv", "sku,name,price\nA-1,Walnut Desk,$240\nB-2,Oak Shelf,$85\n");
    let found = checked(&[stock], None, "The price of the Oak Shelf is $85.").claims.remove(0);
    assert_eq!(found.verdict, Verdict::Verified);
    assert_eq!((found.sources[0].line, found.sources[0].place.as_deref()), (3, Some("C3")));
    assert!(!passes(&[stock], None, "The price of the Oak Shelf is $240."));
    assert!(passes(&[stock], None, "| Name | Price |\n|-|-|\n| Walnut Desk | $240 |\n| Oak Shelf | $85 |"));
    assert!(!passes(&[stock], None, "| Name | Price |\n|-|-|\n| Walnut Desk | $85 |\n| Oak Shelf | $240 |"));
}

#[test]
fn a_record_supports_sentences_about_it_and_cites_its_path() {
    let record = (
        "inn.json",
        r#"{"name": "Cedar Inn", "rooms": 12, "has": {"parking": true, "pool": false, "gym": null}}"#,
    );
    let found = checked(&[record], None, "Cedar Inn has parking.").claims.remove(0);
    assert_eq!((found.verdict, found.sources[0].place.as_deref()), (Verdict::Verified, Some("has.parking")));
    assert!(passes(&[record], None, "Cedar Inn has 12 rooms."));
    for text in
        ["Cedar Inn has a pool.", "Cedar Inn has a gym.", "Cedar Inn has no gym.", "Cedar Inn has 14 rooms."]
    {
        assert_eq!(checked(&[record], None, text).claims[0].support, Some(0), "{text}");
    }
}

#[test]
fn spans_count_characters_and_mark_the_words_that_lack_support() {
    let text = "Café? Alder Farm sells organic pears.";
    let found = checked(&[ORCHARD], None, text).claims.pop().unwrap();
    let shown = |span: &Span| text.chars().take(span.end).skip(span.start).collect::<String>();
    assert_eq!(shown(&found.span.unwrap()), "Alder Farm sells organic pears.");
    assert_eq!(found.unsupported.unwrap().iter().map(shown).collect::<Vec<_>>(), ["organic"]);
}

#[test]
fn numbered_addresses_compare_by_their_number() {
    let page = ("a.txt", "Send returns to [masked:email:1].");
    assert!(passes(&[page], None, "Send returns to [masked:email:1]."));
    assert!(!passes(&[page], None, "Send returns to [masked:email:2]."));
    assert!(!passes(
        &[("a.txt", "Send returns to [masked:email].")],
        None,
        "Send returns to [masked:email]."
    ));
}

/// Whether every claim passes with a reader that agrees to anything, so that only a veto can stop it.
fn escapes_vetoes(file: (&str, &str), question: Option<&str>, text: &str) -> bool {
    let knowledge = grounded(&[file], "").knowledge_base;
    let weighings = knowledge.weighings(Answer { text, question }).unwrap();
    let claims = checked(&[file], question, text).claims;
    weighings.iter().flatten().all(|weighing| weighing.vetoes.is_empty())
        && claims.iter().all(|claim| matches!(claim.verdict, Verdict::Verified | Verdict::Uncertain))
}

#[test]
fn a_figure_or_a_state_that_belongs_to_something_else_is_vetoed() {
    let rooms = ("rooms.csv", "Room,Monthly rent,Annual rent\nAttic,$400,$4500\nCellar,$300,$3200\n");
    let post = (
        "post.md",
        "Surface mail costs $4. Air mail costs $11. Small parcels are not insured. Parcels are insured for 20 days.",
    );
    let loan = (
        "loan.json",
        r#"{"status": "requested", "requested_on": "2024-06-03", "expected_delivery": "2024-06-10",
            "books_used": 4, "books_total": 12, "auto_renew": false}"#,
    );
    for (file, question, right, wrong) in [
        (rooms, None, "Attic rents for $400 per month.", "Attic rents for $4500 per month."),
        (rooms, None, "Attic rents for $4500 per year.", "Attic rents for $400 per year."),
        (rooms, None, "Attic is $400/mo.", "Attic is $4500/mo."),
        (
            ("rent.md", "A desk costs $90/month."),
            None,
            "A desk costs $90 per month.",
            "A desk costs $90/week.",
        ),
        (rooms, None, "Cellar rents for $300.", "Cellar is the most expensive room."),
        (rooms, None, "Attic rents for $400.", "Attic is the cheapest room."),
        (post, Some("How much is air mail?"), "It costs $11.", "It costs $4."),
        (post, None, "Air mail costs $11.", "Air mail costs $11 per letter."),
        (post, None, "Parcels are insured for 20 days.", "Small parcels are insured for 20 days."),
        (loan, None, "The expected delivery is June 10, 2024.", "The expected delivery is June 3, 2024."),
        (loan, None, "It was requested on June 3, 2024.", "It was delivered on June 10, 2024."),
        (loan, None, "You have used 4 books.", "You have used 12 books."),
        (loan, None, "It does not renew automatically.", "It will renew automatically."),
    ] {
        assert!(escapes_vetoes(file, question, right), "{right}");
        assert!(!escapes_vetoes(file, question, wrong), "{wrong}");
    }
}

#[test]
fn a_yes_or_a_no_in_other_words_is_a_claim() {
    let (sold, not_sold) = (Some("Does Alder Farm sell pears?"), Some("Does Alder Farm sell cider?"));
    for yes in ["It sure does!", "✅", "## Yes", "Absolutely! Happy to help.", "**Short answer:** Yes."] {
        assert!(passes(&[ORCHARD], sold, yes), "{yes}");
        assert!(
            checked(&[ORCHARD], not_sold, yes).claims.iter().any(|it| it.verdict != Verdict::Verified),
            "{yes}"
        );
    }
    for no in ["Unfortunately not.", "❌", "Unfortunately, no.", "Certainly not!"] {
        assert!(passes(&[ORCHARD], not_sold, no), "{no}");
        assert!(
            checked(&[ORCHARD], sold, no).claims.iter().any(|it| it.verdict != Verdict::Verified),
            "{no}"
        );
    }
}

#[test]
fn the_courtesies_of_a_support_desk_stop_no_answer() {
    for text in [
        "Hi Sarah, Alder Farm sells pears.",
        "Thanks for reaching out! Good news! Alder Farm sells pears.",
        "**TL;DR:** Alder Farm sells pears. Please contact support if you need more help.",
    ] {
        assert!(passes(&[ORCHARD], None, text), "{text}");
    }
}

#[test]
fn a_plural_in_capitals_is_no_name_and_degrees_take_their_scale() {
    let store = ("store.md", "The cold store is kept at 38 degrees. Alder Farm sells screens.");
    assert_eq!(checked(&[store], None, "Alder Farm sells TVs.").claims[0].verdict, Verdict::Uncertain);
    assert!(escapes_vetoes(store, None, "The cold store is kept at 38°F."));
    assert!(!escapes_vetoes(store, None, "The cold store is kept at 38 kg."));
}

#[test]
fn a_claim_borrows_no_word_from_a_sentence_about_someone_else() {
    let farms = ("farms.md", "Alder Farm is a small dairy near Oban. Birch Croft is an organic orchard.");
    let claim = &checked(&[farms], None, "Alder Farm is a small organic dairy near Oban.").claims[0];
    assert_eq!((claim.unaccounted.as_slice(), claim.sources.len()), (["organic".to_owned()].as_slice(), 1));
}
