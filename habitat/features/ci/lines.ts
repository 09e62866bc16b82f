// How checks read in a chat. Their names and advice come from a repository, so all of it is escaped.
import { plural } from '../../core/base/text.ts';
import { firstFew, oneLine } from '../../core/base/wording.ts';
import type { CheckRecord } from './records.ts';
import { stateOf, type Standing, type State } from './verdict.ts';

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
  const { blockers, warnings, pending, passed, unread } = standing;
  const lines: Record<State, string[]> = {
    blocked: [`⛔ ${label}: blocked`, ...blockerLines(blockers)],
    incomplete: [
      `⚠️ ${label}: no verdict, since not everything could be read`,
      ...firstFew(
        unread.map((reason) => `- ${oneLine(reason)}`),
        2,
      ),
    ],
    pending: [`⏳ ${label}: ${plural(pending.length, 'check')} running`],
    warnings: [`⚠️ ${label}: ${plural(warnings.length, 'warning')}`, ...blockerLines(warnings, 3)],
    passed: [`✅ ${label}: ${plural(passed.length, 'check')} passed`],
    'nothing-reported': [],
  };
  return lines[stateOf(standing)];
}
