//! A PDF marks no paragraph, heading or table, so they are told by size and spacing.

use std::collections::BTreeMap;

use super::glyphs::Line;
use crate::markdown::{Block, Markdown};

const BULLETS: [char; 7] = ['•', '◦', '▪', '–', '-', '\u{f0b7}', '\u{fffd}'];
/// In characters. Large type that is longer is an opening paragraph.
const LONGEST_HEADING: usize = 120;

enum Part {
    Text(Block, String),
    Table(Vec<Vec<String>>),
}

pub(super) fn markdown(mut pages: Vec<Vec<Line>>) -> String {
    drop_running_lines(&mut pages);
    let mut letters = BTreeMap::<u32, usize>::new();
    for line in pages.iter().flatten() {
        *letters.entry(points(line)).or_default() += line.cells.iter().map(String::len).sum::<usize>();
    }
    let body = letters.iter().max_by_key(|(_, count)| **count).map_or(0, |(size, _)| *size);
    let headings: Vec<_> = letters.into_keys().rev().take_while(|size| 10 * size > 11 * body).collect();
    let mut pages: Vec<_> = pages.iter().map(|lines| parts(lines, &headings)).collect();
    for at in 1..pages.len() {
        // A sentence that runs over a page belongs to the page that it starts on.
        if let Ok([before, page]) = pages.get_disjoint_mut([at - 1, at])
            && let (Some(Part::Text(block, start)), Some(Part::Text(Block::Paragraph, rest))) =
                (before.last_mut(), page.first_mut())
            && !matches!(block, Block::Heading(_))
            && !start.ends_with(['.', '!', '?', ':', '"', '”', ')'])
        {
            let length = rest.find(". ").map_or(rest.len(), |stop| stop + 1);
            join(start, &rest.drain(..length).collect::<String>());
        }
    }
    let written = |parts: Vec<Part>| {
        let mut out = Markdown::default();
        for part in parts {
            match part {
                Part::Text(block, text) => out.block(block, &text),
                Part::Table(rows) => out.table(&rows),
            }
        }
        out.finish([])
    };
    pages.into_iter().map(written).collect::<Vec<_>>().join("\u{c}")
}

fn points(line: &Line) -> u32 {
    line.size.round().min(1000.0) as u32
}

/// Takes out page numbers, and short first and last lines that most pages repeat.
fn drop_running_lines(pages: &mut [Vec<Line>]) {
    let wording =
        |line: &Line| line.cells.concat().replace(|it: char| !it.is_alphabetic(), "").to_lowercase();
    let mut counts = BTreeMap::<String, usize>::new();
    for line in pages.iter().flat_map(|lines| [lines.first(), lines.last()]).flatten() {
        *counts.entry(wording(line)).or_default() += 1;
    }
    let least = (pages.len() / 2).max(3);
    let is_running = |line: &mut Line| {
        let (words, is_sentence) =
            (wording(line), line.cells.last().is_some_and(|cell| cell.trim_end().ends_with('.')));
        let is_numbered = line.cells.len() > 1
            && line.cells.last().is_some_and(|cell| cell.parse::<u16>().is_ok())
            && words.len() > 15;
        let is_number = line.cells.len() == 1 && ["", "page", "pageof"].contains(&words.as_str());
        !is_sentence
            && (is_number
                || words.len() < LONGEST_HEADING
                    && counts.get(&words) > Some(&if is_numbered { 1 } else { least }))
    };
    for lines in pages {
        lines.pop_if(is_running);
        let is_first_running = lines.first_mut().is_some_and(is_running);
        lines.drain(..usize::from(is_first_running));
    }
}

fn parts(lines: &[Line], headings: &[u32]) -> Vec<Part> {
    let margin = lines.iter().map(|line| line.end).fold(0.0, f64::max);
    let (mut parts, mut above) = (Vec::new(), None::<&Line>);
    for run in lines.chunk_by(|line, next| line.cells.len() == next.cells.len()) {
        let is_item = |line: &Line| {
            line.cells
                .first()
                .is_some_and(|cell| !cell.contains(char::is_alphabetic) && line.cells.len() == 2)
        };
        if run.len() > 1 && run.iter().all(|line| line.cells.len() > 1) && !run.iter().all(is_item) {
            parts.push(Part::Table(run.iter().map(|line| line.cells.clone()).collect()));
            continue;
        }
        for line in run {
            let text = line.cells.join(" ");
            let text = text.trim();
            let level = headings
                .iter()
                .position(|size| *size == points(line))
                .filter(|_| text.len() <= LONGEST_HEADING);
            let item = text.strip_prefix(BULLETS).filter(|rest| rest.starts_with(' '));
            let goes_on = above.replace(line).is_some_and(|above| {
                let (drop, fills) =
                    (line.start.y - above.start.y, above.end > margin - (margin - above.start.x) / 4.0);
                points(above) == points(line)
                    && (text.starts_with(char::is_lowercase)
                        || drop < 1.7 * line.size && (fills || level.is_some()))
            });
            match (parts.last_mut(), level, item) {
                (Some(Part::Text(_, open)), _, None) if goes_on => join(open, text),
                (_, Some(level), _) => parts.push(Part::Text(Block::Heading(level + 1), text.to_owned())),
                (_, _, Some(item)) => parts.push(Part::Text(Block::Item(1), item.to_owned())),
                _ => parts.push(Part::Text(Block::Paragraph, text.to_owned())),
            }
        }
    }
    parts
}

/// Mends a word that the line's end broke.
fn join(text: &mut String, next: &str) {
    let is_broken =
        text.strip_suffix(['-', '\u{ad}', '\u{2010}']).is_some_and(|it| it.ends_with(char::is_alphabetic));
    match is_broken && next.starts_with(char::is_lowercase) {
        true => drop(text.pop()),
        false => text.push(' '),
    }
    text.push_str(next);
}
