//! A verb with its auxiliaries, negation and adverbs: "has not yet been approved".

use super::{after, after_words, skip, span};
use crate::lexicon::{Class, Form, Trait, Verb};
use crate::statement::Tense;
use crate::text::{Token, Tokens};

#[derive(Clone, Debug, Default)]
pub(super) struct VerbGroup {
    /// Lemmas: more than one for "written and directed".
    pub(super) verbs: Vec<String>,
    pub(super) tense: Tense,
    pub(super) passive: bool,
    pub(super) negated: bool,
    pub(super) mode: Vec<String>,
    pub(super) manner: Vec<String>,
    /// Whether "only" stands beside the verb.
    pub(super) only: bool,
    /// Whether "alone" stands before the verb, where it is the subject's.
    pub(super) alone: bool,
    /// Whether the verb is in its base form, so that "and" may join another.
    pub(super) base: bool,
}

impl VerbGroup {
    pub(super) fn copula() -> Self {
        Self { verbs: vec!["be".into()], ..Self::default() }
    }

    pub(super) fn is_copula(&self) -> bool {
        self.verbs == ["be"]
    }

    pub(super) fn is_plain(&self) -> bool {
        !self.negated && self.mode.is_empty()
    }

    /// Reads the verb of a clause.
    pub(super) fn finite(tokens: &[Token]) -> Option<(Self, &[Token])> {
        let mut group = Self::default();
        let tokens = group.adverbs(tokens);
        let first = tokens.first()?;
        let is_past = first.is_any(&["was", "were", "did", "had"])
            || first.verb().is_some_and(|verb| matches!(verb.form, Form::Past | Form::PastOrParticiple));
        if is_past {
            group.tense = Tense::Past;
        }
        let rest = group.verb(tokens)?;
        Some((group, rest))
    }

    /// Reads a participle that describes a noun: "founded in 1990", "serving the north".
    pub(super) fn participle(tokens: &[Token]) -> Option<(Self, &[Token])> {
        let mut group = Self { tense: Tense::Untensed, ..Self::default() };
        let (first, rest) = group.adverbs(tokens).split_first()?;
        let verb = Verb::of(&first.text);
        let before_preposition = rest.first_has(&[Class::Preposition]);
        let opens_sentence = first.is_name() && first.span.start == 0;
        if first.verb().is_none() && !opens_sentence || !verb.known && !before_preposition {
            return None;
        }
        group.passive = verb.form.may_be_participle();
        let rest = group.lexical(&verb, rest)?;
        (group.passive || verb.form == Form::Gerund).then_some((group, rest))
    }

