//! The three things that a bundle's files can be written into.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Seek, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use onus_audit::Bundle;
use onus_ledger::StoredPackage;
use onus_records::Seq;
use tempfile::NamedTempFile;
use zstd::stream::write::Encoder;

const BUFFER_BYTES: usize = 1 << 17;
const BLOCK_BYTES: u64 = 512;

pub(super) trait Container {
    /// Whether the audit reads its packages in step with the chain, and cannot go back for one.
    const IS_STREAMED: bool = false;

    /// Where the records go.
    fn chain(&mut self) -> &mut dyn Write;
    fn file(&mut self, name: &str, bytes: &[u8]) -> io::Result<()>;
    fn finish(self) -> io::Result<()>;

    /// Adds a package that the record at `seq` needs.
    fn package(&mut self, _seq: Seq, package: &StoredPackage) -> io::Result<()> {
        self.file(&Bundle::package(package.id.parse().map_err(io::Error::other)?), package.text.as_bytes())
    }
}

pub(super) struct Folder {
    path: PathBuf,
    chain: BufWriter<File>,
}

/// A tar archive gives each file's length before its bytes, so the chain waits in a file of its own.
pub(super) struct PlainTar<W: Write> {
    archive: tar::Builder<BufWriter<W>>,
    chain: BufWriter<File>,
}

/// A `.tar.zst`. Frames of Zstandard can be joined, so the two long files wait compressed, and are only copied.
pub(super) struct Compressed {
    path: PathBuf,
    draft: NamedTempFile,
    chain: BufWriter<Spool>,
    packages: BufWriter<Spool>,
}

struct Spool {
    frame: Encoder<'static, File>,
    length: u64,
}

impl Folder {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        ["packages", "knowledge"].iter().try_for_each(|name| fs::create_dir(path.join(name)))?;
        let chain = BufWriter::with_capacity(BUFFER_BYTES, File::create(path.join(Bundle::CHAIN))?);
        Ok(Self { path: path.to_owned(), chain })
    }
}

impl Container for Folder {
    fn chain(&mut self) -> &mut dyn Write {
        &mut self.chain
    }

    fn file(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        fs::write(self.path.join(name), bytes)
    }

    fn finish(mut self) -> io::Result<()> {
        self.chain.flush()
    }
}

impl<W: Write> PlainTar<W> {
    pub(super) fn create(out: W) -> io::Result<Self> {
        let chain = BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile()?);
        Ok(Self { archive: tar::Builder::new(BufWriter::new(out)), chain })
    }
}

impl<W: Write> Container for PlainTar<W> {
    fn chain(&mut self) -> &mut dyn Write {
        &mut self.chain
    }

    fn file(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.archive.append(&header(name, bytes.len() as u64)?, bytes)
    }

    fn finish(mut self) -> io::Result<()> {
        let mut chain = self.chain.into_inner()?;
        let header = header(Bundle::CHAIN, chain.stream_position()?)?;
        chain.rewind().and_then(|()| self.archive.append(&header, chain))?;
        self.archive.into_inner()?.flush()
    }
}

impl Compressed {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        if path.symlink_metadata().is_ok() {
            return Err(io::Error::other("this is already there; name a new file"));
        }
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let spool = || {
            let spool = Spool { frame: frame(tempfile::tempfile_in(folder)?)?, length: 0 };
            Ok::<_, io::Error>(BufWriter::with_capacity(BUFFER_BYTES, spool))
        };
        let draft =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        Ok(Self { chain: spool()?, packages: spool()?, draft, path })
    }
}

impl Container for Compressed {
    const IS_STREAMED: bool = true;

    fn chain(&mut self) -> &mut dyn Write {
        &mut self.chain
    }

    fn file(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let length = bytes.len() as u64;
        compress(self.draft.as_file(), &[header(name, length)?.as_bytes(), bytes, &padding(length)])
    }

    fn package(&mut self, seq: Seq, package: &StoredPackage) -> io::Result<()> {
        self.packages.write_all(Bundle::package_line(seq.0, &package.id, &package.text).as_bytes())
    }

    fn finish(self) -> io::Result<()> {
        let mut out = self.draft.as_file();
        for (name, spool) in [(Bundle::CHAIN, self.chain), (Bundle::PACKAGES, self.packages)] {
            let Spool { frame, length } = spool.into_inner()?;
            let mut spooled = frame.finish()?;
            compress(out, &[header(name, length)?.as_bytes()])?;
            spooled.rewind().and_then(|()| io::copy(&mut spooled, &mut out))?;
            compress(out, &[&padding(length)])?;
        }
        compress(out, &[&[0; 2 * BLOCK_BYTES as usize]])?;
        out.sync_all()?;
        Ok(self.draft.persist_noclobber(&self.path).map(drop)?)
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.frame.write(bytes).inspect(|&written| self.length += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.frame.flush()
    }
}

fn header(name: &str, length: u64) -> io::Result<tar::Header> {
    let mut header = tar::Header::new_gnu();
    header.set_path(Path::new("bundle").join(name))?;
    header.set_size(length);
    header.set_mode(0o644);
    header.set_cksum();
    Ok(header)
}

fn padding(length: u64) -> Vec<u8> {
    vec![0; (length.next_multiple_of(BLOCK_BYTES) - length) as usize]
}

fn frame<W: Write>(out: W) -> io::Result<Encoder<'static, W>> {
    let mut frame = Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    frame.include_checksum(true).map(|()| frame)
}

fn compress(out: &File, parts: &[&[u8]]) -> io::Result<()> {
    let mut frame = frame(out)?;
    parts.iter().try_for_each(|part| frame.write_all(part))?;
    frame.finish().map(drop)
}
