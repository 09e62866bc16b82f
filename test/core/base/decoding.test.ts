import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { gzipSync, zstdCompressSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { decodeText, encodeOver, isBinary } from '../../../habitat/core/base/decoding.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { PICTURE, SAVED_FORMS } from '../../support/saved-forms.ts';

const latin1 = (text) => Buffer.from(text, 'latin1');
const LOG = Array.from({ length: 3000 }, (_, n) => `ERROR job ${n * n} died\n`).join('');

describe('decoding', () => {
  it.each(SAVED_FORMS)('reads a file with %s like a clean one', (_name, save) => {
    expect(decodeText(save('café ok\nnaïve\n')).trimEnd()).toBe('café ok\nnaïve');
  });

  it('shows a byte that is not UTF-8 as U+FFFD, and reads the rest', () => {
    const mixed = Buffer.concat([Buffer.from('über ✓\n'), latin1('über\n')]);
    expect(decodeText(mixed)).toBe('über ✓\n\ufffdber\n');
  });

  it('leaves NULs out, so that UTF-16 without a BOM keeps its ASCII', () => {
    expect(decodeText(Buffer.from('café\r\nok', 'utf16le'))).toBe('caf\ufffd\nok');
  });
});

describe('telling a binary file', () => {
  it.each([
    ['a picture', () => PICTURE],
    ['a gzipped log', () => gzipSync(LOG)],
    ['a gzipped line', () => gzipSync('ERROR disk full\n')],
    ['a log packed by zstd', () => zstdCompressSync(LOG)],
    ['a tar archive', () => execFileSync('tar', ['-cC', temporaryFolder({ LOG }), 'LOG'])],
    ['a PDF', () => Buffer.from('%PDF-1.7\n1 0 obj\n')],
    ['a program', () => readFileSync('/bin/sh')],
  ])('knows %s', (_name, bytes) => {
    expect(isBinary(bytes())).toBe(true);
  });

  it.each([
    ['an empty file', Buffer.alloc(0)],
    ['a log with one NUL', Buffer.from('a\0b\n')],
    ['a log that was truncated under its writer', Buffer.from('\0'.repeat(9000) + LOG)],
    ['a log that quotes a few raw bytes', latin1(`bad request \x16\x03\x01\0\xa5\n${LOG}`)],
    ['fields that a control code separates', Buffer.from('8=FIX\x0135=A\x01\n'.repeat(50))],
    ['Russian in UTF-16', Buffer.from('\ufeffошибка диска\n', 'utf16le')],
    ['Russian in a legacy charset', latin1('\xee\xf8\xe8\xe1\xea\xe0\n')],
  ])('takes %s for text', (_name, bytes) => {
    expect(isBinary(bytes)).toBe(false);
  });
});

describe('writing over a file', () => {
  it.each(SAVED_FORMS)('keeps %s', (_name, save) => {
    const saved = save('café 🙂 \ufffd\nold\n');
    const edited = decodeText(saved).replace('old', 'new');
    expect(encodeOver(saved, edited, 'a.txt')).toEqual(save('café 🙂 \ufffd\nnew\n'));
  });

  it.each([
    ['Latin-1', latin1('one\ncafé\n'), /a.txt has a byte that is not UTF-8 on line 2.*iconv/],
    ['UTF-16 without a BOM', Buffer.from('one\n', 'utf16le'), /a NUL byte on line 1/],
    ['UTF-16 that was cut short', Buffer.from('\ufeffone', 'utf16le').subarray(0, -1), /line 1/],
  ])('refuses %s, whose bytes it would lose', (_name, saved, message) => {
    expect(() => encodeOver(saved, 'new', 'a.txt')).toThrow(message);
  });
});
