//! Reading a file within a limit.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use onus_json::Digest;

use crate::FileFault;

/// The text of `file`, or of standard input for `-`. More than `limit` bytes are refused unread.
pub fn read_text(file: &Path, limit: usize) -> Result<String, FileFault> {
    as_text(file, read_bytes(file, limit)?)
}

/// The same, as bytes.
pub fn read_bytes(file: &Path, limit: usize) -> Result<Vec<u8>, FileFault> {
    let input: Box<dyn Read> = if file == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(file).map_err(FileFault::of(file))?)
    };
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(FileFault::of(file))?;
    if bytes.len() > limit {
        return Err(FileFault::new(file, format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// The `bytes` of `file`, if they are UTF-8.
pub fn as_text(file: &Path, bytes: Vec<u8>) -> Result<String, FileFault> {
    String::from_utf8(bytes).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        FileFault::new(file, "this is not UTF-8 text; save the file as UTF-8").on_line(line)
    })
}

pub(crate) fn line_at(text: &(impl AsRef<[u8]> + ?Sized), offset: usize) -> usize {
    1 + text.as_ref().iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// The digest of `file`.
pub fn file_digest(file: &Path) -> Result<Digest, FileFault> {
    let digest = File::open(file).and_then(|file| Digest::of_stream(BufReader::with_capacity(1 << 16, file)));
    digest.map_err(FileFault::of(file))
}
