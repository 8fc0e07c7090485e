//! Any source grounds and any text is judged, with the same findings from the stored knowledge base,
//! and no claim is VERIFIED without a citation.
//!
//! An input is a source, a line of `====`, and a text. With no such line it is both.

#![no_main]

use onus_claims::{Format, KnowledgeBase, Source, Verdict, Vocabulary, ground};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (source, text) = input.split_once("\n====\n").unwrap_or((input, input));
    let format = match source.as_bytes() {
        [b'#', ..] => Format::Markdown,
        [b'{', ..] => Format::Record,
        _ if source.starts_with("subject") || source.starts_with("sku") => Format::Table,
        _ => Format::Text,
    };
    let source = Source { name: "source".to_owned(), format, text: source.to_owned() };
    let Ok(grounding) = ground(&[source], &Vocabulary::default()) else { return };
    let Ok(findings) = grounding.knowledge_base.check(text, None) else { return };
    for finding in &findings.claims {
        let verified = finding.verdict == Verdict::Verified;
        assert_eq!(verified, finding.demotion_reason.is_none(), "{finding:?}");
        assert!(!verified || !finding.sources.is_empty(), "{finding:?}");
    }
    // An audit replays from these bytes.
    let stored = KnowledgeBase::from_bytes(&grounding.knowledge_base.to_bytes()).unwrap();
    assert_eq!(stored.check(text, None).unwrap(), findings);
});
