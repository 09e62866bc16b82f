import { randomUUID } from 'node:crypto';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';

/** Has the model make one call, and gives what it got back. */
export async function modelCalls(jeeves, tool, input, message = 'Have a look.') {
  return lastResultOf(jeeves, tool, input, { message });
}

/** The same for the sub-agent of a project. */
export function subAgentCalls(jeeves, projectId, tool, input) {
  const session = `habitat-agent-${projectId}`;
  return lastResultOf(jeeves, tool, input, { message: 'Have a look.', projectId, session });
}

/** Whether a model's call gets past the tool's gate unapproved. Nothing is fetched either way. */
export async function reachesRun(jeeves, tool, input, message = 'Have a look.') {
  const real = jeeves.services.agents.toolsFor().find(({ name }) => name === tool);
  const tools = [{ ...real, run: () => ({ reached: true }), webText: undefined }];
  const urls = message.match(/https:\S+(?=\.$)/g) ?? [];

  const result = await lastResultOf(jeeves, tool, input, {
    message: async () => ({ text: message, urls }),
    tools,
  });
  return result.reached === true;
}

async function lastResultOf(jeeves, tool, input, request) {
  jeeves.gemini.script(callTool(tool, input), 'Done.');
  const scope = { turnId: randomUUID(), resumed: false, signal: new AbortController().signal };
  await jeeves.services.agents.run({ session: 'test-model', scope, ...request });
  return jeeves.gemini.requests.at(-1).results.at(-1).result;
}
