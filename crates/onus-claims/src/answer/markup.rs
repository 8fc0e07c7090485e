//! What a sentence says without its emphasis, links, citation marks and word of where it was read.

use pulldown_cmark::{Event, Parser};

use crate::lexicon::{self, Class, Classes, Trait, Verb};
use crate::source::{Format, INVISIBLE};
use crate::text::{Case, Token, capitalised, tokenize};

/// No citation mark is longer, and looking no further keeps the search linear.
const LONGEST_MARK: usize = 120;

/// A source that a claim says it comes from.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Cite {
    /// From 1, in the order of the sources.
    Number(usize),
    File(String),
}

/// The words of Markdown. A link's address is left out, and an HTML tag is.
pub(super) fn plain(markdown: &str) -> String {
    // A word before it keeps a sentence from being read as a block of its own.
    let line =
        format!("a {}", markdown.replace(INVISIBLE, "").replace("\n>", " ").replace(['\n', '\r'], " "));
    let has_markup = line.contains(['*', '_', '`', '[', '<', '&', '\\', '\0']);
    let text = if has_markup { rendered(&line) } else { line };
    text.split_whitespace().skip(1).collect::<Vec<_>>().join(" ").replace("**", "")
}

fn rendered(line: &str) -> String {
    Parser::new(line).fold(String::new(), |text, event| match event {
        Event::Text(words) | Event::Code(words) => text + &words,
        Event::InlineHtml(tag) if tag.contains(' ') => {
            text + " " + tag.trim_matches(['<', '>', '!', '-']) + " "
        }
        Event::InlineHtml(_) => text + " ",
        _ => text,
    })
}

/// Takes out `[1]`, `(Passage 2)` and `【4:0†plans.md】`, and adds what they name to `cites`.
pub(super) fn without_marks(mut text: &str, cites: &mut Vec<Cite>) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = text.find(['[', '(', '【']).and_then(|at| text.split_at_checked(at)) {
        let mut inside = rest.chars();
        let opening = inside.next().unwrap_or_default();
        let near =
            inside.as_str().get(..inside.as_str().floor_char_boundary(LONGEST_MARK)).unwrap_or_default();
        let mark = near.split_once([']', ')', '】']).map(|(mark, _)| mark);
        if let Some((mark, named)) = mark.and_then(|mark| Some((mark, named_by(mark, opening)?))) {
            cites.extend(named);
            kept.push_str(before.trim_end());
            inside.nth(mark.chars().count());
        } else {
            kept.extend(before.chars().chain([opening]));
        }
        text = inside.as_str();
    }
    (kept + text).trim().to_owned()
}

