//! General English: word classes, verbs and their forms. No domain's words belong here.

mod classes;
mod nouns;
mod verbs;

pub(crate) use classes::{Class, Classes};
pub(crate) use nouns::{is_abstract_noun, is_of_a_people, is_plural, opposite, singular, synonym, unit};
pub(crate) use verbs::{Form, Trait, Verb, has_trait};

/// The lines of a word list, each with the `[section]` that it stands in.
fn entries(list: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut section = "";
    list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).filter_map(move |line| {
        let name = line.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
        section = name.unwrap_or(section);
        name.is_none().then_some((section, line))
    })
}
