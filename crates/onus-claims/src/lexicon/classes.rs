//! The classes of `classes.txt`.

use std::sync::LazyLock;

use foldhash::HashMap;

macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident = $section:literal,)*) => {
        /// A class of words that the grammar treats alike.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Class { $($(#[$doc])* $class,)* }

        const SECTIONS: &[(&str, Class)] = &[$(($section, Class::$class),)*];
    };
}

classes! {
    Article = "article",
    Possessive = "possessive",
    Pronoun = "pronoun",
    Quantifier = "quantifier",
    Preposition = "preposition",
    Conjunction = "conjunction",
    Relativizer = "relativizer",
    /// Opens a clause that limits the rest of its sentence.
    Conditional = "conditional",
    /// Opens a clause that leaves the rest of its sentence asserted.
    Connective = "connective",
    Be = "be",
    Have = "have",
    Do = "do",
    Modal = "modal",
    Negator = "negator",
    Filler = "filler",
    Manner = "manner",
    Adverb = "adverb",
    Characterising = "characterising",
    Only = "only",
    NotAdverb = "not_adverb",
    Privative = "privative",
    Binding = "binding",
    Ranking = "ranking",
    Doubt = "doubt",
    Hedge = "hedge",
    Refusal = "refusal",
    Kind = "kind",
    /// After a name, it is another party or thing than the name: the Acme contract.
    Belonging = "belonging",
    Unreal = "unreal",
    LegalForm = "legal_form",
    Office = "office",
    Title = "title",
    Designator = "designator",
    Adjective = "adjective",
    Time = "time",
    Abbreviation = "abbreviation",
    FinalAbbreviation = "final_abbreviation",
    Light = "light",
    Polite = "polite",
    Pleasantry = "pleasantry",
    Material = "material",
}

/// The classes that a word is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Classes(u64);

static WORDS: LazyLock<HashMap<&str, Classes>> = LazyLock::new(|| {
    let mut words = HashMap::<_, Classes>::default();
    for (section, line) in super::entries(include_str!("classes.txt")) {
        for (_, class) in SECTIONS.iter().filter(|(name, _)| *name == section) {
            for word in line.split(' ') {
                words.entry(word).or_default().0 |= Classes::all(&[*class]).0;
            }
        }
    }
    words
});

impl Classes {
    pub(crate) const AUXILIARY: Self = Self::all(&[Class::Be, Class::Have, Class::Do, Class::Modal]);
    pub(crate) const ADVERB: Self = Self::all(&[Class::Filler, Class::Manner, Class::Adverb, Class::Only]);
    pub(crate) const DETERMINER: Self = Self::all(&[Class::Article, Class::Possessive, Class::Quantifier]);
    /// The words that give a sentence its structure.
    pub(crate) const FUNCTION: Self = Self::all(&[
        Class::Pronoun,
        Class::Preposition,
        Class::Conjunction,
        Class::Relativizer,
        Class::Conditional,
        Class::Connective,
        Class::Negator,
        Class::Only,
    ])
    .with(Self::AUXILIARY)
    .with(Self::DETERMINER);

    /// The classes of a folded word.
    pub(crate) fn of(word: &str) -> Self {
        let listed = WORDS.get(word).copied().unwrap_or_default();
        let ends_like_adverb = word.len() > 4 && word.ends_with("ly") && !word.contains('-');
        if ends_like_adverb && !listed.has(Class::NotAdverb) && !listed.meets(Self::ADVERB) {
            return listed.with(Self::all(&[Class::Adverb]));
        }
        listed
    }

    pub(crate) const fn all(mut classes: &[Class]) -> Self {
        let mut bits = 0;
        while let [class, rest @ ..] = classes {
            bits |= 1 << *class as u64;
            classes = rest;
        }
        Self(bits)
    }

    pub(crate) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(crate) const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) const fn has(self, class: Class) -> bool {
        self.0 & (1 << class as u64) != 0
    }

    pub(crate) const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

#[cfg(test)]
mod tests {
    use super::SECTIONS;

    #[test]
    fn every_section_of_the_list_is_a_class() {
        for (section, _) in crate::lexicon::entries(include_str!("classes.txt")) {
            assert!(SECTIONS.iter().any(|(name, _)| *name == section), "{section}");
        }
    }
}
