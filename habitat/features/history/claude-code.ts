// Finds the conversations that Claude Code has had in a project. It goes by the transcripts:
// sessions-index.json is often absent or behind, and only adds those that are kept elsewhere.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { JeevesError } from '../../core/base/errors.ts';
import type { Masker } from '../../core/base/masking.ts';
import { isInside, realPathOf } from '../../core/base/paths.ts';
import { clip } from '../../core/base/text.ts';
import { readJson } from '../../core/store/session-meta.ts';
import type { Project } from '../../core/workspace/config.ts';
import { claudeHistoryFolder } from '../../machines/private-paths.ts';
import type { Services } from '../services.ts';
import { readClaudeEntries } from './claude-entries.ts';
import { headingOf, summaryOf, withSpeechMasked } from './summary.ts';

const INDEX_FILE = 'sessions-index.json';

/** Claude Code cuts a longer folder name here, and ends it with a hash. */
const LONGEST_SLUG = 200;

export interface Interaction {
  id: string;
  /** Unset when only the index still knows of it. Claude Code deletes transcripts after 30 days. */
  transcript?: string;
  modifiedAt: number;
  indexed?: IndexEntry;
}

interface IndexEntry {
  sessionId?: string;
  fullPath?: string;
  projectPath?: string;
  firstPrompt?: string;
  messageCount?: number;
  created?: string;
  modified?: string;
}

/** A project's conversations, the latest first. Throws when it has none. */
export async function findInteractions(
  { workspace, machines }: Pick<Services, 'workspace' | 'machines'>,
  project: Project,
): Promise<Interaction[]> {
  if (!machines.of(project).localPathOf(project.projectPath)) {
    const message = `${project.id} is on another machine, and so is its Claude Code history.`;
    throw new JeevesError('NO_EXTERNAL_INTERACTIONS', message);
  }

  const root = realPathOf(claudeHistoryFolder(workspace));
  const found = new Map<string, Interaction>();

  for (const folder of foldersOf(root, project.projectPath)) {
    for (const interaction of [...transcriptsIn(root, folder), ...indexedIn(root, folder)]) {
      if (!found.has(interaction.id) && (await belongsTo(project, interaction))) {
        found.set(interaction.id, interaction);
      }
    }
  }

  if (found.size === 0) {
    throw new JeevesError(
      'NO_EXTERNAL_INTERACTIONS',
      `${root} holds no Claude Code history for ${project.projectPath}. ` +
        'If it is kept elsewhere, set CLAUDE_CONFIG_DIR.',
    );
  }
  return [...found.values()].sort((a, b) => b.modifiedAt - a.modifiedAt);
}

export async function describeInteraction(
  { id, transcript, indexed }: Interaction,
  masker: Masker,
): Promise<object> {
  const names = { externalInteractionId: id, shortId: id.slice(0, 8), type: 'claude-code' };
  if (transcript) {
    const entries = withSpeechMasked(readClaudeEntries(transcript), masker);
    return { ...names, ...headingOf(await summaryOf(entries)) };
  }

  const { firstPrompt = '', messageCount, created, modified } = indexed ?? {};
  const prompt = clip(masker.text(String(firstPrompt)), 200);
  const heading = { firstPrompt: prompt, messageCount, created, modified };
  return { ...names, ...heading, transcriptDeleted: true };
}

function foldersOf(root: string, projectPath: string): string[] {
  const slugs = [projectPath, realPathOf(projectPath)].flatMap((path) => [
    path.replace(/[^A-Za-z0-9]/g, '-'),
    path.replaceAll('/', '-'),
  ]);
  const matches = (name: string): boolean =>
    slugs.some((slug) =>
      slug.length > LONGEST_SLUG ? name.startsWith(slug.slice(0, LONGEST_SLUG)) : name === slug,
    );
  return (existsSync(root) ? readdirSync(root) : [])
    .filter(matches)
    .map((name) => join(root, name));
}

/** `agent-*` files are the side conversations of Claude Code's own sub-agents. */
function transcriptsIn(root: string, folder: string): Interaction[] {
  return readdirSync(folder)
    .filter((name) => !name.startsWith('agent-'))
    .flatMap((name) => onDisk(root, basename(name, '.jsonl'), join(folder, name)) ?? []);
}

function indexedIn(root: string, folder: string): Interaction[] {
  const { entries } = readJson<{ entries: (IndexEntry | null)[] }>(join(folder, INDEX_FILE));

  return (Array.isArray(entries) ? entries : []).flatMap((indexed) => {
    const id = indexed?.sessionId;
    if (!indexed || typeof id !== 'string') return [];

    const stored = onDisk(root, id, resolve(folder, String(indexed.fullPath)));
    return stored ?? { id, indexed, modifiedAt: Date.parse(indexed.modified ?? '') || 0 };
  });
}

/** Neither a link nor a path in the index leads out of Claude Code's own folder. */
function onDisk(root: string, id: string, path: string): Interaction | undefined {
  if (!existsSync(path)) return undefined;

  const transcript = realPathOf(path);
  const stats = statSync(transcript);
  const isTranscript = transcript.endsWith('.jsonl') && stats.isFile() && stats.size > 0;
  if (!isTranscript || !isInside(root, transcript)) return undefined;
  return { id, transcript, modifiedAt: stats.mtimeMs };
}

/** `/a/b-c` and `/a/b/c` share a folder, so the place where a conversation began decides. */
async function belongsTo(project: Project, { transcript, indexed }: Interaction): Promise<boolean> {
  const isHere = (place: unknown): boolean =>
    typeof place !== 'string' ||
    [project.projectPath, realPathOf(project.projectPath)].some((path) => isInside(path, place));

  if (!transcript) return isHere(indexed?.projectPath);
  for await (const { cwd } of readClaudeEntries(transcript)) return isHere(cwd);
  return false;
}
