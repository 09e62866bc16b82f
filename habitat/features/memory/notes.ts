// Memory is Markdown that the owner may edit at any time: one note to a line, the newest last.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { encodeOver } from '../../core/base/decoding.ts';
import { readTextFile, writeFileAtomic } from '../../core/base/files.ts';
import { withLock } from '../../core/base/locks.ts';
import { collapseSpaces } from '../../core/base/text.ts';
import { plainForm } from '../../core/base/typing.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { OWNER_MEMORY, ownPathsOf } from '../../machines/private-paths.ts';

const BULLET = /^\s*(?:[-*+]|\d+[.)])\s+/;
const HEADING = /^#+\s/;

/** Names a memory: the project's if one is given, else the shared chat's, else the owner's. */
export interface MemoryScope {
  projectId?: string;
  sharedChat?: string;
}

/** Relative to the work dir. */
export function memoryFileOf({ projectId, sharedChat }: MemoryScope): string {
  if (projectId) return `memory/${projectId}.md`;
  return sharedChat ? ownPathsOf(sharedChat).memory : OWNER_MEMORY;
}

/** The notes of one memory file. */
export class Notes {
  readonly file: string;
  readonly #path: string;
  readonly #lockPath: string;

  constructor(workspace: Workspace, scope: MemoryScope) {
    this.file = memoryFileOf(scope);
    this.#path = join(workspace.workDir, this.file);
    this.#lockPath = workspace.lockPath('memory');
  }

  text(): string {
    return readTextFile(this.#path)?.trim() ?? '';
  }

  /** The notes that hold these words. If one says exactly this, only that is returned. */
  matching(words: string): string[] {
    const notes = this.#lines()
      .filter((line) => !HEADING.test(line))
      .map(noteIn);
    const wanted = comparable(words);
    const exact = notes.find((note) => comparable(note) === wanted);
    return exact ? [exact] : notes.filter((note) => note && comparable(note).includes(wanted));
  }

  has(note: string): boolean {
    return this.#lines().some((line) => says(line, note));
  }

  add(note: string): void {
    withLock(this.#lockPath, () => {
      if (!this.has(note)) this.#save([...this.#lines(), `- ${note}`]);
    });
  }

  remove(note: string): void {
    withLock(this.#lockPath, () => {
      if (this.has(note)) this.#save(this.#lines().filter((line) => !says(line, note)));
    });
  }

  #lines(): string[] {
    const text = readTextFile(this.#path)?.trimEnd();
    return text ? text.split('\n') : [];
  }

  #save(lines: string[]): void {
    const saved = existsSync(this.#path) ? readFileSync(this.#path) : undefined;
    const text = lines.map((line) => `${line}\n`).join('');
    writeFileAtomic(this.#path, encodeOver(saved, text, this.file));
  }
}

function noteIn(line: string): string {
  return line.replace(BULLET, '').trim();
}

function says(line: string, note: string): boolean {
  return comparable(noteIn(line)) === comparable(note);
}

function comparable(note: string): string {
  return collapseSpaces(plainForm(note)).toLowerCase().replace(/\.$/, '');
}
