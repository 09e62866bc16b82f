import { formatDuration, type Clock } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import { clip, formatBytes, plural } from '../../core/base/text.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { LogContext } from './context.ts';
import { digestLogs, type DigestOptions, type Group, type Window } from './digest.ts';
import { describeGaps } from './logs-command.ts';

const SHOWN_GROUPS = 10;
const LONGEST_TEMPLATE = 200;
const SUBJECTS = { error: 'error', warn: 'error or warning', all: 'line' };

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
      if (windows.length === 0) return describeGaps(digest).join('\n\n');

      const kinds = (count: number): string => `${plural(count, 'kind')} of ${SUBJECTS[level]}`;
      const found = totalGroups > 0 ? kinds(totalGroups) : `no ${SUBJECTS[level]} found`;
      const hidden = totalGroups - groups.length;
      const sections = [
        `**${escapeMarkdown(project.id)}**: ${found}`,
        ...groups.map((group) => describeGroup(group, now, level !== 'error', windows.length > 1)),
        ...(hidden > 0 ? [`…and ${plural(hidden, 'rarer kind')}.`] : []),
        windows.map(describeWindow).join('\n'),
        ...describeGaps(digest),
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
