//! Ending a reply's text at a stop sequence that its provider would not take.

#[derive(Debug, Default)]
pub(super) struct Stops {
    sequences: Vec<String>,
    /// The end of the text so far, which may turn out to begin a sequence.
    held: String,
    /// The sequence that ended it.
    pub(super) reached: Option<String>,
}

impl Stops {
    pub(super) fn new(sequences: Vec<String>) -> Self {
        Self { sequences, ..Self::default() }
    }

    /// What may be passed on, now that `text` has come.
    pub(super) fn pass(&mut self, text: String) -> String {
        if self.sequences.is_empty() {
            return text;
        }
        let mut text = self.release() + &text;
        // A model stops at the sequence that is complete first.
        let found = self.sequences.iter().filter_map(|it| text.find(it).map(|at| (at + it.len(), at, it)));
        if let Some((_, at, sequence)) = found.min() {
            self.reached = Some(sequence.clone());
            text.truncate(at);
            return text;
        }
        let begun = self.sequences.iter().filter_map(|sequence| {
            let mut beginnings = sequence.char_indices().rev().filter_map(|(end, _)| sequence.get(..end));
            beginnings.find(|beginning| text.ends_with(beginning)).map(str::len)
        });
        self.held = text.split_off(text.len() - begun.max().unwrap_or_default());
        text
    }

    /// What was held back, once no more text can follow it.
    pub(super) fn release(&mut self) -> String {
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_the_same_wherever_its_pieces_end() {
        for (text, kept, reached) in [
            ("é\nb\n\n\nc", "é\nb", Some("\n\n")),
            ("a€€€!b\n\n", "a€", Some("€€!")),
            ("no stop\n", "no stop\n", None),
        ] {
            let letters: Vec<_> = text.chars().collect();
            for size in 1..=letters.len() {
                let (mut stops, mut passed) = (Stops::new(vec!["\n\n".into(), "€€!".into()]), String::new());
                for piece in letters.chunks(size) {
                    if stops.reached.is_none() {
                        passed += &stops.pass(piece.iter().collect());
                    }
                }
                assert_eq!(
                    (&*(passed + &stops.release()), stops.reached.as_deref()),
                    (kept, reached),
                    "{size}"
                );
            }
        }
    }
}
