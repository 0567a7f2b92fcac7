//! The bytes of a saved fit.
//!
//! After [`MAGIC`] and the version as a `u32` come frames. Each is a `u64` length, a `u32` CRC-32,
//! and a [`Frame`] in postcard's encoding. Numbers are little-endian. The header is first. A later
//! frame replaces what an earlier one said of the same draws or the same chain.

use crate::error::{Error, Result};
use crate::fit::{Header, Record};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

const MAGIC: &[u8; 16] = b"mcmc-model fit\n\0";
/// It changes with any type that a frame holds.
const VERSION: u32 = 1;
const FRAME_HEAD: usize = 12;

#[derive(Serialize, Deserialize)]
pub enum Frame<'a> {
    /// With the numbers of the chains that the file holds.
    Header(Cow<'a, Header>, Vec<usize>),
    /// Consecutive draws of a chain: each column's `f64`s in turn.
    Draws {
        chain: usize,
        first: usize,
        #[serde(serialize_with = "bytes")]
        values: &'a [u8],
    },
    Mark(Cow<'a, Record>),
}

fn bytes<S: serde::Serializer>(values: &&[u8], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_bytes(values)
}

pub fn preamble() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

impl Frame<'_> {
    pub fn append_to(&self, out: &mut Vec<u8>) {
        let body = postcard::to_allocvec(self).expect("plain data can be encoded");
        out.extend((body.len() as u64).to_le_bytes());
        out.extend(crc32fast::hash(&body).to_le_bytes());
        out.extend(body);
    }
}

pub fn append_draws<'a>(
    out: &mut Vec<u8>,
    chain: usize,
    first: usize,
    columns: impl Iterator<Item = &'a [f64]>,
) {
    let mut values = Vec::new();
    columns.for_each(|column| values.extend(column.iter().flat_map(|value| value.to_le_bytes())));
    Frame::Draws { chain, first, values: &values }.append_to(out);
}

/// Visits each frame up to the first that is cut or damaged. Returns where that starts, if there is one.
pub fn scan(mut file: &File, path: &Path, mut visit: impl FnMut(Frame)) -> Result<Option<u64>> {
    let (length, failed) = (file.metadata().map_err(Error::reading(path))?.len(), Error::reading(path));
    file.rewind().map_err(&failed)?;
    let (mut reader, mut buffer) = (BufReader::with_capacity(1 << 16, file), Vec::new());
    let mut next = |count: u64, buffer: &mut Vec<u8>| {
        buffer.clear();
        reader.by_ref().take(count).read_to_end(buffer).map(|read| read as u64 == count).map_err(&failed)
    };
    let mut position = preamble().len() as u64;
    let is_whole = next(position, &mut buffer)?;
    if buffer.is_empty() || !MAGIC.starts_with(&buffer[..buffer.len().min(MAGIC.len())]) {
        return Err(Error::in_file(path, "this is not a fit saved by mcmc-model"));
    }
    if is_whole && buffer != preamble() {
        return Err(Error::in_file(path, "this fit is in a newer format; update mcmc-model to read it"));
    }
    while position < length {
        if !next(FRAME_HEAD as u64, &mut buffer)? {
            return Ok(Some(position));
        }
        let (size, checksum) = buffer.split_first_chunk().expect("a head was read");
        let (size, checksum) = (u64::from_le_bytes(*size), checksum.to_vec());
        let is_sound = size <= length - position
            && next(size, &mut buffer)?
            && crc32fast::hash(&buffer).to_le_bytes() == checksum[..];
        match is_sound.then(|| postcard::from_bytes(&buffer)) {
            Some(Ok(frame)) => visit(frame),
            _ => return Ok(Some(position)),
        }
        position += FRAME_HEAD as u64 + size;
    }
    Ok(None)
}
