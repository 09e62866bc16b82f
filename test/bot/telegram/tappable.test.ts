import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { renderPlain } from '../../../bot/cli/terminal/render.ts';
import { tappableIn } from '../../../bot/selftest/stand-ins/telegram-entities.ts';
import { formatText } from '../../../bot/telegram/format/format.ts';
import { MINUTE, SECOND } from '../../../habitat/core/base/clock.ts';
import { JeevesError } from '../../../habitat/core/base/errors.ts';
import {
  codeBlock,
  errorMarkdown,
  escapeMarkdown,
  trustedUrl,
} from '../../../habitat/core/base/markdown.ts';
import { createShop } from '../../support/shop.ts';
import { call, completes, errors, scenario } from '../../scenarios/framework/index.ts';
import { commitFiles } from '../../support/git.ts';

const CHAT = 'telegram-1001';
const FOREIGN = '/reset @bobby #evil [a](http://evil.com) evil.io';
const tappable = async (markdown) => tappableIn(await formatText(markdown));

describe("others' text", () => {
  it('would be tappable as it comes', () => {
    expect(tappableIn({ text: FOREIGN, entities: [] })).toEqual([
      '/reset',
      '@bobby',
      '#evil',
      'http://evil.com',
      'evil.io',
    ]);
  });

  it('has nothing to tap once escaped, and reads the same in Telegram and the terminal', async () => {
    const pieces = [
      ...'/@#$._-:()[]*é1 '.split(''),
      'reset',
      'com',
      'md',
      'log',
      'USD',
      'http://',
      'tg://',
      '1.2.3.4',
    ];
    const line = fc.array(fc.constantFrom(...pieces), { maxLength: 12, size: 'max' });
    const property = fc.asyncProperty(line, async (chosen) => {
      const text = `said ${chosen.join('')} there`;
      const formatted = await formatText(`> **Subject**\n> ${escapeMarkdown(text)}`);

      expect(tappableIn(formatted)).toEqual([]);
      expect(formatted.text).toBe(`Subject\n${text}`);
      expect(renderPlain(escapeMarkdown(text))).toBe(text);
    });
    await fc.assert(property, { numRuns: 1500, seed: 1 });
  });

  it('stays closed when it is too tangled to parse', async () => {
    expect(await tappable(codeBlock(`${'>'.repeat(30)} ${FOREIGN}`))).toEqual([]);
  });

  it('cannot break out of the code in an error', async () => {
    const piece = fc.constantFrom(
      '`',
      '``',
      ' ',
      '\n',
      '\\',
      '(',
      '/reset',
      '[a](http://evil.com)',
    );
    const property = fc.asyncProperty(
      fc.array(piece, { maxLength: 12, size: 'max' }),
      async (said) => {
        const error = new JeevesError('X', `It said: ${said.join('')}`);
        expect(await tappable(errorMarkdown(error))).toEqual([]);
      },
    );
    await fc.assert(property, { numRuns: 2000, seed: 1 });
  });

  it("leaves Jeeves's own commands and links beside it open", async () => {
    const url = 'https://github.com/acme/my_shop/pull/1';
    const error = new JeevesError('X', `git said: ${FOREIGN}. See /tasks, or run \`ls\`.`, {
      offers: ['/tasks'],
    });

    expect(await tappable(`${escapeMarkdown(FOREIGN)}: /incidents ${trustedUrl(url)}`)).toEqual([
      '/incidents',
      url,
    ]);
    expect(await tappable(errorMarkdown(error))).toEqual(['/tasks']);
    expect((await formatText(errorMarkdown(error))).text).toBe(error.message.replaceAll('`', ''));
  });
});

