use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use onus_files::FileFault;
use onus_ledger::SigningKey;
use onus_tlog::{AddCheckpoint, Frontier, LogKey, Note, WitnessKey, check_name};

use crate::{
    Conflict, Refusal, WitnessError,
    state::{State, load, lock, state_file, store},
};

/// A witness's folder. Any number of threads and processes may have it open.
#[derive(Debug)]
pub struct Witness {
    folder: PathBuf,
    secret: SigningKey,
    key: WitnessKey,
}

impl Witness {
    /// Opens the witness in `folder`. Given a `name`, it makes one there if there is none.
    pub fn open(folder: &Path, name: Option<&str>) -> Result<Self, WitnessError> {
        let (state_file, key_file) = (state_file(folder), folder.join("key.pem"));
        if let Some(name) = name {
            check_name(name)?;
            fs::create_dir_all(folder).map_err(FileFault::of(folder))?;
        }
        let _lock = folder.exists().then(|| lock(folder)).transpose()?;
        // The state is written before the key, so a key alone has lost it.
        match (state_file.exists(), key_file.exists(), name) {
            (true, ..) => {}
            (false, true, _) => {
                let cause = "this is missing, and a key that has forgotten what it cosigned could cosign a fork; \
                             start a new witness in a new folder";
                return Err(FileFault::new(&state_file, cause).into());
            }
            (false, false, None) => {
                return Err(FileFault::new(folder, "there is no witness here; make one with --name").into());
            }
            (false, false, Some(name)) => {
                store(&state_file, &State { name: name.to_owned(), logs: BTreeMap::new() })?;
            }
        }
        let state: State = load(&state_file)?;
        if name.is_some_and(|name| name != state.name) {
            return Err(FileFault::new(folder, format!("this witness is called {:?}", state.name)).into());
        }
        if !key_file.exists() && !state.logs.is_empty() {
            return Err(
                FileFault::new(&key_file, "this is missing, though it has cosigned; restore it").into()
            );
        }
        let secret = SigningKey::read_or_make(&key_file)?;
        Ok(Self {
            folder: folder.to_owned(),
            key: WitnessKey::new(&state.name, &secret.public_bytes())?,
            secret,
        })
    }

    /// What logs and auditors know it by.
    pub fn key(&self) -> &WitnessKey {
        &self.key
    }

    /// Gives the line of a cosignature on the request's checkpoint, once that is on disk as the log's last.
    /// `logs` are the keys that it trusts, of which one log may have several.
    pub fn add_checkpoint(
        &self,
        logs: &[LogKey],
        request: AddCheckpoint,
        now: Timestamp,
    ) -> Result<String, Refusal> {
        if !logs.iter().any(|key| key.origin() == request.note.origin) {
            return Err(Refusal::UnknownLog);
        }
        let note = logs.iter().find_map(|key| request.note.signed_only_by(key)).ok_or(Refusal::Unsigned)?;
        if request.old > note.head.size {
            return Err(Refusal::Backwards);
        }
        self.advance(AddCheckpoint { note, ..request }, now)?
    }

    /// The last note that it cosigned for each log.
    pub fn cosigned(&self) -> Result<Vec<Note>, WitnessError> {
        let state: State = load(&state_file(&self.folder))?;
        state.logs.values().map(|note| Ok(note.parse()?)).collect()
    }

    /// Each conflict that it has kept, and its file.
    pub fn conflicts(&self) -> Result<Vec<(PathBuf, Conflict)>, WitnessError> {
        Ok(Conflict::all(&self.folder)?)
    }

    /// One lock covers the check and the write, or two requests could each extend the same tree.
    fn advance(
        &self,
        request: AddCheckpoint,
        now: Timestamp,
    ) -> Result<Result<String, Refusal>, WitnessError> {
        let (_lock, file) = (lock(&self.folder)?, state_file(&self.folder));
        let mut state: State = load(&file)?;
        let held: Option<Note> = state.logs.get(&request.note.origin).map(|note| note.parse()).transpose()?;
        let last = held.as_ref().map_or_else(|| Frontier::default().head(), |note| note.head);
        let (head, is_stale) = (request.note.head, request.old != last.size);
        if is_stale || !head.extends(&last, &request.proof) {
            let is_suspect = head != last && (!is_stale || head.size == last.size);
            if let Some(held) = held.filter(|_| is_suspect) {
                Conflict::keep(&self.folder, &held, &request, now)?;
            }
            return Ok(Err(if is_stale { Refusal::OtherSize(last.size) } else { Refusal::Inconsistent }));
        }
        let mut note = request.note;
        let line = note.cosign(&self.key, now, |text| self.secret.sign(text));
        state.logs.insert(note.origin.clone(), note.to_string());
        store(&file, &state)?;
        Ok(Ok(line))
    }
}
