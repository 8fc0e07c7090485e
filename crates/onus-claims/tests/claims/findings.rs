//! What a finding says besides its verdict, and what a vocabulary adds.

use onus_claims::{CheckError, DemotionReason, Finding, KnowledgeBase, MAX_CLAIMS, Verdict, Vocabulary};

use crate::grounded;

const GUIDE: &str = "# Growers\n\nAlder Farm grows the Bramley and Cox varieties.\nIt does not grow pears.\n\
                     Birch Farm grows Gala. Birch Farm adjoins Alder Farm.\nAlder Farm is organic. Alder Farm is not organic.\n";
const TABLE: &str = "subject,relation,object\nAlder Farm,located in,Malmö\nBirch Farm,located in,Lund\n";
const VOCABULARY: &str = r#"
[entities]
cox = { aliases = ["Cox's Orange Pippin", "the old pippin"] }

[relations]
grows = { phrasings = ["cultivates", "is a grower of"] }
adjoins = { symmetric = true }
"located in" = { phrasings = ["based in"], single_valued = true }
"#;

fn orchard() -> KnowledgeBase {
    grounded(&[("guide.md", GUIDE), ("farms.csv", TABLE)], VOCABULARY).knowledge_base
}

fn finding(claim: &str) -> Finding {
    let [finding] = orchard().check(claim, None).unwrap().claims.try_into().unwrap();
    finding
}

fn places(finding: &Finding) -> Vec<(&str, u32)> {
    finding.sources.iter().map(|source| (source.file.as_str(), source.line)).collect()
}

#[test]
fn a_verified_claim_cites_each_place_that_it_rests_on() {
    let found = finding("Alder Farm, which is based in Malmo, cultivates Cox's Orange Pippin.");
    assert_eq!((found.verdict, found.endpoints_asserted), (Verdict::Verified, true));
    assert_eq!(found.endpoints, ["alder farm", "malmö", "cox"]);
    assert_eq!(places(&found), [("guide.md", 3), ("farms.csv", 2)]);
    let relations: Vec<_> = found.links.unwrap().into_iter().map(|link| link.relation).collect();
    assert_eq!(relations, ["located in", "grows"]);
}

#[test]
fn every_phrasing_of_a_relation_verifies() {
    for claim in [
        "Birch Farm is a grower of Gala.",
        "Gala is cultivated by Birch Farm.",
        "Alder Farm adjoins Birch Farm.",
    ] {
        assert_eq!(finding(claim).verdict, Verdict::Verified, "{claim}");
    }
}

#[test]
fn a_second_value_of_a_single_valued_relation_is_contradicted() {
    let found = finding("Alder Farm is based in Lund.");
    assert_eq!(found.demotion_reason, Some(DemotionReason::Contradicted));
    assert_eq!(places(&found), [("farms.csv", 2)]);
}

#[test]
fn sources_that_disagree_are_both_cited() {
    let found = finding("Alder Farm is organic.");
    assert_eq!(found.demotion_reason, Some(DemotionReason::SourcesConflict));
    assert_eq!(found.sources.len(), 2);
}

#[test]
fn a_demoted_claim_says_which_words_are_unaccounted_for() {
    assert_eq!(finding("Birch Farm grows Gala under glass.").unaccounted, ["glass"]);
    assert_eq!(finding("Birch Farm grows Discovery.").unaccounted, ["Discovery"]);
}

#[test]
fn a_claim_that_is_not_parsed_has_every_entity_that_it_names_as_an_endpoint() {
    let found = finding("Gala, at Alder Farm, why not?");
    assert_eq!((found.demotion_reason, found.links), (Some(DemotionReason::ClaimUnparsed), None));
    assert_eq!(found.endpoints, ["gala", "alder farm"]);
}

#[test]
fn a_contrast_adds_no_endpoint_and_falls_if_the_sources_say_the_same_of_it() {
    let found = finding("Unlike Alder Farm, Birch Farm grows Gala.");
    assert_eq!(found.verdict, Verdict::Verified);
    assert_eq!(found.endpoints, ["birch farm", "gala"]);
    assert_eq!(finding("Unlike Birch Farm, Alder Farm grows Gala.").verdict, Verdict::Contested);
}

#[test]
fn a_masked_claim_is_not_verified_by_a_source_with_the_same_mask() {
    let text = "Alder Farm uses [masked:email].";
    let found = grounded(&[("a.txt", text)], "").knowledge_base.check(text, None).unwrap().claims;
    assert_eq!(found[0].demotion_reason, Some(DemotionReason::ClaimMasked));
}

#[test]
fn text_is_split_by_line_and_then_by_sentence() {
    let found =
        orchard().check("- Dr. Lund paid 2.5 euros. It rained\r\n\n---\n2. No stop", None).unwrap().claims;
    let claims: Vec<_> = found.iter().map(|finding| finding.claim.as_str()).collect();
    assert_eq!(claims, ["Dr. Lund paid 2.5 euros.", "It rained", "No stop"]);
}

#[test]
fn one_claim_past_the_limit_is_an_error() {
    let text = "Birch Farm grows Gala.\n".repeat(MAX_CLAIMS);
    assert_eq!(orchard().check(&*text, None).unwrap().claims.len(), MAX_CLAIMS);
    assert!(matches!(orchard().check(&*(text + "And more."), None), Err(CheckError::TooManyClaims)));
}

#[test]
fn names_and_relations_have_one_canonical_form() {
    let knowledge = orchard();
    assert_eq!(knowledge.entity("COX'S ORANGE PIPPIN").as_deref(), Some("cox"));
    assert_eq!(knowledge.entity("malmo").as_deref(), Some("malmö"));
    assert_eq!(knowledge.entity("Cedar Farm"), None);
    assert_eq!(knowledge.relation("is cultivated by").as_deref(), Some("grows"));
    assert_eq!(knowledge.relation("sells"), None);
}

#[test]
fn the_facts_of_an_entity_are_listed_with_their_places() {
    let facts: Vec<_> = orchard().facts(Some("gala")).iter().map(ToString::to_string).collect();
    assert_eq!(facts, ["guide.md:5: birch farm | grow | gala"]);
    assert!(orchard().facts(Some("Cedar Farm")).is_empty());
}

#[test]
fn a_faulty_vocabulary_is_refused_with_its_line_and_cause() {
    for (text, message) in [
        ("[entities]\ncox = { alias = [] }", "line 2: unknown field `alias`, expected `aliases`"),
        (
            "[entities]\ncox = {}\ngala = { aliases = [\"COX\"] }",
            "line 3: \"COX\" already names the entity \"cox\"",
        ),
        (
            "[relations]\ngrows = {}\nsells = { phrasings = [\"grew\"] }",
            "line 3: \"grew\" is already a phrasing of \"grows\"",
        ),
        (
            "\u{feff}[relations]\r\n\"?\" = {}",
            "line 2: \"?\" cannot be read as a relation between two things",
        ),
    ] {
        assert_eq!(Vocabulary::parse(text).unwrap_err().to_string(), message);
    }
}
