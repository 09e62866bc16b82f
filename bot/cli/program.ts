// Every command and flag. A command's own code loads only when it runs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { nearestName, PACKAGE_ROOT } from '../../habitat/internal.ts';
import type { Bin, Cli, GlobalFlags, Outcome } from './cli.ts';

/** Calls a command with the `Cli` and the arguments that commander has parsed. */
type Runner = (work: (cli: Cli) => Promise<Outcome>) => Promise<void>;

const BAD_USAGE = 2;

/** Runs the command that `args` name, and gives its exit code. */
export async function runProgram(cli: Cli, args: string[], fallback?: 'chat'): Promise<number> {
  let exitCode = 0;
  const run: Runner = async (work) => {
    cli.flags = program.opts<GlobalFlags>();
    exitCode = (await work(cli)) ?? 0;
  };
  const program = defineProgram(cli.bin, run, fallback);

  try {
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    // Commander has already printed the help, the version or its complaint.
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_USAGE;
    throw error;
  }
}

/** Each command with its own flags, such as `agent add`. The name '' is the bare program. */
export function listCliCommands(): { name: string; flags: string[] }[] {
  const list = (command: Command, path: string[]): ReturnType<typeof listCliCommands> => {
    const own = { name: path.join(' '), flags: command.options.flatMap(({ long }) => long ?? []) };
    const nested = command.commands.flatMap((child) => list(child, [...path, child.name()]));
    return path.length > 0 && nested.length > 0 ? nested : [own, ...nested];
  };
  const program = defineProgram('jeeves', async () => {});
  return list(program, []);
}

function defineProgram(bin: Bin, run: Runner, fallback?: 'chat'): Command {
  const program = new Command(bin)
    .description(
      'Watches, explains and fixes your software projects.\n' +
        'With no command: set-up if needed, then the bot if there is a token, else the chat.',
    )
    .usage('[options] [command]')
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError(`Run "${bin} --help" to see what there is.`)
    .helpCommand(true)
    .option('-w, --work-dir <dir>', 'where the config, prompts and clones are kept')
    .option('--sessions-dir <dir>', 'where the transcripts are kept')
    .option('-p, --provider <name>', 'the model provider, such as google')
    .option('-m, --model <id>', 'the model, such as gemini-3.8-flash')
    .option('--env-prefix <prefix>', `read <prefix>_WORK_DIR, not ${bin.toUpperCase()}_WORK_DIR`)
    .option('--onboard', 'run the guided set-up')
    .option('--skip-onboard', 'do not set up a missing work dir')
    .version(packageVersion(), '-V, --version', 'print the version');

  defineTalking(program, run);
  defineProjects(program, run);
  defineUpkeep(program, run);

  // This comes last, so that the commands above do not inherit it.
  return program.allowExcessArguments().action(() => {
    refuseUnknownCommand(program);
    return run(async (cli) => (await import('./commands/start.ts')).start(cli, fallback));
  });
}

function defineTalking(program: Command, run: Runner): void {
  program
    .command('telegram')
    .description('run the Telegram bot')
    .option('--token <token>', 'the bot token, in place of TELEGRAM_BOT_TOKEN')
    .option('--webhook <url>', 'have Telegram post updates to this public URL, and do not poll')
    .option('--port <number>', 'the local port for the webhook', wholeNumber(0, 65_535))
    .option('--host <address>', 'the local address for the webhook, if not 127.0.0.1')
    .action((flags) =>
      run(async (cli) => (await import('./commands/telegram.ts')).telegram(cli, flags)),
    );
  program
    .command('chat')
    .description('chat in the terminal')
    .option('--session <name>', 'the conversation to go on with')
    .action((flags) => run(async (cli) => (await import('./commands/chat.ts')).chat(cli, flags)));
  program
    .command('ask <text...>')
    .description('run one turn or slash command, and print the answer')
    .option('--session <name>', 'the conversation to go on with')
    .action((words, flags) =>
      run(async (cli) => (await import('./commands/ask.ts')).ask(cli, words.join(' '), flags)),
    );

  const tools = () => import('./commands/tools.ts');
  program
    .command('tools')
    .description('list the tools')
    .option('--json', 'print JSON, with the input schemas')
    .action((flags) => run(async (cli) => (await tools()).list(cli, flags)));
  program
    .command('tool <name> [json]')
    .description('run one tool as the owner, and print its result')
    .action((name, json) => run(async (cli) => (await tools()).call(cli, name, json)));
}

