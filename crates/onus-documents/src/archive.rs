//! The zip archive that an Office file is.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use crate::{MAX_EXPANDED_BYTES, Unreadable, damaged};

/// Office wraps an encrypted file in the container that its older formats used.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

/// Opens an archive whose parts stay within the limit. They are expanded to find out, since a header can lie.
pub(crate) fn open(bytes: &[u8]) -> Result<ZipArchive<Cursor<&[u8]>>, Unreadable> {
    if bytes.starts_with(COMPOUND_FILE) {
        return Err(Unreadable::Encrypted);
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut room = MAX_EXPANDED_BYTES;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        if part.size() > room {
            return Err(Unreadable::TooLarge);
        }
        let length = io::copy(&mut part.take(room + 1), &mut io::sink()).map_err(damaged)?;
        room = room.checked_sub(length).ok_or(Unreadable::TooLarge)?;
    }
    Ok(archive)
}
