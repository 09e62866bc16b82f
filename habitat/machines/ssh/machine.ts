// A machine that Jeeves reaches by SSH, where it starts the bridge itself.
import { posix } from 'node:path';
import { JeevesError } from '../../core/base/errors.ts';
import type { Link } from '../bridge-protocol.ts';
import { bridgedMachine, type MachineParts } from '../bridged-machine.ts';
import type { Machine } from '../machine.ts';
import { MODE_MEANINGS, Refusal, type Policy } from '../policy.ts';
import type { Mode, SshEntry } from '../settings.ts';

export function modeOf(entry: SshEntry | undefined): Mode {
  return entry?.mode ?? 'limited';
}

export function expandAt(entry: SshEntry | undefined, path: string): string {
  return entry?.home && /^~(\/|$)/.test(path) ? posix.join(entry.home, path.slice(1)) : path;
}

export function sshMachine(
  id: string,
  parts: { entry?: SshEntry; link: () => Link | undefined; policy: () => Policy } & Pick<
    MachineParts,
    'learnSecrets' | 'rounds'
  >,
): Machine {
  const { entry, policy, learnSecrets, rounds } = parts;
  const url = `ssh://${encodeURIComponent(id)}/mcp`;

  return bridgedMachine({
    id,
    projectKeys: { machine: id },
    learnSecrets,
    rounds,
    expand: (path) => expandAt(entry, path),
    policy: async () => policy(),
    knownMode: modeOf(entry),
    bridge: {
      endpoint() {
        const link = parts.link();
        if (link) return { url: new URL(url), link };
        const message = `There is no machine "${id}". Add it, or correct the project's machine. See /machines.`;
        throw new JeevesError('MACHINE_NOT_FOUND', message, { offers: ['/machines'] });
      },
    },
    refuse: (mode) =>
      new Refusal(
        mode,
        `On ${id}, Jeeves may ${MODE_MEANINGS[mode]}, so this was not done. The owner can allow more with \`/machine mode ${id}\`.`,
        [{ label: `Allow more on ${id}`, command: `/machine mode ${id}` }],
      ),
  });
}
