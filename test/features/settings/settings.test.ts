import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeFiles } from '../../support/folders.ts';
import { createJeeves } from '../../support/habitat.ts';

describe('a setting that has no effect', () => {
  it("is named once, in the owner's own chat, and again only if it comes back", async () => {
    const files = { 'STIMULUS.md': '---\nrol: valet\n---\n' };
    const jeeves = await createJeeves({ config: { dailyBudgt: 2 }, files });
    const save = (text) => writeFiles(jeeves.workDir, { 'config.json': text });

    expect(await jeeves.ask('/hosts', { conversation: 'telegram--5' })).not.toContain('ignored');
    expect(await jeeves.ask('/hosts')).toMatch(/"dailyBudgt" is ignored.*"rol" is ignored/s);

    save('{\n\n"dailyBudgt": 2}');
    await jeeves.restart();
    expect(await jeeves.ask('/hosts')).not.toContain('ignored');

    save('{}');
    await jeeves.say('/hosts');
    save('{"dailyBudgt": 2}');
    expect(await jeeves.ask('/hosts')).toContain('"dailyBudgt" is ignored');
  });

  it('is corrected with a tap, which changes nothing else', async () => {
    const config = '{ "dailyBudgt": 2 /* dollars */ }';
    const jeeves = await createJeeves({ files: { 'config.json': config } });
    await jeeves.say('/hosts');
    await jeeves.tap('Rename to dailyBudget');

    expect(readFileSync(join(jeeves.workDir, 'config.json'), 'utf8')).toBe(
      config.replace('Budgt', 'Budget'),
    );
    expect(jeeves.services.workspace.config.current().dailyBudget).toBe(2);
  });

  it('keeps its name when its value would break the file', async () => {
    const jeeves = await createJeeves({ config: { dailyBudgt: 'two' } });
    await jeeves.say('/hosts');

    expect((await jeeves.tap('Rename to dailyBudget'))[0].text).toContain('was not saved');
    expect(jeeves.services.workspace.config.problem()).toBeUndefined();
  });
});
