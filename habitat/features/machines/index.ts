import type { Feature } from '../../core/conversation/feature.ts';
import { machineCommands, type CommandServices } from './commands.ts';
import { execTool, type ExecServices } from './exec-tool.ts';

export { parseAddress } from './address.ts';
export { addMachine, listMachines, projectsOn, removeMachine, requireAdded } from './registry.ts';
export { describeUnknownKey, keyCheckOf } from './words.ts';

/** Other machines over SSH, and a one-off command on any machine. */
export function machinesFeature(services: CommandServices & ExecServices): Feature {
  const tools = [execTool(services)];
  return { tools: () => tools, commands: machineCommands(services) };
}
