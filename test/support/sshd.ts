// A real sshd on loopback, as a machine to add. It and its client have keys, settings and a home of
// their own, so the real ~/.ssh is neither read nor written. It works for root and for other users.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { findProgram } from '../../habitat/core/base/processes.ts';
import { architectureOf, provideBinary } from '../../habitat/machines/binary.ts';
import { temporaryFolder, writeFiles } from './folders.ts';

interface SshdOptions {
  /** Written under the home folder of the machine's user. */
  files?: Record<string, string>;
  /** Variables that each session there starts with. */
  env?: Record<string, string>;
  /** Stands in for the user's login shell. */
  shell?: string;
}

function find(program) {
  const path = findProgram(program, { PATH: `${process.env.PATH}:/usr/sbin:/sbin` });
  if (!path) throw new Error(`${program} is missing. Install openssh-server and openssh-client.`);
  return path;
}

/** Give Jeeves the `env` of the result, and add the machine as `vps`. */
export async function startSshd({ files = {}, env = {}, shell = '/bin/bash' }: SshdOptions = {}) {
  // In the test's own home, Go would start with an empty cache.
  await provideBinary(architectureOf(process.arch), process.env);
  const folder = temporaryFolder();
  const file = (name) => join(folder, name);
  // As nvm does, the profile sets its PATH only for a shell with a prompt.
  const home = temporaryFolder({
    '.profile': '. ~/.bashrc\n',
    '.bashrc': `case $- in *i*) ;; *) return ;; esac\nexport PATH="$HOME/bin:${process.env.PATH}"\n`,
    ...files,
  });
  function makeKey(name, passphrase = '', type = 'ed25519') {
    rmSync(file(name), { force: true });
    execFileSync('ssh-keygen', ['-q', '-t', type, '-N', passphrase, '-f', file(name)]);
  }
  makeKey('host_key');
  makeKey('id');
  copyFileSync(file('id.pub'), file('authorized_keys'));
  // Root's sshd confines itself to this folder, which only its service makes.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });

  // Each connection gets an sshd of its own, as from inetd, so the test holds the wire.
  const sessions = new Set<{ socket; sshd; ended }>();
  const counts = { connections: 0, bytes: 0 };
  let isCut = false;
  const server = createServer((socket) => {
    socket.on('error', () => {});
    if (isCut) return void socket.destroy();
    counts.connections++;
    const sshd = spawn(find('sshd'), ['-i', '-f', file('sshd_config'), '-E', file('sshd.log')]);
    // A scenario lets time pass only when no child process is at work.
    sshd.unref();
    const session = { socket, sshd, ended: once(sshd, 'exit') };
    sessions.add(session);
    void session.ended.then(() => sessions.delete(session));
    sshd.stdin.on('error', () => {});
    socket.pipe(sshd.stdin);
    sshd.stdout.pipe(socket);
    for (const side of [socket, sshd.stdout])
      side.on('data', (data) => (counts.bytes += data.length));
    socket.on('close', () => [sshd.stdin, sshd.stdout].forEach((pipe) => pipe.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();

  const variables = { HOME: home, SHELL: shell, ...env };
  writeFiles(folder, {
    sshd_config: `HostKey ${file('host_key')}
      AuthorizedKeysFile ${file('authorized_keys')}
      StrictModes no
      UsePAM no
      PermitUserRC no
      PasswordAuthentication no
      KbdInteractiveAuthentication no
      SetEnv ${Object.entries(variables)
        .map(([name, value]) => `"${name}=${value}"`)
        .join(' ')}
      ForceCommand cd && exec ${shell} -c "$SSH_ORIGINAL_COMMAND"\n`,
    ssh_config: `Host *
        HostName 127.0.0.1
        Port ${port}
        IdentityFile ${file('id')}
        IdentityAgent none
        UserKnownHostsFile ${file('known_hosts')}\n`,
    // ssh finds its config by the user's entry in /etc/passwd, whatever HOME says.
    'bin/ssh': `#!/bin/sh\nexec ${find('ssh')} -F ${file('ssh_config')} "$@"\n`,
  });
  chmodSync(file('bin/ssh'), 0o755);

  async function cut() {
    isCut = true;
    for (const { socket } of sessions) socket.destroy();
    await Promise.all([...sessions].map(({ ended }) => ended));
  }
  onTestFinished(() => cut().then(() => void server.close()));

  return {
    home,
    port,
    user: userInfo().username,
    env: { PATH: `${file('bin')}:${process.env.PATH}` },
    /** The client's `id`, `ssh_config` and `known_hosts`, and the server's `host_key` and `sshd.log`. */
    file,
    /** Replaces `host_key` or `id`. */
    makeKey,
    counts,
    fingerprint: () =>
      execFileSync('ssh-keygen', ['-lf', file('host_key.pub')], { encoding: 'utf8' }).split(' ')[1],
    /** As if the owner had connected before. */
    knowHostKey() {
      const key = readFileSync(file('host_key.pub'), 'utf8');
      writeFiles(folder, { known_hosts: `[127.0.0.1]:${port} ${key}` });
    },
    /** Closes every connection, and each new one until `restore`. */
    cut,
    stopListening: () => void server.close(),
    restore: () => void (isCut = false),
    /** The open connections carry nothing more, and neither end is told. */
    goSilent() {
      for (const { socket, sshd } of sessions) {
        socket.unpipe(sshd.stdin);
        sshd.stdout.unpipe(socket);
      }
    },
  };
}