    /// Reads a verb after "and", which may lean on the auxiliaries of `self`: "may sell tea and buy rice".
    pub(super) fn following<'t>(&self, tokens: &'t [Token]) -> Option<(Self, &'t [Token])> {
        let (_, bare) = span(tokens, Token::is_adverb);
        let (first, rest) = bare.split_first()?;
        let Some(verb) = first.verb() else { return Self::finite(tokens) };
        let before_preposition =
            rest.first().is_none_or(|next| next.has(Class::Preposition) || next.is("and"));
        let passive = verb.form.may_be_participle() && before_preposition && !verb.is(Trait::Intransitive);
        let perfect = verb.form.may_be_participle() && !self.mode.is_empty();
        if !(self.base && verb.form.may_be_base() || self.passive && passive || perfect) {
            return Self::finite(tokens);
        }
        if self.negated {
            return None;
        }
        let mut group = Self {
            mode: self.mode.clone(),
            tense: self.tense,
            passive: self.passive && passive,
            ..Self::default()
        };
        group.adverbs(tokens);
        let rest = group.lexical(&verb, rest)?;
        Some((group, rest))
    }

    /// Takes in an adverb, wherever in the clause it stands.
    pub(super) fn adverb(&mut self, adverb: &Token) {
        if adverb.is("alone") && self.verbs.is_empty() {
            self.alone = true;
        } else if adverb.has(Class::Only) {
            self.only = true;
        } else if self.negated && adverb.is_any(&["yet", "anymore", "ever"])
            || adverb.has(Class::Manner) && !self.negated
        {
            self.manner.push(adverb.text.clone());
        } else if !adverb.has(Class::Filler) {
            self.modify(&adverb.text);
        }
    }

    /// Adds a word to the mode. A negation before it is then a negation of that word: "not always".
    pub(super) fn modify(&mut self, word: &str) {
        if std::mem::take(&mut self.negated) {
            self.mode.push("not".into());
        }
        self.mode.push(word.into());
    }

    pub(super) fn negate(&mut self) {
        if self.negated || self.only {
            self.modify("not");
        } else {
            self.negated = true;
        }
    }

    /// Reads any adverbs and negations.
    fn adverbs<'t>(&mut self, mut tokens: &'t [Token]) -> &'t [Token] {
        while let Some((first, rest)) = tokens.split_first() {
            if let Some(rest) = after_words(tokens, &["no", "longer"]) {
                self.negate();
                self.manner.push("anymore".into());
                tokens = rest;
                continue;
            }
            if first.is("not") && rest.first_is(&["only"]) {
                self.modify("not only");
                tokens = skip(rest, &["only"]);
                continue;
            }
            if first.has(Class::Negator) {
                self.negate();
                self.manner.extend(first.is("never").then(|| "ever".to_owned()));
            } else if first.is_adverb() && crate::quantity::Quantity::read(tokens).is_none() {
                self.adverb(first);
            } else {
                break;
            }
            tokens = rest;
        }
        tokens
    }

    /// Reads auxiliaries up to and including the verb that they lead to.
    fn verb<'t>(&mut self, tokens: &'t [Token]) -> Option<&'t [Token]> {
        let (first, rest) = tokens.split_first()?;
        if !first.is_auxiliary() {
            return self.lexical(&first.verb()?, rest);
        }
        if first.has(Class::Modal) {
            self.mode.push(if first.is("shall") { "must".into() } else { first.text.clone() });
            let rest = self.adverbs(rest);
            return self.verb(rest);
        }
        let mut led = self.clone();
        let next = led.adverbs(rest);
        let verb = next.first().and_then(Token::verb);
        let form = verb.as_ref().map(|verb| verb.form);
        let is_participle = form.is_some_and(Form::may_be_participle) && !modifies_noun(first, next);
        let next_is_auxiliary = next.first_is(&["be", "been", "being", "have", "had"]);
        let is_gerund = verb.is_some_and(|verb| verb.known && verb.form == Form::Gerund);
        let leads_on = next_is_auxiliary
            || if first.has(Class::Do) {
                form.is_some_and(Form::may_be_base)
            } else {
                is_participle || first.has(Class::Be) && is_gerund
            };
        if !leads_on {
            return self.auxiliary_as_verb(first, rest);
        }
        *self = led;
        if first.has(Class::Have) {
            self.tense = Tense::Past;
        } else if first.has(Class::Be) && (is_gerund || next.first()?.is("being")) {
            // "was building" does not say that anything was built.
            self.mode.push("be -ing".into());
        } else if first.has(Class::Be) {
            self.passive = true;
        }
        self.verb(next)
    }

    fn auxiliary_as_verb<'t>(&mut self, auxiliary: &Token, rest: &'t [Token]) -> Option<&'t [Token]> {
        let lemma = [(Class::Be, "be"), (Class::Have, "have"), (Class::Do, "do")]
            .into_iter()
            .find_map(|(class, lemma)| auxiliary.has(class).then_some(lemma))?;
        let rest = self.adverbs(rest);
        self.lexical(&Verb { lemma: lemma.into(), form: Form::Third, known: true }, rest)
    }

    /// Takes `verb` as the verb, or as a mode of the next: "plans to sell", "stopped selling".
    fn lexical<'t>(&mut self, verb: &Verb, mut rest: &'t [Token]) -> Option<&'t [Token]> {
        let infinitive = after(rest, &["to"]).filter(|rest| is_infinitive(rest));
        let aspectual = matches!(
            verb.lemma.as_str(),
            "stop" | "start" | "begin" | "keep" | "cease" | "avoid" | "consider" | "quit"
        );
        let gerund =
            aspectual && rest.first().and_then(Token::verb).is_some_and(|next| next.form == Form::Gerund);
        if let Some(next) = infinitive.or(gerund.then_some(rest)) {
            let voice = if std::mem::take(&mut self.passive) { "be " } else { "" };
            self.modify(&format!("{voice}{} to", verb.lemma));
            return self.verb(next);
        }
        self.base = verb.form.may_be_base();
        self.verbs.push(verb.lemma.clone());
        while let Some((next, tail)) = coordinated(rest, verb).filter(|_| !self.negated) {
            self.verbs.push(next.lemma);
            rest = tail;
        }
        Some(rest)
    }
}

pub(super) fn is_infinitive(tokens: &[Token]) -> bool {
    let Some((first, rest)) = tokens.split_first() else { return false };
    let has_object = rest.first().is_some_and(Token::opens_noun);
    first.is_any(&["be", "have", "do"])
        || first.verb().is_some_and(|verb| {
            verb.form.may_be_base() && (verb.is(Trait::Plain) || verb.known && has_object)
        })
}

/// In "has limited capacity" or "are refurbished phones", the participle is an adjective.
fn modifies_noun(auxiliary: &Token, tokens: &[Token]) -> bool {
    let [participle, next, ..] = tokens else { return false };
    let before_noun = next.verb().is_some() && !next.has(Class::Time) && !next.is_any(&["last", "next"]);
    before_noun && (auxiliary.has(Class::Be) || participle.has(Class::Privative))
}

/// A further verb of the same form that shares the complements: "designs, builds and sells boats".
fn coordinated<'t>(tokens: &'t [Token], first: &Verb) -> Option<(Verb, &'t [Token])> {
    let joined = after(skip(tokens, &[","]), &["and"]).or_else(|| after(tokens, &[","]))?;
    let (next, rest) = joined.split_first()?;
    let next = next.verb()?;
    let same_form =
        next.form == first.form || next.form.may_be_participle() && first.form.may_be_participle();
    (next.known && same_form && !first.is(Trait::Intransitive) && first.lemma != "be").then_some((next, rest))
}
