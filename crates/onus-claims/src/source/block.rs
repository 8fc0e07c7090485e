//! A source as it is stored: what it says and where, and nothing that the grammar makes of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Document {
    pub(crate) name: String,
    pub(crate) blocks: Vec<Block>,
    /// Every web address in it, since a passage keeps only a link's words.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) links: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Block {
    /// It stands over all that follows, up to the next heading of its level or above.
    Heading { level: usize, text: Placed },
    /// `depth` counts the lists around it.
    Paragraph {
        sentences: Vec<Placed>,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        depth: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        set_apart: Option<SetApart>,
    },
    /// A grid gives the column of the header's first cell, from 0, and a row's `line` is then its number.
    Table {
        header: Vec<String>,
        rows: Vec<Row>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grid: Option<usize>,
    },
    /// A subject, a relation, an object, and then any other cells.
    Triple(Row),
    /// JSON.
    Record(Placed),
    /// Code, HTML or front matter. It supports only a copy of itself.
    Code(Placed),
    /// What follows is on this page.
    Page(u32),
    /// What follows is on this sheet.
    Sheet(String),
}

/// Why a paragraph is not the source's own word.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SetApart {
    Quotation,
    /// An open task, or the like.
    NotYetSo,
}

/// Text, and the line on which it starts.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Placed {
    pub(crate) line: u32,
    pub(crate) text: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Row {
    pub(crate) line: u32,
    pub(crate) cells: Vec<String>,
}
