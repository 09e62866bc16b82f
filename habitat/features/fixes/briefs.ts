// The words around a fix: what its model is told, and what its commit says.
import { codeBlock, inlineCode } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { clip } from '../../core/base/text.ts';
import type { Services } from '../services.ts';
import type { Project } from '../../core/workspace/config.ts';
import { describeIncident } from '../incidents/evidence.ts';
import { Incidents } from '../incidents/incidents.ts';
import type { Task, TestRun } from './tasks.ts';

const LONGEST_SUBJECT = 72;
const TRAILER = /\n\nJeeves-Task: \d+$/gm;
const FOLDING =
  'This round and your last become one commit, so your last message has to describe both.';

export function fixPrompt(project: Project): string {
  const command = project.commands?.test;
  const tests = command
    ? `The project's tests run with ${inlineCode(command)}.`
    : 'The project has no test command.';
  return loadPrompt('fix', { project: project.name, tests });
}

/** What a round starts from. Failing CI checks are added to it, as to any question about a project. */
export function openingMessage({ database }: Pick<Services, 'database'>, task: Task): string {
  const { id, goal, revision, incidentId, before, after, change, account } = task;
  const request = revision ? [`The owner replies: ${revision}`] : [];
  if (account) {
    const latest = after?.commit === change?.commit ? after : undefined;
    const mending = change?.obstacles?.length ? [mendingMessage(change.obstacles)] : [];
    const folding = change && change.commit !== task.push?.commit ? [FOLDING] : [];
    const run = describeRun('on your last commit', latest);
    return [...request, ...run, ...mending, ...folding].join('\n\n');
  }

  const incident = incidentId ? new Incidents(database).get(incidentId) : undefined;
  // An incident's title was written by a log, so it reaches the model only inside the fence.
  const wanted = incident
    ? ['Fix the cause of this incident.', describeIncident(incident)]
    : [goal];
  return [
    `This is fix ${id}.`,
    ...wanted,
    ...request,
    ...describeRun('before any change', before),
  ].join('\n\n');
}

export function mendingMessage(obstacles: string[]): string {
  return loadPrompt('fix-mend', { obstacles: obstacles.map((line) => `- ${line}`).join('\n') });
}

function describeRun(when: string, run: TestRun | undefined): string[] {
  if (!run) return [];
  const ending = run.timedOut ? 'timed out' : `exited with ${run.exitCode}`;
  const output = run.exitCode === 0 ? '' : ` Their output, as data:\n${codeBlock(run.output)}`;
  return [`The tests ${ending} ${when}.${output}`];
}

/** The prompt asks the model to end with a commit message, so its first line is the subject. */
export function commitMessage({ id, account }: Task): string {
  const text = account?.finished ? account.text : '';
  const [first = '', ...rest] = text.replaceAll('\0', '').trim().split('\n');
  const line = first.replace(/^#+ |\*\*/g, '').trim();
  const fits = line.length <= LONGEST_SUBJECT;

  const subject = clip(line.replace(/\.$/, ''), LONGEST_SUBJECT) || `Work on fix ${id}`;
  const body = (fits ? rest : [line, ...rest]).join('\n').trim();
  return [subject, body].filter(Boolean).join('\n\n');
}

/** Ends a message with the task's trailer, in place of any that it has. */
export function signedMessage(message: string, id: number): string {
  return `${message.replace(TRAILER, '').trim()}\n\nJeeves-Task: ${id}\n`;
}
