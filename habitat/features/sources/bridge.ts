import type { Finding, Source } from '../incidents/index.ts';
import type { Services } from '../services.ts';

/** The link to a project's machine, or a sandbox's bridge that the owner has left running. */
export function bridgeSource(services: Pick<Services, 'bridges' | 'machines'>): Source {
  const { bridges, machines } = services;
  return {
    name: 'bridge',
    watches: (project) => (machines.of(project).bridge ? 'the bridge going down' : undefined),
    describe: () => ({ canDiagnose: false, recovery: 'the bridge is back' }),

    async check({ project }, { unreachable }) {
      if (machines.of(project).bridge) return [findingOf(await unreachable, 'machine')];

      const { state, problem } = await bridges.of(project).probe();
      return state === 'stopped' ? [] : [findingOf(problem)];
    },
  };
}

function findingOf(problem: string | undefined, down?: 'machine'): Finding {
  if (problem === undefined) return { key: 'bridge', state: 'well' };
  return { key: 'bridge', state: 'failing', down, title: 'The bridge is down', sample: problem };
}
