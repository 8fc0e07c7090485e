//! Facts that cannot hold together with a statement.

use super::entailment::is_narrower;
use super::phrases::{same, same_links};
use crate::index::Candidate;
use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::{self, Class, Trait, has_trait};
use crate::phrase::{Argument, Phrase, Role, Shape};
use crate::statement::{Statement, Tense};

impl KnowledgeBase {
    /// The first sentence that denies the statement, or gives a rival value and passes `is_rival_place`.
    pub(super) fn denial(
        &self,
        claimed: &Statement,
        applies: &dyn Fn(usize) -> bool,
        is_rival_place: &dyn Fn(&Candidate<'_>) -> bool,
    ) -> Option<usize> {
        let found = if claimed.negated {
            let mut facts = self.index.candidates(&self.passages, claimed, false, &claimed.arguments);
            facts.find(|(at, fact)| denies(claimed, fact) && applies(*at))
        } else {
            let mut facts = self.index.denials(&self.passages, claimed);
            let denial = facts.find(|(at, fact)| denies(fact, claimed) && applies(*at));
            denial.or_else(|| self.rival(claimed, &|found| is_rival_place(found) && applies(found.0)))
        };
        found.map(|(sentence, _)| sentence)
    }

    /// A fact that differs in one argument, where only one value can hold.
    fn rival(
        &self,
        claimed: &Statement,
        is_rival_place: &dyn Fn(&Candidate<'_>) -> bool,
    ) -> Option<Candidate<'_>> {
        let is_comparable = |found: &Candidate<'_>| {
            same_setting(found.1, claimed) && found.1.mode == claimed.mode && is_rival_place(found)
        };
        if let Some((relation, bound)) =
            self.relations.find(claimed).filter(|(relation, _)| relation.single_valued)
        {
            let [subject, object] = &bound.ends;
            let differs = |(_, fact): &Candidate<'_>| {
                relation.template.bind(fact).is_some_and(|other| {
                    let [other_subject, other_object] = &other.ends;
                    let same_occasion =
                        other.rest.arguments.iter().all(|argument| bound.rest.arguments.contains(argument));
                    same(subject, other_subject) && !is_compatible(object, other_object) && same_occasion
                })
            };
            let key = Argument(Role::Object, subject.clone());
            let facts = self.index.candidates(&self.passages, claimed, false, [&key]);
            if let Some(found) = facts.filter(is_comparable).find(differs) {
                return Some(found);
            }
        }
        let arguments = || claimed.arguments.iter().enumerate();
        let counted =
            |it: &Statement| it.arguments.iter().filter(|argument| argument.0 != Role::Aside).count();
        arguments().filter(|(_, argument)| may_have_rival(claimed, argument)).find_map(|(at, argument)| {
            let others = || arguments().filter(move |(other, _)| *other != at).map(|(_, other)| other);
            let is_rival = |(_, fact): &Candidate<'_>| {
                let stated = |wanted: &Argument, fits: &dyn Fn(&Phrase) -> bool| {
                    fact.arguments.iter().any(|stated| stated.0 == wanted.0 && fits(&stated.1))
                };
                (argument.0 == Role::Time || counted(fact) == counted(claimed))
                    && others().all(|other| stated(other, &|it| same(it, &other.1)))
                    && stated(argument, &|it| excludes(claimed, fact, it, &argument.1))
            };
            // A rival amount has the same unit.
            let unit = Some(argument).filter(|argument| argument.1.quantity.is_some());
            let facts = self.index.candidates(&self.passages, claimed, false, others().chain(unit));
            facts.filter(is_comparable).find(is_rival)
        })
    }
}

fn same_setting(left: &Statement, right: &Statement) -> bool {
    left.condition == right.condition && left.tense.agrees_with(right.tense)
}

/// Whether the negative statement rules out the positive one.
fn denies(negative: &Statement, positive: &Statement) -> bool {
    let is_rule = |statement: &Statement| matches!(statement.mode.as_slice(), [modal] if ["may", "can", "must"].contains(&modal.as_str()));
    let is_impossible = negative.mode == ["can"] && positive.mode.is_empty();
    // "No longer" and "not yet" agree with the opposite at another time.
    let same_time = same_setting(negative, positive)
        || negative.manner == ["ever"]
            && negative.tense == Tense::Past
            && negative.condition == positive.condition;
    same_time
        && (negative.mode == positive.mode || is_rule(negative) && is_rule(positive) || is_impossible)
        && negative.only.is_empty()
        && is_narrower(positive, negative)
}

fn is_compatible(left: &Phrase, right: &Phrase) -> bool {
    match (left.date.zip(right.date), left.quantity.as_ref().zip(right.quantity.as_ref())) {
        (Some((left, right)), _) => !left.differs_from(right),
        (_, Some((amount, other))) => !amount.excludes(other),
        _ => same(left, right),
    }
}

fn may_have_rival(claimed: &Statement, Argument(role, phrase): &Argument) -> bool {
    match role {
        Role::Time => has_trait(&claimed.verb, Trait::Once),
        Role::Subject if claimed.is_copula() => phrase.is_value() || is_sole(claimed),
        _ => {
            claimed.is_copula() && phrase.head().is_some_and(|head| lexicon::opposite(&head.text).is_some())
                || phrase.quantity.is_some()
                || phrase.links.iter().any(|link| link.1.quantity.is_some())
        }
    }
}

fn excludes(claimed: &Statement, fact: &Statement, stated: &Phrase, wanted: &Phrase) -> bool {
    if let (Some(stated), Some(wanted)) = (stated.date, wanted.date) {
        return stated.differs_from(wanted);
    }
    let is_opposite = matches!((stated.words.as_slice(), wanted.words.as_slice()), ([one], [other]) if lexicon::opposite(&one.text) == Some(&other.text));
    let has_other_holder = claimed.tense == Tense::Present
        && is_sole(claimed)
        && is_sole(fact)
        && stated.is_name()
        && wanted.is_name()
        && !same(stated, wanted);
    claimed.is_copula() && (is_opposite && same_links(stated, wanted) || has_other_holder)
        || has_other_amount(stated, wanted)
}

/// "The mayor of" and "the capital of" leave room for one holder.
fn is_sole(statement: &Statement) -> bool {
    statement.argument(&Role::Object).is_some_and(|title| {
        let is_office = title.head().is_some_and(|head| head.has(Class::Office) || head.text == "capital");
        title.shape == Shape::Definite && is_office && !title.links.is_empty()
    })
}

fn has_other_amount(stated: &Phrase, wanted: &Phrase) -> bool {
    stated.has_words_of(wanted)
        && match (&stated.quantity, &wanted.quantity, stated.links.as_slice(), wanted.links.as_slice()) {
            (Some(amount), Some(other), ..) => amount.excludes(other) && same_links(stated, wanted),
            (None, None, [link], [other]) => {
                link.0 == other.0 && link.0.is_any(&["of"]) && has_other_amount(&link.1, &other.1)
            }
            _ => false,
        }
}
