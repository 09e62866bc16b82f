// `agent start`, `agent stop` and `agent status`.
import type { Project, BridgeSummary, OpenServices } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';

const HEALTH_CALL = JSON.stringify({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name: 'bridge_health', arguments: {} },
});

export async function start(cli: Cli, id: string, { auth }: { auth: boolean }): Promise<void> {
  const { bridges, projects } = await cli.services();
  const project = projects.get(id);
  const bridge = bridges.of(project);

  const { problem } = bridge.sandbox ? await bridge.probe() : {};
  if (problem) cli.say(`The last bridge is dead, and will be rebuilt. ${problem}`);

  const { mcpUrl, token, tokenSecret, logFile, notes, wasRunning } = await bridge.serveDetached({
    auth,
    signal: cli.signal,
    progress: (text) => cli.say(`${cli.workspace.masker.text(text)}…`),
  });
  for (const note of notes) cli.say(`Note: ${note}`);

  // A remote bridge's token is a lasting secret, so it is named and not shown.
  const shown = tokenSecret ? `$${tokenSecret}` : token;
  const header = shown ? ` -H "Authorization: Bearer ${shown}"` : '';
  cli.print(`The bridge of ${project.id} is ${wasRunning ? 'already ' : ''}running at ${mcpUrl}`);
  cli.print(`curl -s ${mcpUrl}${header} -H "Content-Type: application/json" -d '${HEALTH_CALL}'`);

  if (!logFile) return;
  cli.say(`Log: ${logFile}`);
  cli.say(`Stop it with: ${cli.command(`agent stop ${project.id}`)}`);
}

export async function stop(cli: Cli, id: string): Promise<void> {
  const { bridges, projects } = await cli.services();
  cli.print(await stopBridge(bridges, projects.get(id)));
}

/** Returns what came of it, as a sentence. */
export async function stopBridge(
  bridges: OpenServices['bridges'],
  project: Project,
): Promise<string> {
  if (await bridges.stop(project)) return `Stopped the bridge of ${project.id}.`;
  const state = bridges.of(project).sandbox
    ? 'not running'
    : 'on another machine. Stop it there, or remove the machine';
  return `The bridge of ${project.id} is ${state}.`;
}

/** Exits with 1 when a bridge that should be up is not. */
export async function status(
  cli: Cli,
  id: string | undefined,
  { json }: { json?: boolean },
): Promise<number> {
  const { bridges, projects } = await cli.services();
  const chosen = id ? [projects.get(id)] : projects.list();
  const found = await bridges.list(chosen);

  if (json) cli.printJson(found);
  else if (found.length === 0)
    cli.print(`No projects yet. Add one with ${cli.command('agent add')}.`);
  else for (const bridge of found) cli.print(describeBridge(bridge));
  return found.some(({ status }) => status === 'down') ? 1 : 0;
}

export function describeBridge({
  agentId,
  status,
  runtime,
  mcpUrl,
  problem,
}: BridgeSummary): string {
  const place = mcpUrl ? ` at ${mcpUrl} (${runtime})` : '';
  return `${agentId}: ${status}${place}${problem ? `. ${problem}` : ''}`;
}
