import type { Feature } from '../../core/conversation/feature.ts';
import { VitalsWatch, type VitalsServices } from './watch.ts';
import { machineTool, type LookServices } from './tool.ts';

/** Watches each machine's disks, memory and timers, and lets the model look at them. */
export function vitalsFeature(services: VitalsServices & LookServices): Feature {
  const watch = new VitalsWatch(services);
  const tools = [machineTool(services, (machine) => watch.historyOf(machine))];
  return { tools: () => tools, start: () => watch.start(), stop: () => watch.stop() };
}
