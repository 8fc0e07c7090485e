//! HTML, as a reader of the page sees it.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use crate::markdown::{Block, Markdown, WIDEST_CELL};
use crate::{Unreadable, damaged};

const UNSEEN: [&str; 11] =
    ["script", "style", "title", "template", "noscript", "svg", "nav", "select", "del", "s", "strike"];
const EMPTY: [&str; 8] = ["br", "hr", "img", "input", "link", "meta", "source", "wbr"];
const INLINE: [&str; 21] = [
    "a", "abbr", "b", "cite", "code", "em", "font", "i", "img", "ins", "kbd", "label", "mark", "q", "small",
    "span", "strong", "sub", "time", "u", "wbr",
];

pub(crate) fn text(html: &str) -> Result<String, Unreadable> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut page = Page::default();
    for token in Tokenizer::new_with_emitter(html.trim_start_matches('\u{feff}'), emitter) {
        match (token.map_err(damaged)?, &mut page.unseen) {
            (Token::StartTag(tag), Some((name, depth))) => {
                *depth += usize::from(tag.name.as_slice() == name.as_bytes())
            }
            (Token::EndTag(tag), Some((name, depth))) if tag.name.as_slice() == name.as_bytes() => {
                *depth -= 1;
                page.unseen.take_if(|(_, depth)| *depth == 0);
            }
            (Token::StartTag(tag), None) => page.start(&tag),
            (Token::EndTag(tag), None) => page.end(&String::from_utf8_lossy(&tag.name)),
            (Token::String(text), None) => page.text.push_str(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    page.tables = page.tables.min(1);
    page.end("table");
    Ok(page.out.finish(page.links))
}

#[derive(Default)]
struct Page {
    out: Markdown,
    /// Of the block or cell that is being read.
    text: String,
    heading: Option<usize>,
    lists: usize,
    quotations: usize,
    tables: usize,
    rows: Vec<Vec<String>>,
    /// How many columns the open cell fills.
    span: usize,
    /// The element that hides what is being read, and how many of its name are open.
    unseen: Option<(String, usize)>,
    links: Vec<String>,
}

impl Page {
    fn start(&mut self, tag: &StartTag<()>) {
        let name = String::from_utf8_lossy(&tag.name);
        let attribute =
            |name: &[u8]| tag.attributes.get(name).map(|value| String::from_utf8_lossy(value).into_owned());
        let style = attribute(b"style").unwrap_or_default().replace(' ', "");
        let is_unseen =
            UNSEEN.contains(&&*name) || attribute(b"hidden").is_some() || style.contains("display:none");
        self.links.extend(attribute(b"href").filter(|_| name == "a"));
        match &*name {
            _ if is_unseen && !tag.self_closing && !EMPTY.contains(&&*name) => {
                self.unseen = Some((name.into_owned(), 1))
            }
            name if INLINE.contains(&name) => {}
            // A footnote's number must not join the figure before it.
            "br" | "sup" => self.text.push(' '),
            "table" => {
                self.close();
                self.tables += 1;
            }
            "tr" | "td" | "th" if self.tables == 1 => {
                self.close_cell();
                self.rows.extend((name == "tr" || self.rows.is_empty()).then(Vec::new));
                let span = attribute(b"colspan").and_then(|span| span.parse().ok()).unwrap_or(1);
                self.span = if name == "tr" { 0 } else { span.clamp(1, WIDEST_CELL) };
            }
            name => {
                self.close();
                // A card's title is a heading in all but its tag.
                let is_title = attribute(b"class").is_some_and(|it| {
                    it.split(' ')
                        .any(|class| matches!(class.rsplit(['-', '_']).next(), Some("title" | "heading")))
                });
                self.heading =
                    name.strip_prefix('h').and_then(|level| level.parse().ok()).or(is_title.then_some(6));
                self.lists += usize::from(matches!(name, "ul" | "ol"));
                self.quotations += usize::from(name == "blockquote");
            }
        }
    }

    fn end(&mut self, name: &str) {
        match name {
            _ if INLINE.contains(&name) || name == "sup" => {}
            "table" if self.tables <= 1 => {
                self.close_cell();
                self.tables = 0;
                self.out.table(&std::mem::take(&mut self.rows));
            }
            _ => {
                self.close();
                self.heading = None;
                self.tables -= usize::from(name == "table");
                self.lists = self.lists.saturating_sub(usize::from(matches!(name, "ul" | "ol")));
                self.quotations = self.quotations.saturating_sub(usize::from(name == "blockquote"));
            }
        }
    }

    fn close(&mut self) {
        let block = match self.heading {
            _ if self.span > 0 => return self.text.push(' '),
            Some(level) => Block::Heading(level),
            None if self.quotations > 0 => Block::Quotation,
            None if self.lists > 0 => Block::Item(self.lists),
            None => Block::Paragraph,
        };
        self.out.block(block, &std::mem::take(&mut self.text));
    }

    fn close_cell(&mut self) {
        match (std::mem::take(&mut self.span), self.rows.last_mut()) {
            (span @ 1.., Some(row)) => row.extend(std::iter::repeat_n(std::mem::take(&mut self.text), span)),
            _ => self.close(),
        }
    }
}
