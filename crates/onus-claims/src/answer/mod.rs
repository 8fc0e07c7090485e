//! Reads an answer as a document: which parts are claims, and what each says when it stands alone.

mod idle;
mod layout;
mod markup;

use std::ops::Range;

pub(crate) use markup::Cite;

use crate::finding::SkippedKind;
use crate::grammar;
use crate::lexicon::{self, Class};
use crate::names::Names;
use crate::passage::Value;
use crate::text::{Case, Token, Tokens, capitalised, find, spelled, trim_marks};
use crate::{question, source, terms};
use idle::Known;
use layout::{Piece, Shape};

/// In tokens. A longer subject is not repeated for a pronoun, nor a longer lead-in for each of its items.
const LONGEST_SUBJECT: usize = 6;
const LONGEST_STEM: usize = 40;
/// The level of a line that is a heading only by standing alone.
const UNMARKED: usize = 7;

/// A text to check, and what it replies to.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'a> {
    /// Markdown or plain text.
    pub text: &'a str,
    /// It gives meaning to "yes", a bare value and a pronoun. It is no evidence.
    pub question: Option<&'a str>,
}

impl<'a> From<&'a str> for Answer<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, question: None }
    }
}

pub(crate) enum Part {
    Skipped(SkippedKind),
    Claim(Said),
}

/// What a claim says.
#[derive(Default)]
pub(crate) struct Said {
    /// Sentences that need no others to be understood. All of them must hold.
    pub(crate) sentences: Vec<String>,
    /// What may say which case it is about, the nearest first: lead-ins, headings, the claim before, the question.
    pub(crate) setting: Vec<String>,
    pub(crate) cites: Vec<Cite>,
    pub(crate) is_code: bool,
    /// Whether it opens with a pronoun that nothing gives a meaning.
    pub(crate) dangles: bool,
}

/// Each part of an answer, with its place in bytes.
pub(crate) fn parts<'a>(answer: Answer<'a>, names: &'a Names) -> impl Iterator<Item = (Range<usize>, Part)> {
    let pieces = layout::pieces(answer.text);
    let count = pieces.iter().filter(|piece| !matches!(piece.shape, Shape::Reasoning)).count();
    let fresh = || Reader { is_alone: count == 1, left: count, ..Reader::new(answer, names) };
    let mut trial = fresh();
    // Only a reply to a question can be a yes.
    let has_no_claim =
        answer.question.is_some() && pieces.iter().all(|piece| matches!(trial.part(piece), Part::Skipped(_)));
    let mut reader = Reader { has_no_claim, ..fresh() };
    pieces.into_iter().map(move |piece| (piece.range.clone(), reader.part(&piece)))
}

struct Reader<'a> {
    answer: Answer<'a>,
    names: &'a Names,
    asked: terms::Terms,
    is_alone: bool,
    /// Whether the answer would assert nothing, if "Of course!" were no yes.
    has_no_claim: bool,
    /// How many parts are still to come.
    left: usize,
    has_claimed: bool,
    /// Each with its level or depth.
    headings: Vec<(usize, String)>,
    lead_ins: Vec<(usize, String)>,
    header: Vec<String>,
    /// The subject that a pronoun stands for, and the last claim under this heading.
    subject: Option<String>,
    before: Option<String>,
}

impl<'a> Reader<'a> {
    fn new(answer: Answer<'a>, names: &'a Names) -> Self {
        let asked = names.tokens(answer.question.unwrap_or_default(), Case::Sentence);
        let mut named = names.names_in(&asked).map(|name| spelled(answer.question.unwrap_or_default(), name));
        let subject = named.next().filter(|_| named.next().is_none()).map(str::to_owned);
        let (headings, lead_ins, header) = Default::default();
        let asked = terms::of(&asked);
        Self {
            answer,
            names,
            asked,
            is_alone: false,
            has_no_claim: false,
            left: 0,
            has_claimed: false,
            headings,
            lead_ins,
            header,
            subject,
            before: None,
        }
    }

