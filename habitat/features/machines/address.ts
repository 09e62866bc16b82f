// Reads a machine's address in the forms that people type or paste, and makes a name from it.
import { isIP } from 'node:net';
import { JeevesError } from '../../core/base/errors.ts';
import { clip } from '../../core/base/text.ts';
import { plainForm, unquoted, withoutEndPunctuation } from '../../core/base/typing.ts';
import { DESTINATION, type SshAddress } from '../../machines/settings.ts';

export const WITH_PASSWORD = /[^\s:@/]:(?!\/\/)[^\s@]{1,256}@/;
export const NO_PASSWORD =
  'That holds a password, so I did not keep it. Jeeves logs in with a key: run `ssh-copy-id ' +
  'user@host` where it runs, and give the address alone.';

const LONGEST = 400;
const PORT_FLAG = /(?:^|\s)(?:-p\s*|--port[=\s]+)(\d+|\S+)(?=\s|$)/i;
/** A colon starts a port only where it cannot be part of an IPv6 address. */
const PARTS = /^(?:ssh:\/\/)?(.*@)?(?:\[([^\]]+)\](?::(\d+))?|([^:]+):(\d+)|(.+?))\/?$/i;

/** Takes `user@host`, with a port as ssh or a URL would give it, and then a name if there is one. */
export function parseAddress(typed: string): { address: SshAddress; name?: string } {
  if (typed.length > LONGEST) throw invalid(`An address has at most ${LONGEST} characters.`);
  if (WITH_PASSWORD.test(typed)) throw invalid(NO_PASSWORD);

  const line = withoutEndPunctuation(plainForm(typed).trim());
  const words = line.replace(PORT_FLAG, '').match(/\S+/g) ?? [];
  const [target = '', ...rest] = words
    .slice(words.length > 1 && words[0]?.toLowerCase() === 'ssh' ? 1 : 0)
    .map((word) => unquoted(word) ?? word);

  const flag = [target, ...rest].find((word) => word.startsWith('-'));
  if (flag) {
    throw invalid(
      `Only -p can be given here, and not ${clip(flag, 40)}. Put a key, a jump host or any other ` +
        'setting under a Host in your SSH config, and add that Host.',
    );
  }
  const [name, ...extra] =
    rest.length > 1 && rest[0]?.toLowerCase() === 'as' ? rest.slice(1) : rest;
  if (extra.length > 0) throw invalid('Give one address, and a name of one word if you like.');

  const [, user = '', inBrackets, bracketPort, host, hostPort, bare = ''] =
    PARTS.exec(target) ?? [];
  const ssh = user + (inBrackets ?? host ?? bare);
  if (!DESTINATION.test(ssh) || (bare.includes(':') && !isIP(bare))) {
    throw invalid(
      `"${clip(target, 80)}" is no address. Give user@host, or a Host of your SSH config.`,
    );
  }
  const port = PORT_FLAG.exec(line)?.[1] ?? bracketPort ?? hostPort;
  return { address: port === undefined ? { ssh } : { ssh, port: portFrom(port) }, name };
}

/** Names for a machine, the shortest first: `vps`, then `deploy-vps`, then its whole address. */
export function namesFor({ ssh, port }: SshAddress): string[] {
  const at = ssh.lastIndexOf('@');
  const [user, host] = [ssh.slice(0, Math.max(at, 0)), ssh.slice(at + 1)];
  const short = isIP(host) ? host : host.split('.')[0];
  return [[short], [user, short], [user, host, port]].map((parts) =>
    parts
      .filter(Boolean)
      .join('-')
      .toLowerCase()
      .replace(/[^\w.]+/g, '-')
      .replace(/^-/, ''),
  );
}

function portFrom(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 65_535) return Number(text);
  throw invalid(`"${clip(text, 20)}" is no port. Give a number from 1 to 65535.`);
}

function invalid(message: string): JeevesError {
  return new JeevesError('INVALID_INPUT', message);
}
