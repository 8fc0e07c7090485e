//! Remarks in brackets.

use super::Parser;
use crate::lexicon::{Class, Classes};
use crate::phrase::{Argument, Phrase, Role};
use crate::text::Token;

pub(super) struct Aside {
    tokens: Vec<Token>,
    /// Whether nothing but a name comes before it in the sentence.
    on_subject: bool,
}

/// Splits a sentence into what is outside brackets and what is inside them.
pub(super) fn separate(tokens: &[Token]) -> (Vec<Token>, Vec<Aside>) {
    let (mut outer, mut asides) = (Vec::<Token>::with_capacity(tokens.len()), Vec::<Aside>::new());
    let mut depth = 0_usize;
    for token in tokens {
        if token.is("(") {
            if depth == 0 {
                asides.push(Aside { tokens: Vec::new(), on_subject: outer.iter().all(is_in_name) });
            }
            depth += 1;
        } else if token.is(")") {
            depth = depth.saturating_sub(1);
        } else if let Some(aside) = asides.last_mut().filter(|_| depth > 0) {
            aside.tokens.push(token.clone());
        } else if outer.last().is_some_and(Token::is_name) && token.text.starts_with(is_uncased) {
            // A name in its own script.
            asides.push(Aside { tokens: vec![token.clone()], on_subject: false });
        } else {
            outer.push(token.clone());
        }
    }
    (outer, asides)
}

fn is_in_name(token: &Token) -> bool {
    let is_title = token.text.contains('.')
        || token.text.starts_with(|first: char| first.is_ascii_digit()) && !token.is_numeric();
    is_title || token.is_name() || token.is_any(&["the", "of", ","]) || !token.text.is_ascii()
}

fn is_uncased(letter: char) -> bool {
    letter.is_alphabetic() && !letter.is_lowercase() && !letter.is_uppercase()
}

/// Whether the words may take back or narrow what they are added to.
pub(super) fn hedges(tokens: &[Token]) -> bool {
    const HEDGES: Classes = Classes::all(&[
        Class::Doubt,
        Class::Hedge,
        Class::Conditional,
        Class::Only,
        Class::Negator,
        Class::Modal,
    ]);
    !gives_old_name(tokens)
        && tokens.iter().any(|token| !token.is_name() && token.classes.meets(HEDGES) || token.is("no"))
        || matches!(tokens, [word] if word.classes.meets(HEDGES))
}

/// In "Arden (formerly Belmont)" only the name is past.
fn gives_old_name(tokens: &[Token]) -> bool {
    let [first, rest @ ..] = tokens else { return false };
    let mut name = rest.iter().skip_while(|word| word.is_any(&["known", "as", "called", "named", "the"]));
    first.is_any(&["formerly", "previously"])
        && name.next().is_some_and(Token::is_name)
        && name.all(Token::is_name)
}

impl Parser<'_> {
    pub(super) fn asides(&mut self, asides: &[Aside]) {
        let stated = self.statements.len();
        for aside in asides {
            for remark in aside.tokens.split(|token| token.is(";")).filter(|remark| !remark.is_empty()) {
                // The verbs have been read by now, so an adverb can no longer join them.
                let modifies = remark.iter().all(Token::is_adverb)
                    && !remark.iter().all(|word| word.has_any(&[Class::Filler, Class::Manner]));
                if !modifies && aside.on_subject && self.insertion(&self.topic.clone(), remark).is_some() {
                    continue;
                }
                if modifies || hedges(remark) {
                    self.limit_by(remark);
                    continue;
                }
                for statement in self.statements.iter_mut().take(stated) {
                    statement.arguments.push(Argument(Role::Aside, Phrase::verbatim(remark)));
                }
            }
        }
    }
}
