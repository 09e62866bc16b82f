// The key of a host that is met for the first time. It is trusted only by its fingerprint, so a tap
// on a card accepts the key that the card showed, and no other.
import { hash } from 'node:crypto';
import { appendFile, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { explainStorageError, JeevesError } from '../../core/base/errors.ts';
import { runProcess } from '../../core/base/processes.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { SshAddress } from '../settings.ts';
import { knownHostsPath, quoted, sshArguments, sshEnvironment } from './command.ts';
import { explainFailure } from './failures.ts';

export interface HostKey {
  /** Such as `ssh-ed25519`. */
  type: string;
  /** As `ssh-keygen -l` prints it: `SHA256:…`. */
  fingerprint: string;
  /** Its line for known_hosts. */
  line: string;
}

/** `ssh-keyscan` knows no alias and no jump host, so ssh itself asks, and offers no login. */
export async function fetchHostKey(workspace: Workspace, address: SshAddress): Promise<HostKey> {
  const folder = await mkdtemp(join(tmpdir(), 'jeeves-host-key-'));
  try {
    const file = join(folder, 'known_hosts');
    const args = sshArguments(workspace, address, {
      StrictHostKeyChecking: 'accept-new',
      UserKnownHostsFile: quoted(file),
      GlobalKnownHostsFile: '/dev/null',
      HashKnownHosts: 'no',
      CheckHostIP: 'no',
      PreferredAuthentications: 'none',
      ForwardAgent: 'no',
    });
    const options = { env: sshEnvironment(workspace), timeoutMs: 30_000 };
    const { stderr } = await runProcess('ssh', [...args, 'exit'], options);

    const [line = ''] = (await readFile(file, 'utf8').catch(() => '')).split('\n');
    const [, type, key] = line.split(' ');
    if (!type || !key) throw await explainFailure(workspace, address, stderr);
    const digest = hash('sha256', Buffer.from(key, 'base64'), 'base64').replace(/=+$/, '');
    return { type, fingerprint: `SHA256:${digest}`, line };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Only for a host whose key is unknown. A second key for a known host would hide a change. */
export async function trustHostKey(
  workspace: Workspace,
  address: SshAddress,
  fingerprint: string,
): Promise<void> {
  const key = await fetchHostKey(workspace, address);
  if (key.fingerprint !== fingerprint) {
    throw new JeevesError(
      'HOST_KEY_CHANGED',
      `${address.ssh} now shows the key ${key.fingerprint}, which is not the one that you ` +
        'accepted, so nothing was trusted. Someone may be posing as it.',
    );
  }
  const path = knownHostsPath(workspace);
  await appendFile(path, `${key.line}\n`, { mode: 0o600 }).catch((error: unknown) => {
    throw explainStorageError(error, path);
  });
}
