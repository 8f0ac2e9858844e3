//! Reading GGUF's primitive values from a file whose lengths cannot be trusted.

use std::fmt::Display;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use plimsoll_core::{Code, Failure, Result, units};

use super::value::{ARRAY_TYPE, TEXT_TYPE, Value};
use crate::files;

const MAX_HEADER_BYTES: u64 = 256 * units::MIB;
const READ_STEP: usize = 64 * 1024;

pub struct Source<'a, R> {
    reader: BufReader<R>,
    path: &'a Path,
    size: u64,
    pub position: u64,
    text: Vec<u8>,
}

impl<'a, R: Read> Source<'a, R> {
    pub fn new(reader: R, path: &'a Path, size: u64) -> Self {
        Self {
            reader: BufReader::with_capacity(READ_STEP, reader),
            path,
            size,
            position: 0,
            text: Vec::new(),
        }
    }

    pub fn damaged(&self, cause: impl Display) -> Failure {
        files::about(Code::ModelNotGguf, self.path, format!("is damaged: {cause}. Download it again"))
    }

    pub fn unsupported(&self, predicate: impl Display) -> Failure {
        files::about(Code::ModelUnsupported, self.path, predicate)
    }

    pub fn limit(&self, count: u64, most: u64, what: &str) -> Result<u64> {
        if count <= most {
            return Ok(count);
        }
        let (count, most) = (units::grouped(count), units::grouped(most));
        Err(self.unsupported(format!("declares {count} {what}, and the limit is {most}. It may be damaged")))
    }

    fn advance(&mut self, count: u64) -> Result<()> {
        self.position =
            self.limit(self.position.saturating_add(count), MAX_HEADER_BYTES, "bytes of header")?;
        if self.position > self.size { Err(files::cut_in_header(self.path)) } else { Ok(()) }
    }

    fn fill(reader: &mut impl Read, path: &Path, buffer: &mut [u8]) -> Result<()> {
        reader.read_exact(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => files::cut_in_header(path),
            _ => files::unreadable(path, &error),
        })
    }

    pub fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.advance(N as u64)?;
        let mut bytes = [0; N];
        Self::fill(&mut self.reader, self.path, &mut bytes)?;
        Ok(bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    /// A string's bytes, in a buffer that is reused and grows only as data arrives.
    pub fn raw_text(&mut self) -> Result<&[u8]> {
        let length = self.u64()?;
        self.advance(length)?;
        self.text.clear();
        while self.text.len() < length as usize {
            let start = self.text.len();
            self.text.resize((start + READ_STEP).min(length as usize), 0);
            Self::fill(&mut self.reader, self.path, &mut self.text[start..])?;
        }
        Ok(&self.text)
    }

    pub fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.raw_text()?).into_owned())
    }

    pub fn scalar(&mut self, type_id: u32) -> Result<Value> {
        Ok(match type_id {
            0 => Value::U8(u8::from_le_bytes(self.bytes()?)),
            1 => Value::I8(i8::from_le_bytes(self.bytes()?)),
            2 => Value::U16(u16::from_le_bytes(self.bytes()?)),
            3 => Value::I16(i16::from_le_bytes(self.bytes()?)),
            4 => Value::U32(self.u32()?),
            5 => Value::I32(i32::from_le_bytes(self.bytes()?)),
            6 => Value::F32(f32::from_le_bytes(self.bytes()?)),
            7 => Value::Bool(self.bytes()? != [0]),
            TEXT_TYPE => Value::Text(self.text()?),
            ARRAY_TYPE => {
                return Err(self.unsupported("has an array inside an array, which the engine does not read"));
            }
            10 => Value::U64(self.u64()?),
            11 => Value::I64(i64::from_le_bytes(self.bytes()?)),
            12 => Value::F64(f64::from_le_bytes(self.bytes()?)),
            _ => return Err(self.damaged(format!("its header has a value of the unknown type {type_id}"))),
        })
    }

    pub fn skip(&mut self, type_id: u32) -> Result<()> {
        if type_id == TEXT_TYPE { self.raw_text().map(drop) } else { self.scalar(type_id).map(drop) }
    }
}
