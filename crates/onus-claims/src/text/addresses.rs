//! Web addresses.

/// Each web address in a text, without its scheme or the punctuation around it.
pub(crate) fn addresses(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| character.is_whitespace() || "<>()[]\"'`|*".contains(character));
    words.filter_map(|word| {
        let address =
            word.split_once("://").map(|(_, rest)| rest).or(word.starts_with("www.").then_some(word))?;
        Some(address.trim_start_matches("www.").trim_end_matches(['.', ',', ';', ':', '!', '?', '/']))
    })
}
