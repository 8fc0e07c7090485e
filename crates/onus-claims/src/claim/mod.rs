//! One sentence to check: how it is read, which passages it may draw on, and what the facts make of it.

mod by_facts;
mod setting;

pub(crate) use by_facts::Settled;
pub(crate) use setting::Setting;

use crate::grammar::{self, Parse, Purpose};
use crate::knowledge_base::KnowledgeBase;
use crate::text::{Case, Token};

/// A sentence to check, with its statements in the form that facts have.
pub(crate) struct Claim {
    pub(crate) text: String,
    pub(crate) tokens: Vec<Token>,
    pub(crate) parse: Parse,
}

impl KnowledgeBase {
    pub(crate) fn claim(&self, text: &str) -> Claim {
        let tokens = self.names.tokens(text, Case::Sentence);
        let mut parse = grammar::parse(&tokens, Purpose::Claim, None);
        for statement in &mut parse.statements {
            self.names.resolve(&mut statement.arguments);
            self.relations.normalize(statement);
        }
        Claim { text: text.to_owned(), tokens, parse }
    }
}
