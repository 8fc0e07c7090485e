//! Writes Markdown in which a document's own characters stay text.

pub(crate) const WIDEST_CELL: usize = 32;

#[derive(Default)]
pub(crate) struct Markdown {
    out: String,
    /// How many lists the last block was in.
    depth: usize,
}

/// What a stretch of text is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Block {
    #[default]
    Paragraph,
    Heading(usize),
    /// In so many lists, from 1.
    Item(usize),
    Quotation,
}

impl Markdown {
    pub(crate) fn block(&mut self, block: Block, text: &str) {
        let (text, mut depth) = (escaped(text), 0);
        if text.is_empty() {
            return;
        }
        let marker = match block {
            Block::Paragraph => String::new(),
            Block::Heading(level) => format!("{} ", "#".repeat(level.clamp(1, 6))),
            Block::Quotation => "> ".to_owned(),
            Block::Item(wanted) => {
                // An item that skipped a level would be read as code.
                depth = wanted.clamp(1, (self.depth + 1).min(6));
                format!("{}- ", "  ".repeat(depth - 1))
            }
        };
        self.push(&format!("{marker}{text}\n"));
        self.depth = depth;
    }

    /// The first row is the header. What has one row or one column only lays text out.
    pub(crate) fn table(&mut self, rows: &[Vec<String>]) {
        let rows: Vec<_> = rows.iter().filter(|row| row.iter().any(|cell| !cell.trim().is_empty())).collect();
        let width = rows.iter().map(|row| row.len()).max().unwrap_or(0);
        if width < 2 || rows.len() < 2 {
            return rows.into_iter().flatten().for_each(|cell| self.block(Block::Paragraph, cell));
        }
        let line = |row: &[String], width: usize| {
            let padding = std::iter::repeat_n(String::new(), width.saturating_sub(row.len()));
            format!(
                "| {} |\n",
                row.iter().map(|cell| escaped(cell)).chain(padding).collect::<Vec<_>>().join(" | ")
            )
        };
        let mut rows = rows.into_iter();
        let header = rows.next().map(|header| line(header, width)).unwrap_or_default();
        let body: String = rows.map(|row| line(row, 0)).collect();
        self.push(&format!("{header}{}|\n{body}", "|---".repeat(width)));
        self.depth = 0;
    }

    /// Keeps the addresses of a document's links, which an answer may give.
    pub(crate) fn finish(mut self, links: impl IntoIterator<Item = String>) -> String {
        let is_plain = |link: &String| {
            link.starts_with("http") && !link.contains(|it: char| it.is_whitespace() || "<>".contains(it))
        };
        let links = links.into_iter().filter(is_plain).collect::<std::collections::BTreeSet<_>>();
        let definitions: String = (1..).zip(links).map(|(at, link)| format!("[{at}]: <{link}>\n")).collect();
        self.push(&definitions);
        self.out
    }

    fn push(&mut self, block: &str) {
        self.out.extend((!self.out.is_empty() && !block.is_empty()).then_some('\n'));
        self.out.push_str(block);
    }
}

/// An underscore inside a word marks nothing, and is left alone so that masking still knows a key or an address.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for word in text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty()) {
        let is_first = out.is_empty();
        let is_number = is_first && word.trim_end_matches(['.', ')']).chars().all(|it| it.is_ascii_digit());
        out.extend((!is_first).then_some(' '));
        for (at, character) in word.char_indices() {
            let is_mark = "\\`*[<|~".contains(character)
                || at == 0 && (character == '_' || is_first && "#>-+=".contains(character))
                || is_number && ".)".contains(character);
            out.extend(is_mark.then_some('\\').into_iter().chain([character]));
        }
    }
    out
}
