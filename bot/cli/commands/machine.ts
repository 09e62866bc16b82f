// `machine add`, `machine list` and `machine remove`.
import {
  addMachine,
  describeUnknownKey,
  JeevesError,
  keyCheckOf,
  listMachines,
  MODE_MEANINGS,
  parseAddress,
  projectsOn,
  removeMachine,
  requireAdded,
  type Mode,
} from '../../../habitat/internal.ts';
import type { Cli, Outcome } from '../cli.ts';
import { columns } from '../terminal/columns.ts';
import { harmless, renderPlain } from '../terminal/render.ts';
import { ask } from './ask.ts';

interface AddFlags {
  port?: number;
  fingerprint?: string;
  mode?: Mode;
}

export async function add(
  cli: Cli,
  typed: string,
  name: string | undefined,
  { port, fingerprint, mode }: AddFlags,
): Promise<Outcome> {
  const { address } = parseAddress(port ? `${typed} -p ${port}` : typed);
  const services = await cli.services();
  cli.showProgress(`Connecting to ${address.ssh}…`);
  const added = await addMachine(services, {
    address,
    name,
    fingerprint,
    mode,
    signal: cli.signal,
  });

  if ('unknownKey' in added) {
    const key = added.unknownKey;
    cli.say(`${describeUnknownKey(address, key)}\n  ${key.fingerprint}`);
    cli.say(`To see the real one, run this there: ${keyCheckOf(key)}`);
    if (await confirms(cli, 'Trust this key?')) {
      return add(cli, typed, name, { port, mode, fingerprint: key.fingerprint });
    }
    const remedy = `If it is the same, add --fingerprint ${key.fingerprint}`;
    throw new JeevesError('HOST_KEY_UNKNOWN', `The key was not trusted. ${remedy}`);
  }

  const { machine, isNew } = added;
  const news = isNew ? `Added ${machine.id}.` : `${machine.id} is connected.`;
  cli.print(`${news} There, Jeeves may ${MODE_MEANINGS[await machine.mode()]}.`);

  cli.showProgress(`Looking for apps on ${machine.id}…`);
  const { text, buttons = [] } = await services.apps.offerFor({ machine });
  cli.say(renderPlain(text));
  const [watch] = buttons.flat();
  if (!watch) return;
  if (await confirms(cli, `${watch.label}?`)) return ask(cli, [watch.command], {});
  cli.say(`${watch.label}: ${cli.command(`ask "${watch.command}"`)}`);
}

/** Exits with 1 when one cannot be reached. */
export async function list(cli: Cli, { json }: { json?: boolean }): Promise<number> {
  const services = await cli.services();
  const all = services.workspace.masker.value(await listMachines(services));
  const down = all.filter(({ problem }) => problem);

  if (json) {
    cli.printJson(all);
  } else {
    const rows = all.map(({ id, problem, address = '-', mode = '-', projects }) => [
      id,
      problem ? 'down' : 'up',
      address,
      mode,
      projects.join(', '),
    ]);
    for (const line of columns(rows)) cli.print(line);
    for (const { id, problem } of down) cli.say(harmless(`${id}: ${problem}`));
  }
  return down.length > 0 ? 1 : 0;
}

export async function remove(
  cli: Cli,
  name: string,
  { withProjects }: { withProjects?: boolean },
): Promise<void> {
  const services = await cli.services();
  const id = requireAdded(services, name);
  const its = projectsOn(services, id)
    .map((project) => project.id)
    .join(', ');

  if (its && !withProjects && !(await confirms(cli, `Forget its projects too: ${its}?`))) {
    const message = `${id} has projects: ${its}. To forget them with it, add --with-projects.`;
    throw new JeevesError('MACHINE_IN_USE', message);
  }
  cli.print(await removeMachine(services, id));
}

/** No is the answer where nobody can be asked, and to a stray Enter. */
async function confirms(cli: Cli, question: string): Promise<boolean> {
  if (!cli.interactive) return false;
  const { askYesOrNo } = await import('../questions.ts');
  return askYesOrNo(cli, question, false);
}
