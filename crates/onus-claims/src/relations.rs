//! The relations that a vocabulary declares, ready to be matched.

use std::collections::{BTreeMap, HashMap};

use crate::phrase::{Phrase, Role};
use crate::statement::{Statement, Tense};
use crate::template::{Bound, Template};
use crate::vocabulary::Declared;

#[derive(Debug, Default)]
pub(crate) struct Relations {
    relations: Vec<Relation>,
    /// Under a verb, each phrasing that has it, with the place of its relation.
    phrasings: HashMap<String, Vec<(Template, usize)>>,
}

#[derive(Debug)]
pub(crate) struct Relation {
    pub(crate) name: String,
    pub(crate) template: Template,
    pub(crate) symmetric: bool,
    pub(crate) single_valued: bool,
}

impl Relations {
    pub(crate) fn new(declared: &BTreeMap<String, Declared>) -> Self {
        let mut all = Self::default();
        for (name, declared) in declared {
            let Some(template) = Template::readings(name).into_iter().next() else { continue };
            let phrasings = std::iter::once(name).chain(&declared.phrasings);
            for reading in phrasings.flat_map(|phrasing| Template::readings(phrasing)) {
                let of_verb = all.phrasings.entry(reading.statement().verb.clone()).or_default();
                of_verb.push((reading, all.relations.len()));
            }
            let Declared { symmetric, single_valued, .. } = *declared;
            all.relations.push(Relation { name: name.clone(), template, symmetric, single_valued });
        }
        // "Is a member of" is tried before "is".
        for phrasings in all.phrasings.values_mut() {
            phrasings.sort_by_key(|(template, _)| {
                std::cmp::Reverse(template.statement().phrases().len() + template.statement().mode.len())
            });
        }
        all
    }

    /// The declared relation that a statement has, in any phrasing.
    pub(crate) fn find(&self, statement: &Statement) -> Option<(&Relation, Bound)> {
        self.phrasings.get(&statement.verb)?.iter().find_map(|(phrasing, place)| {
            let (relation, mut bound) = (self.relations.get(*place)?, phrasing.bind(statement)?);
            // Where "acquired" is a phrasing of "owns", the past of the one is the present of the other.
            let (from, to) = (phrasing.statement(), relation.template.statement());
            if from.verb != to.verb
                && from.tense == statement.tense
                && from.tense != Tense::Untensed
                && to.tense != Tense::Untensed
            {
                bound.rest.tense = to.tense;
            }
            Some((relation, bound))
        })
    }

    /// Gives a statement the one form that facts and claims are compared in.
    pub(crate) fn normalize(&self, statement: &mut Statement) {
        statement.normalize();
        if let Some((relation, bound)) = self.find(statement) {
            *statement = relation.template.rebuild(bound);
            statement.normalize();
        }
    }

    /// The relation's canonical name: the declared one, else the verb, or "be" with its noun or adjective.
    pub(crate) fn name(&self, statement: &Statement) -> String {
        if let Some((relation, _)) = self.find(statement) {
            return relation.name.clone();
        }
        let relates = |phrase: &&Phrase| !phrase.links.is_empty() || statement.arguments.len() > 2;
        match statement.argument(&Role::Object).filter(relates).and_then(Phrase::head) {
            Some(head) if statement.is_copula() => format!("be {}", head.key()),
            _ => statement.verb.clone(),
        }
    }
}
