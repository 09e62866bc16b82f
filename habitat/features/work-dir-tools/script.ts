import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatDuration } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { runProcess, type Environment } from '../../core/base/processes.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { IMPORT_HOOKS, RUN_MS, type ToolBody, type ToolFolder } from './handler.ts';

const LARGEST_OUTPUT = 64 * 1024;
const RUN_BY_NODE = /\.[cm]?[jt]s$/;
const EXECUTABLE_BITS = 0o111;

/** A tool that is a program: it gets `args` on its input, and its output is the result. */
export function loadScript(
  { folder, origin }: ToolFolder,
  { script, secrets }: { script?: string; secrets: string[] },
  workspace: Workspace,
): ToolBody {
  const path = resolve(folder, script ?? '');
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!script || !stats?.isFile()) {
    const cause = script
      ? `${script} ${stats ? 'is not a file' : 'does not exist'}`
      : 'it is missing';
    const message = `${origin}/TOOL.md, script: ${cause}. Name a file in the tool's folder.`;
    throw new JeevesError('FILE_NOT_FOUND', message);
  }
  if (!RUN_BY_NODE.test(path) && !(stats.mode & EXECUTABLE_BITS)) {
    const message = `${origin}/${script} is not executable. Run chmod +x on it.`;
    throw new JeevesError('PERMISSION_DENIED', message);
  }

  const [program, programArgs] = RUN_BY_NODE.test(path)
    ? [process.execPath, ['--import', `${pathToFileURL(IMPORT_HOOKS).href}?script`, path]]
    : [path, []];

  return {
    input: {
      jsonSchema: { type: 'object', properties: { args: { type: 'string' } } },
      validate: (input) => input ?? {},
    },

    async run(input, { signal }) {
      const { args } = input as { args?: unknown };
      const { stdout, stderr, exitCode, timedOut } = await runProcess(program, programArgs, {
        cwd: folder,
        env: { ...workspace.childEnv(), ...valuesOf(secrets, workspace) },
        input: typeof args === 'string' ? args : args == null ? '' : JSON.stringify(args),
        timeoutMs: RUN_MS,
        maxOutputBytes: LARGEST_OUTPUT,
        signal,
      });
      if (exitCode === 0) return { stdout, stderr };

      const ending = timedOut
        ? `was stopped after ${formatDuration(RUN_MS)}`
        : `exited with ${exitCode}`;
      return { error: 'SCRIPT_FAILED', message: `${script} ${ending}.`, stdout, stderr, exitCode };
    },
  };
}

function valuesOf(names: string[], workspace: Workspace): Environment {
  const missing = names.find((name) => workspace.env(name) === undefined);
  if (missing) {
    const message = `This tool needs the secret ${missing}. The owner can set it with /secret.`;
    throw new JeevesError('SECRET_NOT_FOUND', message);
  }
  return Object.fromEntries(names.map((name) => [name, workspace.env(name)]));
}
