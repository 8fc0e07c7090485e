//! Other names for an entity that the sources themselves show.

use std::collections::{BTreeMap, BTreeSet};

use super::{LONGEST_NAME, Names, spelling_of};
use crate::lexicon::{Class, Classes};
use crate::phrase::{self, Argument, Role, Shape, Word};
use crate::statement::Statement;
use crate::text::Token;

impl Names {
    /// Notes each "full name (ABBREVIATION)". One that is defined in two ways stands for neither.
    pub(super) fn note_abbreviations(&mut self, tokens: &[Token]) {
        for at in 0..tokens.len() {
            if let Some((short, full)) = definition(tokens, at) {
                let meaning =
                    self.abbreviations.entry(short.text.clone()).or_insert_with(|| spelling_of(full));
                if *meaning != spelling_of(full) {
                    meaning.clone_from(&short.text);
                }
            }
        }
    }

    /// Takes out a bracketed name that only repeats the one before it.
    pub(super) fn drop_definitions(&self, tokens: &mut Vec<Token>) {
        let repeats = |at: &usize| match (tokens.get(at - 1..at + 3), definition(tokens, *at)) {
            (_, Some((short, full))) => self.abbreviations.get(&short.text) == Some(&spelling_of(full)),
            (Some([name, open, alias, close]), _) => {
                open.is("(") && close.is(")") && name.alias_of.is_some() && name.alias_of == alias.alias_of
            }
            _ => false,
        };
        let dropped: BTreeSet<_> = (1..tokens.len()).filter(repeats).flat_map(|at| at..at + 3).collect();
        let mut places = 0..;
        tokens.retain(|_| places.next().is_some_and(|at| !dropped.contains(&at)));
    }

    /// Learns aliases from the statements of each sentence, in the order of the sources.
    pub(crate) fn learn_aliases<'a>(&mut self, sentences: impl Iterator<Item = &'a [Statement]>) {
        let mut evidence = Evidence::default();
        for (at, statements) in sentences.enumerate() {
            statements.iter().for_each(|statement| evidence.note(statement, at));
        }
        let mut candidates = BTreeMap::<String, BTreeSet<&str>>::new();
        for (name, sort) in evidence.classified() {
            candidates.entry(format!("{name} {sort}")).or_default().insert(name);
        }
        for (name, sort) in &evidence.descriptions {
            let described = format!("{name} {sort}");
            if !evidence.mentions.contains_key(&described) {
                candidates.entry(described).or_default().insert(name);
            }
        }
        let mut formal = BTreeMap::<&str, Vec<&str>>::new();
        for (name, places) in &evidence.mentions {
            let short_forms = if evidence.people.contains(name) { short_forms(name) } else { Vec::new() };
            // A short form that comes first, or beside the full name, is something else: Ford and Henry Ford.
            let follows = |short: &String| {
                evidence
                    .mentions
                    .get(short)
                    .is_none_or(|own| own.first() > places.first() && own.is_disjoint(places))
            };
            for short in short_forms.into_iter().filter(follows) {
                candidates.entry(short).or_default().insert(name);
            }
            if let Some((short, _)) =
                name.rsplit_once(' ').filter(|(_, last)| Classes::of(last).has(Class::LegalForm))
            {
                formal.entry(short).or_default().push(name);
            }
        }
        // "Acme Inc" is Acme, unless there is an "Acme Ltd" too.
        for (short, names) in formal {
            if let [name] = names.as_slice() {
                candidates.entry((*name).to_owned()).or_default().insert(short);
                self.entities.entry(phrase::key(&Word::names(short))).or_insert_with(|| short.to_owned());
            }
        }
        for (alias, names) in candidates {
            if let Some(name) = names.first().filter(|_| names.len() == 1 && !self.fixed.contains_key(&alias))
            {
                self.aliases.insert(phrase::key(&Word::names(&alias)), (*name).to_owned());
            }
        }
    }

    /// Gives each phrase that is an alias its entity's name.
    pub(crate) fn resolve(&self, arguments: &mut [Argument]) {
        for Argument(_, phrase) in arguments {
            let may_be_name =
                phrase.quantity.is_none() && !matches!(phrase.shape, Shape::Verbatim | Shape::Indefinite);
            if let Some(name) = self.aliases.get(&phrase::key(&phrase.words)).filter(|_| may_be_name) {
                (phrase.words, phrase.shape) = (Word::names(name), Shape::Bare);
            }
            self.resolve(&mut phrase.links);
        }
    }
}

