import { join } from 'node:path';
import { codeBlock, escapeMarkdown, SECOND, writeFileAtomic } from '../../habitat/internal.ts';
import type { CheckResult, Status } from './results.ts';

export interface Report {
  version: string;
  node: string;
  platform: string;
  startedAt: string;
  durationMs: number;
  flags: { ciSafe: boolean; llm: boolean; live: boolean };
  summary: { passed: number; failed: number; unavailable: number };
  checks: CheckResult[];
}

const LABELS: Record<Status, string> = { pass: 'pass', fail: 'FAIL', unavailable: 'unavailable' };

export function summarise(checks: CheckResult[]): Report['summary'] {
  const count = (wanted: Status): number => checks.filter(({ status }) => status === wanted).length;
  return { passed: count('pass'), failed: count('fail'), unavailable: count('unavailable') };
}

export function summaryLine({ passed, failed, unavailable }: Report['summary']): string {
  return `${passed} passed, ${failed} failed, ${unavailable} unavailable`;
}

/** One suite for the terminal. Only what did not pass is explained. */
export function suiteLines(checks: CheckResult[]): string[] {
  const lines = checks.flatMap(({ name, status, detail = '', remedy, standIns }) => {
    const note = standIns.length > 0 ? ` (stand-in: ${standIns.join(', ')})` : '';
    const explanation = status === 'pass' ? [] : [...detail.split('\n'), `Remedy: ${remedy}`];
    return [`  ${LABELS[status]}  ${name}${note}`, ...explanation.map((line) => `        ${line}`)];
  });
  return [checks[0]?.suite ?? '', ...lines, ''];
}

export function writeReport(folder: string, report: Report): void {
  writeFileAtomic(join(folder, 'report.json'), `${JSON.stringify(report, null, 2)}\n`);
  writeFileAtomic(join(folder, 'report.md'), `${markdownOf(report).join('\n\n')}\n`);
}

function markdownOf(report: Report): string[] {
  const { version, node, platform, startedAt, durationMs, summary, checks } = report;
  const seconds = Math.round(durationMs / SECOND);
  const byStatus = Object.groupBy(checks, ({ status }) => status);
  const bySuite = Map.groupBy(checks, ({ suite }) => suite);

  return [
    '# Jeeves self-test',
    `Jeeves ${version} on Node ${node}, ${platform}. Started at ${startedAt}, and took ${seconds} s.`,
    ...explained('Failed', byStatus.fail),
    ...explained('Unavailable', byStatus.unavailable),
    '## Every check',
    ...[...bySuite].flatMap(([suite, own]) => [`### ${suite}`, tableOf(own)]),
    summaryLine(summary),
  ];
}

function explained(heading: string, checks: CheckResult[] = []): string[] {
  const sections = checks.flatMap(({ suite, name, detail = '', remedy }) => [
    `### ${suite}: ${escapeMarkdown(name)}`,
    codeBlock(detail),
    `Remedy: ${remedy}`,
  ]);
  return checks.length > 0 ? [`## ${heading}`, ...sections] : [];
}

function tableOf(checks: CheckResult[]): string {
  const rows = checks.map(({ status, name, standIns, detail = '' }) => {
    const seen = status === 'pass' ? detail.replaceAll('\n', ' ') : '';
    const cells = [LABELS[status], name, standIns.join(', '), seen];
    return `| ${cells.map(escapeMarkdown).join(' | ')} |`;
  });
  return ['| Result | Check | Stand-ins | Seen |', '|---|---|---|---|', ...rows].join('\n');
}
