import { formatDuration, type Clock } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { codeBlock, escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import { clip, formatBytes, plural } from '../../core/base/text.ts';
import { unquoted } from '../../core/base/typing.ts';
import type { Command } from '../../core/conversation/command.ts';
import { digestLogs, type DigestOptions, type Group, type Window } from './digest.ts';
import { gapsOf, type LogContext } from './newest.ts';
import { LONGEST_FILTER, MOST_LINES, tailLogs, type Tail } from './tail.ts';

const DEFAULT_LINES = 20;
const SHOWN_GROUPS = 10;
const LONGEST_TEMPLATE = 200;
const SUBJECTS = { error: 'error', warn: 'error or warning', all: 'line' };

export function createLogsCommand(logs: LogContext): Command {
  return {
    name: 'logs',
    usage: 'project [n] [filter]',
    description: "The last lines of a project's logs",
    effect: 'read',

    async run(context) {
      const { project, rest } = context.project();
      const { lines, text } = parseArguments(rest);
      // Capitals are awkward to type on a phone, so a filter without any ignores case.
      const filter = text ? { text, ignoreCase: text === text.toLowerCase() } : undefined;

      const visit = await tailLogs({ ...logs, project, signal: context.signal }, lines, filter);

      const sections = visit.results.map((tail) => describeTail(tail, text));
      return {
        text: [...sections, ...gapsOf(visit).map(escapeMarkdown)].join('\n\n'),
        buttons: [[{ label: 'Errors', command: `/errors ${project.id}` }]],
      };
    },
  };
}

function parseArguments(args: string): { lines: number; text: string } {
  const [, count, rest = args] = /^(-?\d+)(?:\s+|$)(.*)$/s.exec(args) ?? [];
  const lines = count ? Number(count) : DEFAULT_LINES;
  // Single quotes are part of what is looked for, as in KeyError: 'id'.
  const text = /^['‘]/.test(rest) ? rest : (unquoted(rest) ?? rest);

  if (lines < 1 || lines > MOST_LINES) {
    throw new JeevesError(
      'INVALID_INPUT',
      `Ask for 1 to ${plural(MOST_LINES, 'line')}. To look for a number, put it in quotes: "${count}".`,
    );
  }
  if (text.length > LONGEST_FILTER) {
    throw new JeevesError('INVALID_INPUT', `Keep the filter to ${LONGEST_FILTER} characters.`);
  }
  return { lines, text };
}

function describeTail({ file, lines, note }: Tail, filter: string): string {
  const title = `**${escapeMarkdown(file)}**`;
  const empty = filter ? `has no line with “${escapeMarkdown(filter)}”.` : 'is empty.';
  const body =
    lines.length > 0 ? `${title}\n${codeBlock(lines.join('\n'), 'log')}` : `${title} ${empty}`;
  return note ? `${body}\n${note}` : body;
}

export function createErrorsCommand(logs: LogContext, clock: Clock): Command {
  return {
    name: 'errors',
    usage: 'project [warn|all]',
    description: "A project's errors, grouped and counted",
    effect: 'read',

    async run(context) {
      const { project, rest } = context.project();
      const level = parseLevel(rest);
      const now = clock.now();

      const digest = await digestLogs(
        { ...logs, project, signal: context.signal },
        { level, limit: SHOWN_GROUPS, now },
      );
      const { groups, totalGroups, windows } = digest;
      const gaps = digest.gaps.map(escapeMarkdown);
      if (windows.length === 0) return gaps.join('\n\n');

      const kinds = (count: number): string => `${plural(count, 'kind')} of ${SUBJECTS[level]}`;
      const found = totalGroups > 0 ? kinds(totalGroups) : `no ${SUBJECTS[level]} found`;
      const hidden = totalGroups - groups.length;
      const sections = [
        `**${escapeMarkdown(project.id)}**: ${found}`,
        ...groups.map((group) => describeGroup(group, now, level !== 'error', windows.length > 1)),
        ...(hidden > 0 ? [`…and ${plural(hidden, 'rarer kind')}.`] : []),
        windows.map(describeWindow).join('\n'),
        ...gaps,
      ];

      const buttons = [{ label: 'Logs', command: `/logs ${project.id}` }];
      if (level === 'error') {
        buttons.push({ label: 'Warnings', command: `/errors ${project.id} warn` });
      }
      if (!project.watch) buttons.push({ label: 'Watch', command: `/watch ${project.id}` });
      return { text: sections.join('\n\n'), buttons: [buttons] };
    },
  };
}

function parseLevel(text: string): DigestOptions['level'] {
  if (/^(errors?)?$/i.test(text)) return 'error';
  if (/^warn(ings?)?$/i.test(text)) return 'warn';
  if (/^all$/i.test(text)) return 'all';
  throw new JeevesError('INVALID_INPUT', 'After the project, give warn, all or nothing.');
}

function describeGroup(group: Group, now: number, withLevel: boolean, withFile: boolean): string {
  const age = group.lastSeen ? now - Date.parse(group.lastSeen) : -1;
  const facts = [
    [`**${plural(group.count, '×', '×')}**`, group.trend].filter(Boolean).join(' '),
    withLevel && group.level !== 'none' && group.level,
    age >= 0 && `last ${formatDuration(age)} ago`,
    withFile && escapeMarkdown(group.file),
  ];
  // A template with no words says less than its sample.
  const text = /\p{L}/u.test(group.template) ? group.template : group.sample;
  return `${facts.filter(Boolean).join(' · ')}\n${showTemplate(text)}`;
}

/** A pattern as a person reads it, with an ellipsis for each value. */
export function showTemplate(template: string, longest = LONGEST_TEMPLATE): string {
  return inlineCode(clip(template.replaceAll('<*>', '…'), longest));
}

function describeWindow({ file, lines, bytes, wholeLog, from, to }: Window): string {
  const extent = wholeLog ? plural(lines, 'line') : `the last ${formatBytes(bytes)}`;
  const span = from && to ? `, over ${formatDuration(Date.parse(to) - Date.parse(from))}` : '';
  return `Read ${extent} of ${escapeMarkdown(file)}${span}.`;
}
