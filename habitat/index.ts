// The library's public surface. Every export is a promise to keep it working.
export { BridgeAgent } from './sandbox/bridge-agent.ts';
export { HabitatBridgeClient } from './machines/bridge-client.ts';
export { buildAgentStimulus, HabitatAgent } from './habitat-agent.ts';
export { Habitat } from './habitat.ts';
export { standardToolSets } from './tool-sets.ts';
export { createAgentRunnerTools, type AgentRunnerToolsContext } from './own-registry.ts';

export type { HabitatOptions } from './options.ts';
export type { Project as AgentEntry } from './settings.ts';