/// What statements show about names, each of which is given by its folded words.
#[derive(Default)]
struct Evidence {
    /// The sentences that use each name.
    mentions: BTreeMap<String, BTreeSet<usize>>,
    /// The nouns that follow each name: the Rhine river.
    sorts: BTreeMap<String, BTreeSet<String>>,
    /// What each name is said to be: the Rhine is a river.
    descriptions: BTreeSet<(String, String)>,
    actors: BTreeSet<String>,
    places: BTreeSet<String>,
    people: BTreeSet<String>,
}

impl Evidence {
    /// Each name whose noun only says what sort of thing it is. With two nouns, or as a place, the name is
    /// a modifier instead: the Acme network and the Acme wallet, the Oslo route.
    fn classified(&self) -> impl Iterator<Item = (&String, &String)> {
        let mut members = BTreeMap::<&str, usize>::new();
        self.sorts.values().flatten().for_each(|sort| *members.entry(sort).or_default() += 1);
        self.sorts.iter().filter(|(name, _)| !self.places.contains(*name)).filter_map(move |(name, sorts)| {
            let is_listed = |sort: &&String| Classes::of(sort).has(Class::Kind);
            // Any other noun must follow several names that do nothing themselves: the Alpha and Bravo sectors.
            let is_shown = |sort: &&String| {
                sorts.len() == 1
                    && members.get(sort.as_str()) > Some(&1)
                    && !self.actors.contains(name)
                    && !Classes::of(sort).meets(Classes::all(&[Class::Belonging, Class::Office]))
            };
            let listed: Vec<_> = sorts.iter().filter(is_listed).collect();
            let sort = if let [sort] = listed.as_slice() { Some(*sort) } else { sorts.iter().find(is_shown) };
            Some((name, sort?))
        })
    }
    fn note(&mut self, statement: &Statement, sentence: usize) {
        for phrase in statement.phrases().into_iter().filter(|phrase| phrase.words.len() <= LONGEST_NAME) {
            if phrase.is_name() {
                self.mentions.entry(phrase.text()).or_default().insert(sentence);
            } else if let Some((sort, name)) = phrase.words.split_last()
                && !sort.is_name
                && (sort.has(Class::Kind) || phrase.shape == Shape::Definite && !sort.is_plural())
                && phrase::is_name(name)
                && !name.iter().any(Word::is_adjective)
                && phrase.quantity.is_none()
                && matches!(phrase.shape, Shape::Definite | Shape::Bare)
            {
                self.sorts.entry(phrase::text(name)).or_default().insert(sort.key().into_owned());
            }
        }
        for Argument(role, phrase) in statement.arguments.iter().filter(|argument| argument.1.is_name()) {
            self.actors.extend((*role == Role::Subject).then(|| phrase.text()));
            self.places.extend(role.is_any(&["in", "at"]).then(|| phrase.text()));
            self.people.extend((statement.person().as_ref() == Some(role)).then(|| phrase.text()));
        }
        if let (Some(name), Some(sort)) =
            (statement.argument(&Role::Subject), statement.argument(&Role::Object))
            && statement.is_copula()
            && statement.is_plain()
            && name.is_name()
            && sort.shape == Shape::Indefinite
            && let Some(head) = sort.head()
        {
            self.descriptions.insert((name.text(), head.key().into_owned()));
        }
    }
}

/// The surname, alone and after each given name.
fn short_forms(name: &str) -> Vec<String> {
    let Some((given, surname)) = name.rsplit_once(' ').filter(|(given, _)| !given.contains(" of")) else {
        return Vec::new();
    };
    let paired = given
        .split(' ')
        .filter(|one| one.len() > 1 && one.len() < given.len())
        .map(|one| format!("{one} {surname}"));
    paired.chain([surname.to_owned()]).collect()
}

/// The abbreviation in brackets that open at `at`, and the words before it whose initials it is.
fn definition(tokens: &[Token], at: usize) -> Option<(&Token, &[Token])> {
    let (before, [open, short, close, ..]) = tokens.split_at_checked(at)? else { return None };
    if !open.is("(") || !close.is(")") || !short.is_name() || short.text.len() < 2 {
        return None;
    }
    let initials = |words: &[Token], all: bool| -> String {
        let parts =
            words.iter().filter(|word| all || word.is_content()).flat_map(|word| word.text.split('-'));
        parts.filter_map(|part| part.chars().next()).collect()
    };
    (1..=LONGEST_NAME.min(before.len())).find_map(|length| {
        let full = before
            .get(before.len() - length..)
            .filter(|full| full.iter().all(|word| word.is_content() || word.is_any(&["of", "and", "for"])))?;
        (initials(full, false) == short.text || initials(full, true) == short.text).then_some((short, full))
    })
}
