//! Markdown: headings, paragraphs, lists and tables.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Block, Lines, Placed, Row, SetApart, paragraph, table};

const EXTENSIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_GFM)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);

pub(super) fn blocks(text: &str, lines_before: usize) -> Vec<Block> {
    let lines = Lines::of(text, lines_before);
    let mut document = Document::default();
    for (event, range) in Parser::new_ext(text, EXTENSIONS).into_offset_iter() {
        let line = lines.at(range.start);
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::MetadataBlock(_)) => {
                document.close_paragraph();
                document.hidden += 1;
                let text = text.get(range).unwrap_or_default().trim_end().to_owned();
                document.blocks.push(Block::Code(Placed { line, text }));
            }
            Event::Start(tag) => document.start(&tag, line),
            Event::End(tag) => document.end(tag),
            Event::Text(text) | Event::Code(text) => document.push(&text, line),
            Event::InlineHtml(tag) => document.inline_html(&tag, line),
            Event::SoftBreak | Event::HardBreak => {
                document.lines.push(Placed { line: line.saturating_add(1), text: String::new() })
            }
            Event::TaskListMarker(done) => document.is_to_do = !done,
            _ => {}
        }
    }
    document.blocks
}

#[derive(Default)]
struct Document {
    blocks: Vec<Block>,
    /// Of the paragraph, heading or cell that is being read.
    lines: Vec<Placed>,
    rows: Vec<Row>,
    lists: usize,
    quotes: usize,
    /// How many of the open elements hide their text: code, pictures, what is struck out.
    hidden: usize,
    /// Whether `<del>` or `<s>` is open. Unlike Markdown's own marks, it need not be closed.
    is_struck: bool,
    is_to_do: bool,
}

impl Document {
    fn start(&mut self, tag: &Tag<'_>, line: u32) {
        match tag {
            Tag::Strikethrough | Tag::Image { .. } => self.hidden += 1,
            Tag::TableHead | Tag::TableRow => self.rows.push(Row { line, cells: Vec::new() }),
            Tag::Paragraph | Tag::Heading { .. } | Tag::Table(_) => self.close_paragraph(),
            Tag::List(_) => {
                self.close_paragraph();
                self.lists += 1;
            }
            Tag::BlockQuote(alert) => {
                self.close_paragraph();
                self.quotes += usize::from(alert.is_none());
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strikethrough
            | TagEnd::Image
            | TagEnd::CodeBlock
            | TagEnd::HtmlBlock
            | TagEnd::MetadataBlock(_) => {
                self.hidden = self.hidden.saturating_sub(1);
            }
            TagEnd::Paragraph | TagEnd::Item => self.close_paragraph(),
            TagEnd::List(_) => self.lists = self.lists.saturating_sub(1),
            TagEnd::BlockQuote(None) => self.quotes = self.quotes.saturating_sub(1),
            TagEnd::Heading(level) => {
                let text = self.take_text();
                self.blocks.push(Block::Heading { level: level as usize, text });
            }
            TagEnd::TableCell => {
                let cell = self.take_text().text;
                if let Some(row) = self.rows.last_mut() {
                    row.cells.push(cell);
                }
            }
            TagEnd::Table => self.close_table(),
            _ => {}
        }
    }

    fn inline_html(&mut self, tag: &str, line: u32) {
        match tag {
            "<del>" | "<s>" => self.is_struck = true,
            "</del>" | "</s>" => self.is_struck = false,
            _ => self.push(" ", line),
        }
    }

    fn push(&mut self, text: &str, line: u32) {
        match self.lines.last_mut() {
            _ if self.hidden > 0 || self.is_struck => {}
            Some(last) => last.text.push_str(text),
            None => self.lines.push(Placed { line, text: text.to_owned() }),
        }
    }

    fn take_text(&mut self) -> Placed {
        let lines = std::mem::take(&mut self.lines);
        let words: Vec<_> = lines.iter().flat_map(|line| line.text.split_whitespace()).collect();
        Placed { line: lines.first().map_or(1, |first| first.line), text: words.join(" ") }
    }

    fn close_paragraph(&mut self) {
        self.is_struck = false;
        let sentences = paragraph::sentences(&std::mem::take(&mut self.lines));
        let Some(first) = sentences.first() else { return };
        let is_note = ["Note", "Warning", "Important", "Tip", "Caution"]
            .iter()
            .any(|label| first.text.starts_with(label));
        let quoted = (self.quotes > 0 && !is_note).then_some(SetApart::Quotation);
        let set_apart = std::mem::take(&mut self.is_to_do).then_some(SetApart::NotYetSo).or(quoted);
        self.blocks.push(Block::Paragraph { sentences, depth: self.lists, set_apart });
    }

    fn close_table(&mut self) {
        let mut rows = std::mem::take(&mut self.rows).into_iter();
        let Some(header) = rows.next() else { return };
        match table::Columns::of(&header.cells) {
            Some(columns) => self.blocks.extend(rows.map(|row| Block::Triple(columns.arrange(row)))),
            None => self.blocks.push(Block::Table { header: header.cells, rows: rows.collect(), grid: None }),
        }
    }
}
