//! Finds the sentences that are someone's words, and so are not the source's own.

use crate::source::Block;
use crate::text::{Case, Token, tokenize};

const MARKS: [char; 3] = ['"', '“', '”'];
/// In sentences. A quotation that is never closed was cut short, and covers the rest of a paragraph this long.
const LONGEST_UNCLOSED: usize = 12;

/// For each sentence of a document's paragraphs, whether it is inside a quotation.
pub(super) fn quoted(blocks: &[Block]) -> Vec<bool> {
    let sentences: Vec<_> = blocks
        .iter()
        .flat_map(|block| match block {
            Block::Paragraph { sentences, .. } => sentences.as_slice().iter().zip((0..sentences.len()).rev()),
            _ => [].iter().zip((0..0).rev()),
        })
        .collect();
    let mut quoted = Vec::with_capacity(sentences.len());
    while let Some([(first, left_in_paragraph), rest @ ..]) = sentences.get(quoted.len()..) {
        let is_whole = first.text.starts_with(MARKS) && first.text.trim_end_matches('.').ends_with(MARKS);
        let opens = has_lone_mark(&first.text) && opens_speech(&first.text);
        quoted.push(is_whole || opens && first.text.starts_with(MARKS));
        if opens {
            let next_mark = rest.iter().enumerate().find(|(_, (next, _))| has_lone_mark(&next.text));
            let length = match next_mark {
                Some((at, (next, _))) if !opens_speech(&next.text) => at + 1,
                _ if *left_in_paragraph <= LONGEST_UNCLOSED => *left_in_paragraph,
                _ => {
                    rest.iter().take_while(|(next, _)| next.line == first.line).take(LONGEST_UNCLOSED).count()
                }
            };
            quoted.extend(std::iter::repeat_n(true, length));
        }
    }
    quoted
}

fn has_lone_mark(sentence: &str) -> bool {
    sentence.matches(MARKS).count() % 2 == 1
}

/// Whether a sentence's last mark opens someone's words. A stray one, or one for inches, does not.
fn opens_speech(text: &str) -> bool {
    let Some((before, after)) = text.rsplit_once(MARKS) else { return false };
    let reports = || tokenize(text, Case::Sentence).iter().any(Token::reports);
    after.starts_with(char::is_alphanumeric)
        && (before.is_empty()
            || before.ends_with(' ') && (before.trim_end().ends_with([':', ',']) || reports()))
}
