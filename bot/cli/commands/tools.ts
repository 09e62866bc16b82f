import { clip, declarationOf, isErrorResult, messageOf } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { readStdin } from '../stdin.ts';
import { columns } from '../terminal/columns.ts';
import { renderPlain } from '../terminal/render.ts';

export async function list(cli: Cli, { json }: { json?: boolean }): Promise<void> {
  const { agents } = await cli.services();
  await agents.prepare();
  const tools = agents.toolsFor();

  if (json) {
    const declarations = tools.map((tool) => declarationOf(tool));
    return cli.printJson(declarations.map(({ type: _type, ...declaration }) => declaration));
  }
  for (const line of columns(tools.map(({ name, description }) => [name, description]))) {
    cli.print(clip(line, process.stdout.columns || Infinity));
  }
}

/** Prints JSON whatever happens to the call, so that a script has one thing to parse. */
export async function call(cli: Cli, name: string, json = '{}'): Promise<number> {
  const text = json === '-' ? await readStdin(cli.signal) : json;
  let input: unknown;
  try {
    input = JSON.parse(text);
  } catch (error) {
    const example = `'{"agentId": "api"}'`;
    const message = `The arguments are not JSON (${messageOf(error)}). Quote them like ${example}.`;
    cli.printJson({ error: 'INVALID_INPUT', message: cli.workspace.masker.text(message) });
    return 1;
  }

  const result = await callTool(cli, name, input);
  cli.printJson(result);
  return isErrorResult(result) ? 1 : 0;
}

/** Runs a tool as the owner, and shows its progress to a person who is watching. */
export async function callTool(cli: Cli, name: string, input: unknown): Promise<object> {
  const { agents, workspace } = await cli.services();
  const progress = (text: string): void =>
    cli.showProgress(renderPlain(workspace.masker.text(text)));
  const result = await agents.callAsOwner(name, input, { signal: cli.signal, progress });
  cli.signal.throwIfAborted();
  return result;
}
