import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  explainStorageError,
  messageOf,
  toErrorResult,
} from '../../../habitat/core/base/errors.ts';
import { liveFile, readTextFile, writeFileAtomic } from '../../../habitat/core/base/files.ts';
import { createFileLogger } from '../../../habitat/core/base/logger.ts';
import { Masker } from '../../../habitat/core/base/masking.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { PICTURE } from '../../support/saved-forms.ts';

describe('an atomic write', () => {
  it('makes a private file and its folders, and leaves no draft', () => {
    const folder = temporaryFolder();
    writeFileAtomic(join(folder, 'a/b.json'), '{}');

    expect(fs.readdirSync(join(folder, 'a'))).toEqual(['b.json']);
    expect(fs.statSync(join(folder, 'a/b.json')).mode & 0o777).toBe(0o600);
  });

  it('keeps a link a link', () => {
    const folder = temporaryFolder({ 'dotfiles/config.json': 'old' });
    fs.symlinkSync('dotfiles/config.json', join(folder, 'config.json'));
    writeFileAtomic(join(folder, 'config.json'), 'new');

    expect(fs.lstatSync(join(folder, 'config.json')).isSymbolicLink()).toBe(true);
    expect(readTextFile(join(folder, 'dotfiles/config.json'))).toBe('new');
  });

  it('names the path when it cannot write', () => {
    const folder = temporaryFolder({ file: '' });
    expect(() => writeFileAtomic(join(folder, 'file/child'), '')).toThrow(/Cannot write to .*file/);
  });
});

describe('reading a small file', () => {
  it('tells missing, binary and folder apart', () => {
    const folder = temporaryFolder({ 'a.png': PICTURE });

    expect(readTextFile(join(folder, 'none'))).toBeUndefined();
    expect(readTextFile(join(folder, 'a.png/none'))).toBeUndefined();
    expect(() => readTextFile(join(folder, 'a.png'))).toThrow(/binary file/);
    expect(() => readTextFile(folder)).toThrow(/not a plain file/);
  });

  it('follows edits, and parses only after one', () => {
    const path = join(temporaryFolder({ file: 'one' }), 'file');
    const read = liveFile(path, (text) => ({ text }));

    expect(read()).toBe(read());
    writeFileAtomic(path, 'two');
    expect(read()).toEqual({ text: 'two' });
    fs.rmSync(path);
    expect(read()).toEqual({ text: undefined });
  });
});

describe('errors', () => {
  it('explains a full disk, and leaves other errors alone', () => {
    const other = new Error('something else');
    expect(explainStorageError(other, '/data')).toBe(other);
    expect(toErrorResult(explainStorageError(new Error('ENOSPC: no space'), '/data'))).toEqual({
      error: 'STORAGE_FAILED',
      message: expect.stringContaining('/data is full'),
    });
  });

  it('finds a message in whatever was thrown', () => {
    const circular: Record<string, unknown> = {};
    circular.self = circular;

    expect(['text', { message: 'm' }, { a: 1 }].map(messageOf)).toEqual(['text', 'm', '{"a":1}']);
    expect(messageOf(circular)).toContain('self');
  });
});

describe('the log', () => {
  const secrets = [{ value: '123456:token' }];
  const open = (path) => createFileLogger(path, new FakeClock(), new Masker(() => secrets));

  it('keeps a token out of nested causes, and a request out altogether', () => {
    const path = join(temporaryFolder(), 'logs/jeeves.log');
    const cause = Object.assign(new Error('GET /bot123456:token/getMe'), { request: 'private' });
    open(path).error('Failed', { error: new Error('outer', { cause }) });

    const text = fs.readFileSync(path, 'utf8');
    expect(JSON.parse(text).error.cause.message).toBe('GET /bot[secret]/getMe');
    expect(text).not.toMatch(/123456:token|private/);
  });

  it('rotates at 10 MB and keeps four older files', () => {
    const folder = temporaryFolder();
    const path = join(folder, 'log');
    for (let round = 0; round < 7; round++) {
      open(path).info('Started');
      fs.truncateSync(path, 10 * 1024 * 1024);
    }
    expect(fs.readdirSync(folder).sort()).toEqual(['log', 'log.1', 'log.2', 'log.3', 'log.4']);
  });

  it('never breaks the work that it describes', () => {
    const folder = temporaryFolder({ file: '' });
    expect(() => open(join(folder, 'file/log')).warn('Lost')).not.toThrow();
  });
});
