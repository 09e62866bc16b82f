// How an app is restarted, as shell commands for its machine.
import { shellQuote } from '../../core/base/processes.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { App } from './settings.ts';

export const WITHOUT_ENVIRONMENT =
  'without the variables that it was first started with, since I never keep those';

export interface Way {
  /** As people are shown it. */
  command: string;
  /** Set when it is the command line of a bare process, which may need more than that to run. */
  isGuess?: boolean;
}

/** A manager knows best. After it comes what the owner wrote, and only then what was seen. */
export function wayToRestart({ commands }: Project, { restart, start }: App): Way | undefined {
  const command = restart ?? commands?.restart;
  if (command) return { command };
  return start ? { command: start, isGuess: true } : undefined;
}

/** Asks processes to end, and waits 20 s for them. One that nobody has reaped has ended too. */
export function stopScript(pids: number[]): string {
  const isGone = `! kill -0 $pid 2>/dev/null || grep -qs '^State:.Z' /proc/$pid/status`;
  return `kill ${pids.join(' ')}
left=100
for pid in ${pids.join(' ')}; do
  until ${isGone}; do
    [ $((left -= 1)) -gt 0 ] || { echo "Process $pid did not end within 20 s." >&2; exit 1; }
    sleep 0.2
  done
done`;
}

/** The app has to outlive Jeeves, so it gets a session of its own and leaves Jeeves's systemd unit. */
export function startScript(start: string): string {
  return `scope='systemd-run --user --scope --quiet'
[ -n "$INVOCATION_ID" ] && $scope true 2>/dev/null || scope=
$scope $(command -v setsid) nohup sh -c ${shellQuote(start)} </dev/null >/dev/null 2>&1 &
sleep 0.2`;
}
