// A tool from the work dir is the owner's own code, and runs on the host as Jeeves does.
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { ToolDefinition } from '../../core/agent/tool.ts';
import type { Clock } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { readTextFile } from '../../core/base/files.ts';
import { describeUnknown } from '../../core/workspace/front-matter.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { description, readManifest, yesOrNo, type AddedTool } from '../extensions/index.ts';
import { loadHandler, type ToolBody, type ToolFolder } from './handler.ts';
import { loadScript } from './script.ts';

export interface ToolHost {
  clock: Clock;
  workspace: Workspace;
  /** What a handler's factory is given. */
  habitat(): unknown;
}

const LONGEST_DESCRIPTION = 1024;

/** The names that every provider accepts. */
const TOOL_NAME = /^[A-Za-z_][\w-]{0,63}$/;

const FIELDS = {
  name: 'word',
  description: 'prose',
  type: 'word',
  script: 'word',
  secrets: 'words',
  approval: 'word',
} as const;

const fieldsSchema = z.object({
  name: z.string().optional(),
  description: description.max(LONGEST_DESCRIPTION, 'keep it to 1,024 characters'),
  type: z.string().optional(),
  script: z.string().optional(),
  secrets: z.array(z.string()).default([]),
  approval: yesOrNo.optional(),
});

export async function loadTool(place: ToolFolder, host: ToolHost): Promise<AddedTool> {
  const file = `${place.origin}/TOOL.md`;
  const text = readTextFile(join(place.folder, 'TOOL.md'));
  if (text === undefined) {
    throw new JeevesError('FILE_NOT_FOUND', `${file} is missing. Add it, with a description.`);
  }

  const { fields, unknown, remarks } = await readManifest(text, file, FIELDS, fieldsSchema);
  const name = fields.name ?? basename(place.folder);
  if (!TOOL_NAME.test(name)) {
    const rule = 'use up to 64 of the letters A to Z, digits, _ and -, starting with a letter';
    throw new JeevesError('INVALID_INPUT', `${file}, name: ${rule}.`);
  }

  const isScript = fields.type === 'script' || fields.script !== undefined;
  const body: ToolBody = isScript
    ? loadScript(place, fields, host.workspace)
    : await loadHandler(place, host);
  // A misspelt `approval` must not let the tool run without one.
  const needsApproval =
    fields.approval ?? unknown.some(({ typed, meant }) => /approv/i.test(meant ?? typed));
  const others = unknown
    .filter(({ meant }) => !meant)
    .map((key) => `${file}, ${describeUnknown(key, FIELDS)}`);

  const definition: ToolDefinition = {
    name,
    description: fields.description,
    input: body.input,
    repeatable: false,
    async gate(input, call) {
      if (!needsApproval && !(await body.needsApproval?.(input, call))) return undefined;
      const detail = JSON.stringify(input, null, 2);
      return { summary: `Run your tool ${name}`, detail, language: 'json' };
    },
    run: (input, call) => body.run(input, call),
  };
  return { definition, origin: place.origin, remarks: [...remarks, ...others] };
}
