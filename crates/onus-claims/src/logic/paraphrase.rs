//! Other ways to make the same statement.

use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::{Trait, has_trait};
use crate::phrase::{Argument, Phrase, Role, Shape};
use crate::statement::Statement;

impl KnowledgeBase {
    /// The statement, and then each form of it under which a fact may stand.
    pub(crate) fn paraphrases(&self, statement: &Statement) -> Vec<Statement> {
        let declared = self.relations.find(statement).filter(|(relation, _)| relation.symmetric).map(
            |(relation, mut bound)| {
                bound.ends.reverse();
                relation.template.rebuild(bound)
            },
        );
        let rules = [mutual, owned_as_attribute, attribute_as_owned, counted_attribute, attribute_of];
        let others = rules.into_iter().filter_map(|rule| rule(statement)).map(|mut form| {
            self.relations.normalize(&mut form);
            form
        });
        std::iter::once(statement.clone()).chain(declared).chain(others).collect()
    }
}

/// "A merged with B" is "B merged with A", and "A is the B" is "the B is A".
fn mutual(statement: &Statement) -> Option<Statement> {
    let mut turned = statement.clone();
    let [Argument(Role::Subject, one), Argument(role, other), ..] = turned.arguments.as_mut_slice() else {
        return None;
    };
    let is_mutual = has_trait(&statement.verb, Trait::Mutual)
        && (role.is_any(&["with"])
            || statement.verb == "marry" && role.is_any(&["to"])
            || *role == Role::Object && other.is_name());
    let is_identity = statement.is_copula()
        && *role == Role::Object
        && one.shape == Shape::Definite
        && other.shape == Shape::Definite;
    std::mem::swap(one, other);
    (is_mutual || is_identity).then_some(turned)
}

/// "A has a range of 40 km" is "the range of A is 40 km".
fn owned_as_attribute(statement: &Statement) -> Option<Statement> {
    let (owner, owned, rest) = statement.parties()?;
    let [Argument(of, value)] = owned.links.as_slice() else { return None };
    (statement.verb == "have" && of.is_any(&["of"]) && value.is_value())
        .then(|| attribute(statement, value.clone(), owned, owner, rest))
}

/// "A has 40 beds" is "the beds of A are 40", as a table has it.
fn counted_attribute(statement: &Statement) -> Option<Statement> {
    let (owner, owned, rest) = statement.parties()?;
    let count = Phrase { quantity: Some(owned.quantity.clone()?), ..Phrase::default() };
    (statement.verb == "have" && owned.links.is_empty())
        .then(|| attribute(statement, count, owned, owner, rest))
}

fn attribute(
    statement: &Statement,
    value: Phrase,
    noun: &Phrase,
    owner: &Phrase,
    rest: &[Argument],
) -> Statement {
    let links = vec![Argument(Role::preposition("of"), owner.clone())];
    let core = Statement::copula(value, Phrase { words: noun.words.clone(), links, ..Phrase::default() });
    Statement { verb: core.verb, arguments: [core.arguments.as_slice(), rest].concat(), ..statement.clone() }
}

fn attribute_as_owned(statement: &Statement) -> Option<Statement> {
    let (value, noun, rest) = statement.parties()?;
    let [Argument(of, owner)] = noun.links.as_slice() else { return None };
    let owned =
        Phrase { shape: Shape::Indefinite, links: vec![Argument(of.clone(), value.clone())], ..noun.clone() };
    let arguments = [&[Argument(Role::Subject, owner.clone()), Argument(Role::Object, owned)], rest].concat();
    (statement.is_copula() && of.is_any(&["of"]) && value.is_value()).then(|| Statement {
        verb: "have".into(),
        arguments,
        ..statement.clone()
    })
}

/// "The fee for A is 2%" is "the fee of A is 2%", and the other way round.
fn attribute_of(statement: &Statement) -> Option<Statement> {
    let mut other = statement.clone();
    let [Argument(Role::Subject, value), Argument(Role::Object, noun), ..] = other.arguments.as_mut_slice()
    else {
        return None;
    };
    let [Argument(role, _)] = noun.links.as_mut_slice() else { return None };
    let applies = statement.is_copula() && value.is_value() && role.is_any(&["of", "for"]);
    *role = Role::preposition(if role.is_any(&["of"]) { "for" } else { "of" });
    applies.then_some(other)
}
