// The manual tests of the Habitat testing guide, played in Telegram against the built program.
// Only the model's choices are scripted: what is checked is what the tools really gave it.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { callTool } from '../../bot/selftest/stand-ins/gemini.ts';
import { serveOnLoopback } from '../../bot/selftest/stand-ins/loopback.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { createRepository, git } from '../support/git.ts';
import { createRunnable } from '../support/program.ts';

const README = '# Hello World\nIt greets people, and needs GREETING in its environment.\n';
const APP_LOG = ['INFO: started', 'ERROR: something failed', 'INFO: retrying', 'INFO: done'];
const EVENTS = [
  '{"event":"sync","status":"ok","ts":"2024-01-15T10:00:00Z"}',
  '{"event":"sync","status":"error","ts":"2024-01-15T11:00:00Z"}',
];
const PROJECT_FILES = {
  'status.md': '# Status\nAll systems operational\n',
  'logs/app.log': `${APP_LOG.join('\n')}\n`,
  'logs/events.jsonl': `${EVENTS.map((line) => line.replaceAll('":', '": ')).join('\n')}\n`,
};
const LOG_PATTERNS = [
  { pattern: 'logs/*.log', format: 'plain' },
  { pattern: 'logs/*.jsonl', format: 'jsonl' },
];

/** A real repository behind a URL, over git's plain HTTP protocol. */
async function publishRepository() {
  const root = temporaryFolder();
  git(root, 'clone', '--bare', createRepository({ 'README.md': README }), 'Hello-World.git');
  git(join(root, 'Hello-World.git'), 'update-server-info');

  const server = await serveOnLoopback(({ url }) => {
    const path = join(root, new URL(url).pathname);
    return fs.existsSync(path)
      ? new Response(fs.readFileSync(path))
      : new Response(null, { status: 404 });
  });
  onTestFinished(() => server.close());
  return `${server.url}/Hello-World.git`;
}

/** A running bot that has been asked to clone the project. */
async function startWithProject(name = 'Hello World', id = 'hello-world') {
  const gitUrl = await publishRepository();
  const config = JSON.stringify({ web: { allowHosts: ['127.0.0.1'] } });
  const jeeves = await createRunnable({ files: { '.jeeves/config.json': config } });
  const bot = await jeeves.startBot();
  let turns = 0;

  /** Says something, has the model make one call, and gives the result that the model was sent. */
  async function have(text, tool, args, ...subAgentSteps) {
    const done = `That is turn ${++turns} done.`;
    jeeves.gemini.script(callTool(tool, args), ...subAgentSteps, done);
    await jeeves.owner.ask(text, done);
    return jeeves.gemini.requests.at(-1).results[0].result;
  }

  const askProject = (message, ...steps) =>
    have(`Ask ${id}: "${message}"`, 'agent_ask', { agentId: id, message }, ...steps);
  const status = () => have(`What's the status of ${id}?`, 'agent_status', { agentId: id });
  const clone = () => have(`Clone ${gitUrl} as "${name}"`, 'agent_clone', { gitUrl, name });
  const update = (changes) => have(`Update ${id}`, 'agents_update', { agentId: id, ...changes });
  const logs = (args) => have(`Show me the logs of ${id}`, 'agent_logs', { agentId: id, ...args });

  const cloned = await clone();
  const folder = join(jeeves.workDir, 'repos', id);
  const session = join(jeeves.sessionsDir, `habitat-agent-${id}`);
  const steps = { have, askProject, status, clone, update, logs };
  return { ...jeeves, ...steps, bot, gitUrl, cloned, folder, session };
}

const readsTheReadme = [
  callTool('read_file', { path: 'README.md' }),
  ({ results }) => `The README says: ${results[0].result.content}`,
];

/** Answers from the history that it was sent, so it knows only what the session kept. */
const recalls = (pattern) => (request) => pattern.exec(request.historyText)?.[0] ?? 'I forget.';

const linesOf = ({ logs }) => Object.fromEntries(logs.map(({ file, lines }) => [file, lines]));