    fn part(&mut self, Piece { range, shape }: &Piece) -> Part {
        let written = self.answer.text.get(range.clone()).unwrap_or_default();
        let mut said = Said::default();
        let read = |markdown: &str, cites: &mut _| markup::without_marks(&markup::plain(markdown), cites);
        self.left -= usize::from(!matches!(shape, Shape::Reasoning));
        let sentences = match *shape {
            Shape::Reasoning => Err(SkippedKind::Reasoning),
            Shape::Code => {
                return Part::Claim(Said { sentences: vec![written.to_owned()], is_code: true, ..said });
            }
            Shape::Header => {
                self.header = layout::cells(written).map(markup::plain).collect();
                let tells = |cell: &&String| !self.is_label(cell);
                Some(self.header.iter().filter(tells).cloned().collect::<Vec<_>>())
                    .filter(|claims| !claims.is_empty())
                    .ok_or(SkippedKind::Structure)
            }
            Shape::Row => {
                Ok(self.row(&layout::cells(written).map(|it| read(it, &mut said.cites)).collect::<Vec<_>>()))
            }
            Shape::Heading(_) if self.reply(&markup::plain(written)).is_some() => {
                self.sentence(&markup::plain(written), 0, true, &mut said)
            }
            Shape::Heading(level) => self.heading(level, read(written, &mut said.cites)),
            Shape::Sentence { depth, opens_block, ends_block } => {
                let text = read(written, &mut said.cites);
                while opens_block && self.lead_ins.pop_if(|(above, _)| *above >= depth).is_some() {}
                let is_title =
                    opens_block && ends_block && depth == 0 && self.left > 0 && !text.contains(": ");
                if is_title
                    && source::is_heading(&text)
                    && self.is_label(&text)
                    && self.reply(&text).is_none()
                {
                    self.heading(UNMARKED, text)
                } else {
                    self.sentence(&text, depth, opens_block, &mut said)
                }
            }
        };
        let sentences = match sentences {
            Err(kind)
                if kind == SkippedKind::Reasoning || crate::text::addresses(written).next().is_none() =>
            {
                return Part::Skipped(kind);
            }
            // A link is checked wherever it stands.
            sentences => sentences.unwrap_or_default(),
        };
        let above =
            self.lead_ins.iter().rev().chain(self.headings.iter().rev()).map(|(_, text)| text.clone());
        said.setting =
            above.chain(self.before.take()).chain(self.answer.question.map(str::to_owned)).collect();
        (self.before, self.has_claimed) = (sentences.last().cloned(), true);
        Part::Claim(Said { sentences, ..said })
    }

    fn with_known<T>(&self, test: impl FnOnce(&Known<'_>) -> T) -> T {
        test(&Known { question: &self.asked, in_sources: &|token| self.names.has_word(token) })
    }

    fn is_label(&self, text: &str) -> bool {
        self.with_known(|known| idle::is_label(&self.names.tokens(text, Case::Ignored), known))
    }

    fn heading(&mut self, level: usize, text: String) -> Result<Vec<String>, SkippedKind> {
        let tokens = self.names.tokens(&text, Case::Ignored);
        let is_idle = self
            .with_known(|known| idle::is_label(&tokens, known) || idle::is_question(&tokens, known, false));
        self.headings.retain(|(above, _)| *above < level);
        self.headings.push((level, text.clone()));
        (self.lead_ins, self.before, self.subject) = (Vec::new(), None, self.topic());
        if is_idle { Err(SkippedKind::Structure) } else { Ok(vec![text]) }
    }

    /// The nearest lead-in or heading, if it is a name.
    fn topic(&self) -> Option<String> {
        let (_, text) = self.lead_ins.last().or(self.headings.last())?;
        let text = text.trim_end_matches(':');
        self.is_name(text).then(|| text.to_owned())
    }

    fn is_name(&self, text: &str) -> bool {
        let tokens = self.names.tokens(text, Case::Fragment);
        tokens.len() <= LONGEST_SUBJECT && tokens.iter().any(|token| self.names.is_used_as_name(token))
    }

    /// A row says each cell of its first, unless the columns are the things that it compares.
    fn row(&self, cells: &[String]) -> Vec<String> {
        let [first, rest @ ..] = cells else { return Vec::new() };
        let labels = self.header.iter().skip(1).map(String::as_str).chain(std::iter::repeat("value"));
        let stated = labels.zip(rest).filter(|(_, cell)| !cell.is_empty()).map(|(label, cell)| {
            match (self.is_name(label) && !self.is_name(first), question::is_sentence(cell)) {
                (_, true) => format!("{first}: {cell}"),
                (true, _) => attribute(Some(label), first, cell),
                _ => attribute(Some(first), label, cell),
            }
        });
        Some(stated.collect::<Vec<_>>())
            .filter(|stated| !stated.is_empty())
            .unwrap_or_else(|| vec![first.clone()])
    }

    fn sentence(
        &mut self,
        text: &str,
        depth: usize,
        opens: bool,
        said: &mut Said,
    ) -> Result<Vec<String>, SkippedKind> {
        let (mut sentences, mut text) = (Vec::new(), markup::without_frame(text));
        match self.reply(text) {
            Some((stated, "")) => return Ok(vec![format!("{stated}.")]),
            Some((stated, rest)) if !question::is_sentence(rest) => {
                return Ok(vec![format!("{stated} {rest}")]);
            }
            Some((stated, _)) => sentences.push(stated),
            None if !text.contains(char::is_alphanumeric) => return Err(SkippedKind::Structure),
            None => {}
        }
        text =
            question::yes_or_no(text).map(|(_, rest)| rest).filter(|rest| !rest.is_empty()).unwrap_or(text);
        let unattributed = markup::without_attribution(text, &mut said.cites);
        let stated = self.statement(text, &unattributed, depth, opens && depth > 0);
        if text.ends_with(':') || depth > 0 && opens {
            self.lead_ins.push((depth, unattributed));
        }
        match stated {
            Ok(stated) => sentences.push(self.with_subject(&stated, said)),
            Err(kind) if sentences.is_empty() => return Err(kind),
            Err(_) => {}
        }
        Ok(sentences)
    }

    /// What a yes or a no to the question states, and the words that follow it.
    fn reply<'t>(&self, text: &'t str) -> Option<(String, &'t str)> {
        let asked = self.answer.question.filter(|_| !self.has_claimed)?;
        let (is_yes, rest) =
            question::yes_or_no(text).or_else(|| Some((question::assent(text, self.has_no_claim)?, "")))?;
        Some((question::polar(asked, is_yes)?, rest))
    }

