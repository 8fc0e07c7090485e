//! The headings and lead-ins that a sentence stands under.

use crate::lexicon::{Class, Classes};
use crate::passage::{Cover, Narrows};
use crate::phrase::Phrase;
use crate::terms::{self, Terms};
use crate::text::{Case, Token, Tokens, tokenize};

/// A longer heading or lead-in still limits what it covers, but is not repeated before each sentence.
const LONGEST_CONTEXT: usize = 240;
/// Lists that are nested deeper count as this deep.
const DEEPEST_LIST: usize = 6;

#[derive(Default)]
pub(super) struct Scope {
    /// Those of every document so far.
    pub(super) covers: Vec<Cover>,
    document: Option<usize>,
    headings: Vec<Open>,
    lead_ins: Vec<Open>,
    /// How many lists the last paragraph was in.
    depth: usize,
    /// What the nearest heading names.
    pub(super) topic: Option<Phrase>,
}

struct Open {
    cover: usize,
    level: usize,
    /// The word that keeps what it covers from being a fact.
    limit: Option<String>,
}

impl Scope {
    pub(super) fn enter_document(&mut self) {
        *self = Self { covers: std::mem::take(&mut self.covers), ..Self::default() };
        self.document = Some(self.add(Cover::default()));
    }

    pub(super) fn enter_heading(&mut self, level: usize, text: &str) {
        const LIMITS: Classes = Classes::all(&[Class::Doubt, Class::Hedge, Class::Negator]);
        let tokens = tokenize(text, Case::Ignored);
        // A title such as "Former mayor opens new library" is no status.
        let is_status = (level > 1 || tokens.len() <= 3) && !text.ends_with('?');
        let limits = |token: &&Token| {
            token.has(Class::Doubt)
                || is_status && (token.classes.meets(LIMITS) || token.is_any(&["if", "unless"]))
        };
        self.headings.retain(|heading| heading.level < level);
        self.lead_ins.clear();
        let limit = tokens.iter().find(limits);
        let open = self.open(level.min(DEEPEST_LIST), text, limit, condition(&tokens, limit));
        self.headings.push(open);
    }

    /// Leaves the lead-ins that do not cover a paragraph inside `depth` lists.
    pub(super) fn enter_paragraph(&mut self, depth: usize) {
        self.depth = depth;
        while self.lead_ins.pop_if(|lead_in| lead_in.level >= depth.min(DEEPEST_LIST)).is_some() {}
    }

    /// A lead-in that a list has used does not cover the table after it.
    pub(super) fn enter_table(&mut self) {
        if self.depth > 0 {
            self.enter_paragraph(0);
        }
    }

    /// Makes a sentence the lead-in of whatever list or table comes next.
    pub(super) fn lead_in(&mut self, depth: usize, text: &str, tokens: &[Token]) {
        const LIMITS: Classes =
            Classes::all(&[Class::Doubt, Class::Hedge, Class::Conditional, Class::Negator, Class::Modal]);
        let reports = |token: &Token| token.reports();
        let is_lead_in = text.ends_with(':') || depth > 0 || tokens.any_is(&["following", "below"]);
        if is_lead_in {
            let narrows = tokens.first().filter(|first| first.has(Class::Preposition));
            let limit = tokens.iter().find(|token| token.classes.meets(LIMITS) || reports(token)).or(narrows);
            let open = self.open(depth.min(DEEPEST_LIST), text, limit, condition(tokens, limit));
            self.lead_ins.push(open);
        }
    }

    /// The lead-in directly above, where it ends in a colon or points at its list.
    pub(super) fn stem(&self) -> Option<&str> {
        let text = self.covers.get(self.lead_ins.last()?.cover)?.text.as_str();
        (text.ends_with(':') || text.contains(" following ")).then_some(text)
    }

    /// Why a sentence here is not asserted. One that completes the stem has that stem's words already.
    pub(super) fn limit(&self, completes_stem: bool) -> Option<String> {
        let lead_ins = self.lead_ins.iter().rev().skip(usize::from(completes_stem));
        self.headings
            .iter()
            .chain(lead_ins)
            .find_map(|cover| Some(format!("under \"{}\"", cover.limit.as_ref()?)))
    }

    /// The cover that a passage here stands directly under.
    pub(super) fn nearest(&self) -> Option<usize> {
        self.lead_ins.last().or(self.headings.last()).map(|open| open.cover).or(self.document)
    }

    pub(super) fn add(&mut self, cover: Cover) -> usize {
        self.covers.push(cover);
        self.covers.len() - 1
    }

    fn open(&mut self, level: usize, text: &str, limit: Option<&Token>, condition: Vec<Terms>) -> Open {
        let narrows = if condition.is_empty() { Narrows::Nothing } else { Narrows::ByCondition };
        let text = if text.len() <= LONGEST_CONTEXT { text.to_owned() } else { String::new() };
        let cover =
            self.add(Cover { parent: self.nearest(), text, names: condition, narrows, ..Cover::default() });
        Open { cover, level, limit: limit.map(|token| token.text.chars().take(LONGEST_CONTEXT).collect()) }
    }
}

/// What a claim must have of a heading or lead-in that gives a status, a time or a condition: any one of these.
fn condition(tokens: &[Token], limit: Option<&Token>) -> Vec<Terms> {
    const STATUS: Classes = Classes::all(&[Class::Doubt, Class::Hedge, Class::Negator]);
    let is_example = |token: &&Token| token.text.starts_with("example");
    if let Some(status) = limit.filter(|limit| limit.classes.meets(STATUS) && !is_example(limit)) {
        return vec![Terms::from([terms::stem(&status.text)])];
    }
    let opens = |first: &Token| {
        first.has(Class::Conditional)
            || first.has(Class::Only)
            || first.has(Class::Preposition) && !first.is_any(&["about", "to", "using"])
    };
    let dates: Vec<_> = tokens.iter().filter(|token| token.date().is_some()).cloned().collect();
    let named = tokens.iter().filter(|token| !terms::is_light(token) && !token.is_any(&["below", "list"]));
    match tokens.first().is_some_and(opens) {
        true if !dates.is_empty() => vec![terms::of(&dates)],
        true => named.flat_map(terms::of_token).take(2).map(|term| Terms::from([term])).collect(),
        false => Vec::new(),
    }
}
