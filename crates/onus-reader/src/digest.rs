//! SHA-256 of exactly the bytes that a reader hands on.

use std::io::{self, Read};

// `ring` is faster than `sha2` on CPUs without SHA instructions.
use ring::digest::{Context, SHA256};

/// A reader that takes the SHA-256 of what passes through it.
#[expect(missing_debug_implementations, reason = "ring's context has none")]
pub struct Digesting<R> {
    inner: R,
    context: Context,
}

impl<R> Digesting<R> {
    /// Reads from `inner`.
    pub fn new(inner: R) -> Self {
        Self { inner, context: Context::new(&SHA256) }
    }

    /// The digest, in lower-case hex, of what has been read.
    pub fn finish(self) -> String {
        hex::encode(self.context.finish())
    }
}

impl<R: Read> Read for Digesting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.context.update(buffer.get(..count).ok_or(io::ErrorKind::InvalidData)?);
        Ok(count)
    }
}