    /// What a sentence asserts, with what a lead-in, a label or the question adds to it.
    fn statement(
        &self,
        written: &str,
        text: &str,
        depth: usize,
        is_item: bool,
    ) -> Result<String, SkippedKind> {
        let tokens = self.names.tokens(text, Case::Sentence);
        let asserted = self.with_known(|known| {
            if idle::is_question(&tokens, known, self.is_alone) {
                return Err(SkippedKind::Question);
            }
            let as_written = self.names.tokens(written, Case::Ignored);
            if let Ok(kind) = idle::sort(&as_written, known) {
                return Err(kind);
            }
            let uncased = if text == written { as_written } else { self.names.tokens(text, Case::Ignored) };
            let is_lead_in = text.ends_with(':') || uncased.first_is(&["here"]);
            let is_step = depth == 0 && uncased.get(2).is_some_and(|it| it.is(":")) && self.left > 0;
            let rest = idle::sort(&uncased, known).err().unwrap_or_default();
            let is_label = (is_lead_in || is_step && uncased.get(1).is_some_and(Token::is_number))
                && idle::is_label(rest, known);
            match rest.is_empty() || is_label || is_lead_in && idle::announces(rest, known) {
                true => Err(SkippedKind::Structure),
                false if rest.len() + 1 >= uncased.len() => Ok(text.to_owned()),
                false => Ok(capitalised(&format!("{}.", spelled(text, rest)))),
            }
        })?;
        let tokens = if asserted == text { tokens } else { self.names.tokens(&asserted, Case::Sentence) };
        if let Some((label, _)) = find(&tokens, |token| token.is(":"))
            && let Some((_, value)) = asserted.split_once(": ")
            && let label = spelled(&asserted, label)
            && self.is_label(label)
        {
            let words = self.names.tokens(label, Case::Ignored);
            let is_step = words.iter().all(|it| terms::is_light(it) || it.is_number());
            return Ok(match (is_step, question::is_sentence(value), self.is_name(label)) {
                (true, ..) | (_, true, false) => capitalised(value),
                (_, false, false) => attribute(self.topic().as_deref(), label, value),
                (_, _, true) => asserted.clone(),
            });
        }
        let stem = self.lead_ins.last().filter(|_| is_item).map(|(_, stem)| stem.as_str());
        let completed = stem.and_then(|stem| self.completed(stem, &asserted, &tokens));
        let replies = || {
            let is_value = !self.has_claimed
                && depth == 0
                && tokens.len() <= 2 * LONGEST_SUBJECT
                && !question::is_sentence(&asserted)
                && !asserted.ends_with(':');
            question::with_value(self.answer.question.filter(|_| is_value)?, &asserted)
        };
        Ok(completed.or_else(replies).unwrap_or(asserted))
    }

