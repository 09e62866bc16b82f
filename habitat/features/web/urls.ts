import { unescape } from 'node:querystring';
import type { StandingApprovals } from '../../core/agent/standing-approvals.ts';
import type { CallContext } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { clip, findUrls } from '../../core/base/text.ts';

const LONGEST_URL = 8192;

export function parseWebUrl(text: string, base?: URL): URL {
  const url = text.length <= LONGEST_URL ? URL.parse(text, base?.href) : null;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    const remedy = `Give a whole http:// or https:// URL of at most ${LONGEST_URL} characters.`;
    throw new JeevesError('INVALID_URL', `"${clip(text, 100)}" cannot be fetched. ${remedy}`);
  }
  if (url.username || url.password) {
    throw new JeevesError('INVALID_URL', 'The URL holds a user name or password. Leave them out.');
  }
  return url;
}

export function isOnAllowedHost(url: URL, approvals: StandingApprovals): boolean {
  return approvals.allowsHost(url.hostname) || approvals.allowsHost(url.host);
}

/**
 * The owner is not shown a URL that the model composed for an allowed host. An open redirect there
 * could carry it to any host, so it is followed only to where the model may go without asking.
 */
export function redirectCheck(
  approvals: StandingApprovals,
  call: CallContext,
  url: string,
): ((target: URL) => void) | undefined {
  const unseen = !call.byOwner && !call.knowsUrl(url) && isOnAllowedHost(new URL(url), approvals);
  if (!unseen) return undefined;

  return (target) => {
    if (isOnAllowedHost(target, approvals) || call.knowsUrl(target.href)) return;
    throw new JeevesError(
      'REDIRECT_NOT_ALLOWED',
      `It redirects to another host. Fetch ${target.href} itself, and the owner will be asked.`,
    );
  };
}

/**
 * The URLs that a web result vouches for, one a line. Search pages and error pages repeat what they
 * were asked, so a URL that stands in the model's `ownWords` is left out.
 */
export function vouchedUrls(text: string, ownWords: string): string {
  const said = plain(ownWords);
  const isEcho = (found: string): boolean => {
    const url = URL.parse(found);
    const place = url ? url.host + url.pathname : found;
    return said.includes(plain(place).replace(/[^\p{L}\p{N}]+$/u, ''));
  };

  return findUrls(text.replaceAll('&amp;', '&'))
    .filter((found) => !isEcho(found))
    .join('\n');
}

/** Undoes what a server may undo before it repeats a text: case, and two rounds of escapes. */
function plain(text: string): string {
  return unescape(unescape(text)).toLowerCase();
}
