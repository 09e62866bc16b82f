// Which test files are quick. Time goes on processes, servers and random cases, so a file is quick
// unless it imports what makes them, by itself or through the helpers in test/.
import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const TESTS = dirname(import.meta.dirname);
/** Any process or server, the built program, scenarios, real MCP servers, and random cases. */
const SLOW_IMPORT =
  /^node:(child_process|http)$|\/loopback\.ts$|\/(driver|framework)\/|^@modelcontextprotocol\/|^fast-check$/;

export function quickTests() {
  const all = globSync('**/*.test.ts', { cwd: TESTS });
  return all.filter((file) => !isSlow(join(TESTS, file))).map((file) => `test/${file}`);
}

function isSlow(entry: string) {
  // A set's loop also visits what is added on the way.
  const files = new Set([entry]);
  for (const file of files) {
    for (const [, name] of readFileSync(file, 'utf8').matchAll(
      /^(?:import .*|export .*|\}) from '(.+)';$/gm,
    )) {
      if (SLOW_IMPORT.test(name)) return true;
      const path = join(dirname(file), name);
      if (name.startsWith('.') && path.startsWith(`${TESTS}/`)) files.add(path);
    }
  }
  return false;
}
