//! Makes one statement of each way to read a predicate's lists: "A and B sell C and D" makes four.

use super::complements::Slot;
use super::noun_list::List;
use super::predicate::Predicate;
use super::{MAX_STATEMENTS, Parser};
use crate::lexicon::{Class, Trait, has_trait};
use crate::phrase::{Argument, Phrase, Role, Shape};
use crate::statement::Statement;

impl Parser<'_> {
    /// States the predicate of each subject, with each member of each list in turn.
    pub(super) fn conclude(&mut self, subject: &List, predicate: &Predicate, main: bool) {
        let Predicate { mut group, mut slots } = predicate.clone();
        let role = if group.passive { Role::Object } else { Role::Subject };
        let mut subject = subject.clone();
        if let Some(whole) = subject.whole.take().filter(|_| predicate.is_collective()) {
            subject.phrases = vec![whole];
        }
        if let Some(last) = slots.last_mut() {
            last.list.only |= std::mem::take(&mut group.only);
        }
        if group.only {
            group.modify("only");
        }
        subject.only |= group.alone;
        slots.insert(0, Slot { role, list: subject });
        if main {
            slots.extend(self.fronted.slots.iter().cloned());
            self.fronted.adverbs.iter().for_each(|adverb| group.adverb(adverb));
        }
        slots.iter().filter(|slot| slot.list.negated).for_each(|_| group.negate());
        let without_kind = |phrase: &Phrase| {
            let mut named = phrase.clone();
            named.words.pop_if(|last| phrase.words.len() > 1 && !last.is_name && last.has(Class::Kind));
            named.to_string()
        };
        let covered = slots.iter().filter(|slot| slot.list.only).flat_map(|slot| &slot.list.phrases);
        let mut only: Vec<_> = covered.map(without_kind).collect();
        only.sort();
        let count =
            slots.iter().fold(group.verbs.len(), |count, slot| count.saturating_mul(slot.list.phrases.len()));
        self.lost |= count > MAX_STATEMENTS;
        if self.lost {
            return;
        }
        for arguments in combinations(&slots, group.passive) {
            for verb in &group.verbs {
                let mut statement = Statement {
                    verb: verb.clone(),
                    arguments: arguments.clone(),
                    tense: group.tense,
                    negated: group.negated,
                    mode: group.mode.clone(),
                    manner: group.manner.clone(),
                    only: only.clone(),
                    condition: Vec::new(),
                };
                statement.sort_arguments();
                self.state(statement);
            }
        }
    }
}

impl Predicate {
    /// Whether it may hold of the subjects together and not of each: "employ 500 people", "merged".
    fn is_collective(&self) -> bool {
        let counts = |slot: &Slot| {
            slot.role == Role::Object && slot.list.phrases.iter().any(|phrase| phrase.quantity.is_some())
        };
        self.slots.iter().any(counts) && !self.group.mode.iter().any(|word| word == "each")
            || self.group.verbs.iter().any(|verb| has_trait(verb, Trait::Collective))
                && !self.slots.iter().any(|slot| slot.role.is_any(&["with"]))
            || self.group.mode.iter().any(|word| word == "together" || word == "respectively")
    }
}

/// Every way to take one phrase from each slot.
fn combinations(slots: &[Slot], passive: bool) -> Vec<Vec<Argument>> {
    slots.iter().fold(vec![Vec::new()], |partial, slot| {
        let extended = |arguments: &Vec<Argument>, phrase: &Phrase| {
            let (mut arguments, mut phrase) = (arguments.clone(), phrase.clone());
            // "Orders from Spain are taken" has the arguments of "takes orders from Spain".
            let is_moved = |link: &mut Argument| {
                passive && slot.role == Role::Object && link.0 != Role::Complement && !link.0.is_any(&["of"])
            };
            let moved: Vec<_> = phrase.links.extract_if(.., is_moved).collect();
            // "A damaged parcel is refunded" speaks of every such parcel, so no modifier may be left out.
            if passive && slot.role == Role::Object && phrase.shape == Shape::Indefinite {
                phrase.shape = Shape::Bare;
            }
            arguments.push(Argument(slot.role.clone(), phrase));
            arguments.extend(moved);
            arguments
        };
        partial
            .iter()
            .flat_map(|arguments| slot.list.phrases.iter().map(move |phrase| extended(arguments, phrase)))
            .collect()
    })
}
