//! Tells the parts of an answer that assert nothing. Each test is of every word, so that no claim hides among them.

use super::markup::mentions_of_material;
use crate::finding::SkippedKind;
use crate::grammar;
use crate::lexicon::{Class, Classes, Verb};
use crate::terms::{self, Terms, is_light};
use crate::text::{Token, Tokens, trim_marks};

/// In words. A longer heading says something of its own.
const LONGEST_LABEL: usize = 8;

/// What the words of a heading or an offer may come from.
pub(super) struct Known<'a> {
    pub(super) question: &'a Terms,
    pub(super) in_sources: &'a dyn Fn(&Token) -> bool,
}

/// The kind of a sentence whose clauses all assert nothing, or else the tokens from its first other clause to its last.
pub(super) fn sort<'t>(tokens: &'t [Token], known: &Known<'_>) -> Result<SkippedKind, &'t [Token]> {
    let (mut kind, mut asserted, mut at) = (SkippedKind::Courtesy, None::<(usize, usize)>, 0);
    let mut in_abstention = false;
    for clause in tokens.split_inclusive(is_joint) {
        let words =
            trim_marks(clause.split_last().filter(|(last, _)| is_joint(last)).map_or(clause, |it| it.1));
        // "… do not give the price, weight or size" goes on past its comma.
        let continues = in_abstention && !has_clause(words) && !words.iter().any(Token::is_numeric);
        if continues || is_abstention(words, known) {
            kind = SkippedKind::Abstention;
            in_abstention = clause.last_is(&[","]);
        } else if !is_courtesy(words, known) && !words.iter().all(is_connective) {
            asserted =
                Some((asserted.map_or(at, |(start, _)| start), at + words.len().max(clause.len() - 1)));
            in_abstention = false;
        }
        at += clause.len();
    }
    match asserted {
        Some((start, end)) => Err(tokens.get(start..end).unwrap_or(tokens)),
        None if tokens.iter().all(|it| is_connective(it) && !it.has(Class::Pleasantry) || it.is_mark()) => {
            Err(tokens)
        }
        None => Ok(kind),
    }
}

fn is_joint(token: &Token) -> bool {
    token.is_any(&[
        ",", ";", ":", "-", "(", "but", "because", "since", "although", "though", "so", "while", "!",
    ])
}

fn is_connective(token: &Token) -> bool {
    token.has(Class::Filler) && !token.is("yes") || token.is_any(&["therefore", "thus", "and", "note"])
}

fn has_clause(tokens: &[Token]) -> bool {
    let opens = tokens.first_is(&["and", "or"]);
    tokens.iter().any(Token::is_auxiliary)
        || grammar::is_clause(tokens.get(usize::from(opens)..).unwrap_or(tokens), false)
}

fn is_courtesy(tokens: &[Token], known: &Known<'_>) -> bool {
    let is_polite = |token: &Token| {
        let word = token.text.split('\'').next().unwrap_or_default();
        let polite = Classes::all(&[Class::Polite, Class::Pleasantry, Class::Article, Class::Be]);
        token.is_mark()
            || Classes::of(word).meets(polite)
            || token.is_any(&["to", "if", "for", "or", "and", "of", "in"])
    };
    if let [greeting, titles @ .., name] = tokens
        && greeting.is_any(&["hi", "hello", "hey", "dear"])
        && titles.iter().all(|it| it.has(Class::Title))
        && !name.is_numeric()
    {
        return true;
    }
    // "Let me know if you have questions about refunds."
    let (opening, topic) =
        crate::text::find(tokens, |token| token.is_any(&["about", "regarding"])).unwrap_or((tokens, &[]));
    let is_offer = opening.first_is(&["if"]);
    let has_cue = is_offer || opening.iter().any(|token| Classes::of(&token.text).has(Class::Pleasantry));
    let is_whom_to_ask = |token: &Token| {
        token.is_any(&["support", "team"])
            && opening.any_is(&["contact", "reach"])
            && !opening.iter().any(|it| it.is_any(&["no", "free", "always"]) || it.has(Class::Modal))
    };
    let is_about_asked = |token: &Token| {
        is_polite(token) || is_whom_to_ask(token) || is_offer_of(opening) && known.is_asked(token)
    };
    // "It is free" has only polite words.
    let predicates =
        opening.windows(2).any(|pair| matches!(pair, [be, free] if be.has(Class::Be) && free.is("free")));
    has_cue
        && !predicates
        && opening.iter().all(is_about_asked)
        && (topic.is_empty() || is_label(topic, known))
}

