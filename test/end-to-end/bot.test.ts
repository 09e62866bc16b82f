import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createRepository } from '../support/git.ts';
import { createRunnable } from '../support/program.ts';

describe('the running bot', () => {
  it('works beside the command line, and sees its changes at once', async () => {
    const jeeves = await createRunnable();
    await jeeves.startBot();
    jeeves.gemini.respond = ({ userText }) => `You said ${userText}.`;
    const folders = ['api', 'web'].map((id) => createRepository({}, join(jeeves.home, id)));

    const [asked] = await Promise.all([
      jeeves.run(['ask', 'terminal']),
      jeeves.owner.ask('phone', 'You said phone.'),
      ...folders.map((folder) => jeeves.run(['agent', 'add', folder])),
    ]);

    expect(asked).toMatchObject({ exitCode: 0, stdout: 'You said terminal.\n' });
    for (const id of ['api', 'web']) await jeeves.owner.ask(`/status ${id}`, 'Start the project');
    expect(jeeves.owner.screen()).not.toContain('terminal');
  });

  it('ends cleanly on SIGTERM in mid-turn, and answers after the next start', async () => {
    const jeeves = await createRunnable();
    const bot = await jeeves.startBot();
    jeeves.gemini.script({ cut: 'stall' }, 'Here I am again.');
    jeeves.owner.send('hi');
    await expect.poll(() => jeeves.gemini.requests).toHaveLength(1);

    expect(await bot.stop('SIGTERM')).toMatchObject({ exitCode: 0, stderr: '' });
    await jeeves.startBot();

    await jeeves.owner.waitFor('Here I am again.');
  });

  it('outlives a hang-up when it has no terminal, as under nohup', async () => {
    const jeeves = await createRunnable();
    const bot = await jeeves.startBot();

    process.kill(bot.pid, 'SIGHUP');

    await jeeves.owner.ask('/help');
    expect((await jeeves.owner.ask('/help')).text).toContain('/status');
  });

  it('prefers --token to the environment, and explains a refused one without showing it', async () => {
    const jeeves = await createRunnable();

    const { exitCode, stdout, stderr } = await jeeves.run([
      'telegram',
      '--token',
      '1:revoked-token',
    ]);

    expect(exitCode).toBe(1);
    expect(stderr).toMatch(/refused the bot token.*BotFather/);
    expect(stdout + stderr).not.toContain('revoked-token');
  });

  it('keeps a token that --token gave from the model and the chat', async () => {
    const jeeves = await createRunnable({ env: { TELEGRAM_BOT_TOKEN: undefined } });
    const { gemini, owner, telegram } = jeeves;
    gemini.respond = ({ userText }) => `Heard ${userText} and ${telegram.token}`;
    await jeeves.startBot(['telegram', '--token', telegram.token]);

    const answer = await owner.ask(telegram.token, 'Heard');

    expect(answer.text).toBe('Heard [secret] and [secret]');
    expect(JSON.stringify(gemini.requests)).not.toContain(telegram.token);
  });
});