describe('the guide', () => {
  it('Test 2: clones and registers a project, and refuses its id a second time', async () => {
    const jeeves = await startWithProject();
    const { gitUrl: gitRemote, folder } = jeeves;
    const entry = { id: 'hello-world', name: 'Hello World', projectPath: folder, gitRemote };

    expect(jeeves.cloned).toMatchObject({ cloned: true, agent: entry });
    expect(git(folder, 'show', 'HEAD:README.md')).toBe(README.trim());
    expect(await jeeves.clone()).toMatchObject({ error: 'AGENT_EXISTS' });
    expect(jeeves.readConfig().agents).toEqual([entry]);
    expect(jeeves.refusals()).toEqual([]);
  });

  it('Test 3: reports status, with a status file and logs once they are set', async () => {
    const jeeves = await startWithProject();

    const basic = await jeeves.status();
    expect(basic).toMatchObject({
      id: 'hello-world',
      name: 'Hello World',
      projectPath: jeeves.folder,
    });
    expect(basic).not.toHaveProperty('statusFile');
    expect(basic).not.toHaveProperty('recentLogs');

    writeFiles(jeeves.folder, PROJECT_FILES);
    await jeeves.update({ statusFile: 'status.md' });
    expect((await jeeves.status()).statusFile.content).toContain('All systems operational');

    await jeeves.update({ logPatterns: LOG_PATTERNS });
    const { recentLogs } = await jeeves.status();
    expect(recentLogs.toSorted((a, b) => a.file.localeCompare(b.file))).toMatchObject(
      ['logs/app.log', 'logs/events.jsonl'].map((file) => ({
        file,
        size: PROJECT_FILES[file].length,
        mtime: expect.stringMatching(/^\d{4}-\d\d-\d\dT/),
      })),
    );
    expect(jeeves.refusals()).toEqual([]);
  });

  it('Test 4: reads, filters and tails logs', async () => {
    const jeeves = await startWithProject();
    writeFiles(jeeves.folder, PROJECT_FILES);
    expect(await jeeves.logs()).toMatchObject({ error: 'NO_LOG_PATTERNS' });

    await jeeves.update({ logPatterns: LOG_PATTERNS });
    const read = async (args) => linesOf(await jeeves.logs(args));

    expect(await read()).toEqual({ 'logs/app.log': APP_LOG, 'logs/events.jsonl': EVENTS });
    expect(Object.values(await read({ filter: 'ERROR' })).flat()).toEqual([APP_LOG[1]]);
    expect(await read({ tail: 2 })).toMatchObject({ 'logs/app.log': APP_LOG.slice(2) });
    expect(await read({ pattern: 'logs/*.jsonl' })).toEqual({ 'logs/events.jsonl': EVENTS });
    expect(jeeves.refusals()).toEqual([]);
  });

  it('Test 5: asks a sub-agent, which reads its project and remembers', async () => {
    const jeeves = await startWithProject();

    const first = await jeeves.askProject('What is this project?', ...readsTheReadme);
    const second = await jeeves.askProject('What did you tell me?', recalls(/README says: .+/));
    const args = { agentId: 'nonexistent-agent', message: 'hello' };

    expect(first).toEqual({ agentId: 'hello-world', response: expect.stringContaining('greets') });
    expect(second.response).toBe('README says: # Hello World');
    expect(fs.readFileSync(join(jeeves.session, 'transcript.jsonl'), 'utf8')).toContain(
      'read_file',
    );
    expect(await jeeves.have('Ask it', 'agent_ask', args)).toMatchObject({
      error: 'AGENT_NOT_FOUND',
    });
    expect(jeeves.refusals()).toEqual([]);
  });

  it("Test 7: keeps a sub-agent's memory across a restart, and shares it with the terminal", async () => {
    const jeeves = await startWithProject();
    const secretWord = recalls(/banana/);
    await jeeves.askProject("The secret word is 'banana'. Remember it.", 'Noted.');

    expect(await jeeves.bot.stop()).toMatchObject({ exitCode: 0, stderr: '' });
    await jeeves.startBot();
    const { response } = await jeeves.askProject('What was the secret word?', secretWord);
    jeeves.gemini.script(secretWord);
    const inTerminal = await jeeves.run(['chat'], {
      input: '/ask hello-world And again?\n/exit\n',
    });

    expect(response).toBe('banana');
    expect(inTerminal.stdout).toContain('banana');
    expect(fs.readdirSync(jeeves.session)).toEqual(['meta.json', 'transcript.jsonl']);
    const lines = fs
      .readFileSync(join(jeeves.session, 'transcript.jsonl'), 'utf8')
      .trim()
      .split('\n');
    expect(lines.map((line) => JSON.parse(line).type).join(' ')).toBe(
      'user assistant user assistant user assistant',
    );
    expect(jeeves.refusals()).toEqual([]);
  });

  it('Test 10: goes from a clone to a follow-up question, and asks for no approval', async () => {
    const jeeves = await startWithProject('My Project', 'my-project');
    writeFiles(jeeves.folder, PROJECT_FILES);

    const explored = await jeeves.askProject('Explore this project.', ...readsTheReadme);
    await jeeves.update({ logPatterns: LOG_PATTERNS, statusFile: 'status.md' });
    const status = await jeeves.status();
    const logs = await jeeves.logs({ tail: 20 });
    const followUp = await jeeves.askProject('What should I monitor?', recalls(/needs GREETING/));

    expect(explored.response).toContain('It greets people');
    expect(jeeves.readConfig().agents).toMatchObject([
      { id: 'my-project', logPatterns: LOG_PATTERNS, statusFile: 'status.md' },
    ]);
    expect(status.statusFile.content).toContain('All systems operational');
    expect(linesOf(logs)['logs/app.log']).toEqual(APP_LOG);
    expect(followUp.response).toBe('needs GREETING');
    expect(jeeves.owner.screen()).not.toContain('Approve');
    expect(jeeves.refusals()).toEqual([]);
  });
});
