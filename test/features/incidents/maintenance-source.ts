// The example of docs/architecture.md: a whole source, in one file.
import type { Source } from '../../../habitat/features/incidents/index.ts';
import type { Services } from '../../../habitat/features/services.ts';

export function maintenanceSource({ machines }: Pick<Services, 'machines'>): Source {
  return {
    name: 'maintenance',
    watches: () => 'a maintenance page that is left on',
    describe: () => ({ recovery: 'the maintenance page is off' }),

    async check({ project }) {
      const files = await machines.filesOf(project);
      if (!(await files.stat('maintenance.html'))) return [{ key: 'page', state: 'well' }];
      return [{ key: 'page', state: 'failing', title: 'The maintenance page is on' }];
    },
  };
}
