import * as z from 'zod';
import { DAY, HOUR, MINUTE, SECOND } from '../../core/base/clock.ts';

const formatSchema = z.enum(['plain', 'jsonl']);

export type LogFormat = z.infer<typeof formatSchema>;

const logPatternSchema = z.object({
  pattern: z.string().min(1),
  format: formatSchema.default('plain'),
});

/** A leading letter or digit keeps a name from being read as an option. */
const SERVICE_NAME = /^\w[\w.@:-]{0,200}$/;
const serviceName = z.string().regex(SERVICE_NAME, 'use letters, digits and . _ - @ :');

/** A log that a command prints: a systemd `unit`, a Docker `container`, or any `command`. */
const logCommandSchema = z
  .object({
    unit: serviceName.optional(),
    /** Whether the unit belongs to the user's own systemd. */
    user: z.boolean().optional(),
    container: serviceName.optional(),
    command: z.string().min(1).optional(),
    name: z.string().min(1).optional(),
    format: formatSchema.optional(),
  })
  .refine(
    ({ unit, container, command }) => [unit, container, command].filter(Boolean).length === 1,
    'give exactly one of "unit", "container" and "command"',
  );

export type LogCommand = z.infer<typeof logCommandSchema>;

const AGE = /^(\d+(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)$/i;
const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY };

/** The milliseconds in an age such as "90s", "30m", "26h" or "7 days". */
export function parseAge(text: string): number | undefined {
  const [, amount, unit = ''] = AGE.exec(text.trim()) ?? [];
  return Number(amount) * (UNITS[unit.charAt(0).toLowerCase()] ?? 0) || undefined;
}

const ageSchema = z.string().refine(parseAge, 'use an age such as "30m", "26h" or "7d"');

/** People write a bare string where only the main key matters. */
function shorthandFor(key: string): (entry: unknown) => unknown {
  return (entry) => (typeof entry === 'string' ? { [key]: entry } : entry);
}

export const logProjectFields = {
  logPatterns: z.array(z.preprocess(shorthandFor('pattern'), logPatternSchema)).optional(),
  logCommands: z.array(z.preprocess(shorthandFor('command'), logCommandSchema)).optional(),
  watch: z.boolean().optional(),
  /** While watched, alert when no log has been written to for this long. */
  logMaxAge: ageSchema.optional(),
  /** While watched, alert when the status file is older than this. */
  statusMaxAge: ageSchema.optional(),
  /** While watched, alert when this does not answer with a success. */
  healthUrl: z.url({ protocol: /^https?$/ }).optional(),
};
