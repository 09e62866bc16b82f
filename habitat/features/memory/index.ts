// A model writes to memory without asking, so every change is shown in the chat and can be undone.
import * as z from 'zod';
import {
  defineTool,
  mayRead,
  sharedChatOf,
  type ApprovalRequest,
  type CallContext,
  type ToolDefinition,
} from '../../core/agent/tool.ts';
import { DAY } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { shortHash } from '../../core/base/hash.ts';
import { codeBlock, escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import { collapseSpaces, plural } from '../../core/base/text.ts';
import { projectAskedAbout, type Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { Notes, type Whose } from './notes.ts';
import { MEMORY_CAP, memorySections, newestPart } from './prompt.ts';

type MemoryServices = Pick<Services, 'clock' | 'workspace' | 'database' | 'projects'>;

/** What an Undo button takes back. */
interface Change extends Whose {
  action: 'add' | 'remove';
  note: string;
  at: number;
}

const LONGEST_NOTE = 500;
const UNDO_LASTS_MS = 30 * DAY;
const CHANGE_SETTING = 'memory-change:';

export function memoryFeature(services: MemoryServices): Feature {
  const tools = [rememberTool(services), forgetTool(services)];
  return {
    tools: () => tools,
    commands: [memoryCommand(services), undoCommand(services)],
    prompt: (projectId, sharedChat) =>
      memorySections(services.workspace, { projectId, sharedChat }),
    prune(now) {
      services.database.run(
        "DELETE FROM settings WHERE name LIKE ? AND value ->> 'at' < ?",
        `${CHANGE_SETTING}%`,
        now - UNDO_LASTS_MS,
      );
    },
  };
}

const noteInput = z.object({ text: z.string(), agentId: z.string().optional() });

function rememberTool(services: MemoryServices): ToolDefinition {
  return defineTool({
    name: 'remember',
    description:
      'Save a lasting fact or preference to memory, as one sentence. Give agentId if it is about one project.',
    input: noteInput,
    audience: 'both',
    repeatable: true,
    gate: (input, call) => gateChange('Remember', readInput(services, input, call)),

    run(input, call) {
      const { note, whose, notes } = readInput(services, input, call);
      const change = changeOnce(services, call, () =>
        notes.has(note) ? undefined : { action: 'add', note, ...whose },
      );
      return { remembered: note, file: notes.file, ...(change ? {} : { alreadyKnown: true }) };
    },
  });
}

function forgetTool(services: MemoryServices): ToolDefinition {
  return defineTool({
    name: 'forget',
    description: 'Remove the memory note that contains this text.',
    input: noteInput,
    audience: 'both',
    repeatable: true,
    gate: (input, call) => gateChange('Forget a note', readInput(services, input, call)),

    run(input, call) {
      const { note: words, whose, notes } = readInput(services, input, call);
      const change = changeOnce(services, call, () => {
        const [note, ...others] = notes.matching(words);
        if (!note) {
          const message = `No note in ${notes.file} contains "${words}". Quote it as it stands.`;
          throw new JeevesError('NOTE_NOT_FOUND', message);
        }
        if (others.length > 0) {
          const some = JSON.stringify([note, ...others].slice(0, 5));
          const message = `${plural(others.length + 1, 'note')} match, among them ${some}. Quote one.`;
          throw new JeevesError('INVALID_INPUT', message);
        }
        return { action: 'remove', note, ...whose };
      });
      return { forgotten: change?.note, file: notes.file };
    },
  });
}

/** A project's memory is in the owner's prompts too, so a shared chat does not change it unseen. */
function gateChange(
  verb: string,
  { note, whose }: { note: string; whose: Whose },
): ApprovalRequest | undefined {
  if (!whose.projectId || !whose.sharedChat) return undefined;
  return { summary: `${verb} for ${whose.projectId}, in every chat`, detail: note };
}

function readInput(
  { workspace, projects }: MemoryServices,
  { text, agentId }: z.infer<typeof noteInput>,
  call: CallContext,
): { note: string; whose: Whose; notes: Notes } {
  const note = collapseSpaces(workspace.masker.text(text)).replace(
    /^(?:(?:[-*+]|#+|\d+[.)]) )+/,
    '',
  );
  if (!/[\p{L}\p{N}]/u.test(note) || note.length > LONGEST_NOTE) {
    const message = `A note has 1 to ${LONGEST_NOTE} characters. Keep longer text in a file.`;
    throw new JeevesError('INVALID_INPUT', message);
  }
  const projectId = agentId ? projects.get(agentId).id : undefined;
  const whose = { projectId, sharedChat: sharedChatOf(call) };
  return { note, whose, notes: new Notes(workspace, whose) };
}

/** The change is recorded before it is made, so that a crash in between cannot hide it. */
function changeOnce(
  { clock, database, workspace }: MemoryServices,
  call: CallContext,
  plan: () => Omit<Change, 'at'> | undefined,
): Change | undefined {
  const id = shortHash(call.key, 12);
  let change = database.setting<Change>(CHANGE_SETTING + id);
  if (!change) {
    const planned = plan();
    if (!planned) return undefined;
    change = { ...planned, at: clock.now() };
    database.saveSetting(CHANGE_SETTING + id, change);
  }

  new Notes(workspace, change)[change.action](change.note);
  call.post({
    text: describeChange(change),
    card: `memory-${id}`,
    buttons: [[{ label: 'Undo', command: `/memory_undo ${id}` }]],
  });
  return change;
}

function describeChange({ action, note, projectId }: Change): string {
  const whose = projectId ? ` for ${escapeMarkdown(projectId)}` : '';
  return `${action === 'add' ? 'Remembered' : 'Forgotten'}${whose}: ${escapeMarkdown(note)}`;
}

function undoCommand({ database, workspace }: MemoryServices): Command {
  return {
    name: 'memory_undo',
    usage: 'change',
    description: 'Take back a change to memory',
    effect: 'repeatable',
    hidden: true,

    run({ args: id, scope }) {
      const change = database.setting<Change>(CHANGE_SETTING + id);
      if (!change || !mayRead(scope, change.sharedChat)) {
        return 'That change is too old to undo. /memory shows the file to edit.';
      }

      const action = change.action === 'add' ? 'remove' : 'add';
      new Notes(workspace, change)[action](change.note);
      return { text: `Undone. ${describeChange({ ...change, action })}`, card: `memory-${id}` };
    },
  };
}

function memoryCommand({ workspace }: MemoryServices): Command {
  return {
    name: 'memory',
    usage: '[project]',
    description: 'What Jeeves remembers',
    effect: 'read',

    run(context) {
      const projectId = projectAskedAbout(context);
      const notes = new Notes(workspace, { projectId, sharedChat: sharedChatOf(context) });
      const text = notes.text();
      const others = projectId ? [] : workspace.config.current().agents;
      const buttons = others
        .filter(({ id }) => new Notes(workspace, { projectId: id }).text())
        .map(({ id }) => [{ label: id, command: `/memory ${id}` }]);

      const file = inlineCode(notes.file);
      if (!text) return { text: `Nothing in ${file} yet. Say "remember that…".`, buttons };
      const cut =
        text.length > MEMORY_CAP
          ? `\nThese are its last ${plural(MEMORY_CAP, 'character')}, which is all that the model is shown.`
          : '';
      return { text: `${file} in the work dir:\n${codeBlock(newestPart(text))}${cut}`, buttons };
    },
  };
}
