import { formatDuration } from '../../core/base/clock.ts';
import { codeBlock, escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import { clip } from '../../core/base/text.ts';
import { findCommand, runProjectCommand } from './run-tool.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Services } from '../services.ts';

const MOST_BUTTONS = 20;

export function createRunCommand({
  clock,
  machines,
  workspace,
}: Pick<Services, 'clock' | 'machines' | 'workspace'>): Command {
  return {
    name: 'run',
    usage: 'project name',
    description: "Run one of a project's commands",
    effect: 'once',
    ownerOnly: true,
    waitsInLine: true,

    async run(context) {
      const { project, rest } = context.project();
      const found = findCommand(project, rest);
      if (!found) return offerCommands(project, rest);

      context.progress(`Running ${found.name} of ${project.id}`);
      const startedAt = clock.now();
      const { stdout, stderr, exitCode, note } = await runProjectCommand(
        machines,
        project,
        found.command,
        context,
      );

      const title = `${exitCode === 0 ? '✅' : '❌'} ${escapeMarkdown(`${project.id} ${found.name}`)}`;
      const ending =
        note ?? `exit code ${exitCode} after ${formatDuration(clock.now() - startedAt)}`;
      const output = [stdout, stderr]
        .map((text) => text.trimEnd())
        .filter(Boolean)
        .join('\n');
      return `${title}: ${ending}\n${output ? codeBlock(workspace.masker.output(output), 'log') : 'No output.'}`;
    },
  };
}

/** A near miss is never run on a guess. */
function offerCommands({ id, commands = {} }: Project, typed: string): Reply {
  const all = Object.entries(commands);
  const project = escapeMarkdown(id);
  if (all.length === 0) {
    const example = inlineCode('"commands": {"restart": "…"}');
    return { text: `${project} has no commands. Add them to its entry in config.json: ${example}` };
  }

  const heading = typed
    ? `${project} has no command ${inlineCode(clip(typed, 40))}. It has:`
    : `Which command of ${project}?`;
  const lines = all.map(
    ([name, line]) => `- ${escapeMarkdown(name)}: ${inlineCode(clip(line, 100))}`,
  );
  return {
    text: [heading, ...lines].join('\n'),
    buttons: all
      .slice(0, MOST_BUTTONS)
      .map(([name]) => [{ label: name, command: `/run ${id} ${name}` }]),
  };
}
