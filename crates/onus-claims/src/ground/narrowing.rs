//! Tells headings that are cases ("Basic", "Express") from headings that are topics ("Shipping", "Returns").

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::names::Names;
use crate::passage::{Cover, Form, Narrows, Passage};
use crate::terms::{self, Terms};
use crate::text::{Case, Token};

/// A longer heading is a title or a question, and names no case.
const LONGEST_NAME: usize = 5;

pub(super) fn among_headings(names: &Names, passages: &mut [Passage], covers: &mut [Cover]) {
    let mut siblings = BTreeMap::<usize, Vec<(usize, Vec<Token>)>>::new();
    for (at, cover) in covers.iter().enumerate().filter(|(_, cover)| cover.narrows == Narrows::Nothing) {
        let tokens = names.tokens(&cover.text, Case::Fragment);
        let words: Vec<_> =
            tokens.into_iter().skip_while(Token::is_number).filter(Token::is_content).collect();
        if let Some(parent) =
            cover.parent.filter(|_| cover.names.is_empty() && (1..=LONGEST_NAME).contains(&words.len()))
        {
            siblings.entry(parent).or_default().push((at, words));
        }
    }
    siblings.retain(|_, headings| headings.len() > 1);
    for (parent, headings) in &siblings {
        name_cases(names, *parent, headings, covers);
    }
    mark_rivals(names, passages, covers);
}

/// Siblings are cases where several are names, or end in the same word: "Free plan", "Team plan".
fn name_cases(names: &Names, parent: usize, headings: &[(usize, Vec<Token>)], covers: &mut [Cover]) {
    let mut endings = HashMap::<&str, usize>::new();
    for last in headings.iter().filter_map(|(_, words)| words.last()) {
        *endings.entry(&last.text).or_default() += 1;
    }
    let is_shared =
        |words: &[Token]| matches!(words, [_, .., last] if endings.get(last.text.as_str()) > Some(&1));
    let is_name = |words: &[Token]| words.iter().all(|word| names.is_used_as_name(word) || word.is_number());
    let has_names = headings.iter().filter(|(_, words)| is_name(words)).count() > 1;
    for (at, words) in headings {
        let own = terms::of(words.get(..words.len() - usize::from(is_shared(words))).unwrap_or_default());
        covers.get_mut(parent).into_iter().for_each(|parent| parent.choices.extend(own.iter().cloned()));
        if let Some(cover) = covers.get_mut(*at) {
            let is_sort = words.last().is_some_and(|last| last.has(crate::lexicon::Class::Kind));
            if has_names && is_name(words) || is_shared(words) && is_sort {
                cover.narrows = Narrows::AmongSiblings;
            }
            cover.names = vec![own];
        }
    }
}

/// Where siblings open a sentence alike and go on differently, each holds only under its own heading. Where they
/// differ in nothing but a number, the sections run side by side, and all that they say does.
fn mark_rivals(names: &Names, passages: &mut [Passage], covers: &mut [Cover]) {
    let mut alike = BTreeMap::<(Option<usize>, Vec<String>), Vec<(usize, usize, Terms)>>::new();
    for (at, passage) in
        passages.iter().enumerate().filter(|(_, passage)| !matches!(passage.form, Form::Heading))
    {
        let above = std::iter::successors(passage.cover, |at| covers.get(*at)?.parent);
        let mut headings = above.filter_map(|at| Some((at, covers.get(at)?)));
        let Some((heading, cover)) =
            headings.find(|(_, it)| it.narrows == Narrows::Nothing && !it.names.is_empty())
        else {
            continue;
        };
        let tokens = names.tokens(passage.said(), Case::Sentence);
        let words = tokens.iter().filter(|token| !token.is_numeric() && !terms::is_light(token));
        // "Support is by email" has a rival in "Support is by phone". A name may be many things at once.
        let is_named = tokens.first().is_some_and(|first| names.is_used_as_name(first));
        let said = passage.statements.first().filter(|it| it.is_copula() && !is_named).map_or(2, |_| 1);
        let opening: Vec<_> = words.flat_map(terms::of_token).take(said).collect();
        if !opening.is_empty() && passage.field().is_none() && !passage.text.ends_with([':', '?']) {
            alike.entry((cover.parent, opening)).or_default().push((heading, at, terms::of(&tokens)));
        }
    }
    for found in alike.values().filter(|found| found.array_windows().any(|[one, next]| one.0 != next.0)) {
        let mut by_words = BTreeMap::<Vec<&String>, (HashSet<usize>, HashSet<&Terms>)>::new();
        for (heading, _, terms) in found {
            let words = terms.iter().filter(|term| !term.starts_with(char::is_numeric)).collect();
            let (headings, versions) = by_words.entry(words).or_default();
            headings.insert(*heading);
            versions.insert(terms);
        }
        let parallel =
            by_words.values().filter(|(headings, versions)| headings.len() > 1 && versions.len() > 1);
        for heading in parallel.flat_map(|(headings, _)| headings) {
            covers.get_mut(*heading).into_iter().for_each(|cover| cover.narrows = Narrows::AmongSiblings);
        }
        let is_brief = |terms: &Terms| terms.len() <= LONGEST_NAME;
        if by_words.len() > 1 && found.iter().all(|(_, _, terms)| is_brief(terms)) {
            for (heading, at, _) in found {
                passages.get_mut(*at).into_iter().for_each(|passage| passage.rivalled_under = Some(*heading));
            }
        }
    }
}
