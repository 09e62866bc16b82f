import { describe, expect, it } from 'vitest';
import * as docs from '../../../bot/selftest/docs.ts';

const CLI = [
  { name: '', flags: ['--work-dir'] },
  { name: 'ask', flags: ['--session'] },
  { name: 'agent add', flags: ['--id'] },
];
const page = (text) => ({ 'docs/a.md': text });
const block = (line) => page(`\`\`\`sh\n${line}\n\`\`\``);

describe("the manual's gates", () => {
  it.each([
    'jeeves',
    'jeeves agent',
    'jeeves -w other ask "use --force" --session tea  # or --this',
    '$ habitat agent add ~/shop [--id ID]',
    'npm run cli -- agent add . --work-dir here',
    'echo hi | jeeves ask -',
  ])('accept %s', (line) => {
    expect(docs.unknownCliCommands(block(line), CLI)).toEqual([]);
  });

  it.each([
    'jeeves upgrade',
    'jeeves agent rename x',
    'jeeves ask hi --id 3',
    'TZ=UTC jeeves --fast',
  ])('catch %s', (line) => {
    expect(docs.unknownCliCommands(block(line), CLI)).toHaveLength(1);
  });

  it('catch a slash command that is not there, and take no path for one', () => {
    const pages = page(
      'Send `/status api` or `/deploy-all`, and look in `/workspace` or `/var/log`.',
    );

    expect(docs.unknownSlashCommands(pages, ['/status'])).toEqual(['docs/a.md: /deploy-all']);
  });

  it('catch a variable that the program never reads, in a page or in env.example', () => {
    const pages = page(
      '`TELEGRAM_BOT_TOKEN` `TELEGRAM_BOT` `JEEVES_WORK_DIR` `JEEVES_PORT` `MY_KEY`',
    );
    const code = 'env("TELEGRAM_BOT_TOKEN"); locate("WORK_DIR")';

    expect(docs.unknownVariables(pages, '# OLD_KEY=\n', code)).toEqual([
      'docs/a.md: TELEGRAM_BOT',
      'docs/a.md: JEEVES_PORT',
      'env.example: OLD_KEY',
    ]);
  });

  it('catch an npm script that is not there', () => {
    expect(docs.unknownScripts(block('npm run deploy'), ['build'])).toEqual(['docs/a.md: deploy']);
  });

  it('catch a command that no page sets as code', () => {
    const pages = page('Use `/logs`, or /status.');

    expect(docs.undocumented(pages, ['/log', '/logs', '/status'])).toEqual(['/log', '/status']);
  });

  it('do not pass on a manual that names nothing', () => {
    expect(docs.unknownSlashCommands({}, ['/status'])).toHaveLength(1);
  });
});
