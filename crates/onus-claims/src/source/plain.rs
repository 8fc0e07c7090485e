//! Plain text, with the headings and lists that people type into it.

use super::{Block, Placed, SetApart, paragraph};
use crate::grammar;
use crate::text::{Case, tokenize, without_marker};

const LONGEST_HEADING: usize = 80;

pub(super) fn blocks(text: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let (mut lines, mut depth, mut is_quoted) = (Vec::new(), 0, false);
    for (line, written) in (1..).zip(text.lines()) {
        let trimmed = written.trim();
        let content = without_marker(trimmed);
        let is_marked = content.len() < trimmed.len();
        let is_blank = !content.contains(char::is_alphanumeric);
        let leaves_list =
            depth > 0 && !written.starts_with([' ', '\t']) && !trimmed.starts_with(char::is_lowercase);
        if is_blank || is_marked || leaves_list {
            close(&mut blocks, &mut lines, depth, is_quoted);
            is_quoted = trimmed.starts_with('>');
            depth = if is_marked { 1 + usize::from(written.starts_with([' ', '\t'])) } else { 0 };
        }
        let placed = Placed { line, text: content.to_owned() };
        if is_marked && trimmed.starts_with('#') {
            blocks.push(Block::Heading {
                level: trimmed.bytes().take_while(|byte| *byte == b'#').count(),
                text: placed,
            });
            depth = 0;
        } else if !is_blank {
            lines.push(placed);
        }
    }
    close(&mut blocks, &mut lines, depth, is_quoted);
    blocks
}

fn close(blocks: &mut Vec<Block>, lines: &mut Vec<Placed>, depth: usize, is_quoted: bool) {
    let mut sentences = paragraph::sentences(&std::mem::take(lines));
    if depth == 0 && sentences.first().is_some_and(|first| is_heading(&first.text)) {
        // A first line is a title, unless text follows it at once as it does the others.
        let level = if blocks.is_empty() && sentences.len() == 1 { 1 } else { 2 };
        blocks.push(Block::Heading { level, text: sentences.remove(0) });
    }
    if !sentences.is_empty() {
        blocks.push(Block::Paragraph {
            sentences,
            depth,
            set_apart: is_quoted.then_some(SetApart::Quotation),
        });
    }
}

pub(crate) fn is_heading(line: &str) -> bool {
    line.len() <= LONGEST_HEADING
        && line.ends_with(|last: char| last.is_alphanumeric() || last == ')')
        && !line.contains(':')
        && !grammar::has_verb(&tokenize(line, Case::Sentence))
}
