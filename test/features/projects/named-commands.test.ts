import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createProject } from '../../sandbox/support.ts';

describe("a project's commands", () => {
  const entry = {
    commands: { restart: 'echo up >>runs; echo "*done*"', fail: 'echo why >&2; exit 7' },
  };

  it('run on /run, in the checkout, with no model', async () => {
    const { jeeves, checkout } = await createProject({ entry });

    expect(await jeeves.ask('/run App Restart')).toBe(
      '✅ app restart: exit code 0 after 0 s\n```log\n*done*\n```',
    );
    expect(await jeeves.ask('/run app fail')).toMatch(/^❌ app fail: exit code 7.*why/s);
    expect(readFileSync(join(checkout, 'runs'), 'utf8')).toBe('up\n');
    expect(jeeves.gemini.requests).toEqual([]);
  });

  it('run neither on a near miss nor for anyone but the owner', async () => {
    const { jeeves, checkout } = await createProject({ entry });
    expect(await jeeves.ask('/run app restar')).toContain('no command `restar`');
    await jeeves.tap('restart', { sender: { id: '2', isOwner: false } });
    expect(existsSync(join(checkout, 'runs'))).toBe(false);

    await jeeves.tap('restart');
    expect(existsSync(join(checkout, 'runs'))).toBe(true);
  });
});