fn is_offer_of(tokens: &[Token]) -> bool {
    tokens.any_is(&["help", "helps", "assist"]) && !tokens.iter().any(Token::is_number)
}

/// "The documents do not say", "I could not find", "There is no mention of".
fn is_abstention(tokens: &[Token], known: &Known<'_>) -> bool {
    const TELLING: [&str; 22] = [
        "say",
        "mention",
        "provide",
        "contain",
        "specify",
        "state",
        "include",
        "give",
        "cover",
        "address",
        "answer",
        "find",
        "determine",
        "know",
        "tell",
        "discuss",
        "explain",
        "indicate",
        "offer",
        "confirm",
        "list",
        "see",
    ];
    let denies =
        |token: &Token| token.is_any(&["not", "no", "none", "unable", "nothing", "neither", "insufficient"]);
    let Some((subject, [_, rest @ ..])) = crate::text::find(tokens, denies) else { return false };
    let is_about_telling = |token: &Token| {
        token.is_any(&["information", "mention", "details", "answer", "data", "context", "question"])
    };
    let tells = |token: &Token| TELLING.contains(&Verb::of(&token.text).lemma.as_str());
    let near = rest.get(..rest.len().min(5)).unwrap_or(rest);
    let names_material = !mentions_of_material(tokens).is_empty();
    let is_teller = |token: &Token| {
        is_light(token)
            || !token.is_content()
            || token.is_number() && names_material
            || token.has(Class::Pleasantry)
    };
    let is_speaker = subject.iter().any(|token| token.text.starts_with("i'") || token.is("i"));
    let is_of_sources = is_speaker || !mentions_of_material(subject).is_empty();
    let is_refusal = near.any_is(&["offer", "provide", "give", "include", "cover"]);
    let opens = subject.iter().all(|it| is_teller(it) || it.text.starts_with("i'"))
        && (is_of_sources && near.iter().any(tells) && !(is_speaker && is_refusal)
            || near.iter().any(is_about_telling)
                && (is_of_sources || names_material || near.iter().any(tells))
            || names_material && near.iter().any(|it| tells(it) || it.is("clear")));
    // "The price is not given in the sources."
    let is_passive = names_material
        && subject.last().is_some_and(Token::is_auxiliary)
        && !has_clause(subject.get(..subject.len() - 1).unwrap_or(subject))
        && near
            .iter()
            .take(3)
            .any(|it| tells(it) && Verb::of(&it.text).form.may_be_participle() || it.is("available"));
    let adds = rest.iter().enumerate().any(|(at, token)| {
        token.is_any(&["and", "as", "which", "yet"]) && has_clause(rest.get(at + 1..).unwrap_or_default())
            || token.is_any(&["your", "that"])
                && rest.get(at + 1).is_some_and(|next| !known.is_asked(next) && next.is("your"))
    });
    let has_own_figure = tokens.iter().any(|it| it.is_numeric() && it.text.len() > 1 && !known.is_asked(it));
    (opens || is_passive) && !adds && !has_own_figure
}

/// A question to the reader. "Did you know that …?" tells something, and so may one about others that stands alone.
pub(super) fn is_question(tokens: &[Token], known: &Known<'_>, is_alone: bool) -> bool {
    let asks = |token: &Token| token.is_auxiliary() || crate::question::opens_question(token);
    let tells = tokens.any_is(&["aware", "realize", "realise", "because", "since"])
        || tokens.windows(2).any(|pair| matches!(pair, [you, know] if you.text == "you" && know.is("know")))
        || tokens.iter().skip(2).any(|token| token.is("that"))
            && tokens.iter().skip(3).any(Token::is_auxiliary)
        || tokens.iter().any(|token| token.text.contains(char::is_numeric) && !known.is_asked(token));
    let is_personal =
        tokens.iter().any(|token| ["you", "your", "i", "we", "else"].contains(&token.text.as_str()));
    let is_open = tokens.first().is_some_and(crate::question::opens_question);
    let is_idle = tokens.first().is_some_and(asks)
        || is_courtesy(tokens, known)
        || is_label(tokens, known) && is_personal;
    tokens.last_is(&["?"]) && is_idle && !tells && (is_personal || is_open || !is_alone)
}

