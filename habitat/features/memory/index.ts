import { sharedChatOf } from '../../core/agent/tool.ts';
import { codeBlock, inlineCode } from '../../core/base/markdown.ts';
import { plural } from '../../core/base/text.ts';
import { projectAskedAbout, type Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import { pruneChanges, undoCommand, type MemoryServices } from './changes.ts';
import { Notes } from './notes.ts';
import { MEMORY_CAP, memorySections, newestPart } from './prompt.ts';
import { forgetTool, rememberTool } from './tools.ts';

/** Notes that outlast a conversation, because they are part of every prompt. */
export function memoryFeature(services: MemoryServices): Feature {
  const tools = [rememberTool(services), forgetTool(services)];
  return {
    tools: () => tools,
    commands: [memoryCommand(services), undoCommand(services)],
    prompt: (projectId, sharedChat) =>
      memorySections(services.workspace, { projectId, sharedChat }),
    prune: (now) => pruneChanges(services, now),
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
