//! Reading a `.tar.zst` as a stream. Nothing is unpacked, so no entry can be written anywhere.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
};

use onus_files::FileFault;
use tar::EntryType;
use zstd::stream::read::Decoder;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// Records that repeat one source of a megabyte shrink some thousands of times. Zeros shrink thirty thousand.
const MAX_EXPANSION: u64 = 10_000;
const ALWAYS_ALLOWED_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 100_000;
const MAX_EXTENSION_BYTES: u64 = 64 << 10;
/// 32 MiB, which `zstd -19` stays within.
const MAX_WINDOW_LOG: u32 = 25;

/// A file's length, and its bytes.
pub(crate) type Opened<'b> = (u64, Box<dyn Read + Send + 'b>);

/// An archive whose every entry has been found harmless.
#[derive(Debug)]
pub(crate) struct Archive {
    path: PathBuf,
    /// Where each file starts in the tar stream, and its length.
    entries: BTreeMap<String, (u64, u64)>,
}

impl Archive {
    /// None if the file is not compressed with Zstandard.
    pub(crate) fn open(path: &Path) -> Result<Option<Self>, FileFault> {
        let open = || {
            let (file, mut magic) = (File::open(path)?, Vec::new());
            (&file).take(ZSTD_MAGIC.len() as u64).read_to_end(&mut magic)?;
            let room = file.metadata()?.len().saturating_mul(MAX_EXPANSION).max(ALWAYS_ALLOWED_BYTES);
            let archive = |entries| Self { path: path.to_owned(), entries };
            (magic == ZSTD_MAGIC).then(|| list(decoded(path)?, room).map(archive)).transpose()
        };
        open().map_err(FileFault::of(path))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// Each stream has its own decoder, so that records and their packages can be read side by side.
    pub(crate) fn stream(&self, name: &str) -> io::Result<Option<Opened<'static>>> {
        let Some(&(start, length)) = self.entries.get(name) else { return Ok(None) };
        let mut stream = decoded(&self.path)?;
        io::copy(&mut (&mut stream).take(start), &mut io::sink())?;
        Ok(Some((length, Box::new(stream.take(length)))))
    }
}

fn decoded(path: &Path) -> io::Result<Decoder<'static, BufReader<File>>> {
    let mut decoder = Decoder::new(File::open(path)?)?;
    decoder.window_log_max(MAX_WINDOW_LOG).map(|()| decoder)
}

/// Refuses whatever another tool could unpack differently from how it is audited, or outside its folder.
fn list(stream: impl Read, mut room: u64) -> io::Result<BTreeMap<String, (u64, u64)>> {
    let (mut archive, mut entries, mut folder) = (tar::Archive::new(stream), BTreeMap::new(), None);
    for (count, entry) in archive.entries()?.raw(true).enumerate() {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let refusal = |cause: &str| Err(io::Error::other(format!("its entry {path:?} {cause}")));
        let (length, kind) = (entry.size(), entry.header().entry_type());
        let Some(left) = room.checked_sub(length).filter(|_| count < MAX_ENTRIES) else {
            return refusal(&format!(
                "takes it past {MAX_EXPANSION} times its size, or past {MAX_ENTRIES} entries"
            ));
        };
        room = left;
        if matches!(kind, EntryType::XHeader | EntryType::XGlobalHeader) && length <= MAX_EXTENSION_BYTES {
            let mut text = Vec::new();
            entry.read_to_end(&mut text)?;
            let text = String::from_utf8_lossy(&text);
            if [" path=", " size=", " GNU.sparse"].iter().any(|key| text.contains(key)) {
                return refusal("gives the next another name or size");
            }
            continue;
        }
        let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if path.starts_with('/') || path.contains('\\') || parts.contains(&"..") {
            return refusal("leaves the archive");
        }
        let (top, name) = match (kind, &parts[..]) {
            (EntryType::Directory, _) if length == 0 => continue,
            (EntryType::Regular, [name]) => ("", (*name).to_owned()),
            (EntryType::Regular, ["knowledge" | "packages", _]) => ("", parts.join("/")),
            (EntryType::Regular, [top, rest @ ..]) => (*top, rest.join("/")),
            _ => return refusal("is not a plain file or folder"),
        };
        if name.starts_with("packages/") {
            return refusal("is a folder's package; unpack the archive, and audit the folder");
        }
        if folder.get_or_insert_with(|| top.to_owned()) != top {
            return refusal("is not in the same folder as those before it");
        }
        if entries.insert(name, (entry.raw_file_position(), length)).is_some() {
            return refusal("is there twice");
        }
    }
    // Reading to the end checks the last frame's checksum, and that no second archive hides behind the first.
    let mut rest = Vec::new();
    archive.into_inner().take(ALWAYS_ALLOWED_BYTES).read_to_end(&mut rest)?;
    if rest.iter().any(|byte| *byte != 0) || rest.len() as u64 == ALWAYS_ALLOWED_BYTES {
        return Err(io::Error::other("something follows its last entry"));
    }
    Ok(entries)
}
