//! Verbs and their forms. A word that is not listed is read by its ending.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::nouns::without_s;

/// A word, read as a verb.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Verb {
    /// The same for all of a verb's forms.
    pub(crate) lemma: String,
    pub(crate) form: Form,
    /// Whether the lexicon lists it.
    pub(crate) known: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// "write"
    Base,
    /// "writes"
    Third,
    /// "wrote"
    Past,
    /// "written"
    Participle,
    /// "opened"
    PastOrParticiple,
    /// "set"
    Unchanging,
    /// "writing"
    Gerund,
}

/// A section of `verbs.txt`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Trait {
    Plain,
    Reporting,
    Intransitive,
    Ergative,
    Once,
    Personal,
    Collective,
    Mutual,
    Factive,
}

static SECTIONS: LazyLock<HashSet<(&str, &str)>> = LazyLock::new(|| listed().collect());

static FORMS: LazyLock<HashMap<String, (&str, Form)>> = LazyLock::new(|| {
    let mut forms = HashMap::default();
    for (_, lemma) in listed() {
        forms.extend(regular_forms(lemma).into_iter().map(|(word, form)| (word, (lemma, form))));
    }
    forms.extend(listed().map(|(_, lemma)| (lemma.to_owned(), (lemma, Form::Base))));
    for (_, line) in super::entries(include_str!("irregular.txt")) {
        let mut words = line.split(' ');
        let (Some(lemma), Some(past), Some(participle)) = (words.next(), words.next(), words.next()) else {
            continue;
        };
        let (past_form, participle_form) = match (past == participle, participle == lemma) {
            (true, true) => (Form::Unchanging, Form::Unchanging),
            (true, false) => (Form::PastOrParticiple, Form::PastOrParticiple),
            (false, true) => (Form::Past, Form::Unchanging),
            (false, false) => (Form::Past, Form::Participle),
        };
        forms.insert(past.to_owned(), (lemma, past_form));
        forms.insert(participle.to_owned(), (lemma, participle_form));
    }
    forms
});

pub(crate) fn has_trait(lemma: &str, wanted: Trait) -> bool {
    let section = match wanted {
        Trait::Plain => "plain",
        Trait::Reporting => "reporting",
        Trait::Intransitive => "intransitive",
        Trait::Ergative => "ergative",
        Trait::Once => "once",
        Trait::Personal => "personal",
        Trait::Collective => "collective",
        Trait::Mutual => "mutual",
        Trait::Factive => "factive",
    };
    SECTIONS.contains(&(section, lemma))
}

impl Verb {
    /// Reads a folded word as a verb, whether or not it is one.
    pub(crate) fn of(word: &str) -> Self {
        if let Some((lemma, form)) = FORMS.get(word) {
            return Self { lemma: (*lemma).to_owned(), form: *form, known: true };
        }
        if let Some((prefix @ ("co" | "re"), stem)) = word.split_once('-')
            && let Some((lemma, form)) = FORMS.get(stem)
        {
            return Self { lemma: format!("{prefix}-{lemma}"), form: *form, known: true };
        }
        let long = |stem: &&str| stem.len() > 2;
        let (stem, form) = if let Some(stem) = word.strip_suffix("ied").filter(long) {
            (format!("{stem}y"), Form::PastOrParticiple)
        } else if let Some(stem) = word.strip_suffix("ed").filter(long).filter(|stem| !stem.ends_with('e')) {
            (stem.to_owned(), Form::PastOrParticiple)
        } else if let Some(stem) = word.strip_suffix("ing").filter(long) {
            (stem.to_owned(), Form::Gerund)
        } else {
            let stem = without_s(word);
            let form = if stem == word { Form::Base } else { Form::Third };
            (stem.into_owned(), form)
        };
        Self { lemma: unlisted_lemma(stem), form, known: false }
    }

    /// The form that goes with "it", of a base form.
    pub(crate) fn third_person(base: &str) -> String {
        let regular = || regular_forms(base).into_iter().next().map(|(third, _)| third).unwrap_or_default();
        if base == "have" { "has".to_owned() } else { regular() }
    }

    pub(crate) fn is(&self, wanted: Trait) -> bool {
        has_trait(&self.lemma, wanted)
    }
}

impl Form {
    pub(crate) fn may_be_participle(self) -> bool {
        matches!(self, Self::Participle | Self::PastOrParticiple | Self::Unchanging)
    }

    pub(crate) fn may_be_base(self) -> bool {
        matches!(self, Self::Base | Self::Unchanging)
    }
}

fn listed() -> impl Iterator<Item = (&'static str, &'static str)> {
    super::entries(include_str!("verbs.txt"))
        .flat_map(|(section, line)| line.split(' ').map(move |lemma| (section, lemma)))
}

/// Spelling does not show stress, so a last consonant is listed both doubled and single.
fn regular_forms(lemma: &str) -> Vec<(String, Form)> {
    let is_vowel = |letter: char| "aeiou".contains(letter);
    let before_y = lemma.strip_suffix('y').filter(|stem| !stem.ends_with(is_vowel));
    let takes_es = ["s", "sh", "ch", "x", "z", "o"].iter().any(|ending| lemma.ends_with(ending));
    let stem = lemma.strip_suffix('e').unwrap_or(lemma);
    let (third, past) = match before_y {
        Some(stem) => (format!("{stem}ies"), format!("{stem}ied")),
        None => (format!("{lemma}{}", if takes_es { "es" } else { "s" }), format!("{stem}ed")),
    };
    let gerund = format!("{}ing", if lemma.ends_with("ee") { lemma } else { stem });
    let mut forms = vec![(third, Form::Third), (past, Form::PastOrParticiple), (gerund, Form::Gerund)];
    if let Some(last) = lemma.chars().last().filter(|last| "bdglmnprt".contains(*last)) {
        forms.push((format!("{lemma}{last}ed"), Form::PastOrParticiple));
        forms.push((format!("{lemma}{last}ing"), Form::Gerund));
    }
    forms
}

/// An ending hides a silent "e" and may double a consonant, so both are taken off every form, and the
/// "e" is put back where English nearly always has one.
fn unlisted_lemma(mut stem: String) -> String {
    if stem.ends_with('e') {
        stem.pop();
    }
    let mut letters = stem.chars().rev();
    if letters.next().is_some_and(|last| "bdglmnprt".contains(last) && letters.next() == Some(last)) {
        stem.pop();
    }
    if ["at", "iz", "is", "v", "c", "ur", "bl", "pl", "u"].iter().any(|ending| stem.ends_with(ending)) {
        stem.push('e');
    }
    stem
}

#[cfg(test)]
mod tests {
    use super::Verb;

    #[test]
    fn the_forms_of_a_verb_share_a_lemma_whether_or_not_it_is_listed() {
        for forms in [
            ["ship", "ships", "shipped", "shipping"],
            ["write", "wrote", "written", "writing"],
            ["tokenize", "tokenizes", "tokenized", "tokenizing"],
            ["blot", "blots", "blotted", "blotting"],
            ["purify", "purifies", "purified", "purifying"],
        ] {
            assert_eq!(forms.map(|form| Verb::of(form).lemma), [forms[0]; 4]);
        }
    }
}
