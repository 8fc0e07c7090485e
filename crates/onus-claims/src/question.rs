//! Reads a short reply with the question that it answers: "Does it fold?", "Yes." is "It does fold."

use crate::grammar;
use crate::lexicon::{Class, Form, Verb};
use crate::passage::Value;
use crate::text::{Case, Token, Tokens, capitalised, find, skip, spelled, tokenize, trim_marks};

const QUESTION_WORDS: [&str; 8] = ["what", "which", "who", "whom", "when", "where", "why", "how"];

/// A reply that opens with yes or no: which, and what follows it, less an echo such as "it does".
pub(crate) fn yes_or_no(reply: &str) -> Option<(bool, &str)> {
    let reply = reply.strip_prefix("A: ").unwrap_or(reply);
    let (word, rest) = reply.split_at(reply.find(|it: char| !it.is_alphabetic()).unwrap_or(reply.len()));
    let is_yes = match word.to_lowercase().as_str() {
        "yes" | "yep" | "yeah" | "correct" => true,
        "no" | "nope" => false,
        _ => return None,
    };
    let is_set_off =
        rest.is_empty() || rest.trim_start().starts_with([',', '.', '!', ':', ';', '-', '–', '—']);
    let rest = rest.trim_start_matches(|it: char| it.is_whitespace() || ",.!:;-–—".contains(it));
    let tokens = tokenize(rest, Case::Ignored);
    let echoes =
        |token: &Token| token.is_auxiliary() || token.is_mark() || is_pronoun(token) || token.is("not");
    let is_echo = tokens.iter().all(echoes) && tokens.iter().all(|token| !token.is("not") || !is_yes);
    is_set_off.then_some((is_yes, if is_echo { "" } else { rest }))
}

/// A yes or a no in other words: "You sure can!", "Unfortunately not.", "✅". "Of course!" may be mere good will, and
/// counts only where the answer says `nothing_else`.
pub(crate) fn assent(reply: &str, nothing_else: bool) -> Option<bool> {
    match Value::of(reply.trim_end_matches(['.', '!'])) {
        Value::Yes => return Some(true),
        Value::No => return Some(false),
        _ => {}
    }
    let tokens = tokenize(reply, Case::Ignored);
    let denies = |token: &Token| token.is_any(&["not", "no"]);
    let affirms = |token: &Token| token.is_any(&["sure", "course", "absolutely", "certainly", "definitely"]);
    let is_plain = |token: &Token| token.is_auxiliary() || token.is("yes") || denies(token);
    let is_idle = |token: &Token| {
        token.is_mark() && !token.is("?")
            || is_pronoun(token)
            || token.is_any(&["of", "thing", "at", "all", "unfortunately", "sadly", "sorry", "afraid", "i'm"])
    };
    let is_no = tokens.iter().any(denies);
    let is_doubt = is_no && tokens.any_is(&["sure"]);
    let is_said = tokens.iter().any(|it| denies(it) || affirms(it) || it.is("yes"))
        && (nothing_else || tokens.iter().any(is_plain));
    (is_said && !is_doubt && tokens.iter().all(|it| is_plain(it) || affirms(it) || is_idle(it)))
        .then_some(!is_no)
}

/// What a reply of yes or no says as a whole, where what follows it only completes the question: "Yes, as CSV."
pub(crate) fn answered(question: &str, reply: &str) -> Option<String> {
    let (is_yes, rest) = yes_or_no(reply).filter(|(_, rest)| !is_sentence(rest))?;
    let stated = polar(question, is_yes)?;
    Some(if rest.is_empty() { format!("{stated}.") } else { format!("{stated} {rest}") })
}

/// A question that yes or no answers, as the statement that the answer makes.
pub(crate) fn polar(question: &str, is_yes: bool) -> Option<String> {
    let (text, tokens) = last_sentence(question)?;
    let (auxiliary, rest) = tokens.split_first().filter(|(first, _)| first.is_auxiliary())?;
    let rest = skip(rest, &["not"]);
    Some(capitalised(&statement(text, auxiliary, rest, is_yes)?))
}

