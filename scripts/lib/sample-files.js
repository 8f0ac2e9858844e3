// Small files of the kinds that people attach.

import { crc32, deflateRawSync, deflateSync } from 'node:zlib';

/**
 * Stripes of one colour on white.
 * @param {[number, number, number]} colour
 */
export function png(colour, width = 96, height = 64) {
  const number = (/** @type {number} */ value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const chunk = (/** @type {string} */ name, /** @type {Buffer} */ data) => {
    const named = Buffer.concat([Buffer.from(name), data]);
    return [number(data.length), named, number(crc32(named))];
  };
  const row = [
    0,
    ...Array.from({ length: width }, (_, x) => (x % 16 < 12 ? colour : [255, 255, 255])).flat(),
  ];
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    ...chunk('IHDR', Buffer.concat([number(width), number(height), Buffer.from([8, 2, 0, 0, 0])])),
    ...chunk('IDAT', deflateSync(Buffer.from(Array(height).fill(row).flat()))),
    ...chunk('IEND', Buffer.alloc(0)),
  ]);
}

/**
 * A page for each text, whose lines it keeps.
 * @param {string[]} pages
 */
export function pdf(...pages) {
  const stream = (/** @type {string} */ text) => {
    const lines = text.split('\n').map((line) => `(${line.replace(/[()\\]/g, '\\$&')}) Tj T*`);
    const content = `BT /F1 10 Tf 14 TL 72 720 Td ${lines.join(' ')} ET`;
    return `<< /Length ${content.length} >>\nstream\n${content}\nendstream`;
  };
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Kids [${pages.map((_, page) => `${4 + 2 * page} 0 R`).join(' ')}] /Count ${pages.length} >>`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
    ...pages.flatMap((text, page) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents ${5 + 2 * page} 0 R /Resources << /Font << /F1 3 0 R >> >> >>`,
      stream(text),
    ]),
  ];
  const size = objects.length + 1;
  let [file, table] = ['%PDF-1.4\n', `xref\n0 ${size}\n0000000000 65535 f \n`];
  objects.forEach((object, index) => {
    table += `${String(file.length).padStart(10, '0')} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  });
  return Buffer.from(
    `${file}${table}trailer\n<< /Size ${size} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`,
  );
}

/**
 * @param {Record<string, string | Buffer>} files
 * @param {{ flags?: number, statedBytes?: number }} [headers] What its headers claim of each file.
 */
export function zip(files, { flags = 0, statedBytes } = {}) {
  /** @type {(widths: string, ...values: number[]) => Buffer} */
  const fields = (widths, ...values) =>
    Buffer.concat(
      values.map((value, place) => Buffer.from(Uint32Array.of(value).buffer, 0, Number(widths[place]))),
    );
  let [body, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [name, content] of Object.entries(files)) {
    const packed = deflateRawSync(content, { level: 1 });
    const sizes = [packed.length, statedBytes ?? Buffer.byteLength(content), name.length];
    const about = fields('2222244422', 20, flags, 8, 0, 33, crc32(content), ...sizes, 0);
    const entry = [fields('42', 0x02014b50, 20), about, fields('22244', 0, 0, 0, 0, body.length)];
    directory = Buffer.concat([directory, ...entry, Buffer.from(name)]);
    body = Buffer.concat([body, fields('4', 0x04034b50), about, Buffer.from(name), packed]);
  }
  const count = Object.keys(files).length;
  return Buffer.concat([
    body,
    directory,
    fields('42222442', 0x06054b50, 0, 0, count, count, directory.length, body.length, 0),
  ]);
}

const OFFICE = 'http://schemas.openxmlformats.org';

/** @type {(kind: string, target: string) => string} */
const relation = (kind, target) =>
  `<Relationships xmlns="${OFFICE}/package/2006/relationships"><Relationship Id="r1" Type="${OFFICE}/officeDocument/2006/relationships/${kind}" Target="${target}"/></Relationships>`;

/** @type {(part: string, type: string) => Record<string, string>} */
const officePackage = (part, type) => ({
  '[Content_Types].xml': `<Types xmlns="${OFFICE}/package/2006/content-types"><Override PartName="/${part}" ContentType="application/vnd.openxmlformats-officedocument.${type}.main+xml"/></Types>`,
  '_rels/.rels': relation('officeDocument', part),
});

/**
 * The parts of a document with one paragraph, for `zip`.
 * @param {string} text
 */
export const docx = (text) => ({
  ...officePackage('word/document.xml', 'wordprocessingml.document'),
  'word/document.xml': `<w:document xmlns:w="${OFFICE}/wordprocessingml/2006/main"><w:body><w:p><w:r><w:t>${text}</w:t></w:r></w:p></w:body></w:document>`,
});

/** @param {string} text */
export const xlsx = (text) => ({
  ...officePackage('xl/workbook.xml', 'spreadsheetml.sheet'),
  'xl/workbook.xml': `<workbook xmlns="${OFFICE}/spreadsheetml/2006/main" xmlns:r="${OFFICE}/officeDocument/2006/relationships"><sheets><sheet name="Tides" sheetId="1" r:id="r1"/></sheets></workbook>`,
  'xl/_rels/workbook.xml.rels': relation('worksheet', 'worksheets/sheet1.xml'),
  'xl/worksheets/sheet1.xml': `<worksheet xmlns="${OFFICE}/spreadsheetml/2006/main"><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>${text}</t></is></c><c r="B1"><v>14</v></c></row></sheetData></worksheet>`,
});

/** @param {string} text */
export const epub = (text) => ({
  mimetype: 'application/epub+zip',
  'META-INF/container.xml': `<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles><rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>`,
  'book.opf': `<package xmlns="http://www.idpf.org/2007/opf" version="3.0"><metadata><title>Tides</title></metadata><manifest><item id="one" href="one.xhtml" media-type="application/xhtml+xml"/></manifest><spine><itemref idref="one"/></spine></package>`,
  'one.xhtml': `<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body><script src="a.js"/><p>${text}</p></body></html>`,
});

/**
 * A page of a harbour's log. Each number gives another, always the same.
 * @param {number} number
 */
export function logPage(number, lines = 30) {
  let seed = number;
  const next = (/** @type {number} */ below) => {
    seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((seed / 2 ** 32) * below);
  };
  const pick = (/** @type {string} */ choices) => choices.split(' ')[next(choices.split(' ').length)];
  const syllable = () => pick('an bel cor dun el far gal hol is jor kel lin mar nor or pen ros sel tor val');
  const name = () => pick('B C D F G H K L M N P R S T V W') + pick('a e i o u') + syllable() + syllable();
  const line = () =>
    `The ${pick('barge ferry schooner trawler tug ketch')} ${name()} ${pick('unloaded loaded weighed stored sold')} ` +
    `${2 + next(90)} ${pick('crates barrels sacks bales')} of ${pick('salt timber wool herring coal barley rope')} ` +
    `at the ${pick('north south east west old new')} ${pick('quay pier dock wharf')} ${pick('before after')} ${pick('dawn noon dusk')}.`;
  return Array.from({ length: lines }, line).join('\n');
}
