//! The words that deny something.

use crate::lexicon::Class;
use crate::text::{Kind, Token};

pub(super) fn refuses(token: &Token) -> bool {
    denies(token)
        || token.has(Class::Refusal) && !token.is_any(&["free", "only"])
        || token.text.starts_with("un")
            && token.text.len() > 6
            && token.kind == Kind::Word
            && token.is_content()
}

pub(super) fn denies(token: &Token) -> bool {
    token.has(Class::Negator)
        || token.is_any(&["no", "none", "neither", "nor", "without", "nobody", "nothing"])
}
