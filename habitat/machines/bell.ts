// A program that waits for something and prints when it happens, such as `journalctl --follow`. What
// it prints is thrown away: it only spares asking again and again.
import { spawn } from 'node:child_process';
import { systemClock } from '../core/base/clock.ts';
import type { Bell } from '../core/base/file-source.ts';
import type { Environment } from '../core/base/processes.ts';

/** It has this long to begin listening, and one that cannot has failed by then. */
const STARTING_MS = 2000;
/** The program ends when its input closes, as that does however Jeeves itself ends. */
const TIED_TO_INPUT = 'exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec "$@" 2>&1';

export function startBell(args: string[], env: Environment): Bell {
  const child = spawn('/bin/sh', ['-c', TIED_TO_INPUT, 'sh', ...args], {
    env,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const listensAt = systemClock.monotonic() + STARTING_MS;
  const bell: Bell = {
    hasEnded: false,
    mayHaveRung: () => hasRung || bell.hasEnded,
    reset: () => void (hasRung = systemClock.monotonic() < listensAt),
    stop: () => void child.stdin?.destroy(),
  };
  let hasRung = true;

  const onEnd = (): void => {
    bell.hasEnded = true;
    bell.stop();
  };
  child.on('error', onEnd).on('exit', onEnd);
  child.stdout?.on('data', () => (hasRung = true));
  return bell;
}
