import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** It only listens: no connection is changed or held up. */
const OBSERVER = `
  const { appendFileSync } = require('node:fs');
  const note = (host) => appendFileSync(__dirname + '/connections.log', host + '\\n');

  require('node:diagnostics_channel').subscribe('net.client.socket', ({ socket }) => {
    socket.on('lookup', (_error, _address, _family, host) => note(host));
    socket.on('connectionAttempt', note);
  });
`;

/** Node processes that are started with `env` write down each host that they reach for. */
export function logConnections(folder: string): { logPath: string; env: { NODE_OPTIONS: string } } {
  const script = join(folder, 'log-connections.cjs');
  writeFileSync(script, OBSERVER);
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(script)}` };
  return { logPath: join(folder, 'connections.log'), env };
}
