//! One pass over an export: records are checked alone on every core, then together in order.

use std::io::{self, BufRead};
use std::mem;

use rayon::prelude::*;

use crate::chain::Chain;
use crate::entry::{Entry, Unreadable, check_signatures};
use crate::lines::{Line, Lines};
use crate::signatures::Signatures;
use crate::{Keys, Options, Record, Report};

/// The lines that one core takes at a time.
const LINES_PER_TASK: usize = 64;
const TASKS_PER_CORE: usize = 8;
/// A batch ends with the line that takes it past this size. Three batches are in memory at once.
const BATCH_BYTES: usize = 8 << 20;

/// Verifies an export of JSON lines.
///
/// # Errors
/// Only when `input` cannot be read. Whatever is wrong with its content is in the report.
pub fn verify_chain(input: impl BufRead, keys: &Keys, options: &Options) -> io::Result<Report> {
    verify_chain_with(input, keys, options, |_| {})
}

/// Verifies an export, and in the same pass shows `visit` each well-formed record in the range, in export
/// order and on the calling thread.
///
/// A record is shown even if it fails a check. Trust what was shown only once the report is `ok`.
///
/// # Errors
/// Only when `input` cannot be read.
pub fn verify_chain_with(
    input: impl BufRead,
    keys: &Keys,
    options: &Options,
    mut visit: impl FnMut(Record<'_>),
) -> io::Result<Report> {
    let signatures = Signatures::default();
    let mut chain = Chain::new(keys, options);
    let mut trusted = keys.clone();
    let mut lines = Lines::new(input);
    let mut unchecked = read_batch(&mut lines)?;
    let mut checked: Vec<Vec<Result<Entry, Unreadable>>> = Vec::new();
    // While the pool checks one batch, this thread links the one before it and reads the one after.
    while !(unchecked.is_empty() && checked.is_empty()) {
        let ready = mem::take(&mut checked);
        unchecked = rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                checked = check_alone(unchecked, &mut trusted, options, &signatures);
            });
            for line in ready.into_iter().flatten() {
                match line {
                    Ok(mut entry) => {
                        if chain.push(&mut entry) {
                            visit(entry.as_record());
                        }
                    }
                    Err(unreadable) => chain.push_unreadable(&unreadable),
                }
            }
            read_batch(&mut lines)
        })?;
    }
    Ok(chain.finish())
}

/// The next lines, split into tasks; none at the end of the input.
fn read_batch(lines: &mut Lines<impl BufRead>) -> io::Result<Vec<Vec<Line>>> {
    let most_tasks = TASKS_PER_CORE * rayon::current_num_threads();
    let (mut tasks, mut bytes) = (Vec::new(), 0);
    while tasks.len() < most_tasks && bytes < BATCH_BYTES {
        let mut task = Vec::with_capacity(LINES_PER_TASK);
        let task_end = bytes + BATCH_BYTES / most_tasks;
        while task.len() < LINES_PER_TASK
            && bytes <= task_end
            && let Some(line) = lines.next_line()?
        {
            bytes += line.bytes.len();
            task.push(line);
        }
        if task.is_empty() {
            break;
        }
        tasks.push(task);
    }
    Ok(tasks)
}

/// Vouchers are taken in between the reading and the signatures, since a key signs right after its own.
fn check_alone(
    tasks: Vec<Vec<Line>>,
    keys: &mut Keys,
    options: &Options,
    signatures: &Signatures,
) -> Vec<Vec<Result<Entry, Unreadable>>> {
    let read = |lines: Vec<Line>| lines.into_iter().map(Entry::read).collect::<Vec<_>>();
    let mut tasks: Vec<_> = tasks.into_par_iter().with_max_len(1).map(read).collect();
    for entry in tasks.iter_mut().flatten().flatten() {
        entry.introduce(keys, options.instance_id.as_deref());
    }
    // A purge outside the range may account for a payload inside it.
    let matters = |entry: &&mut Entry| options.covers(entry.seq) || entry.statement.is_some();
    tasks.par_iter_mut().with_max_len(1).for_each(|entries| {
        check_signatures(
            &mut entries.iter_mut().flatten().filter(matters).collect::<Vec<_>>(),
            keys,
            signatures,
        );
    });
    tasks
}
