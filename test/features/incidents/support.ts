import { createWatch } from '../sources/support.ts';

export const API = { project: 'api' };

const event = (key: string, title: string, place: string) => ({
  subject: API,
  source: 'pushed',
  key,
  title,
  place,
});
const state = (key: string, title: string) => ({
  ...event(key, title, ''),
  state: 'failing',
  down: 'app',
});

export const BUG = {
  ...event('bug', "KeyError: 'price'", 'logs/error.log'),
  sample: 'Exception on /pay',
};
export const FAILED_REQUEST = {
  ...event('500', 'GET /pay failed with 500', 'logs/access.log'),
  isSymptom: true,
};
export const BAD_GATEWAY = {
  ...event('502', 'GET / failed with 502', 'logs/nginx.log'),
  isSymptom: true,
};
export const DEAD = state('process', 'The app is down');
export const UNHEALTHY = state('health', 'The health check fails');

export const well = ({ subject, source, key }) => ({
  subject,
  source,
  key,
  state: 'well',
  isUp: true,
});

export const labelsOf = ({ buttons }) => buttons.flat().map(({ label }) => label);

/** A watched project `api`, to which a test reports as any source would. */
export async function createOnCall(options = {}) {
  const watch = await createWatch(options);
  const { jeeves } = watch;
  const { incidents } = jeeves.services;
  const report = async (...reports) => {
    incidents.report(reports);
    await jeeves.idle();
  };
  return { watch, jeeves, incidents, report };
}
