import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { liveStimulus } from '../../../habitat/core/workspace/stimulus.ts';
import { prepareWorkDir } from '../../../habitat/core/workspace/work-dir.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { openWorkspace } from '../../../habitat/workspace.ts';

function workspaceWith(files) {
  const workDir = temporaryFolder(files);
  return openWorkspace({ workDir, sessionsDir: join(workDir, 'sessions'), env: { HOME: workDir } });
}
const stimulusOf = (files) => liveStimulus(workspaceWith(files))();

const STIMULUS = `---
role: valet
objective: Keep order: at all times
instructions:
  - Be brief
  - Tone: dry
maxToolSteps: 7
---
The body.
`;
const PROMPT =
  'Your role: valet.\n\nYour objective: Keep order: at all times\n\n- Be brief\n- Tone: dry\n\nThe body.\n\nAbout me.';

describe('the stimulus', () => {
  it.each([
    ['as typed', STIMULUS],
    ['with a BOM and CRLF', `\ufeff${STIMULUS.replaceAll('\n', '\r\n')}`],
    ['in UTF-16', Buffer.from(`\ufeff${STIMULUS}`, 'utf16le')],
  ])('comes from STIMULUS.md and AGENT.md, %s', async (_name, content) => {
    const stimulus = await stimulusOf({
      'STIMULUS.md': content,
      'AGENT.md': '<!-- Unsent. -->\nAbout me.',
    });

    expect(stimulus.getPrompt()).toBe(PROMPT);
    expect(stimulus.maxToolSteps).toBe(7);
  });

  it.each([
    [{ 'prompts/main.md': 'Main', 'prompts/persona.md': 'Persona' }, 'Main'],
    [{ 'prompts/a.md': 'A', 'prompts/persona.md': 'Persona' }, 'Persona'],
    [{ 'prompts/b.md': 'B', 'prompts/a.md': 'A' }, 'A\n\nB'],
    [
      { 'config.json': '{"stimulusFile": "own.md"}', 'own.md': 'Own', 'STIMULUS.md': 'Usual' },
      'Own',
    ],
  ])('falls back in order, and setting up does not hide it: %j', async (files, body) => {
    const workspace = workspaceWith(files);
    prepareWorkDir(workspace);

    expect((await liveStimulus(workspace)()).getPrompt()).toBe(`Your role: assistant.\n\n${body}`);
  });

  it.each([
    [{ 'STIMULUS.md': '---\nrole: a\nrole: b\n---\n' }, /STIMULUS.md, line 3/],
    [{ 'STIMULUS.md': '---\nmaxToolSteps: many\n---\n' }, /maxToolSteps to a whole number/],
    [{ 'STIMULUS.md': 'x'.repeat(200_001) }, /Shorten it/],
    [{ 'config.json': '{"stimulusFile": "gone.md"}' }, /gone.md does not exist/],
  ])('names what is wrong (%#)', async (files, message) => {
    await expect(stimulusOf(files)).rejects.toThrow(message);
  });

  it('keeps every word of an instruction, and names what has no effect', async () => {
    const stimulus = await stimulusOf({
      'prompts/a.md':
        '---\nRole: valet\ntone: dry\nInstructions:\n- Never touch PR #12 or prod\n---\n',
      'prompts/b.md': '---\nobjective: Order\n---\n',
    });

    expect(stimulus.getPrompt()).toBe('Your role: valet.\n\n- Never touch PR #12 or prod');
    expect(stimulus.options.unread).toEqual([
      expect.stringContaining('a.md, line 3: "tone" is ignored. The keys are role,'),
      expect.stringContaining('b.md: its front matter is ignored'),
    ]);
  });

  it('is never overwritten by setting up', () => {
    const workspace = workspaceWith({ 'STIMULUS.md': 'Mine' });

    expect(prepareWorkDir(workspace)).toEqual(
      ['AGENT.md', 'config.json'].map((name) => join(workspace.workDir, name)),
    );
    expect(prepareWorkDir(workspace)).toEqual([]);
    expect(readFileSync(join(workspace.workDir, 'STIMULUS.md'), 'utf8')).toBe('Mine');
  });
});
