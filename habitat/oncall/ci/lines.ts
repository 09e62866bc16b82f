// How checks read in a chat. Their names and advice come from a repository, so all of it is escaped.
import { plural } from '../../base/text.ts';
import { firstFew, oneLine } from '../wording.ts';
import type { CheckRecord } from './records.ts';
import type { Standing } from './verdict.ts';

type Check = Pick<CheckRecord, 'checkName' | 'status' | 'nextAction' | 'url'>;

const SAFE_URL = /^https?:\/\/[^\s()<>]+$/;

export function checkLine({ checkName, status, url }: Check): string {
  const name = oneLine(checkName, 80);
  return `- ${url && SAFE_URL.test(url) ? `[${name}](${url})` : name}: ${oneLine(status)}`;
}

/** Each check, with what to do about it. */
export function blockerLines(checks: Check[], limit = 5): string[] {
  const withAction = (check: Check): string =>
    checkLine(check) + (check.nextAction ? `\n  Next: ${oneLine(check.nextAction, 300)}` : '');
  return firstFew(checks.map(withAction), limit);
}

/** A commit's checks for a card, under a label such as "CI". Nothing when none has reported. */
export function standingLines(label: string, standing: Standing): string[] {
  const { blockers, warnings, pending, passed } = standing;
  if (blockers.length > 0) return [`⛔ ${label}: blocked`, ...blockerLines(blockers)];
  if (pending.length > 0) return [`⏳ ${label}: ${plural(pending.length, 'check')} running`];
  if (warnings.length > 0) {
    return [`⚠️ ${label}: ${plural(warnings.length, 'warning')}`, ...blockerLines(warnings, 3)];
  }
  return passed.length > 0 ? [`✅ ${label}: ${plural(passed.length, 'check')} passed`] : [];
}
