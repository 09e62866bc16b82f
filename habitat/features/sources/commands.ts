import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Project } from '../../core/workspace/config.ts';
import { blindSpotsOf } from '../logs/index.ts';
import type { WatchServices } from './context.ts';
import { ProjectWatch } from './project-watch.ts';
import { forgetWatch, whileBeginning } from './register.ts';

export function watchCommands(services: WatchServices): Command[] {
  const common = { usage: 'project', effect: 'repeatable', waitsInLine: false } as const;
  return [
    {
      name: 'watch',
      description: 'Alert me when a project breaks',
      ...common,
      run: (context) => watch(services, context.project().project),
    },
    {
      name: 'unwatch',
      description: 'Stop watching a project',
      ...common,
      ownerOnly: true,
      run: (context) => unwatch(services, context.project().project),
    },
  ];
}

async function watch(services: WatchServices, project: Project): Promise<string> {
  const { incidents, machines } = services;
  const duties = incidents.polledSources().flatMap((source) => source.watches?.(project) || []);
  if (duties.length === 0) {
    throw new JeevesError(
      'NO_LOG_PATTERNS',
      `${project.id} has nothing to watch yet. Tell me where it logs, such as logs/*.log, or give ` +
        `it a health check with \`/health ${project.id} https://…\`.`,
    );
  }

  if (!project.watch) await beginWatch(services, project);
  const name = `**${escapeMarkdown(project.id)}**`;
  const opening = project.watch ? `${name} is already watched` : `Watching ${name} from now on`;
  const unseen = await blindSpotsOf(machines, project).catch((error) => [messageOf(error)]);
  return [
    [`${opening}, for:`, ...duties.map((duty) => `- ${duty}`)].join('\n'),
    ...unseen.map((cause) => `⚠️ ${escapeMarkdown(cause)}`),
  ].join('\n\n');
}

/** The ends of the logs are marked first, so that nothing written after this is missed. */
export async function beginWatch(services: WatchServices, project: Project): Promise<void> {
  forgetWatch(services, project.id);
  await whileBeginning(services, project.id, async () => {
    await Promise.all(new ProjectWatch(services, project).follow());
    services.projects.update(project.id, { watch: true });
  });
}

function unwatch(services: WatchServices, project: Project): string {
  const name = `**${escapeMarkdown(project.id)}**`;
  if (!project.watch) return `${name} is not being watched.`;

  services.projects.update(project.id, { watch: false });
  forgetWatch(services, project.id);
  return `I have stopped watching ${name}.`;
}
