// A round of a task has two messages: one that follows the work, and one for its result. The result
// is a message of its own because an edit makes no phone ring.
import { codeBlock, escapeMarkdown, inlineCode } from '../../base/markdown.ts';
import type { Button, Reply } from '../../base/reply.ts';
import { clip, plural } from '../../base/text.ts';
import { shortCommit } from '../checkout.ts';
import { firstFew, oneLine } from '../wording.ts';
import { cautionsOf } from './cautions.ts';
import type { Change, Task, TaskState, TestRun } from './tasks.ts';

const STATES: Record<TaskState, string> = {
  working: 'working',
  ready: 'ready for review',
  unchanged: 'nothing changed',
  failed: 'failed',
  cancelled: 'cancelled',
  pushing: 'pushing…',
  pushed: 'pushed',
  discarded: 'discarded',
};

/** The task as it stands, named so that it replaces the message that showed it before. */
export function taskCard(task: Task): Reply {
  const card = task.state === 'working' ? progressName(task) : `fix-${task.id}-${task.round}`;
  return { ...describeTask(task), card, onReply: `/revise ${task.id}` };
}

/** What the message that followed the work says once the round is over. */
export function closedProgressCard(task: Task): Reply {
  const text = `${titleOf(task)}: see below.`;
  return { text, card: progressName(task), onReply: `/revise ${task.id}` };
}

/** A round's result once the next has begun: the same facts, with nothing left to tap. */
export function supersededCard(task: Task): Reply {
  const text = [`${titleOf(task)}: revised below`, ...proofLines(task)].join('\n');
  return { ...taskCard(task), text, buttons: [] };
}

function progressName({ id, round }: Task): string {
  return `fix-${id}-${round}-progress`;
}

export function titleOf({ id, projectId }: Task): string {
  return `**Fix ${id}** for ${escapeMarkdown(projectId)}`;
}

export function stateOf({ state, after, change, aftermath }: Task): string {
  if (state === 'pushed' && aftermath === 'stopped') return 'live, and the error stopped';
  const stillFails = after && after.commit === change?.commit && after.exitCode !== 0;
  return state === 'ready' && stillFails ? 'the tests fail' : STATES[state];
}

function describeTask(task: Task): Reply {
  const { id, state, goal, revision, stage, problem, account, round } = task;
  const heading = [`🔧 ${titleOf(task)}: ${stateOf(task)}`, oneLine(goal)];
  if (revision) heading.push(`Revision: ${oneLine(revision)}`);

  if (state === 'discarded') return { text: heading.join('\n'), buttons: [] };
  if (state === 'working') {
    const text = [...heading, `_${stage ?? 'Starting'}…_`].join('\n');
    return { text, buttons: [[{ label: 'Cancel', command: `/cancel ${id}` }]] };
  }

  const sections = [
    heading,
    problem ? [`⚠️ ${problem}`] : [],
    [...proofLines(task), ...(task.checks ?? [])],
    failingOutput(task),
    task.change ? changeLines(task.change) : [],
    cautionsOf(task),
    account?.round === round ? accountLines(account.text) : [],
    [...pushLines(task), `_Reply to this message to ${task.change ? 'revise it' : 'try again'}._`],
  ];
  const text = sections.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');
  return { text, buttons: buttonsOf(task) };
}

/** The exit codes, which Jeeves took itself. */
export function proofLines({ before, after, change }: Task): string[] {
  if (!change) return [];
  if (!before) return ['⚠️ Not tested: the project has no `test` command.'];

  const result = ({ exitCode, timedOut }: TestRun): string =>
    timedOut ? '❌ timed out' : `${exitCode === 0 ? '✅' : '❌'} exit ${exitCode}`;
  return [
    `Tests: ${inlineCode(clip(before.command, 100))}`,
    `Before: ${result(before)}`,
    `After: ${after?.commit === change.commit ? result(after) : '⚠️ not run'}`,
  ];
}

function accountLines(text: string): string[] {
  const lines = clip(text.trim(), 500)
    .split(/\s*\n\s*/)
    .slice(0, 8);
  return ['The model says:', ...lines.map((line) => `> ${escapeMarkdown(line)}`)];
}

function failingOutput({ after, change }: Task): string[] {
  if (!after?.output || after.exitCode === 0 || after.commit !== change?.commit) return [];
  const lastLines = after.output.split('\n').slice(-6);
  return [codeBlock(lastLines.map((line) => clip(line, 100)).join('\n'))];
}

function changeLines({ commit, files }: Change): string[] {
  const total = (key: 'added' | 'removed'): number =>
    files.reduce((sum, file) => sum + file[key], 0);
  const stat = `${plural(files.length, 'file')}, +${total('added')} −${total('removed')}`;
  return [
    `Commit ${inlineCode(shortCommit(commit))}: ${stat}`,
    ...firstFew(
      files.map((one) => `- ${inlineCode(clip(one.path, 80))} +${one.added} −${one.removed}`),
    ),
  ];
}

export function pushLines({ state, branch, change, push }: Task): string[] {
  if (!change) return [];
  const name = inlineCode(branch);
  const link = push?.pullRequest ? [`Pull request: ${escapeMarkdown(push.pullRequest)}`] : [];
  if (state === 'pushed') return [`It is on the branch ${name}.`, ...link];
  return [`Push sends it to the ${push ? '' : 'new '}branch ${name}.`, ...link];
}

function buttonsOf({ id, state, change, before, after, problem, push }: Task): Button[][] {
  const discard = { label: 'Discard', command: `/discard ${id}` };
  if (!change) return [[{ label: 'Try again', command: `/revise ${id} Try again.` }, discard]];

  const diff = { label: 'Diff', command: `/diff ${id}` };
  const forCommit = (label: string, name: string): Button => ({
    label,
    command: `/${name} ${id} ${change.commit.slice(0, 12)}`,
  });
  if (state === 'pushing') return [[diff, { label: 'Cancel', command: `/cancel ${id}` }]];
  if (state === 'pushed') {
    return [problem && !push?.pullRequest ? [diff, forCommit('Pull request', 'push')] : [diff]];
  }

  const isUnproven = before && (after?.commit !== change.commit || after.exitCode !== 0);
  return [
    [diff, forCommit('Push', 'push'), discard],
    ...(isUnproven ? [[forCommit('Run tests', 'prove')]] : []),
  ];
}
