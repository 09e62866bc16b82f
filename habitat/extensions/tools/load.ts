// A tool from the work dir is the owner's own code, and runs on the host as Jeeves does.
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { ToolDefinition } from '../../agent/tool.ts';
import type { Clock } from '../../base/clock.ts';
import { JeevesError } from '../../base/errors.ts';
import { readTextFile } from '../../base/files.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { description, readManifest, yesOrNo } from '../manifest.ts';
import { loadHandler, type ToolBody, type ToolFolder } from './handler.ts';
import { loadScript } from './script.ts';

export interface ToolHost {
  clock: Clock;
  workspace: Workspace;
  /** What a handler's factory is given. */
  habitat(): unknown;
}

const LONGEST_DESCRIPTION = 1024;

/** What every provider accepts. */
const TOOL_NAME = /^[A-Za-z_][\w-]{0,63}$/;

const fieldsSchema = z.object({
  name: z.string().optional(),
  description: description.max(LONGEST_DESCRIPTION, 'keep it to 1,024 characters'),
  type: z.string().optional(),
  script: z.string().optional(),
  secrets: z.array(z.string(), 'use a list, such as [API_TOKEN]').default([]),
  approval: yesOrNo.default(false),
});

export async function loadTool(place: ToolFolder, host: ToolHost): Promise<ToolDefinition> {
  const file = `${place.origin}/TOOL.md`;
  const text = readTextFile(join(place.folder, 'TOOL.md'));
  if (text === undefined) {
    throw new JeevesError('FILE_NOT_FOUND', `${file} is missing. Add it, with a description.`);
  }

  const { fields } = await readManifest(text, file, fieldsSchema);
  const name = fields.name ?? basename(place.folder);
  if (!TOOL_NAME.test(name)) {
    const rule = 'use up to 64 of the letters A to Z, digits, _ and -, starting with a letter';
    throw new JeevesError('INVALID_INPUT', `${file}, name: ${rule}.`);
  }

  const isScript = fields.type === 'script' || fields.script !== undefined;
  const body: ToolBody = isScript
    ? loadScript(place, fields, host)
    : await loadHandler(place, host);
  return {
    name,
    description: fields.description,
    input: body.input,
    repeatable: false,
    async gate(input, call) {
      if (!fields.approval && !(await body.needsApproval?.(input, call))) return undefined;
      const detail = JSON.stringify(input, null, 2);
      return { summary: `Run your tool ${name}`, detail, language: 'json' };
    },
    run: (input, call) => body.run(input, call),
  };
}
