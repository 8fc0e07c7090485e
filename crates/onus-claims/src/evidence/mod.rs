//! Weighs the evidence for a claim that the facts leave open.
//!
//! [`passages`] gathers what bears on each clause, [`vetoes`] looks for hard evidence against it, [`features`]
//! measures how much of it is covered, and [`model`] turns that and the reader's word into `support`.

mod comparison;
mod denial;
mod features;
mod fields;
mod model;
mod near_miss;
mod numbers;
mod parts;
mod passages;
mod retrieval;
mod rivals;
mod thresholds;
mod vetoes;

use std::collections::BTreeMap;

pub use model::{Regime, SUPPORT_MODEL};
use serde::Serialize;
pub use thresholds::Thresholds;
pub use vetoes::Veto;

use crate::answer::Said;
use crate::claim::{Claim, Setting};
use crate::finding::{FULL_SUPPORT, Verdict};
use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::Class;
use crate::passage::{Form, Narrows, Voice};
use crate::reader::Reading;
use crate::text::{Token, Tokens, spelled};
use passages::{Gathered, LONGEST_SHORT_CLAIM};

/// One clause of a claim, and the evidence for it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Weighing {
    /// The clause, as a sentence.
    pub claim: String,
    /// What a reader is shown.
    pub passage: String,
    /// Which of the model's sets of weights applies. `None` where a fact or a copy bears it out in full.
    pub regime: Option<Regime>,
    /// What the model weighs, by name.
    pub features: BTreeMap<&'static str, f64>,
    /// Hard evidence against it.
    pub vetoes: Vec<Veto>,
    /// Its words that nothing near the passages has.
    pub lacking: Vec<String>,
    #[serde(skip)]
    pub(crate) sources: Vec<usize>,
    /// The files that have nearly as much of it as its passages do.
    #[serde(skip)]
    pub(crate) files: Vec<usize>,
    #[serde(skip)]
    reading: Option<Reading>,
    /// Whether one passage has all of its words. A model calls any other subject a contradiction.
    #[serde(skip)]
    may_be_denied: bool,
    #[serde(skip)]
    pub(crate) is_contradicted: bool,
}

impl KnowledgeBase {
    pub(crate) fn weigh(&self, claim: &Claim, said: &Said) -> Vec<Weighing> {
        if said.is_code {
            return vec![self.weigh_code(claim)];
        }
        let whole = Setting::of(self, claim, &[], said);
        if let Some(copy) = self.gather(claim, &whole).and_then(|found| self.copy_among(claim, &found)) {
            return vec![Weighing { claim: claim.text.clone(), sources: vec![copy], ..Weighing::default() }];
        }
        let parts = parts::split(&claim.text, &claim.tokens);
        // A fragment of a long sentence is too often cut wrongly to be held to the rules for short claims.
        let is_short = |text: &String| passages::weight_of(&self.claim(text).tokens) <= LONGEST_SHORT_CLAIM;
        if parts.len() == 1
            || passages::weight_of(&claim.tokens) > 2 * LONGEST_SHORT_CLAIM && parts.iter().any(is_short)
        {
            return vec![self.weigh_clause(claim, &whole, said)];
        }
        let weigh = |(at, part): (usize, &String)| {
            let part = self.claim(part);
            let settled = self.settle(&part, said, &claim.tokens);
            let before: Vec<_> = parts.iter().take(at).rev().cloned().collect();
            match settled.verdict {
                Verdict::Verified => {
                    Weighing { claim: part.text, sources: settled.sources, ..Weighing::default() }
                }
                _ => self.weigh_clause(&part, &Setting::of(self, &part, &before, said), said),
            }
        };
        parts.iter().enumerate().map(weigh).collect()
    }

