//! The documents that are ZIP archives: DOCX, XLSX and EPUB.

use std::io::{self, Cursor, Read};

use plimsoll_core::units::{self, MIB};
use undoc::render::{self, RenderOptions};
use zip::ZipArchive;

use crate::html;
use crate::parser::{Format, NEEDS_PASSWORD, Outcome, damaged};

const MOST_UNPACKED_BYTES: u64 = 256 * MIB;
/// EPUB names its two ways of scrambling a font as encryption too. Only real ciphers have this in their names.
const CIPHER: &str = "xmlenc#aes";

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub fn text_of(file: Vec<u8>) -> Outcome<String> {
    let mut archive = ZipArchive::new(Cursor::new(&file[..])).map_err(is_damaged)?;
    check_size(&mut archive)?;
    let has = |name| archive.index_for_name(name).is_some();
    if has("META-INF/container.xml") {
        let encryption =
            archive.by_name("META-INF/encryption.xml").ok().and_then(|it| io::read_to_string(it).ok());
        if encryption.is_some_and(|list| list.contains(CIPHER)) {
            return Err("is an encrypted book (DRM), whose text only its seller's app can read".into());
        }
        return book(file);
    }
    if !has("[Content_Types].xml") || has("ppt/presentation.xml") {
        return Err("is an archive, or a kind of document that Plimsoll cannot read. It reads PDF, DOCX, XLSX, EPUB, HTML and text".into());
    }
    let options =
        RenderOptions { include_images: false, escape_special_chars: false, ..RenderOptions::default() };
    undoc::parse_bytes(&file)
        .and_then(|document| render::to_markdown(&document, &options))
        .map_err(is_damaged)
}

/// Its headers may lie, so it is also unpacked, into nothing.
fn check_size(archive: &mut Archive) -> Outcome<()> {
    let too_large =
        || Err(format!("unpacks to more than the limit of {}", units::bytes(MOST_UNPACKED_BYTES)));
    if archive.decompressed_size().is_some_and(|bytes| bytes > MOST_UNPACKED_BYTES.into()) {
        return too_large();
    }
    let mut bytes = 0;
    for index in 0..archive.len() {
        if archive.by_index_raw(index).map_err(is_damaged)?.encrypted() {
            return Err(NEEDS_PASSWORD.into());
        }
        let mut entry = archive.by_index(index).map_err(is_damaged)?.take(MOST_UNPACKED_BYTES + 1 - bytes);
        bytes += io::copy(&mut entry, &mut io::sink()).map_err(is_damaged)?;
        if bytes > MOST_UNPACKED_BYTES {
            return too_large();
        }
    }
    Ok(())
}

fn book(file: Vec<u8>) -> Outcome<String> {
    let book = rbook::Epub::read(Cursor::new(file)).map_err(is_damaged)?;
    let chapters = book.reader().map(|chapter| html::text_of(chapter.map_err(is_damaged)?.content()));
    Ok(chapters.collect::<Outcome<Vec<_>>>()?.join("\n\n"))
}

fn is_damaged<E>(_: E) -> String {
    damaged(Format::Archive)
}
