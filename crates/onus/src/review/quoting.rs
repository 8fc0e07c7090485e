//! Showing text that a model wrote, so that it can hide nothing and cannot pass for a line of ours.

use std::fmt::Write;

const WIDTH: usize = 76;

/// `text` on one line. What a terminal would obey or not show, such as a change of direction, is spelt as in JSON.
pub(super) fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            ' '..='~' => out.push(character),
            '\n' => out.push_str("\\n"),
            _ if is_visible(character) => out.push(character),
            _ => character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}")),
        }
    }
    out
}

/// Each line of `text` behind a bar. Long lines are broken here, since a terminal's own break would have no bar.
pub(super) fn quoted(text: &str) -> String {
    let mut out = String::new();
    for line in text.split('\n') {
        out.push_str("  | ");
        let mut room = WIDTH;
        for word in escaped(line).split_inclusive(' ') {
            let length: usize = word.chars().map(width).sum();
            let mut needs_break = length > room && length <= WIDTH;
            for character in word.chars() {
                if std::mem::take(&mut needs_break) || width(character) > room {
                    out.push_str("\n  : ");
                    room = WIDTH;
                }
                out.push(character);
                room -= width(character);
            }
        }
        out.push('\n');
    }
    out
}

fn is_visible(character: char) -> bool {
    let is_blank = matches!(character, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}');
    let is_selector = matches!(character, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    // After a letter, the standard library escapes what is not printable and leaves an accent alone.
    !is_blank && !is_selector && String::from_iter(['a', character]).escape_debug().count() == 2
}

/// The most columns that it can take.
fn width(character: char) -> usize {
    if character < '\u{1100}' { 1 } else { 2 }
}
