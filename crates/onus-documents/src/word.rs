//! Word documents, with tracked changes accepted.

use std::collections::HashMap;
use std::io::{self, Cursor};

use roxmltree::{Document, Node};
use zip::ZipArchive;

use crate::markdown::{Block, Markdown, WIDEST_CELL};
use crate::{Unreadable, archive, damaged};

pub(crate) fn text(bytes: &[u8]) -> Result<String, Unreadable> {
    let mut archive = archive::open(bytes)?;
    let body =
        part(&mut archive, "word/document.xml")?.ok_or_else(|| damaged("it has no word/document.xml"))?;
    let styles =
        part(&mut archive, "word/styles.xml")?.map(|xml| styles(&xml)).transpose()?.unwrap_or_default();
    let mut out = Markdown::default();
    for xml in [Some(body), part(&mut archive, "word/footnotes.xml")?].into_iter().flatten() {
        let document = Document::parse(&xml).map_err(damaged)?;
        let mut pending = vec![document.root()];
        while let Some(node) = pending.pop() {
            match name(node) {
                "p" => out.block(block(node, &styles), &words(node)),
                "tbl" => out.table(&rows(node)),
                _ => pending.extend(node.children().rev()),
            }
        }
    }
    let relations =
        part(&mut archive, "word/_rels/document.xml.rels")?.unwrap_or_else(|| "<none/>".to_owned());
    let relations = Document::parse(&relations).map_err(damaged)?;
    Ok(out.finish(relations.descendants().filter_map(|node| node.attribute("Target")).map(str::to_owned)))
}

fn part(archive: &mut ZipArchive<Cursor<&[u8]>>, name: &str) -> Result<Option<String>, Unreadable> {
    archive.by_name(name).ok().map(io::read_to_string).transpose().map_err(damaged)
}

/// What each style makes of a paragraph. A style's id is in the author's language, and its name in English.
fn styles(xml: &str) -> Result<HashMap<String, Block>, Unreadable> {
    let style = |node: Node<'_, '_>| {
        let called = setting(node, "name")?.to_lowercase();
        let block = match called.strip_prefix("heading ").and_then(|level| level.parse::<usize>().ok()) {
            Some(level) => Block::Heading(level.saturating_add(1)),
            None if called == "title" => Block::Heading(1),
            None if called.contains("quote") => Block::Quotation,
            None => child(child(node, "pPr")?, "numPr").map(|_| Block::Item(1))?,
        };
        Some((attribute(node, "styleId")?.to_owned(), block))
    };
    Ok(Document::parse(xml).map_err(damaged)?.root_element().children().filter_map(style).collect())
}

fn block(paragraph: Node<'_, '_>, styles: &HashMap<String, Block>) -> Block {
    let properties = child(paragraph, "pPr");
    let styled = properties.and_then(|it| styles.get(setting(it, "pStyle")?)).copied();
    let depth = |list| {
        setting(list, "ilvl").and_then(|level| level.parse::<usize>().ok()).unwrap_or(0).saturating_add(1)
    };
    match (styled, properties.and_then(|it| child(it, "numPr"))) {
        (Some(heading @ Block::Heading(_)), _) => heading,
        (_, Some(list)) => Block::Item(depth(list)),
        (styled, None) => styled.unwrap_or_default(),
    }
}

/// A cell that is merged with the one above repeats it.
fn rows(table: Node<'_, '_>) -> Vec<Vec<String>> {
    let mut rows = Vec::<Vec<String>>::new();
    for row in table.children().filter(|node| name(*node) == "tr") {
        let mut cells = Vec::new();
        for cell in row.children().filter(|node| name(*node) == "tc") {
            let properties = child(cell, "tcPr");
            let merged = properties
                .and_then(|it| child(it, "vMerge"))
                .filter(|it| attribute(*it, "val") != Some("restart"));
            let above =
                merged.and_then(|_| rows.last()?.get(cells.len()).filter(|it| it.len() < 200).cloned());
            let span = properties.and_then(|it| setting(it, "gridSpan")?.parse().ok()).unwrap_or(1);
            cells.extend(std::iter::repeat_n(
                above.unwrap_or_else(|| words(cell)),
                span.clamp(1, WIDEST_CELL),
            ));
        }
        rows.push(cells);
    }
    rows
}

fn words(node: Node<'_, '_>) -> String {
    let is_unseen = |run: Node<'_, '_>| {
        let mut marks = child(run, "rPr").into_iter().flat_map(|it| it.children());
        marks.any(|it| {
            matches!(name(it), "strike" | "dstrike" | "vanish")
                && !matches!(attribute(it, "val"), Some("0" | "false"))
        })
    };
    let (mut text, mut pending) = (String::new(), vec![node]);
    while let Some(node) = pending.pop() {
        match name(node) {
            "t" => text.push_str(node.text().unwrap_or_default()),
            "noBreakHyphen" => text.push('-'),
            "del" | "moveFrom" | "Fallback" | "pPr" => {}
            "r" if is_unseen(node) => {}
            other => {
                text.extend(matches!(other, "p" | "tab" | "br" | "cr").then_some(' '));
                pending.extend(node.children().rev());
            }
        }
    }
    text
}

fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn child<'a, 'x>(node: Node<'a, 'x>, wanted: &str) -> Option<Node<'a, 'x>> {
    node.children().find(|child| name(*child) == wanted)
}

fn attribute<'a>(node: Node<'a, '_>, wanted: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == wanted).map(|attribute| attribute.value())
}

fn setting<'a>(node: Node<'a, '_>, wanted: &str) -> Option<&'a str> {
    attribute(child(node, wanted)?, "val")
}
