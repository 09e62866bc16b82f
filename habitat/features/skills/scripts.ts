// A skill may come from anyone's repository, so its scripts run in a sandbox and never on the host.
import { extname, posix } from 'node:path';
import type { CallContext } from '../../core/agent/tool.ts';
import { MINUTE } from '../../core/base/clock.ts';
import { JeevesError, unlessFailsWith } from '../../core/base/errors.ts';
import { shellQuote } from '../../core/base/processes.ts';
import { formatBytes } from '../../core/base/text.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { listSkillFiles, type Skill } from './skill.ts';

const LARGEST_SKILL = 10 * 1024 * 1024;
const RUN_MS = 5 * MINUTE;
const NOT_READABLE = ['OUTSIDE_ALLOWED_PATH', 'PERMISSION_DENIED', 'NOT_A_FILE', 'FILE_NOT_FOUND'];

/** For a script with no `#!` line. */
const INTERPRETERS: Record<string, string> = {
  '.py': 'python3',
  '.sh': 'bash',
  '.js': 'node',
  '.mjs': 'node',
  '.cjs': 'node',
  '.ts': 'node',
  '.rb': 'ruby',
};

export async function runSkillScript(
  skill: Skill,
  { script, args = [] }: { script: string; args?: string[] },
  sandbox: Sandbox,
  call: CallContext,
): Promise<object> {
  const files = await readFiles(skill);
  const file = [posix.normalize(script), posix.join('scripts', script)].find((name) =>
    files.has(name),
  );
  if (!file) {
    const known = [...files.keys()].slice(0, 20).join(', ') || 'no files';
    throw new JeevesError('FILE_NOT_FOUND', `${skill.name} has no ${script}. It has ${known}.`);
  }

  const hasShebang = files.get(file)?.subarray(0, 2).toString() === '#!';
  const interpreter = hasShebang ? undefined : INTERPRETERS[extname(file)];
  const path = `${await sandbox.copyIn(files, skill.name)}/${file}`;
  const command = [...(interpreter ? [interpreter] : []), path, ...args].map(shellQuote).join(' ');

  const { stdout, stderr, exitCode, timedOut } = await sandbox.run(command, {
    timeoutMs: RUN_MS,
    signal: call.signal,
    progress: (text) => call.progress(text),
  });
  return { stdout, stderr, exitCode, ...(timedOut && { timedOut }) };
}

/** The skill's file source refuses a link that leads outside it, and such a file is left out. */
async function readFiles({ name, folder }: Skill): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  let room = LARGEST_SKILL;

  for (const file of await listSkillFiles(folder)) {
    const path = posix.join(folder.path, file);
    const bytes = await unlessFailsWith(NOT_READABLE, folder.source.read(path, 0, room + 1));
    if (!bytes) continue;

    room -= bytes.length;
    if (room < 0) {
      const message = `The files of ${name} are over ${formatBytes(LARGEST_SKILL)}. Trim the skill.`;
      throw new JeevesError('FILE_TOO_LARGE', message);
    }
    files.set(file, withUnixLineEnds(file, bytes));
  }
  return files;
}

/** A shell takes the CR of a script saved on Windows for a part of each command. */
function withUnixLineEnds(file: string, bytes: Buffer): Buffer {
  if (!file.endsWith('.sh') && bytes.subarray(0, 2).toString() !== '#!') return bytes;
  return Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
}
