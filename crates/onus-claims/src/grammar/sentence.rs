//! What surrounds a sentence's clauses: labels, conditions, doubt and semicolons.

use super::main_verb::{has_verb, starts_clause};
use super::{Parser, after, after_words, asides, before, skip};
use crate::lexicon::Class;
use crate::text::{Kind, Token, Tokens, find, trim_marks};

/// Labels that say nothing about whether what follows is true.
const NEUTRAL_LABELS: [&str; 7] = ["note", "important", "warning", "summary", "answer", "fact", "update"];

/// After one of these, "but" makes an exception.
const UNIVERSAL: [&str; 9] =
    ["all", "every", "any", "everything", "anything", "everyone", "anyone", "everywhere", "nothing"];
/// Conditions that open with more than one word.
const CONDITIONS: [&[&str]; 12] = [
    &["as", "long", "as"],
    &["so", "long", "as"],
    &["subject", "to"],
    &["apart", "from"],
    &["aside", "from"],
    &["other", "than"],
    &["in", "case"],
    &["in", "the", "event"],
    &["on", "condition"],
    &["with", "the", "exception"],
    &["in", "theory"],
    &["in", "principle"],
];

impl Parser<'_> {
    pub(super) fn sentence(&mut self, tokens: &[Token]) -> Option<()> {
        if tokens.any_is(&["?"]) {
            return None;
        }
        let (outer, asides) = asides::separate(tokens);
        for token in outer.iter().filter(|token| casts_doubt(token)) {
            self.condition.push(token.text.clone());
        }
        let outer = self.without_label(trim_marks(&outer));
        for (index, part) in outer.split(|token| token.is(";")).enumerate() {
            let main = self.without_conditions(trim_marks(part))?;
            if self.clause(main).is_none() {
                if index == 0 {
                    return None;
                }
                self.limit_by(main);
            }
        }
        self.asides(&asides);
        Some(())
    }

    /// Takes off "Label:", which limits what follows it. A colon after the verb only opens a list.
    fn without_label(&mut self, tokens: &[Token]) -> Vec<Token> {
        let Some((label, [_, rest @ ..])) = find(tokens, |token| token.is(":")) else {
            return tokens.to_vec();
        };
        if matches!(label, [word] if NEUTRAL_LABELS.contains(&word.text.as_str())) {
            return rest.to_vec();
        }
        if has_verb(label) && !has_verb(rest) {
            let ends_in_noun = label.last().is_some_and(|last| last.is_content())
                && super::main_verb::split(label).is_some_and(|(_, predicate)| predicate.len() > 2);
            let is_choice = label.any_is(&["of", "either", "any"]);
            let mut sentence = label.to_vec();
            match pointer(label).filter(|_| !is_choice) {
                Some(place) => drop(sentence.splice(place, rest.iter().cloned())),
                None if ends_in_noun && !asides::hedges(rest) => self.leave_unread(rest),
                None => sentence.extend_from_slice(rest),
            }
            return sentence;
        }
        if has_verb(label) {
            return tokens.to_vec();
        }
        self.limit_by(label);
        rest.to_vec()
    }

    /// Takes off a condition at either end, so that both orders give the same statements.
    fn without_conditions<'t>(&mut self, mut tokens: &'t [Token]) -> Option<&'t [Token]> {
        if opens_condition(skip(tokens, &["only", "even"]), None) {
            let (condition, rest) = find(tokens, |token| token.is_any(&[",", "then"]))?;
            self.limit_by(condition);
            tokens = skip(skip(rest, &[","]), &["then"]);
        }
        let trailing = (1..tokens.len()).find_map(|at| {
            let (main, rest) = tokens.split_at_checked(at)?;
            let excepts = after(rest, &["but", "save", "besides"]).is_some() && main.any_is(&UNIVERSAL);
            (excepts || opens_condition(skip(rest, &["only", "even"]), main.last())).then_some(rest)
        });
        let Some(condition) = trailing else { return Some(tokens) };
        self.limit_by(condition);
        Some(trim_marks(before(tokens, condition)))
    }
}

/// Where a lead-in points at its list: "the following ports", "these three ports".
pub(crate) fn pointer(stem: &[Token]) -> Option<std::ops::Range<usize>> {
    let at = stem.iter().position(|token| token.is_any(&["following", "these"]))?;
    let start = at - usize::from(at > 0 && stem.get(at - 1)?.is("the"));
    let rest = stem.get(at + 1..)?;
    let nouns = rest.iter().take_while(|token| token.is_content());
    let length = nouns
        .clone()
        .position(|token| crate::lexicon::is_plural(&token.text))
        .map_or(nouns.count(), |last| last + 1);
    // Other words than the noun would be lost: "the following discontinued models".
    let is_simple = rest.iter().take(length).filter(|token| !token.is_number()).count() <= 1
        || rest.iter().take(length).all(|token| !token.has(Class::Privative));
    is_simple.then_some(start..at + 1 + length)
}

fn casts_doubt(token: &Token) -> bool {
    token.kind == Kind::Symbol && !token.is_any(&["/", "+", "#"])
        || token.has(Class::Doubt) && !token.is_name()
}

fn opens_condition(tokens: &[Token], previous: Option<&Token>) -> bool {
    let Some((first, rest)) = tokens.split_first() else { return false };
    match first.text.as_str() {
        _ if CONDITIONS.iter().any(|words| after_words(tokens, words).is_some()) => {
            !previous.is_some_and(Token::is_auxiliary)
        }
        _ if !first.has(Class::Conditional) => false,
        // After a comma it sets two facts side by side.
        "while" => !previous.is_some_and(|previous| previous.is(",")),
        "provided" | "providing" | "once" => starts_clause(after(rest, &["that"]).unwrap_or(rest)),
        _ => true,
    }
}