function defineProjects(program: Command, run: Runner): void {
  const agent = program.command('agent').description('manage projects and their bridges');
  const projects = () => import('./commands/agent.ts');
  agent
    .command('add <path> [name]')
    .description('register a folder as a project')
    .option('--id <id>', 'its id, if not the one made from its name')
    .option('--remote <url>', 'the bridge of the other machine that has the folder')
    .option('--token-secret <name>', "the secret that holds that bridge's token")
    .action((path, name, flags) =>
      run(async (cli) => (await projects()).add(cli, path, { name, ...flags })),
    );
  agent
    .command('clone <url> [name]')
    .description('clone a git repository and register it')
    .option('--id <id>', 'its id, if not the one made from its name')
    .action((url, name, flags) =>
      run(async (cli) => (await projects()).clone(cli, url, { name, ...flags })),
    );
  agent
    .command('list')
    .description('list the projects')
    .option('--json', 'print JSON')
    .action((flags) => run(async (cli) => (await projects()).list(cli, flags)));
  agent
    .command('remove <id>')
    .description('forget a project, and leave its files')
    .action((id) => run(async (cli) => (await projects()).remove(cli, id)));

  const bridge = () => import('./commands/bridge.ts');
  agent
    .command('start <id>')
    .description("start a project's bridge, and leave it running")
    .option('--no-auth', 'ask for no token on its loopback port')
    .action((id, flags) => run(async (cli) => (await bridge()).start(cli, id, flags)));
  agent
    .command('stop <id>')
    .description("stop a project's bridge")
    .action((id) => run(async (cli) => (await bridge()).stop(cli, id)));
  agent
    .command('status [id]')
    .description('probe one bridge, or all of them')
    .option('--json', 'print JSON')
    .action((id, flags) => run(async (cli) => (await bridge()).status(cli, id, flags)));

  program
    .command('readiness <project>')
    .description("report what CI says of a project's HEAD; exit 1 when it is blocked")
    .option('--json', 'print JSON')
    .action((id, flags) =>
      run(async (cli) => (await import('./commands/readiness.ts')).readiness(cli, id, flags)),
    );

  const secret = program.command('secrets').description('manage keys and other secrets');
  const secrets = () => import('./commands/secrets.ts');
  secret
    .command('set <name> [value]')
    .description('save a secret; without a value it is asked for, or read from stdin')
    .action((name, value) => run(async (cli) => (await secrets()).set(cli, name, value)));
  secret
    .command('list')
    .description('list the names of the secrets')
    .action(() => run(async (cli) => (await secrets()).list(cli)));
  secret
    .command('remove <name>')
    .description('delete a secret')
    .action((name) => run(async (cli) => (await secrets()).remove(cli, name)));
}

function defineUpkeep(program: Command, run: Runner): void {
  program
    .command('onboard')
    .description('run the guided set-up')
    .option('-y, --yes', 'ask nothing, and write the starting files')
    .action((flags) =>
      run(async (cli) => (await import('./commands/onboard.ts')).onboard(cli, flags)),
    );
  program
    .command('doctor')
    .description('check this set-up, and say how to mend it')
    .option('--json', 'print JSON')
    .action((flags) =>
      run(async (cli) => (await import('./commands/doctor.ts')).doctor(cli, flags)),
    );
  program
    .command('verify-skills')
    .description("load the skills and the work dir's tools, and report any fault")
    .action(() =>
      run(async (cli) => (await import('./commands/verify-skills.ts')).verifySkills(cli)),
    );
  program
    .command('selftest')
    .description('test the installed program from end to end')
    .option('--ci-safe', 'run only what needs no outside service')
    .option('--llm', 'add calls to the real model')
    .option('--live', 'add the real Telegram API and a real Dagger engine')
    .option('--suite <names...>', 'run only these suites')
    .option('--jobs <number>', 'how many suites run at once', wholeNumber(1, 64))
    .option('--sequential', 'run one suite at a time')
    .option('--list-suites', 'list the suites')
    .option('--out <dir>', 'where to write the reports')
    .action((flags) =>
      run(async (cli) => (await import('../selftest/run.ts')).runSelftest(flags, cli)),
    );

  const service = program.command('service').description('keep the bot running in the background');
  const services = () => import('./commands/service.ts');
  service
    .command('install')
    .description('write and start a systemd user unit or a launchd agent')
    .action(() => run(async (cli) => (await services()).install(cli)));
  service
    .command('status')
    .description('say whether it runs; exit 1 when it does not')
    .action(() => run(async (cli) => (await services()).status(cli)));
  service
    .command('uninstall')
    .description('stop and remove it, and keep your data')
    .action(() => run(async (cli) => (await services()).uninstall(cli)));

  program
    .command('backup [file]')
    .description('save the work dir and the sessions in one archive, even while the bot runs')
    .action((file) => run(async (cli) => (await import('./commands/backup.ts')).backup(cli, file)));
  program
    .command('restore <file>')
    .description('bring a backup back into an empty home')
    .action((file) =>
      run(async (cli) => (await import('./commands/restore.ts')).restore(cli, file)),
    );
}

function refuseUnknownCommand(program: Command): void {
  const [typed] = program.args;
  if (typed === undefined) return;

  const names = program.commands.map((command) => command.name());
  const nearest = nearestName(typed, names);
  program.error(
    `error: unknown command '${typed}'${nearest ? `\n(Did you mean ${nearest}?)` : ''}`,
  );
}

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    const number = Number(text);
    if (/^\d+$/.test(text) && number >= least && number <= most) return number;
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

function packageVersion(): string {
  const manifest = readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}
