import type { Machines } from '../../machines/machines.ts';
import type { Services } from '../services.ts';

/** All that reading logs needs, so that a program with projects of its own can supply it. */
export interface LogContext {
  machines: Machines;
  /** Hides secrets. It runs before a line is cut or split, while they can still be recognised. */
  mask: (text: string) => string;
}

export function logContext(services: Pick<Services, 'machines' | 'workspace'>): LogContext {
  return { machines: services.machines, mask: (text) => services.workspace.masker.output(text) };
}