/// A heading or a label that only names a topic. "Free for all users" and "Unlimited storage" say more.
pub(super) fn is_label(tokens: &[Token], known: &Known<'_>) -> bool {
    let mut words: Vec<_> = tokens.iter().filter(|token| !token.is_mark()).collect();
    let is_counted = matches!(words.as_slice(), [step, number, ..] if is_light(step) && number.is_number());
    words.drain(..if is_counted { 2 } else { 0 });
    let says_more = |token: &&Token| {
        let word = Classes::of(&token.text);
        let limits =
            Classes::all(&[Class::Negator, Class::Quantifier, Class::Only, Class::Refusal, Class::Modal]);
        (token.is_numeric() || word.meets(limits) && !token.is("other") || word.has(Class::Be))
            && !known.is_asked(token)
    };
    let is_topic = |token: &&Token| {
        let is_quality = token.text.starts_with("un") || Verb::of(&token.text).form.may_be_participle();
        known.is_asked(token)
            || !is_quality
                && ((known.in_sources)(token)
                    || words.len() == 1
                    || crate::lexicon::is_abstract_noun(&token.text))
    };
    let is_clause = grammar::subject_and_predicate(trim_marks(tokens))
        .is_some_and(|(_, predicate)| predicate.len() > 1)
        && !tokens.first().is_some_and(crate::question::opens_question);
    // "Basic with backups" says that it has them, and "Working with backups" does not.
    let has_part = matches!(words.as_slice(), [thing, with, _, ..]
        if with.is("with") && !is_light(thing) && !thing.text.ends_with("ing"));
    let is_clause = is_clause || has_part;
    words.len() <= LONGEST_LABEL && !words.iter().any(says_more) && !is_clause && words.iter().all(is_topic)
}

/// A lead-in that only says what is coming: "Here is how to reset it:".
pub(super) fn announces(tokens: &[Token], known: &Known<'_>) -> bool {
    let points =
        |token: &Token| token.is_any(&["here", "following", "follows", "these", "below", "steps", "after"]);
    let is_count = |at: usize| {
        tokens
            .get(at + 1)
            .is_some_and(|next| is_light(next) || next.text.starts_with("word") || known.is_asked(next))
    };
    let is_idle = |(at, token): (usize, &Token)| {
        let is_polite =
            token.has_any(&[Class::Pleasantry, Class::Polite]) && !token.is_any(&["not", "no", "free"]);
        !token.has(Class::Negator)
            && (known.is_asked(token)
                || is_polite
                || points(token)
                || token.is_any(&["words", "concise", "short", "less", "overview"])
                || token.is_number() && is_count(at))
    };
    // "Here is a summary of the report on Alder" may name a subject of the sources, and say nothing of it.
    let is_subject =
        |token: &Token| !token.is_numeric() && !token.has(Class::Negator) && (known.in_sources)(token);
    let is_presented = matches!(tokens, [here, _, rest @ ..] if here.is("here")
        && !rest.iter().any(|token| token.is_any(&[",", "that", "why", "which"]) || token.is_auxiliary()))
        && tokens.iter().enumerate().all(|it| is_idle(it) || is_subject(it.1));
    tokens.iter().enumerate().all(is_idle)
        && tokens.iter().any(|it| points(it) || it.is_any(&["how", "answer", "summary"]))
        || is_presented
}

impl Known<'_> {
    /// Whether a word adds nothing to the question.
    fn is_asked(&self, token: &Token) -> bool {
        let says_more =
            Classes::all(&[Class::Negator, Class::Only, Class::Modal, Class::Be, Class::Quantifier]);
        let terms = terms::of_token(token);
        is_light(token)
            || token.is_any(&["can", "could", "is", "are", "some", "several", "few", "how"])
            || !Classes::of(&token.text).meets(says_more)
                && terms.iter().all(|term| self.question.contains(term))
    }
}
