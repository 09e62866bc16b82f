// How an app, and what has happened to it, is put into plain words.
import type { AppId } from '../../machines/apps/app.ts';
import type { AppState } from './state.ts';

const KINDS = { pm2: 'pm2 app', systemd: 'unit', docker: 'container', process: 'process' };

/** Such as "pm2 app api". */
export function labelOf({ manager, name }: AppId): string {
  return `${KINDS[manager]} ${name}`;
}

/** What is wrong with an app that is not running. */
export function troubleOf(app: AppId, { status, pids, instances, ending = {} }: AppState): string {
  const subject = `The ${labelOf(app)}`;
  if (status === 'looping') return `${subject} is in a crash loop`;
  if (pids.length > 0) return `${subject} has only ${pids.length} of its ${instances} instances`;
  if (ending.isGivenUp) return `${subject} was in a crash loop, and ${app.manager} has given up`;
  if (ending.byReboot) return `${subject} did not come back when its machine restarted`;
  if (ending.outOfMemory) return `${subject} was ${killedForMemory(ending.outOfMemory)}`;
  if (!ending.wasAsked) return `${subject} died`;
  return `${subject} ${app.manager === 'process' ? 'did not start again' : 'was stopped'}`;
}

export function unaskedRestartOf(app: AppId, { ending = {} }: AppState): string {
  const subject = `The ${labelOf(app)}`;
  if (ending.byReboot) return `${subject} restarted with its machine`;
  return ending.outOfMemory
    ? `${subject} was ${killedForMemory(ending.outOfMemory)}, and restarted`
    : `${subject} restarted, and nobody asked for it`;
}

/** Such as "exit code 1". Undefined when it is not known. */
export function exitOf({ ending: { code, signal } = {} }: AppState): string | undefined {
  if (code === undefined) return signal && `signal ${signal.replace(/^signal /, '')}`;
  return `exit code ${code}${signal ? ` (${signal})` : ''}`;
}

/** How it ended, and its last lines. */
export function evidenceOf(app: AppId, state: AppState): string {
  const { ending = {}, lastLines } = state;
  const exit = exitOf(state);
  const why = app.manager === 'process' ? ', since no manager started it' : '';
  const isExplained = ending.wasAsked || ending.byReboot || ending.outOfMemory === 'certain';
  return [
    exit ? `It ended with ${exit}.` : !isExplained && `Its exit code is not known${why}.`,
    lastLines
      ? `Last lines of ${lastLines.log}:\n${lastLines.text}`
      : 'It left no lines that I can read.',
  ]
    .filter(Boolean)
    .join('\n');
}

function killedForMemory(certainty: 'certain' | 'likely'): string {
  return `${certainty === 'likely' ? 'probably ' : ''}killed for lack of memory`;
}
