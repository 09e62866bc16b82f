// How checks read in a chat. Their names and advice come from a repository, so all of it is escaped.
import { firstFew, oneLine } from '../../core/base/markdown.ts';
import { plural } from '../../core/base/text.ts';
import type { CheckRecord } from './records.ts';
import { stateOf, type Standing } from './verdict.ts';

export type Check = Pick<CheckRecord, 'checkName' | 'status' | 'nextAction' | 'url'>;

/** Where a commit's checks stand, in brief. A fix keeps this for its card. */
export type CheckSummary =
  | { state: 'blocked' | 'warnings'; count: number; checks: Check[] }
  | { state: 'pending' | 'passed'; count: number }
  | { state: 'incomplete'; unread: string[] };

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

export function toCheck({ checkName, status, nextAction, url }: Check): Check {
  return { checkName, status, nextAction, url };
}

/** Undefined when no check has reported. */
export function summarize(standing: Standing): CheckSummary | undefined {
  const state = stateOf(standing);
  if (state === 'nothing-reported') return undefined;
  if (state === 'incomplete') return { state, unread: standing.unread };
  if (state === 'pending' || state === 'passed') return { state, count: standing[state].length };

  const checks = state === 'blocked' ? standing.blockers : standing.warnings;
  return { state, count: checks.length, checks: checks.map(toCheck) };
}

/** A commit's checks for a card, under a label such as "CI". */
export function summaryLines(label: string, summary: CheckSummary | undefined): string[] {
  switch (summary?.state) {
    case 'blocked':
      return [`⛔ ${label}: blocked`, ...blockerLines(summary.checks)];
    case 'incomplete': {
      const heading = `⚠️ ${label}: no verdict, since not everything could be read`;
      const reasons = summary.unread.map((reason) => `- ${oneLine(reason)}`);
      return [heading, ...firstFew(reasons, 2)];
    }
    case 'pending':
      return [`⏳ ${label}: ${plural(summary.count, 'check')} running`];
    case 'warnings':
      return [
        `⚠️ ${label}: ${plural(summary.count, 'warning')}`,
        ...blockerLines(summary.checks, 3),
      ];
    case 'passed':
      return [`✅ ${label}: ${plural(summary.count, 'check')} passed`];
    case undefined:
      return [];
  }
}
