import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { JeevesError } from '../base/errors.ts';
import { readTextFile, stampOf } from '../base/files.ts';
import { loadPrompt } from '../base/prompts.ts';
import { describeUnknown, readFrontMatter } from './front-matter.ts';
import type { Workspace } from './workspace.ts';

export interface StimulusOptions {
  role: string;
  objective?: string;
  instructions?: string[];
  /** Markdown that follows the instructions. */
  sections?: string[];
  maxToolSteps?: number;
  /** A sentence for each part of the front matter that has no effect. */
  unread?: string[];
}

export const STIMULUS_FILE = 'STIMULUS.md';
export const AGENT_FILE = 'AGENT.md';

const FIELDS = {
  role: 'text',
  objective: 'text',
  instructions: 'lines',
  maxToolSteps: 'word',
} as const;

const DEFAULT_STEPS = 50;
const MOST_STEPS = 1000;
const LONGEST_PROMPT_FILE = 200_000;

/** What an agent is told before any message. */
export class Stimulus {
  readonly options: StimulusOptions;

  constructor(options: StimulusOptions) {
    this.options = options;
  }

  get maxToolSteps(): number {
    return this.options.maxToolSteps ?? DEFAULT_STEPS;
  }

  getPrompt(): string {
    const { role, objective, instructions = [], sections = [] } = this.options;
    const parts = [
      loadPrompt('notes/role', { role }),
      objective && loadPrompt('notes/objective', { objective }),
      instructions.map((instruction) => `- ${instruction}`).join('\n'),
      ...sections,
    ];
    return parts.filter(Boolean).join('\n\n');
  }
}

/** Reads the orchestrator's stimulus from the work dir, and again whenever its files change. */
export function liveStimulus(workspace: Workspace): () => Promise<Stimulus> {
  let cached: { stamp: string; stimulus: Stimulus } | undefined;

  return async () => {
    const files = stimulusFiles(workspace);
    const agentFile = join(workspace.workDir, AGENT_FILE);
    const stamp = [...files, agentFile].map(stampOf).join();
    if (cached?.stamp !== stamp) cached = { stamp, stimulus: await readStimulus(files, agentFile) };
    return cached.stimulus;
  };
}

/** The owner's prompt files: the configured one, else STIMULUS.md, else those under prompts/. */
export function stimulusFiles(workspace: Workspace): string[] {
  const { stimulusFile } = workspace.config.current();
  if (stimulusFile) return [workspace.resolvePath(stimulusFile)];

  const single = [STIMULUS_FILE, 'prompts/main.md', 'prompts/persona.md']
    .map((name) => join(workspace.workDir, name))
    .find((path) => existsSync(path));
  if (single) return [single];

  const folder = join(workspace.workDir, 'prompts');
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.filter((name) => name.endsWith('.md')).map((name) => join(folder, name));
}

async function readStimulus(files: string[], agentFile: string): Promise<Stimulus> {
  const missing = files.find((path) => !existsSync(path));
  if (missing) {
    const message = `${missing} does not exist. Create it, or take stimulusFile out of config.json.`;
    throw new JeevesError('FILE_NOT_FOUND', message);
  }

  const texts = files.length > 0 ? files.map(readPromptFile) : [loadPrompt('JEEVES_PROMPT')];
  const parts = await Promise.all(
    texts.map((text, index) => readFrontMatter(text, files[index] ?? STIMULUS_FILE, FIELDS)),
  );
  const fields = parts[0]?.fields ?? {};
  const unread = parts.flatMap((part, index) => {
    const name = basename(files[index] ?? STIMULUS_FILE);
    const remarks = [...part.unknown.map((key) => describeUnknown(key, FIELDS)), ...part.remarks];
    if (index === 0) return remarks.map((remark) => `${name}, ${remark}`);
    return Object.keys(part.fields).length + remarks.length > 0
      ? `${name}: its front matter is ignored. Only that of ${basename(files[0] ?? '')} counts.`
      : [];
  });

  const steps = Number(fields.maxToolSteps ?? DEFAULT_STEPS);
  if (!Number.isInteger(steps) || steps < 1 || steps > MOST_STEPS) {
    const message = `${files[0]}: set maxToolSteps to a whole number from 1 to ${MOST_STEPS}.`;
    throw new JeevesError('INVALID_INPUT', message);
  }

  return new Stimulus({
    role: fields.role?.replaceAll('\n', ' ') ?? 'assistant',
    objective: fields.objective?.replaceAll('\n', ' '),
    instructions: fields.instructions,
    sections: [...parts.map(({ body }) => body), readPromptFile(agentFile)],
    maxToolSteps: steps,
    unread,
  });
}

/** Comments are for the owner, and would cost tokens in every request. */
function readPromptFile(path: string): string {
  const text = readTextFile(path) ?? '';
  if (text.length > LONGEST_PROMPT_FILE) {
    const message = `${path} is over 200,000 characters, and goes into every request. Shorten it.`;
    throw new JeevesError('FILE_TOO_LARGE', message);
  }
  return text.replace(/<!--.*?-->\n*/gs, '').trim();
}
