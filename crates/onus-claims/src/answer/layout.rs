//! Cuts an answer into sentences, headings, rows, code and reasoning. Only list marks and white space are left out.

use std::ops::Range;

use crate::source::runs_on;
use crate::text::{self, without_marker};

const REASONING: [&str; 3] = ["think", "thinking", "reasoning"];

pub(super) struct Piece {
    pub(super) range: Range<usize>,
    pub(super) shape: Shape,
}

pub(super) enum Shape {
    /// `depth` is 0 outside a list, and grows with the indentation of an item.
    Sentence {
        depth: usize,
        opens_block: bool,
        ends_block: bool,
    },
    Heading(usize),
    Header,
    Row,
    Code,
    Reasoning,
}

pub(super) fn pieces(text: &str) -> Vec<Piece> {
    let mut layout = Layout { text, pieces: Vec::new(), paragraph: Vec::new(), depth: 0 };
    let mut start = 0;
    // A tag that is never closed hides nothing, and looking for its end once keeps the search linear.
    let mut tags = REASONING.map(Some);
    for (at, _) in text.match_indices('<').filter(|(at, _)| text.get(at + 1..).is_some()) {
        let rest = text.get(at + 1..).filter(|_| at >= start).unwrap_or_default();
        let opens = |tag: &str| rest.strip_prefix(tag).is_some_and(|rest| rest.starts_with('>'));
        let Some(tag) = tags.iter_mut().find(|tag| tag.is_some_and(opens)) else { continue };
        let closing = format!("</{}>", tag.unwrap_or_default());
        let Some(length) = rest.find(&closing) else {
            *tag = None;
            continue;
        };
        layout.lines(start..at);
        start = at + 1 + length + closing.len();
        layout.pieces.push(Piece { range: at..start, shape: Shape::Reasoning });
    }
    layout.lines(start..text.len());
    layout.pieces
}

/// A row's cells.
pub(super) fn cells(row: &str) -> impl Iterator<Item = &str> {
    let row = row.strip_prefix('|').unwrap_or(row);
    row.strip_suffix('|').unwrap_or(row).split('|').map(str::trim)
}

struct Layout<'a> {
    text: &'a str,
    pieces: Vec<Piece>,
    /// The lines of the paragraph or item that is being read.
    paragraph: Vec<Range<usize>>,
    depth: usize,
}

impl Layout<'_> {
    fn lines(&mut self, within: Range<usize>) {
        let mut at = within.start;
        let placed = |line: &str| {
            at += line.len();
            let content = line.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
            (line.len() - content.len(), at - content.len()..at - content.len() + content.trim_end().len())
        };
        let text = self.text;
        let lines =
            text.get(within).unwrap_or_default().split_inclusive(['\n', '\r', '\u{2028}', '\u{2029}']);
        // The two halves of "\r\n" are one break.
        let mut lines = lines.map(placed).filter(|(indent, line)| {
            !(line.is_empty()
                && *indent == 1
                && text.get(..line.start).is_some_and(|it| it.ends_with("\r\n")))
        });
        let (mut next, mut in_table) = (lines.next(), false);
        while let Some((indent, range)) = next {
            next = lines.next();
            let slice = |range: &Range<usize>| text.get(range.clone()).unwrap_or_default();
            let line = slice(&range);
            let below = next.as_ref().map_or("", |(_, next)| slice(next));
            let is_header = line.contains('|') && below.contains('|') && is_rule(below);
            in_table = is_header || in_table && line.contains('|');
            let content = range.end - without_marker(without_marker(line)).len()..range.end;
            if let Some(fence) = ["```", "~~~"].into_iter().find(|fence| line.starts_with(fence)) {
                let mut end = range.end;
                while let Some((_, line)) = std::mem::replace(&mut next, lines.next()) {
                    end = line.end;
                    if slice(&line).starts_with(fence) {
                        break;
                    }
                }
                self.add(range.start..end, Shape::Code);
            } else if is_rule(line) {
                self.close();
            } else if in_table {
                self.add(range, if is_header { Shape::Header } else { Shape::Row });
            } else if line.starts_with('#') && content != range {
                self.add(content, Shape::Heading(line.bytes().take_while(|byte| *byte == b'#').count()));
            } else if content != range && !line.starts_with('>') {
                self.close();
                (self.depth, self.paragraph) = (1 + indent, vec![content]);
            } else {
                if !self.paragraph.last().is_some_and(|last| runs_on(slice(last), slice(&content))) {
                    self.close();
                    self.depth = if indent > 0 { self.depth } else { 0 };
                }
                self.paragraph.push(content);
            }
        }
        self.close();
    }

    fn add(&mut self, range: Range<usize>, shape: Shape) {
        self.close();
        self.pieces.push(Piece { range, shape });
    }

    fn close(&mut self) {
        let lines = std::mem::take(&mut self.paragraph);
        let (Some(&Range { start, .. }), Some(&Range { end, .. })) = (lines.first(), lines.last()) else {
            return;
        };
        let mut opens_block = true;
        for (at, sentence) in text::sentences(self.text.get(start..end).unwrap_or_default()) {
            let range = start + at..start + at + sentence.len();
            let shape = Shape::Sentence { depth: self.depth, opens_block, ends_block: range.end == end };
            opens_block = false;
            self.pieces.extend((!is_rule(sentence)).then_some(Piece { range, shape }));
        }
    }
}

fn is_rule(line: &str) -> bool {
    line.chars().all(|character| "-=*_#`|:+.> \t".contains(character))
}
