import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { callTool, GeminiStandIn } from '../../../bot/selftest/stand-ins/gemini.ts';
import { TelegramStandIn } from '../../../bot/selftest/stand-ins/telegram.ts';
import { systemClock } from '../../../habitat/core/base/clock.ts';
import { PACKAGE_ROOT } from '../../../habitat/core/base/paths.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createProgram, startProcess } from '../../support/program.ts';

const SLOW = { timeout: 300_000 };

async function selftest(program, args, root = PACKAGE_ROOT) {
  const bin = join(root, 'scripts/bin/jeeves.js');
  const options = { cwd: program.home, env: program.env };
  const exit = await startProcess(
    process.execPath,
    [bin, 'selftest', '--out', 'out', ...args],
    options,
  ).exited;

  const read = (name) => fs.readFileSync(join(program.home, 'out', name), 'utf8');
  const report = JSON.parse(read('report.json'));
  const withStatus = (wanted) => report.checks.filter(({ status }) => status === wanted);
  return { ...exit, report, markdown: read('report.md'), withStatus };
}

/** An installation of its own, with one piece of its built code replaced. */
function sabotagedCopy(original, replacement) {
  const root = temporaryFolder();
  const { chunks } = JSON.parse(fs.readFileSync(join(PACKAGE_ROOT, 'dist/build.json'), 'utf8'));
  const built = [...fs.globSync('*.{js,json}', { cwd: join(PACKAGE_ROOT, 'dist') }), ...chunks];
  const paths = ['package.json', 'env.example', 'docs', 'prompts', 'scripts'];
  for (const path of [...paths, ...built.map((file) => `dist/${file}`)]) {
    fs.cpSync(join(PACKAGE_ROOT, path), join(root, path), { recursive: true });
  }
  fs.symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(root, 'node_modules'));

  const files = built.map((file) => join(root, 'dist', file));
  const target = files.find((file) => original.test(fs.readFileSync(file, 'utf8')));
  fs.writeFileSync(target, fs.readFileSync(target, 'utf8').replace(original, replacement));
  return root;
}

describe('jeeves selftest', () => {
  it.each([
    [['--ci-safe', '--llm'], /cannot go with/],
    [['--sequential', '--jobs', '3'], /either/],
    [['--suite', 'cli,tols'], /Did you mean "tools"/],
  ])('refuses %j before it runs anything', async (args, message) => {
    const { run } = await createProgram();

    expect(await run(['selftest', ...args])).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });

  it(
    'fails a build that answers with nothing, and a manual that invents things',
    SLOW,
    async () => {
      const program = await createProgram();
      const root = sabotagedCopy(
        /(?<=name: "agent_logs",[^]{0,2000}?async run\w*\(.*\) \{)/,
        'return { logs: [] };',
      );
      fs.writeFileSync(join(root, 'docs/more.md'), '`/launch`, `jeeves upgrade`, `TELEGRAM_PROXY`');

      const run = await selftest(program, ['--suite', 'library', 'catalog', '--sequential'], root);
      const failed = run.withStatus('fail');
      const details = failed.map(({ detail }) => detail).join('\n');

      expect(run.exitCode).toBe(1);
      expect(run.report.checks[0].suite).toBe('catalog');
      expect(failed.map(({ name }) => name)).toContain(
        'a Habitat keeps its projects, and its tools work',
      );
      for (const name of ['/launch', 'upgrade', 'TELEGRAM_PROXY'])
        expect(details).toContain(`docs/more.md: ${name}`);

      const ending = `${run.withStatus('pass').length} passed, ${failed.length} failed, ${run.withStatus('unavailable').length} unavailable\n`;
      expect(run.stdout.endsWith(ending)).toBe(true);
      expect(run.markdown.endsWith(ending)).toBe(true);
      expect(run.markdown).toContain('### library: a Habitat keeps its projects');
      expect(
        run.report.checks.filter(({ status, remedy }) => status !== 'pass' && !remedy),
      ).toEqual([]);
    },
  );

  it("uses the owner's model and Telegram only as --llm and --live say", SLOW, async () => {
    const gemini = new GeminiStandIn({ respond: answerHonestly });
    const telegram = new TelegramStandIn({ clock: systemClock });
    const [server, telegramEnv] = [await gemini.listen(), await telegram.listen()];
    onTestFinished(() => server.close());
    onTestFinished(() => telegram.close());
    telegram.person().send('/start');
    const program = await createProgram({ env: { ...server.env, ...telegramEnv } });

    const live = await selftest(program, ['--suite', 'telegram', '--live']);
    expect(live.withStatus('fail')).toEqual([]);
    expect(telegram.calls.map(({ method }) => method)).toEqual([
      'getMe',
      'sendMessage',
      'deleteMessage',
    ]);
    expect(gemini.requests).toEqual([]);

    const llm = await selftest(program, ['--suite', 'providers', '--llm']);
    expect(llm.exitCode).toBe(0);
    expect(llm.withStatus('unavailable').filter(({ suite }) => suite === 'providers')).toEqual([]);
    expect(gemini.requests).toHaveLength(4);
    expect(telegram.calls).toHaveLength(3);
    expect(fs.existsSync(program.workDir)).toBe(false);
  });
});

/** Looks where the question points, and repeats what it found. */
function answerHonestly({ results, userText }) {
  if (results.length > 0) return JSON.stringify(results);
  return userText.includes('voucher.js')
    ? callTool('read_file', { path: 'voucher.js' })
    : callTool('agent_logs', { agentId: 'shop' });
}