    /// An item as the end of its lead-in: "It does not cover:", "floods".
    fn completed(&self, stem: &str, item: &str, tokens: &[Token]) -> Option<String> {
        let words = self.names.tokens(stem.strip_suffix(':')?, Case::Sentence);
        let last = words.last().filter(|_| words.len() <= LONGEST_STEM)?;
        let takes_verb = last.has(Class::Modal) || last.is_any(&["not", "to", "never"]);
        let is_idle = self.with_known(|known| idle::announces(&words, known));
        let is_open = last.is_auxiliary() || last.is_known_verb() || last.has(Class::Preposition);
        let is_order = tokens.first().is_some_and(|it| lexicon::Verb::of(&it.text).known) && tokens.len() > 1;
        let is_phrase = !grammar::has_verb(tokens) && !is_order;
        let mut letters = item.chars();
        let item: String = match tokens.first().is_some_and(|first| self.names.is_used_as_name(first)) {
            true => item.to_owned(),
            false => letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect(),
        };
        let place =
            grammar::pointer(&words).and_then(|place| words.get(place)).filter(|_| !is_idle && is_phrase);
        let around =
            |place: &[Token]| stem.get(..place.first()?.span.start).zip(stem.get(place.last()?.span.end..));
        if let Some((before, after)) = place.and_then(around) {
            return Some(format!("{before}{}{}", item.trim_end_matches('.'), after.trim_end_matches(':')));
        }
        let goes_on = takes_verb || is_phrase && (is_open && !is_idle || self.is_name(stem));
        goes_on.then(|| format!("{} {item}", stem.trim_end_matches(':')))
    }

    /// Puts the last subject for a pronoun that opens the sentence, and notes the sentence's own.
    fn with_subject(&mut self, text: &str, said: &mut Said) -> String {
        let tokens = self.names.tokens(text, Case::Sentence);
        let subject =
            grammar::subject_and_predicate(trim_marks(&tokens)).map_or(&[][..], |(subject, _)| subject);
        let clause =
            subject.rsplit(|token| token.is(",")).find(|clause| !clause.is_empty()).unwrap_or_default();
        let is_personal =
            |token: &&Token| token.is_any(&["it", "he", "she", "they"]) || token.has(Class::Possessive);
        let Some(pronoun) = clause.first().filter(is_personal) else {
            let has_name = |tokens: &[Token]| tokens.iter().any(Token::is_name);
            let is_plain = |token: &Token| !token.has(Class::Preposition) || token.is("of");
            let head = subject.split(|token| token.is_any(&[",", "("])).next();
            let head = head.filter(|it| has_name(it) && it.iter().all(is_plain)).unwrap_or(clause);
            if head.len() <= LONGEST_SUBJECT && head.iter().any(|it| !terms::is_light(it) && it.is_content())
            {
                self.subject = Some(spelled(text, head).to_owned());
            } else if has_name(subject) {
                self.subject = None;
            }
            return text.to_owned();
        };
        // In "it is best to" and "it is unclear why", "it" stands for nothing before it.
        let near = || tokens.iter().skip_while(|it| *it != pronoun).take(6);
        let is_impersonal = near().any(|it| it.has(Class::Be))
            && near().any(|it| it.is_any(&["to", "that", "why", "whether"]));
        let fits = |meant: &&String| {
            let meant = self.names.tokens(meant, Case::Sentence);
            let is_name = meant.last().is_some_and(Token::is_name);
            let is_plural = meant.any_is(&["and"])
                || !is_name && meant.last().is_some_and(|it| lexicon::is_plural(&it.text));
            match pronoun.text.as_str() {
                "they" | "their" => is_plural,
                "it" if is_impersonal => false,
                "it" | "its" => !is_plural,
                _ => is_name && !is_plural,
            }
        };
        let Some(meant) = self.subject.as_ref().filter(fits) else {
            said.dangles = !self.is_alone && !self.has_claimed && self.answer.question.is_none();
            return text.to_owned();
        };
        let written = spelled(text, std::slice::from_ref(pronoun));
        let ending = match written.split_once(['\'', '’']) {
            Some((_, "s")) => " is",
            Some(_) => return text.to_owned(),
            None if pronoun.has(Class::Possessive) => "'s",
            None => "",
        };
        let (before, after) =
            (text.get(..pronoun.span.start).unwrap_or_default(), text.get(pronoun.span.end..));
        capitalised(&format!("{before}{meant}{ending}{}", after.unwrap_or_default()))
    }
}

/// A labelled value as a sentence.
fn attribute(owner: Option<&str>, label: &str, value: &str) -> String {
    let (label, value) = (label.to_lowercase(), value.trim_end_matches('.'));
    match (Value::of(value), owner) {
        (Value::Yes, owner) => format!("{} has {label}.", owner.unwrap_or("It")),
        (Value::No, owner) => format!("{} does not have {label}.", owner.unwrap_or("It")),
        (_, Some(owner)) => format!("The {label} of {owner} is {value}."),
        (_, None) => format!("{}: {value}.", capitalised(&label)),
    }
}