    fn weigh_clause(&self, claim: &Claim, setting: &Setting<'_>, said: &Said) -> Weighing {
        let spell = |token: &Token| spelled(&claim.text, std::slice::from_ref(token)).to_owned();
        let mut weighing =
            Weighing { claim: claim.text.clone(), regime: Some(Regime::Short), ..Weighing::default() };
        let Some(found) =
            self.gather(claim, setting).filter(|_| claim.tokens.len() <= crate::grammar::MAX_TOKENS)
        else {
            let lacking = claim.tokens.iter().filter(|token| token.is_content()).map(spell).collect();
            return Weighing { vetoes: vec![Veto::NoPassage], lacking, ..weighing };
        };
        if let Some(holds) = self.compare(claim, setting, &mut weighing.sources) {
            weighing.vetoes.extend((!holds).then_some(Veto::Comparison));
            return Weighing { regime: None, ..weighing };
        }
        let is_short = found.terms().count() <= LONGEST_SHORT_CLAIM;
        let regime = match is_short {
            _ if self.field(found.main).is_some() || self.is_in_json(found.main) => Regime::Record,
            true => Regime::Short,
            false if found.is_single => Regime::Restating,
            false => Regime::SummingUp,
        };
        let denies = claim.tokens.iter().any(denial::refuses);
        let scope = if regime == Regime::Short { &found.shown } else { &found.nearby };
        let lacking =
            found.terms().filter(|it| !self.any_has(scope, &it.term, true, denies)).map(|it| it.token);
        let mut against = self.vetoes(claim, &found, setting, regime);
        against.extend((said.dangles && regime == Regime::Short).then_some((Veto::Pronoun, None)));
        // "Cedar Inn has a sauna" has only the name from its record.
        let said_of_it = || found.terms().filter(|it| !it.token.is_name() && !it.token.is_numeric());
        let is_invented = regime == Regime::Record
            && said_of_it().all(|it| !self.any_has(scope, &it.term, true, true))
            && said_of_it().any(|it| it.token.verb().is_none_or(|verb| !verb.known))
            && found.terms().filter(|it| self.has_term(found.main, &it.term)).all(|it| it.token.is_name());
        against.extend((is_invented && is_short).then_some((Veto::NoPassage, None)));
        let mut lacking: Vec<_> = lacking.chain(against.iter().filter_map(|(_, token)| *token)).collect();
        lacking.sort_by_key(|token| token.span.start);
        let is_whole =
            found.terms().all(|it| self.retriever().holds(found.main, &it.term) || it.token.is_number());
        let main = self.tokens_of(found.main);
        let regime = match regime {
            Regime::Record if against.is_empty() && self.only_restates_field(claim, &found, &main) => None,
            // A few words that a record lacks are a new statement, and no rewording of it.
            Regime::Record if is_short && !lacking.is_empty() => Some(Regime::BesideRecord),
            regime => Some(regime),
        };
        Weighing {
            passage: self.shown_text(&found),
            regime,
            features: self.features(claim, &found),
            lacking: lacking.into_iter().map(spell).collect(),
            files: self.files_with(&found),
            may_be_denied: regime == Some(Regime::Short)
                && is_whole
                && found.shown.len() == 1
                && !main.any_has(&[Class::Only])
                && against
                    .iter()
                    .all(|(veto, _)| matches!(veto, Veto::Negation | Veto::Number | Veto::NearMiss)),
            vetoes: against.into_iter().map(|(veto, _)| veto).collect(),
            sources: found.shown.into_iter().collect(),
            ..weighing
        }
    }

    /// Whether a claim has the words of one field and its row's name, and no other that could change them.
    fn only_restates_field(&self, claim: &Claim, found: &Gathered<'_>, field: &[Token]) -> bool {
        let is_idle = |token: &Token| {
            token.is_any(&["the", "a", "an", "of", "is", "are", "has", "have", "'s", ":", "."])
        };
        let is_stated = |token: &Token| {
            field.iter().any(|own| own.canonical() == token.canonical())
                || token.is_content()
                    && crate::terms::of_token(token).iter().all(|term| self.has_term(found.main, term))
        };
        self.field(found.main).is_some()
            && claim.tokens.iter().all(|token| is_idle(token) || is_stated(token))
            && crate::terms::of(field).is_subset(&crate::terms::of(&claim.tokens))
            && field.iter().any(denial::denies) == claim.tokens.iter().any(denial::denies)
    }

    fn is_in_json(&self, at: usize) -> bool {
        let document = self.passages.get(at).and_then(|passage| self.stored.documents.get(passage.file));
        matches!(document.and_then(|document| document.blocks.first()), Some(crate::source::Block::Record(_)))
    }

