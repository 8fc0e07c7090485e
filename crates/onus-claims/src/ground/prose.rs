//! Grounds headings, sentences and list items.

use super::{GapReason, Grounder};
use crate::grammar::{self, Antecedent, Parse, Purpose};
use crate::lexicon::Class;
use crate::passage::{Form, Passage, Voice};
use crate::question;
use crate::source::{Placed, SetApart};
use crate::text::{Case, Token, Tokens, find, trim_marks};

/// In tokens. A lead-in is repeated in the facts of each of its items, so a longer one is not completed.
const LONGEST_STEM: usize = 24;

impl Grounder {
    pub(super) fn heading(&mut self, level: usize, heading: &Placed) {
        let tokens = self.names.tokens(&heading.text, Case::Fragment);
        self.names.note_names(&heading.text, &tokens);
        let mut topics = grammar::phrases(&tokens);
        self.scope.enter_heading(level, &heading.text);
        self.scope.topic = topics
            .pop()
            .filter(|topic| topics.is_empty() && crate::names::is_term(topic) && topic.links.is_empty());
        self.antecedent =
            Antecedent::of(self.scope.topic.iter().filter(|topic| topic.is_name()).cloned().collect(), &[]);
        self.question = heading.text.ends_with('?').then(|| heading.text.clone());
        self.keep(heading.clone(), Passage { form: Form::Heading, ..Passage::default() }, None);
    }

    pub(super) fn paragraph(&mut self, sentences: &[Placed], depth: usize, set_apart: Option<SetApart>) {
        self.scope.enter_paragraph(depth);
        // "Myth: …" covers the rest of its paragraph.
        let mut is_doubted = false;
        for (at, sentence) in sentences.iter().enumerate() {
            let asked = std::mem::replace(
                &mut self.question,
                sentence.text.ends_with('?').then(|| sentence.text.clone()),
            );
            let restated = asked.as_ref().and_then(|asked| question::answered(asked, &sentence.text));
            let said = restated.as_ref().unwrap_or(&sentence.text);
            let tokens = self.names.tokens(said, Case::Sentence);
            self.names.note_names(said, &tokens);
            if let Some((label, _)) =
                find(&tokens, |token| token.is(":")).filter(|(label, _)| label.len() <= 3)
            {
                is_doubted = label.any_has(&[Class::Doubt, Class::Hedge]);
            }
            let next = sentences.get(at + 1);
            let is_quoted = self.quoted.next() == Some(true) || set_apart == Some(SetApart::Quotation);
            let (voice, apart) = if is_doubted || set_apart == Some(SetApart::NotYetSo) {
                (Voice::Withheld, Some("labelled as doubtful"))
            } else if next.is_some_and(|next| retracts(&next.text)) {
                (Voice::Withheld, Some("taken back"))
            } else if is_quoted {
                (Voice::Quoted, Some("quotation"))
            } else if self.antecedent.take_if(|before| before.is_ambiguous_in(&tokens)).is_some() {
                (Voice::Ambiguous, None)
            } else {
                (if refers_elsewhere(&tokens) { Voice::Leaning } else { Voice::Own }, None)
            };

            let completed = (at == 0 && depth > 0).then(|| self.completed_stem(&tokens)).flatten();
            let limit = self.scope.limit(completed.is_some()).or(apart.map(str::to_owned));
            let parse = completed.or_else(|| self.labelled_value(&tokens, said)).unwrap_or_else(|| {
                let mut parse = grammar::parse(&tokens, Purpose::Source, self.antecedent.as_ref());
                self.antecedent = parse.antecedent.take();
                parse
            });
            let introduces = said.ends_with(':');
            if parse.statements.is_empty() && !introduces {
                self.gap(sentence, GapReason::Unparsed);
            } else if !parse.unread.is_empty() {
                self.gap(sentence, GapReason::PartlyParsed);
            }
            let statements = if introduces { Vec::new() } else { parse.statements };
            let text = match asked.filter(|_| restated.is_some()) {
                Some(asked) => format!("{asked} {}", sentence.text),
                None => sentence.text.clone(),
            };
            self.report.sentences += 1;
            let passage = Passage { statements, voice, restated, ..Passage::default() };
            self.keep(Placed { line: sentence.line, text }, passage, limit);
            if next.is_none() {
                self.scope.lead_in(depth, &sentence.text, &tokens);
            }
        }
    }

    /// Reads a list item as the end of its lead-in: "Acme ships to:", "Norway".
    fn completed_stem(&self, item: &[Token]) -> Option<Parse> {
        let mut stem = self.names.tokens(self.scope.stem()?, Case::Sentence);
        stem.retain(|token| !token.has(Class::Only) && !token.is_any(&[":", "."]));
        let item = match trim_marks(item) {
            [item @ .., last] if last.is("and") => trim_marks(item),
            item => item,
        };
        let takes_verb = stem.last()?.has(Class::Modal) || stem.last()?.is("not");
        // One item alone does not meet a condition, and is not asserted where there is a choice.
        let is_choice =
            |token: &Token| token.has(Class::Conditional) || token.is_any(&["either", "or", "any", "of"]);
        let is_open = stem.iter().rev().take(5).any(is_choice)
            || stem.any_has(&[Class::Conditional])
            || item.last()?.is("or");
        if is_open || stem.len() > LONGEST_STEM || !takes_verb && grammar::has_verb(item) {
            return None;
        }
        let mut item = item.to_vec();
        if let Some(first) = item.first_mut().filter(|_| takes_verb) {
            *first = Token::new(first.text.clone(), 1..1, crate::text::Kind::Word);
        }
        let place = grammar::pointer(&stem).unwrap_or(stem.len()..stem.len());
        stem.splice(place, item);
        Some(grammar::parse(&stem, Purpose::Source, self.antecedent.as_ref()))
            .filter(|parse| !parse.statements.is_empty())
    }

    /// Reads "Capacity: 40 beds" as a row about what the heading names.
    fn labelled_value(&mut self, tokens: &[Token], text: &str) -> Option<Parse> {
        let (label, value) = find(tokens, |token| token.is(":"))
            .filter(|(label, value)| label.len() <= 4 && value.len() > 1 && !grammar::has_verb(value))?;
        let topic = self.scope.topic.clone().filter(|_| !grammar::has_verb(label))?;
        let statements =
            self.relate(&topic, crate::text::spelled(text, label), &grammar::phrases(trim_marks(value)));
        Some(Parse { statements, ..Parse::default() })
    }
}

/// Whether a sentence leans on the text around it: it has a pronoun before any name.
fn refers_elsewhere(tokens: &[Token]) -> bool {
    let points = |token: &Token| {
        token.has(Class::Pronoun) && !token.is_any(&["that", "there"])
            || token.has(Class::Possessive)
            || token.is_any(&["former", "latter", "above", "otherwise", "then"])
    };
    tokens.first_is(&["that"]) || tokens.iter().take_while(|token| !token.is_name()).any(points)
}

/// "This is not true.", "That turned out to be false."
fn retracts(sentence: &str) -> bool {
    if !["This", "That", "However", "But"].iter().any(|opening| sentence.starts_with(opening)) {
        return false;
    }
    let tokens = crate::text::tokenize(sentence, Case::Sentence);
    let denies = tokens.iter().any(|token| token.has(Class::Negator) || token.is("no"))
        && tokens.any_is(&["true", "case", "correct", "so", "accurate", "holds", "applies"]);
    tokens.iter().take(3).any(|token| token.is_any(&["this", "that"]))
        && (denies || tokens.any_has(&[Class::Doubt]))
}
