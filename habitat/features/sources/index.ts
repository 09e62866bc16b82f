import { codeBlock } from '../../core/base/markdown.ts';
import { clip, plural } from '../../core/base/text.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type * as Actions from './actions.ts';
import type { WatchServices } from './context.ts';
import { Incidents } from '../incidents/incidents.ts';
import { pruneWatches } from './register.ts';
import { Watches } from './watches.ts';

const COMMANDS: (Omit<Command, 'run'> & { name: keyof typeof Actions })[] = [
  {
    name: 'watch',
    usage: 'project',
    description: 'Alert me when a project breaks',
    effect: 'repeatable',
    waitsInLine: false,
  },
  {
    name: 'unwatch',
    usage: 'project',
    description: 'Stop watching a project',
    effect: 'repeatable',
    ownerOnly: true,
    waitsInLine: false,
  },
  {
    name: 'incidents',
    usage: '[project|number]',
    description: 'What is broken now',
    effect: 'read',
  },
  {
    name: 'diagnose',
    usage: 'number',
    description: "Ask a project's sub-agent about an incident",
    effect: 'repeatable',
    hidden: true,
  },
  {
    name: 'mute',
    usage: 'number [time]',
    description: 'Silence an incident',
    effect: 'repeatable',
    ownerOnly: true,
    waitsInLine: false,
    hidden: true,
  },
  {
    name: 'unmute',
    usage: 'number',
    description: 'Hear about an incident again',
    effect: 'repeatable',
    ownerOnly: true,
    waitsInLine: false,
    hidden: true,
  },
];

const BRIEFED_INCIDENTS = 5;

export function watchesFeature(services: WatchServices): Feature {
  const watches = new Watches(services);
  const { database } = services;
  const incidents = new Incidents(database);

  return {
    commands: COMMANDS.map((command) => ({
      ...command,
      run: async (context) => (await import('./actions.ts'))[command.name](services, context),
    })),

    statusLines({ id, watch }) {
      if (!watch) return [];
      const { length } = incidents.open(id);
      return [
        length > 0
          ? `🔴 ${plural(length, 'open incident')}: /incidents`
          : 'Watched, no open incidents',
      ];
    },

    briefing({ id }) {
      const open = incidents.open(id).slice(0, BRIEFED_INCIDENTS);
      const lines = open.map((incident) => `#${incident.id} ${clip(incident.title, 200)}`);
      return lines.length > 0 ? [`Open incidents:\n${codeBlock(lines.join('\n'))}`] : [];
    },

    start: () => watches.start(),
    stop: () => watches.stop(),
    prune: (now) => pruneWatches(database, now),
  };
}