    /// Code is supported only by a block that has its very lines.
    fn weigh_code(&self, claim: &Claim) -> Weighing {
        let lines = |code: &str| -> String {
            let lines = code
                .lines()
                .map(str::trim)
                .filter(|line| !line.starts_with("```") && !line.starts_with("~~~"));
            lines.flat_map(|line| ["\n", line]).chain(["\n"]).collect()
        };
        let (wanted, terms) = (lines(&claim.text), crate::terms::of(&claim.tokens));
        let ranked = self.rank(&terms.iter().map(String::as_str).collect::<Vec<_>>());
        let has_it = |at: &usize| self.passages.get(*at).is_some_and(|it| lines(&it.text).contains(&wanted));
        let sources: Vec<_> = ranked.into_iter().take(8).find(has_it).into_iter().collect();
        let vetoes = sources.is_empty().then_some(Veto::NoPassage).into_iter().collect();
        Weighing { claim: claim.text.clone(), vetoes, sources, ..Weighing::default() }
    }

    /// A sentence of the source's own that has the claim's words in order, and no other. The claim may add the name of
    /// the heading that it stands under.
    fn copy_among(&self, claim: &Claim, found: &Gathered<'_>) -> Option<usize> {
        let passage =
            self.passages.get(found.main).filter(|it| it.voice == Voice::Own && found.barred.is_none())?;
        let (own, is_prose) = (self.tokens_of(found.main), matches!(passage.form, Form::Sentence));
        let is_word = |token: &&Token| !token.is_any(&[".", ",", "!", ":", "the"]);
        let is_case = |token: &Token| {
            let cases = self.covers_of(passage).filter(|(_, cover)| cover.narrows == Narrows::AmongSiblings);
            let mut names = cases.flat_map(|(_, cover)| cover.names.iter().flatten());
            names.any(|name| crate::terms::of_token(token).contains(name))
        };
        let mut words: Vec<_> = claim.tokens.iter().filter(is_word).collect();
        let opening =
            words.iter().take_while(|it| it.is_any(&["on", "for", "with", "in"]) || is_case(it)).count();
        let is_same = |words: &[&Token]| {
            words.iter().map(|it| it.canonical()).eq(own.iter().filter(is_word).map(Token::canonical))
        };
        let is_led_in = self
            .covers_of(passage)
            .any(|(_, cover)| cover.text.ends_with(':') && !cover.text.starts_with("To "));
        let is_copy = is_same(&words) || words.drain(..opening).any(is_case) && is_same(&words);
        (is_copy && is_prose && !is_led_in && !passage.text.ends_with('?')).then_some(found.main)
    }

    fn files_with(&self, found: &Gathered<'_>) -> Vec<usize> {
        let best = self.covered(found.main, found);
        let near = found.nearby.iter().filter(|at| 3 * self.covered(**at, found) >= 2 * best);
        near.filter_map(|at| Some(self.passages.get(*at)?.file)).collect()
    }
}

impl Weighing {
    pub(crate) fn needs_reader(&self) -> bool {
        self.regime.is_some() && (self.vetoes.is_empty() || self.may_be_denied)
    }

    /// Takes the reader's word. A pair that was too long for it is weighed as if there were none.
    pub(crate) fn hear(&mut self, reading: Option<Reading>, thresholds: &Thresholds) {
        let Some(Reading { entailment, contradiction }) = reading else { return };
        let sums_up = self.regime == Some(Regime::SummingUp);
        let least = if sums_up { thresholds.close_entailment } else { thresholds.entailment };
        self.reading = reading;
        self.is_contradicted = self.may_be_denied && f64::from(contradiction) >= thresholds.contradiction;
        self.vetoes.extend(least.filter(|least| f64::from(entailment) < *least).map(|_| Veto::Reader));
    }

    pub(crate) fn support(&self) -> u16 {
        match self.regime {
            _ if !self.vetoes.is_empty() => 0,
            Some(regime) => model::support(regime, &self.features, self.reading),
            None => FULL_SUPPORT,
        }
    }

    pub(crate) fn is_out_of_scope(&self) -> bool {
        self.vetoes.contains(&Veto::Scope)
    }

    pub(crate) fn score(&self) -> Option<f64> {
        let reading = self.reading?;
        let score = if self.is_contradicted { reading.contradiction } else { reading.entailment };
        Some((f64::from(score) * 1e4).floor() / 1e4)
    }
}
