// format-1/ is what the first release stored. It never changes, and every later release opens it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { describe, expect, it } from 'vitest';
import { HOUR } from '../../habitat/core/base/clock.ts';
import { Database } from '../../habitat/core/store/database.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { CHAT, createJeeves } from '../support/habitat.ts';
import { MIGRATIONS } from '../../habitat/migrations.ts';

const stored = (name: string) => readFileSync(join(import.meta.dirname, 'format-1', name), 'utf8');

function restoreDatabase() {
  const path = join(temporaryFolder(), 'jeeves.db');
  const database = new DatabaseSync(path);
  database.exec(stored('jeeves.sql'));
  database.close();
  return path;
}

function schemaOf(path: string) {
  const database = new Database(path, { migrations: MIGRATIONS });
  const schema = database.all('SELECT name, sql FROM sqlite_schema ORDER BY name');
  database.close();
  return schema;
}

describe('what format 1 stored', () => {
  it('migrates to the schema that a new database has', () => {
    expect(schemaOf(restoreDatabase())).toEqual(schemaOf(join(temporaryFolder(), 'new.db')));
  });

  it('keeps its history, its waiting approval and its reminder', async () => {
    const jeeves = await createJeeves({
      config: { agents: [{ id: 'api', projectPath: 'api' }] },
      files: { 'api/README.md': '# API\n', 'state/jeeves.db': readFileSync(restoreDatabase()) },
      background: true,
      gemini: { respond: ({ historyText }) => historyText },
    });
    writeFiles(jeeves.sessionsDir, { [`${CHAT}/transcript.jsonl`]: stored('transcript.jsonl') });

    expect(await jeeves.ask('/approve 4-1')).toMatch(/banana.*plants.*Retitle/s);
    expect(readFileSync(join(jeeves.workDir, 'api/README.md'), 'utf8')).toBe('# New\n');

    jeeves.clock.jump(2 * HOUR);
    await jeeves.clock.advance(0);
    await expect.poll(() => jeeves.replies.at(-1).text).toContain('Water the plants');
  });
});
