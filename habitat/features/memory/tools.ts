import * as z from 'zod';
import {
  defineTool,
  sharedChatOf,
  type ApprovalRequest,
  type CallContext,
  type ToolDefinition,
} from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { collapseSpaces, plural } from '../../core/base/text.ts';
import { changeOnce, type MemoryServices } from './changes.ts';
import { Notes, type MemoryScope } from './notes.ts';

const LONGEST_NOTE = 500;
const LEADING_MARKERS = /^(?:(?:[-*+]|#+|\d+[.)]) )+/;

type NoteInput = { note: string; scope: MemoryScope; notes: Notes };

const noteInput = z.object({ text: z.string(), agentId: z.string().optional() });

export function rememberTool(services: MemoryServices): ToolDefinition {
  return defineTool({
    name: 'remember',
    description:
      'Save a lasting fact or preference to memory, as one sentence. Give agentId if it is about one project.',
    input: noteInput,
    audience: 'both',
    repeatable: true,
    gate: (input, call) => gateChange('Remember', readInput(services, input, call)),

    run(input, call) {
      const { note, scope, notes } = readInput(services, input, call);
      const change = changeOnce(services, call, () =>
        notes.has(note) ? undefined : { action: 'add', note, ...scope },
      );
      return { remembered: note, file: notes.file, ...(change ? {} : { alreadyKnown: true }) };
    },
  });
}

export function forgetTool(services: MemoryServices): ToolDefinition {
  return defineTool({
    name: 'forget',
    description: 'Remove the memory note that contains this text.',
    input: noteInput,
    audience: 'both',
    repeatable: true,
    gate: (input, call) => gateChange('Forget a note', readInput(services, input, call)),

    run(input, call) {
      const { note: words, scope, notes } = readInput(services, input, call);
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
        return { action: 'remove', note, ...scope };
      });
      return { forgotten: change?.note, file: notes.file };
    },
  });
}

/** A project's memory is in the owner's prompts too, so a shared chat needs approval to change it. */
function gateChange(verb: string, { note, scope }: NoteInput): ApprovalRequest | undefined {
  if (!scope.projectId || !scope.sharedChat) return undefined;
  return { summary: `${verb} for ${scope.projectId}, in every chat`, detail: note };
}

function readInput(
  { workspace, projects }: MemoryServices,
  { text, agentId }: z.infer<typeof noteInput>,
  call: CallContext,
): NoteInput {
  const note = collapseSpaces(workspace.masker.text(text)).replace(LEADING_MARKERS, '');
  if (!/[\p{L}\p{N}]/u.test(note) || note.length > LONGEST_NOTE) {
    const message = `A note has 1 to ${LONGEST_NOTE} characters. Keep longer text in a file.`;
    throw new JeevesError('INVALID_INPUT', message);
  }
  const projectId = agentId ? projects.get(agentId).id : undefined;
  const scope = { projectId, sharedChat: sharedChatOf(call) };
  return { note, scope, notes: new Notes(workspace, scope) };
}
