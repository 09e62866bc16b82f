// The library's entry, used as the guides use it.
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { buildAgentStimulus, Habitat, standardToolSets } from '../habitat/index.ts';
import { temporaryFolder } from './support/folders.ts';
import { SAVED_FORMS } from './support/saved-forms.ts';

const STANDARD_TOOLS = `
  read_file write_file list_directory ripgrep current_time wget markify parse_feed
  agents_list agents_add agents_update agents_remove
  session_list session_show session_messages session_stats session_inspect session_read_file
  external_interactions_list external_interactions_show
  external_interactions_messages external_interactions_stats
  agent_clone agent_logs agent_status agent_ask`
  .trim()
  .split(/\s+/);

async function create(options = {}) {
  const home = temporaryFolder();
  const habitat = await Habitat.create({ env: { HOME: home }, ...options });
  onTestFinished(() => habitat.close());
  return { habitat, home };
}

describe('a new habitat', () => {
  it('makes its work dir and has all 26 standard tools', async () => {
    const { habitat, home } = await create({
      envPrefix: 'JEEVES',
      defaultWorkDirName: '.jeeves',
      defaultSessionsDirName: '.jeeves-sessions',
    });

    expect(existsSync(join(home, '.jeeves/config.json'))).toBe(true);
    expect(STANDARD_TOOLS).toHaveLength(26);
    expect(Object.keys(habitat.getTools())).toEqual(expect.arrayContaining(STANDARD_TOOLS));
  });

  it('has the standard tool sets, with or without skills and work dir tools', async () => {
    const { habitat } = await create({ skipSkills: true, skipWorkDirTools: true });

    expect(Object.keys(habitat.getTools())).toEqual(expect.arrayContaining(STANDARD_TOOLS));
    expect(standardToolSets.map(({ name }) => name)).toEqual(
      expect.arrayContaining([
        'file-operations',
        'time',
        'url-operations',
        'agent-management',
        'session-management',
        'external-interactions',
        'agent-runner',
      ]),
    );
  });
});

describe("a sub-agent's prompt", () => {
  const entry = (projectPath) => ({
    id: 'test-project',
    name: 'Test Project',
    projectPath,
    commands: { test: 'pnpm test' },
    logPatterns: [{ pattern: 'logs/*.log', format: 'plain' }],
  });
  const promptOf = async (folder) => (await buildAgentStimulus(entry(folder))).getPrompt();

  it("holds the project's files and settings", async () => {
    const folder = temporaryFolder({
      'README.md': '# My Project\nA test project for validation.\n',
      'CLAUDE.md': 'Always use TypeScript strict mode.\n',
      'AGENTS.md': 'Commit messages are in the imperative.\n',
      'package.json':
        '{"name":"test-project","description":"A test","scripts":{"test":"vitest"},"dependencies":{"zod":"4"}}',
      '.claude/settings.json': '{"permissions":{"allow":["read"]}}',
      '.claude/commands/test.md': 'Run all tests',
    });
    const stimulus = await buildAgentStimulus(entry(folder), (await create()).habitat);

    for (const part of [
      'Always use TypeScript strict mode',
      'Commit messages are in the imperative',
      '# My Project\nA test project',
      '"description":"A test","scripts":{"test":"vitest"},"dependencies":["zod"]',
      '{"permissions":{"allow":["read"]}}',
      'Claude commands\n\ntest',
      'test: pnpm test',
      'logs/*.log (plain)',
      'habitat agent for Test Project',
      'agentId="test-project"',
    ]) {
      expect(stimulus.getPrompt()).toContain(part);
    }
    expect(stimulus.maxToolSteps).toBe(30);
    expect(await promptOf(folder)).toBe(stimulus.getPrompt());
  });

  it.each(SAVED_FORMS)('is the same for files with %s', async (_name, save) => {
    const files = { 'README.md': '# Café\nOpen.\n', 'package.json': '{\n"name": "café"\n}\n' };
    const saved = Object.entries(files).map(([name, text]) => [name, save(text)]);
    const [clean, other] = [temporaryFolder(files), temporaryFolder(Object.fromEntries(saved))];

    expect((await promptOf(other)).replace(other, clean)).toBe(await promptOf(clean));
  });

  it('caps each file, and says where the rest is', async () => {
    const long = (word) => `${word}\n`.repeat(200_000);
    const prompt = await promptOf(
      temporaryFolder({
        'CLAUDE.md': long('a'),
        'AGENTS.md': 'b'.repeat(2e6),
        'README.md': long('c'),
      }),
    );
    expect(prompt.length).toBeLessThan(33_000);
    expect(prompt.match(/read_file \S+ has the rest/g)).toHaveLength(3);
  });

  it.each([
    '{"model": "x", "env": {"KEY": "private"}}',
    '{"model": "x", "env" {"KEY": "private"}}',
  ])('leaves out the env block of %s', async (settings) => {
    expect(await promptOf(temporaryFolder({ '.claude/settings.json': settings }))).not.toContain(
      'private',
    );
  });

  it('follows no link to a secret or out of the project', async () => {
    const folder = temporaryFolder({ '.env': 'KEY=private' });
    const outside = temporaryFolder({ 'private.md': 'private' });
    symlinkSync('.env', join(folder, 'CLAUDE.md'));
    symlinkSync(join(outside, 'private.md'), join(folder, 'README.md'));
    symlinkSync('AGENTS.md', join(folder, 'AGENTS.md'));

    expect(await promptOf(folder)).not.toContain('private');
  });
});
