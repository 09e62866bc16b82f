const BOM = '\ufeff';
const crlf = (text: string) => text.replaceAll('\n', '\r\n');

/** The ways in which people and their editors save one and the same text. */
export const SAVED_FORMS: [name: string, save: (text: string) => Buffer][] = [
  ['clean UTF-8', (text) => Buffer.from(text)],
  ['a BOM', (text) => Buffer.from(BOM + text)],
  ['CRLF', (text) => Buffer.from(crlf(text))],
  ['CR alone', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['UTF-16 from PowerShell', (text) => Buffer.from(BOM + crlf(text), 'utf16le')],
  ['big-endian UTF-16', (text) => Buffer.from(BOM + text, 'utf16le').swap16()],
  ['no final newline', (text) => Buffer.from(text.replace(/\n$/, ''))],
];

/** The start of a PNG file. */
export const PICTURE = Buffer.from(
  '89504e470d0a1a0a0000000d4948445200000001000000010806000000',
  'hex',
);
