import type { UserMessage } from '../../core/agent/arrivals.ts';
import { answerOf } from '../../core/agent/turn.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import { clip, plural } from '../../core/base/text.ts';
import { projectAskedAbout, type Command } from '../../core/conversation/command.ts';
import { sessionFor } from '../../core/conversation/message-job.ts';
import type { Config } from '../../core/workspace/config.ts';
import { hideCredentials } from '../../git/url.ts';
import { describeItem, describeProblem } from '../extensions/index.ts';
import type { Services } from '../services.ts';
import type { SkillLibrary } from './library.ts';
import { openSkill } from './tools.ts';

type SkillServices = Pick<Services, 'workspace' | 'agents'>;

export function skillCommands(services: SkillServices, library: SkillLibrary): Command[] {
  return [listCommand, runCommand, updateCommand].map((command) => command(services, library));
}

function listCommand({ workspace }: SkillServices, library: SkillLibrary): Command {
  return {
    name: 'skills',
    usage: '[project]',
    description: 'The skills that are installed',
    effect: 'read',

    async run(context) {
      const projectId = projectAskedAbout(context);
      await library.prepare(projectId);
      const { loaded, problems } = library.inventory(projectId);

      const lines = loaded.map(({ name, argumentHint, description }) =>
        describeItem(argumentHint ? `${name} ${argumentHint}` : name, description),
      );
      const list =
        loaded.length > 0
          ? `**${plural(loaded.length, 'skill')}**\n${lines.join('\n')}\n\nStart one with \`/skill name\`, or just ask.`
          : 'There are no skills. Add one as `skills/<name>/SKILL.md` in the work dir.';
      const unused = [...new Set(loaded.flatMap(({ unusedKeys }) => unusedKeys))].join(', ');
      const notes = problems.map(describeProblem);
      if (unused) notes.push(`Keys that Jeeves does not use: ${escapeMarkdown(clip(unused, 300))}`);

      const hasRepositories = repositoriesIn(workspace.config.current()).length > 0;
      return {
        text: [list, ...notes].join('\n\n'),
        buttons: hasRepositories
          ? [[{ label: 'Update from git', command: '/skills_update' }]]
          : undefined,
      };
    },
  };
}

function runCommand({ agents }: SkillServices, library: SkillLibrary): Command {
  return {
    name: 'skill',
    usage: 'name [arguments]',
    description: 'Start a skill',
    effect: 'repeatable',
    waitsInLine: true,

    async run(context) {
      const [, name, args] = /^(\S+)\s*(.*)$/s.exec(context.args) ?? [];
      if (!name) return 'Name a skill: `/skill name`. /skills lists them.';

      await library.prepare(context.boundProject);
      const skill = library.get(name, context.boundProject);
      if (!skill.forPeople) {
        const message = 'That skill is for the model to load by itself.';
        throw new JeevesError('PERMISSION_DENIED', message);
      }

      // URLs that the owner types become trusted. The skill's text is added later, so its URLs do not.
      const message = async (): Promise<UserMessage> => {
        const typed = await context.messageOf(`/skill ${context.args}`);
        const opened = await openSkill(skill, args);
        return { ...typed, text: `${typed.text}\n\n[${opened.message}]\n\n${opened.instructions}` };
      };
      return answerOf(await agents.run({ ...sessionFor(context), scope: context.scope, message }));
    },
  };
}

function updateCommand({ workspace }: SkillServices, library: SkillLibrary): Command {
  return {
    name: 'skills_update',
    description: 'Fetch the newest skills from git',
    effect: 'repeatable',
    ownerOnly: true,
    hidden: true,

    async run(context) {
      const lines: string[] = [];
      for (const entry of repositoriesIn(workspace.config.current())) {
        const name = hideCredentials(entry);
        context.progress(`Fetching ${name}`);
        const outcome = await library.repositories.update(entry, context.signal).then(
          () => 'up to date.',
          (error) => workspace.masker.output(messageOf(error)),
        );
        context.signal.throwIfAborted();
        lines.push(`- ${escapeMarkdown(`${name}: ${outcome}`)}`);
      }
      return lines.join('\n') || 'There is nothing under `skillsFromGit` in config.json.';
    },
  };
}

function repositoriesIn({ skillsFromGit, agents }: Config): string[] {
  return [...new Set([...skillsFromGit, ...agents.flatMap((agent) => agent.skillsFromGit ?? [])])];
}
