// Notes when Jeeves itself was not running, so that such a night is never called quiet.
import { MINUTE } from '../../core/base/clock.ts';
import { Repeater } from '../../core/base/repeater.ts';
import type { Services } from '../services.ts';
import type { Entry } from './entry.ts';
import type { Timeline } from './timeline.ts';

export type PresenceServices = Pick<Services, 'clock' | 'logger' | 'database' | 'machines'> & {
  timeline: Timeline;
};

const SETTING = 'last-present-at';
const EVERY_MS = MINUTE;
/** A shorter gap is a restart, after which the watches catch up. */
const SHORTEST_ABSENCE_MS = 3 * MINUTE;

export function keepPresence(services: PresenceServices): Repeater {
  const { clock, database, timeline } = services;
  return new Repeater(services, 'Noting that Jeeves runs', () => {
    database.transaction(() => {
      const absence = absenceUntil(services, clock.now());
      if (absence) timeline.record(absence);
      database.saveSetting(SETTING, clock.now());
    });
    return EVERY_MS;
  });
}

/** The gap since Jeeves last kept watch. A terminal may ask while the bot is still stopped. */
export function absenceUntil(
  { database, machines }: Pick<Services, 'database' | 'machines'>,
  until: number,
): Entry | undefined {
  const at = database.setting<number>(SETTING);
  if (at === undefined || until - at < SHORTEST_ABSENCE_MS) return undefined;

  const subject = { machine: machines.local.id };
  return { subject, kind: 'absence', text: 'I was not running', at, until };
}
