import { expect, it, vi } from 'vitest';
import { createWatch } from './support.ts';

it('misses no line after /watch, though the config changes while a slow source begins', async () => {
  const slow = Promise.withResolvers<void>();
  const source = () => ({ name: 'slow', check: async () => [], follow: () => [slow.promise] });
  const watch = await createWatch({ project: { watch: false }, sources: [source] });
  const { jeeves } = watch;
  const { database, projects } = jeeves.services;

  jeeves.send('/watch api');
  await vi.waitUntil(() => database.all('SELECT * FROM log_cursors').length > 0);
  projects.update('api', { name: 'The API' });
  await watch.pass(5000);
  slow.resolve();
  await jeeves.idle();

  watch.write('ERROR the first of all\n');
  await watch.pass(8000);
  expect(watch.open()).toEqual(['1 the first of all']);
});
