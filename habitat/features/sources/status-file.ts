import { messageOf } from '../../core/base/errors.ts';
import { inlineCode } from '../../core/base/markdown.ts';
import type { Source } from '../incidents/index.ts';
import { openStatusFile } from '../projects/index.ts';
import type { Services } from '../services.ts';
import { fixable, staleness } from './shared.ts';

const UNREADABLE = 'unreadable:';

export function statusFileSource(services: Pick<Services, 'clock' | 'machines'>): Source {
  const { clock, machines } = services;
  return {
    name: 'status-file',
    watches: ({ statusFile, statusMaxAge }) =>
      statusFile && statusMaxAge && `${inlineCode(statusFile)} growing older than ${statusMaxAge}`,
    describe: (incident) =>
      incident.key.startsWith(UNREADABLE)
        ? { canDiagnose: false, recovery: `${incident.place} can be read again` }
        : fixable(incident, 'the status file is fresh again'),

    async check({ project, since }, { unreachable }) {
      const { statusFile: place, statusMaxAge: limit } = project;
      if (!place || !limit) return [];
      if (await unreachable) return undefined;

      try {
        const { source, route } = await openStatusFile(project, place, machines);
        const info = await source.stat(route);
        const cause = info ? 'It has not been updated' : 'It has been missing';
        const age = { since: info?.modifiedAt ?? since, limit, now: clock.now() };
        return [
          { key: UNREADABLE + place, state: 'well' },
          staleness({ key: place, title: 'The status file is stale', place, cause }, age),
        ];
      } catch (error) {
        const title = 'The status file cannot be read';
        return [
          { key: UNREADABLE + place, state: 'failing', title, place, sample: messageOf(error) },
          { key: place, state: 'unknown' },
        ];
      }
    },
  };
}
