//! The records of a profile: a program, and any number of its runs. Two such files joined end to end are one too.

use std::io::{self, Read};

use asterix_recorder::format::{self, HEADER_BYTES, MAGIC, Record, VERSION};
use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};

use crate::Profile;
use crate::program::Program;
use crate::run::Run;

/// What one record may unpack to.
const MAX_RECORD_BYTES: u64 = 1 << 30;
const CHECKSUM_BYTES: usize = 8;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("it is not a profile")]
    Foreign,
    #[error("it has version {0}, from a newer Asterix; this one reads version {VERSION}")]
    Newer(u8),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("it holds runs of different programs, or of different versions of one")]
    Mixed,
}

/// The contents of one or several files.
pub struct Recording {
    program: Program,
    runs: Vec<Vec<u8>>,
}

impl Program {
    /// The record with which a profile starts.
    pub fn record(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).expect("a program has only strings for keys");
        format::record(Record::Program, &deflate(&json))
    }
}

impl Recording {
    pub fn parse(mut bytes: &[u8]) -> Result<Recording, Error> {
        if !bytes.starts_with(MAGIC) {
            return Err(Error::Foreign);
        }
        let mut whole: Option<Recording> = None;
        while !bytes.is_empty() {
            let (kind, contents) = next_record(&mut bytes)?;
            let contents = if kind == Record::Run { contents.to_vec() } else { inflate(contents)? };
            match (kind, &mut whole) {
                (Record::Program, _) => {
                    let program = serde_json::from_slice(&contents).ok().filter(Program::is_consistent);
                    let next = Recording {
                        program: program.ok_or(Error::Damaged("its program makes no sense"))?,
                        runs: Vec::new(),
                    };
                    whole = Some(if let Some(so_far) = whole { so_far.merge(next)? } else { next });
                }
                (_, Some(whole)) => whole.runs.push(contents),
                (_, None) => return Err(Error::Damaged("it does not start with a program")),
            }
        }
        whole.filter(|whole| !whole.runs.is_empty()).ok_or(Error::Damaged("it holds no run"))
    }

    /// Labels of kernels, and the folder of the sources, may differ.
    pub fn merge(mut self, mut other: Recording) -> Result<Recording, Error> {
        self.program.kernels.append(&mut other.program.kernels);
        other.program.kernels = self.program.kernels.clone();
        for (own, theirs) in self.program.files.iter().zip(&mut other.program.files) {
            let digests = [own, theirs].map(|file| file.identity.as_ref().map(|identity| identity.1));
            if digests[0] == digests[1] {
                *theirs = own.clone();
            }
        }
        self.runs.append(&mut other.runs);
        if self.program == other.program { Ok(self) } else { Err(Error::Mixed) }
    }

    /// As a file, with its runs compressed.
    pub fn bytes(&self) -> Vec<u8> {
        let runs = self.runs.iter().flat_map(|run| format::record(Record::CompressedRun, &deflate(run)));
        self.program.record().into_iter().chain(runs).collect()
    }

    pub fn profile(&self) -> Result<Profile, Error> {
        let runs = self
            .runs
            .iter()
            .map(|run| Run::parse(run, &self.program).ok_or(Error::Damaged("a run makes no sense")));
        Profile::of(self.program.clone(), runs)
    }
}

fn next_record<'a>(bytes: &mut &'a [u8]) -> Result<(Record, &'a [u8]), Error> {
    let short = || Error::Damaged("it ends in the middle of a record");
    let [magic @ .., version, kind, l0, l1, l2, l3, l4, l5, l6, l7] =
        *bytes.first_chunk::<HEADER_BYTES>().ok_or_else(short)?;
    let length = u64::from_le_bytes([l0, l1, l2, l3, l4, l5, l6, l7]) as usize;
    if &magic == MAGIC && version > VERSION {
        return Err(Error::Newer(version));
    }
    let (record, rest) = bytes.split_at_checked(length.saturating_add(HEADER_BYTES)).ok_or_else(short)?;
    let (checksum, rest) = rest.split_first_chunk::<CHECKSUM_BYTES>().ok_or_else(short)?;
    let kind =
        [Record::Program, Record::Run, Record::CompressedRun].into_iter().find(|&known| known as u8 == kind);
    *bytes = rest;
    let kind = kind.filter(|_| u64::from_le_bytes(*checksum) == format::checksum(record));
    Ok((kind.ok_or(Error::Damaged("a checksum does not match"))?, &record[HEADER_BYTES..]))
}

fn read_all(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_RECORD_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    read_all(DeflateEncoder::new(bytes, Compression::default())).expect("reading from memory cannot fail")
}

fn inflate(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    read_all(DeflateDecoder::new(bytes)).map_err(|_| Error::Damaged("a record does not unpack"))
}
