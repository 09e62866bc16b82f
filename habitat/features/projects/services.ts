import type { Masker } from '../../core/base/masking.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { StandingServices } from '../overview/index.ts';
import type { Services } from '../services.ts';
import type { Timeline } from '../timeline/index.ts';

/** The little that the `agent_*` tools need, so that a program's own registry can stand in. */
export interface RunnerServices extends Pick<Services, 'clock' | 'machines'> {
  workspace: Pick<Workspace, 'workDir' | 'resolvePath' | 'childEnv'> & {
    masker: Pick<Masker, 'output'>;
  };
  projects: Pick<Services['projects'], 'find' | 'get'> & { add(project: Project): unknown };
  agents: Pick<Services['agents'], 'askProject'>;
  /** Without them, no approval is remembered. */
  standingApprovals?: Services['standingApprovals'];
}

export type ManagementServices = Pick<
  Services,
  'workspace' | 'projects' | 'machines' | 'standingApprovals' | 'bridges' | 'sandboxes' | 'database'
>;

export type CommandServices = Pick<
  Services,
  'clock' | 'workspace' | 'projects' | 'machines' | 'agents' | 'statusLines'
> &
  StandingServices & { timeline: Timeline };
