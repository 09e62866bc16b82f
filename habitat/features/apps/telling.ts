// Hands what has happened to an app to the incidents and to the timeline.
import type { Project } from '../../core/workspace/config.ts';
import { keyOf } from '../../machines/apps/app.ts';
import type { Finding } from '../incidents/index.ts';
import type { AppServices } from './context.ts';
import type { App } from './settings.ts';
import type { AppState, Change } from './state.ts';
import { evidenceOf, exitOf, labelOf, troubleOf, unaskedRestartOf } from './words.ts';

export const APP_SOURCE = 'app';

export function tell(
  { incidents, timeline }: AppServices,
  project: Project,
  app: App,
  { state, restart }: Change,
): void {
  if (!project.watch) return;
  const subject = { project: project.id };
  const key = `${keyOf(app)} ${state.ending?.outOfMemory ? 'lacked memory' : 'restarted'}`;
  const findings = [findingOf(app, state)];

  if (restart === 'unasked') {
    findings.push({
      key,
      title: unaskedRestartOf(app, state),
      sample: evidenceOf(app, state),
      data: keyOf(app),
      down: 'app',
      isFatal: true,
    });
  }
  incidents.report(findings.map((finding) => ({ ...finding, subject, source: APP_SOURCE })));

  if (!restart) return;
  const exit = state.ending?.outOfMemory ? undefined : exitOf(state);
  const incident = incidents.open(subject, APP_SOURCE).find((one) => one.key === key);
  const texts = {
    unasked: `${unaskedRestartOf(app, state)}${exit ? ` (${exit})` : ''}`,
    back: `The ${labelOf(app)} was started again`,
    asked: `The ${labelOf(app)} was restarted on request`,
  };
  timeline.record({
    subject,
    kind: 'restart',
    text: texts[restart],
    ...(restart === 'unasked' && { failed: true, incident: incident?.id }),
  });
}

function findingOf(app: App, state: AppState): Finding {
  const key = keyOf(app);
  if (state.status === 'running') {
    return state.missingSince === undefined
      ? { key, state: 'well', isUp: true }
      : { key, state: 'unknown' };
  }
  const stillServes = state.status === 'down' && state.pids.length > 0;
  return {
    key,
    state: 'failing',
    title: troubleOf(app, state),
    sample: evidenceOf(app, state),
    since: state.since,
    data: key,
    down: stillServes ? undefined : 'app',
    isFatal: true,
  };
}