describe('a card', () => {
  async function start(fields = {}) {
    const shop = createShop();
    commitFiles(shop.folder, { 'STATUS.md': FOREIGN }, FOREIGN);
    appendFileSync(join(shop.folder, 'logs/app.log'), '');
    const project = {
      ...shop.project,
      statusFile: 'STATUS.md',
      logPatterns: ['logs/*.log'],
      ...fields,
    };
    const s = await scenario()
      .withConfig({ agents: [project] })
      .start();

    /** The latest message shows the foreign words, and none of them, in any message, can be tapped. */
    const expectOnlyText = () => {
      expect(s.owner.texts.slice(-2).join('\n')).toContain('@bobby #evil');
      expect(s.owner.tappable.filter((word) => /reset|bobby|evil/.test(word))).toEqual([]);
    };
    return { s, shop, expectOnlyText };
  }

  it('of status or CI shows a commit and a report as text', async () => {
    const { s, shop, expectOnlyText } = await start();
    shop.report({ check_name: FOREIGN, summary: FOREIGN, description: FOREIGN });

    for (const command of ['/status shop', '/readiness shop']) {
      await s.say(command);
      await s.finishJobs();
      expectOnlyText();
    }
  });

  it('of an incident shows the log as text', async () => {
    const { s, shop, expectOnlyText } = await start();
    await s.say('/watch shop');
    appendFileSync(join(shop.folder, 'logs/app.log'), `ERROR ${FOREIGN}\n`);
    await expect
      .poll(async () => (await s.advance(3 * SECOND), s.owner.texts.length), { timeout: 60_000 })
      .toBe(2);
    expectOnlyText();

    for (const command of ['/incidents', '/errors shop', '/logs shop', '/status shop']) {
      await s.say(command);
      await s.finishJobs();
      expectOnlyText();
    }
    await s.say('/help');
    expect(s.owner.tappable).toContain('/incidents');
  });

  it('of a failing log command shows what it printed as text', async () => {
    const command = `echo '**${FOREIGN}**' pass''word=Xk29fjq81 >&2; exit 3`;
    const { s, expectOnlyText } = await start({ logPatterns: [], logCommands: [{ command }] });

    await s.say('/logs shop');
    await s.finishJobs();

    expectOnlyText();
    expect(s.owner.texts.at(-1)).toContain(`exited with 3: **${FOREIGN}** password=[secret]`);
  });

  it('of a reminder, a note or an approval shows the words as text', async () => {
    const { s, expectOnlyText } = await start();
    const calls = [
      call('remember', { text: FOREIGN }),
      call('schedule', { when: 'in 5m', remind: FOREIGN }),
      call('schedule', { when: '0 9 * * *', run: `Say ${FOREIGN}` }),
    ];
    s.model(completes('Done.', calls[0], calls[1]));
    await s.say('go');
    await s.say('/schedules');
    expectOnlyText();
    await s.advance(6 * MINUTE);
    expectOnlyText();

    s.model(completes('Done.', calls[2]));
    await s.say('again');
    expect(s.owner.replies.at(-1).buttons).not.toEqual([]);
    expectOnlyText();
  });

  it("of a fix shows the goal and the model's account as text", async () => {
    const { s, expectOnlyText } = await start();
    s.model(completes(FOREIGN, call('sandbox_write', { path: 'evil.md', content: 'Note' })));

    await s.say(`/fix shop ${FOREIGN}`);
    await s.finishJobs();
    expect(s.owner.texts.at(-1)).toContain('The model says');
    expectOnlyText();

    await s.say('/tasks');
    expectOnlyText();
    await s.say('/tasks nine');
    expect(s.owner.tappable.at(-1)).toBe('/tasks');
  });

  it('stays text when Telegram refuses a link in it', async () => {
    const { s, expectOnlyText } = await start();
    s.telegram.fail({ kind: 'refuse', description: 'ENTITY_URL_INVALID' });

    s.services.conversations.post(CHAT, `[CI](https://ci.example/1) ${escapeMarkdown(FOREIGN)}`);
    await s.settle();

    expectOnlyText();
  });

  it('of a failed turn keeps its remedy tappable', async () => {
    const { s } = await start();
    s.model(errors('overflow'));

    await s.say('hello');
    await s.finishWork();

    expect(s.owner.tappable).toEqual(['/reset']);
  });

  it('hides a secret that looks like a link', async () => {
    const { s } = await start();
    await s.say('/secret KEY sword.fish4711.com');

    s.services.conversations.post(CHAT, escapeMarkdown('It is sword.fish4711.com'));
    await s.settle();

    expect(s.owner.texts.at(-1)).toBe('It is [secret]');
  });
});