/// A value alone, as the statement that it makes in reply to an open question.
pub(crate) fn with_value(question: &str, value: &str) -> Option<String> {
    let (text, tokens) = last_sentence(question)?;
    let (asking, rest) = tokens.split_first().filter(|(first, _)| opens_question(first))?;
    let value = value.trim_end_matches(['.', '!']);
    let stated = match find(rest, Token::is_auxiliary) {
        Some((counted, [auxiliary, rest @ ..])) if !starts_with_verb(rest) => {
            let things =
                counted.split_first().filter(|(many, _)| many.is("many")).map(|(_, it)| spelled(text, it));
            let things = things.filter(|things| !value.contains(things)).unwrap_or_default();
            let is_bare = !tokenize(value, Case::Ignored).first()?.has(Class::Preposition);
            let within = if is_bare && matches!(&*asking.text, "when" | "where") { "in " } else { "" };
            format!("{} {within}{value} {things}", statement(text, auxiliary, rest, true)?)
        }
        _ => format!("{value} {}", spelled(text, rest.get(rest.iter().position(is_verb)?..)?)),
    };
    Some(format!("{}.", capitalised(stated.trim_end())))
}

pub(crate) fn is_sentence(text: &str) -> bool {
    let tokens = tokenize(text, Case::Sentence);
    grammar::has_verb(&tokens) && !tokens.first_has(&[Class::Preposition])
}

pub(crate) fn opens_question(token: &Token) -> bool {
    QUESTION_WORDS.contains(&token.text.as_str())
}

fn last_sentence(question: &str) -> Option<(&str, Vec<Token>)> {
    let sentences = || crate::text::sentences(question).map(|(_, sentence)| sentence);
    let text = sentences().filter(|it| it.ends_with('?')).last().or(sentences().last())?;
    let text = text.strip_prefix("Q: ").unwrap_or(text).trim_end_matches('?');
    Some((text, trim_marks(&tokenize(text, Case::Sentence)).to_vec()))
        .filter(|it| it.1.len() <= grammar::MAX_TOKENS)
}

/// Puts the auxiliary back after the subject, and speaks to whoever asked.
fn statement(text: &str, auxiliary: &Token, rest: &[Token], is_yes: bool) -> Option<String> {
    let takes_verb = auxiliary.has_any(&[Class::Do, Class::Modal]);
    let opens_predicate = |token: &Token| match token.verb() {
        Some(verb) if takes_verb => verb.known && verb.form.may_be_base(),
        Some(verb) => verb.form.may_be_participle() || token.has(Class::Adjective),
        None => takes_verb && token.is_auxiliary(),
    };
    let first = rest.first()?;
    let after_head = 1 + usize::from(first.is_determiner() || first.is_any(&["my", "our", "your"]));
    let is_plain = |token: &Token| !token.is_any(&["a", "an"]) && (token.is_name() || !first.is_name());
    let length = match rest.iter().skip(after_head).position(opens_predicate) {
        _ if is_pronoun(first) => 1,
        Some(at) if takes_verb || rest.iter().take(after_head + at).all(is_plain) => after_head + at,
        _ => rest.iter().skip(1).take_while(|token| is_plain(token)).count() + 1,
    };
    let (subject, predicate) = rest.split_at_checked(length)?;
    let is_asker = first.text == "i";
    let verb = match (auxiliary.text.as_str(), is_yes, predicate.split_first()) {
        ("do", true, _) => spelled(text, predicate).to_owned(),
        ("does", true, Some((verb, tail))) => {
            format!("{} {}", Verb::third_person(&verb.text), spelled(text, tail))
        }
        (own, ..) => {
            let own = if is_asker && own == "am" { "are" } else { own };
            format!("{own}{} {}", if is_yes { "" } else { " not" }, spelled(text, predicate))
        }
    };
    let words = format!("{} {verb}", spelled(text, subject));
    let turned = words.split_whitespace().map(|word| match word {
        "I" | "i" | "me" => "you",
        "my" => "your",
        other => other,
    });
    Some(turned.collect::<Vec<_>>().join(" "))
}

fn is_pronoun(token: &Token) -> bool {
    token.is_any(&["it", "he", "she", "they", "there"]) || ["i", "you", "we"].contains(&&*token.text)
}

fn is_verb(token: &Token) -> bool {
    token.is_auxiliary() || token.verb().is_some_and(|verb| verb.known && verb.form != Form::Base)
}

/// In "Who is running it?" the question word is the subject.
fn starts_with_verb(tokens: &[Token]) -> bool {
    tokens.first().and_then(Token::verb).is_some_and(|verb| verb.known && verb.form != Form::Third)
}
