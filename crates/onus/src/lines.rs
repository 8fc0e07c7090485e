//! JSON lines in, and one answer a line out, in order.

use std::{
    io::{self, BufRead, BufWriter, Read, Write},
    sync::mpsc,
    thread,
};

use anyhow::{Context, Result, anyhow};
use onus_records::MAX_LINE_BYTES;

/// The most lines that are answered together. As many again are read ahead.
const GROUP: usize = 64;

/// A line that is not blank, or why it cannot be read.
pub(crate) struct Line {
    pub(crate) number: u64,
    pub(crate) text: Result<String>,
}

/// Gives `answer` the lines of standard input, as many at a time as have arrived, and prints its
/// answers before waiting for more, so that a program can hold a dialogue over two pipes.
pub(crate) fn answer_lines(mut answer: impl FnMut(Vec<Line>) -> Result<Vec<String>>) -> Result<()> {
    let (send, receive) = mpsc::sync_channel(GROUP);
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        for number in 1.. {
            let Some(line) = next_line(&mut input, number).transpose() else { return };
            let is_blank = |text: &str| text.trim_start_matches('\u{feff}').trim().is_empty();
            if !matches!(&line, Ok(Line { text: Ok(text), .. }) if is_blank(text)) && send.send(line).is_err()
            {
                return;
            }
        }
    });
    let mut out = BufWriter::new(io::stdout().lock());
    while let Ok(first) = receive.recv() {
        let group = [first].into_iter().chain(receive.try_iter()).take(GROUP).collect::<io::Result<_>>();
        let answers = answer(group.context("cannot read standard input")?)?;
        let written = answers.iter().try_for_each(|answer| writeln!(out, "{answer}"));
        written.and_then(|()| out.flush()).context("cannot print the answers")?;
    }
    Ok(())
}

fn next_line(input: &mut impl BufRead, number: u64) -> io::Result<Option<Line>> {
    let mut bytes = Vec::new();
    if input.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    let text = if bytes.len() == MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        Err(anyhow!("the line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20))
    } else {
        String::from_utf8(bytes).map_err(|_| anyhow!("the line is not UTF-8 text"))
    };
    Ok(Some(Line { number, text }))
}
