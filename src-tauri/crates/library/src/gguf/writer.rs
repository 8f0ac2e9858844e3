//! Writing a GGUF file (version 3) as a stream: the header first, then each tensor's data in order.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};

use super::value::TEXT_TYPE;
use super::{DEFAULT_ALIGNMENT, MAGIC, Metadata, Tensor, Value};

const VERSION: u32 = 3;

pub struct Writer<W> {
    out: W,
    /// Of each tensor not yet finished: the bytes still to come, and the padding after them.
    pending: VecDeque<(u64, usize)>,
    file_bytes: u64,
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn new(mut out: W, metadata: &Metadata, tensors: &[Tensor]) -> io::Result<Self> {
        if metadata.number("general.alignment").is_some_and(|alignment| alignment != DEFAULT_ALIGNMENT) {
            return Err(misuse("only the default alignment can be written"));
        }
        let mut header = MAGIC.to_vec();
        header.extend(VERSION.to_le_bytes());
        put_count(&mut header, tensors.len());
        put_count(&mut header, metadata.0.len());
        for (key, value) in &metadata.0 {
            put_text(&mut header, key);
            header.extend(value.type_id().to_le_bytes());
            put_value(&mut header, value)?;
        }
        let (mut pending, mut offset) = (VecDeque::new(), 0_u64);
        for tensor in tensors {
            let size = tensor.size_bytes().filter(|&size| size > 0);
            let size = size.ok_or_else(|| misuse(&format!("{} has an impossible shape", tensor.name)))?;
            put_text(&mut header, &tensor.name);
            header.extend((tensor.shape.len() as u32).to_le_bytes());
            header.extend(tensor.shape.iter().flat_map(|length| length.to_le_bytes()));
            header.extend(tensor.kind.id.to_le_bytes());
            header.extend(offset.to_le_bytes());
            let padded = size.next_multiple_of(DEFAULT_ALIGNMENT);
            pending.push_back((size, (padded - size) as usize));
            offset += padded;
        }
        header.resize(header.len().next_multiple_of(DEFAULT_ALIGNMENT as usize), 0);
        out.write_all(&header)?;
        Ok(Self { out, pending, file_bytes: header.len() as u64 + offset })
    }

    /// The size of the finished file.
    pub fn file_bytes(&self) -> u64 {
        self.file_bytes
    }

    /// Writes all or part of the current tensor, and moves on to the next once it is whole.
    pub fn write_data(&mut self, data: &[u8]) -> io::Result<()> {
        let current = self.pending.front_mut().filter(|(left, _)| data.len() as u64 <= *left);
        let (left, padding) = current.ok_or_else(|| misuse("more data than the tensor holds"))?;
        self.out.write_all(data)?;
        *left -= data.len() as u64;
        if *left == 0 {
            self.out.write_all(&[0; DEFAULT_ALIGNMENT as usize][..*padding])?;
            self.pending.pop_front();
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        if !self.pending.is_empty() {
            return Err(misuse("the data of some tensors is missing"));
        }
        self.out.flush()?;
        Ok(self.out)
    }
}

fn misuse(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, cause)
}

fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend_from_slice(&(count as u64).to_le_bytes());
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    put_count(out, text.len());
    out.extend_from_slice(text.as_bytes());
}

fn put_value(out: &mut Vec<u8>, value: &Value) -> io::Result<()> {
    match value {
        Value::U8(n) => out.extend(n.to_le_bytes()),
        Value::I8(n) => out.extend(n.to_le_bytes()),
        Value::U16(n) => out.extend(n.to_le_bytes()),
        Value::I16(n) => out.extend(n.to_le_bytes()),
        Value::U32(n) => out.extend(n.to_le_bytes()),
        Value::I32(n) => out.extend(n.to_le_bytes()),
        Value::U64(n) => out.extend(n.to_le_bytes()),
        Value::I64(n) => out.extend(n.to_le_bytes()),
        Value::F32(n) => out.extend(n.to_le_bytes()),
        Value::F64(n) => out.extend(n.to_le_bytes()),
        Value::Bool(flag) => out.push(u8::from(*flag)),
        Value::Text(text) => put_text(out, text),
        Value::Array(items) => {
            let item_type = items.first().map_or(TEXT_TYPE, Value::type_id);
            if items.iter().any(|item| item.type_id() != item_type) {
                return Err(misuse("an array mixes types"));
            }
            out.extend(item_type.to_le_bytes());
            put_count(out, items.len());
            items.iter().try_for_each(|item| put_value(out, item))?;
        }
        Value::LongArray(_) => return Err(misuse("the items of a long array were not kept")),
    }
    Ok(())
}