fn named_by(mark: &str, opening: char) -> Option<Vec<Cite>> {
    let (place, mark) = mark.split_once('†').unwrap_or(("", mark));
    if !place.chars().all(|it| it.is_ascii_digit() || it == ':') {
        return None;
    }
    let (mut cites, mut is_labelled, mut is_place) = (Vec::new(), opening != '(', false);
    for word in mark.split([' ', ',', ';', ':', '^', '#', '&', '-']).filter(|word| !word.is_empty()) {
        let (lower, number) =
            (word.to_lowercase(), word.trim_start_matches(char::is_alphabetic).parse().ok());
        let label = lexicon::singular(lower.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'));
        if Format::of_file(word).is_some() && !word.contains('/') {
            cites.push(Cite::File(word.to_owned()));
            is_labelled = true;
        } else if ["page", "p", "line", "step", "section"].contains(&&*label) && is_labelled {
            is_place = true;
        } else if Classes::of(&label).has(Class::Material) || ["doc", "ref", "reference"].contains(&&*label) {
            is_labelled = true;
            cites.extend(number.map(Cite::Number));
        } else if let Some(number) = number.filter(|number| label.is_empty() && *number < 1000) {
            cites.extend((!is_place).then_some(Cite::Number(number)));
        } else if !["and", "see", "from", "in", "as", "per", "according", "to", "mentioned", "stated"]
            .contains(&&*lower)
        {
            return None;
        }
    }
    (is_labelled && (!cites.is_empty() || !place.is_empty() || mark.len() > 4)).then_some(cites)
}

/// "According to the sources, X", "Passage 2 says that X" and "X, as the text notes" are X.
pub(super) fn without_attribution(text: &str, cites: &mut Vec<Cite>) -> String {
    let tokens = tokenize(text, Case::Ignored);
    let mut kept = text.to_owned();
    let found = mentions_of_material(&tokens);
    for (before, mention, after) in found.into_iter().rev() {
        let is_link = |token: &&Token| {
            token.is_any(&["according", "based", "to", "on", "in", "from", "per", "as"]) || is_saying(token)
        };
        let lead = before.iter().rev().take_while(is_link).count();
        let (outer, lead) = before.split_at(before.len() - lead);
        let opens_clause =
            outer.iter().rev().find(|it| !it.is_adverb()).is_none_or(|it| it.is_mark() || it.is("while"));
        let says = after.iter().take_while(|it| is_saying(it) || it.is_adverb()).count();
        let says = if after.iter().take(says).any(is_saying) { says } else { 0 };
        let attributes = lead.iter().any(|it| it.is_any(&["according", "based", "as"]) || is_saying(it));
        let is_set_off = after.get(says).is_none_or(Token::is_mark);
        let taken = match after.get(says) {
            Some(that) if says > 0 && that.is("that") => says + 1,
            _ if lead.is_empty() && says > 0 && opens_clause => says,
            next if !lead.is_empty() && is_set_off && (attributes || opens_clause) => {
                says + usize::from(outer.is_empty() && next.is_some_and(|it| it.is(",")))
            }
            _ => {
                // Its number is no figure of the claim.
                for number in
                    mention.iter().rev().filter(|it| it.is_number() && it.span.len() == it.text.len())
                {
                    kept.replace_range(number.span.clone(), "");
                }
                continue;
            }
        };
        let start = lead.first().or(mention.first()).map_or(0, |first| first.span.start);
        let end = after.iter().take(taken).next_back().or(mention.last()).map_or(0, |last| last.span.end);
        if let Some((head, tail)) = kept.get(..start).zip(kept.get(end..)) {
            cites.extend(mention.iter().filter_map(|it| it.text.parse().ok()).map(Cite::Number));
            kept = format!("{}{tail}", head.trim_end_matches([' ', ',']));
        }
    }
    if kept == text { kept } else { capitalised(kept.trim_start_matches([' ', ',', ':'])) }
}

/// Each "the given passages" or "passages 1 and 2", with the tokens on either side.
pub(super) fn mentions_of_material(tokens: &[Token]) -> Vec<(&[Token], &[Token], &[Token])> {
    let is_material = |token: &Token| Classes::of(&lexicon::singular(&token.text)).has(Class::Material);
    let describes = |token: &&Token| {
        token.is_any(&["the", "this", "these", "your", "given", "provided", "above", "available", "supplied"])
            || token.is_any(&["retrieved", "structured", "attached", "first", "second", "third", "3"])
            || is_material(token)
    };
    let mut found = Vec::new();
    for at in (0..tokens.len().min(crate::grammar::MAX_TOKENS))
        .filter(|at| tokens.get(*at).is_some_and(is_material))
    {
        let (before, [_, after @ ..]) = tokens.split_at(at) else { continue };
        let numbers = after.iter().take(7).take_while(|it| it.is_number() || it.is_any(&["and", ",", "#"]));
        let numbered = numbers.enumerate().filter(|(_, it)| it.is_number() && it.text.len() < 3).last();
        let trailing = numbered.map_or(0, |(last, _)| last + 1)
            + after.iter().take_while(|it| it.is_any(&["provided", "given", "above"])).count();
        let leading = before.iter().rev().take_while(describes).count();
        if (leading > 0 || trailing > 0) && !after.first().is_some_and(is_material) {
            let (before, rest) = tokens.split_at(at - leading);
            found.extend(
                rest.split_at_checked(leading + 1 + trailing)
                    .map(|(mention, after)| (before, mention, after)),
            );
        }
    }
    found
}

fn is_saying(token: &Token) -> bool {
    const SAYING: [&str; 15] = [
        "mention",
        "describe",
        "discuss",
        "explain",
        "note",
        "indicate",
        "show",
        "highlight",
        "outline",
        "list",
        "provide",
        "specify",
        "summarize",
        "see",
        "add",
    ];
    let verb = Verb::of(&token.text);
    let is_neutral = matches!(verb.lemma.as_str(), "say" | "state" | "report" | "suggest" | "recommend");
    verb.is(Trait::Reporting) && is_neutral || verb.known && SAYING.contains(&verb.lemma.as_str())
}

/// A sentence without a label that only says that it sums up.
pub(super) fn without_frame(text: &str) -> &str {
    const FRAMES: [&str; 6] = ["tl;dr", "tldr", "bottom line", "short answer", "answer", "in short"];
    let framed =
        text.split_once(": ").filter(|(label, _)| FRAMES.iter().any(|it| it.eq_ignore_ascii_case(label)));
    framed.map_or(text, |(_, rest)| rest)
}
