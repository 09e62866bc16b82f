// The words around a fix: what its model is told, and what its commit says.
import { codeBlock, inlineCode } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { clip } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import { describeIncident, type Incidents } from '../incidents/index.ts';
import type { Task, TestRun } from './task.ts';

const LONGEST_SUBJECT = 72;
const TRAILER = /\n\nJeeves-Task: \d+$/gm;

export function fixPrompt({ name, commands }: Project): string {
  const command = commands?.test ? inlineCode(commands.test) : 'none';
  return loadPrompt('fix', { project: name, command });
}

/** What a round starts from. Failing CI checks are added to it, as to any question about a project. */
export function openingMessage(incidents: Incidents, task: Task): string {
  const { id, goal, revision, incidentId, before, after, change, push, account } = task;
  const request = revision ? [loadPrompt('fix-revise', { revision })] : [];
  if (account) {
    const run = describeRun('on your last commit', after);
    const mending = change?.obstacles.length ? [mendingMessage(change.obstacles)] : [];
    const folding = change && change.commit !== push?.commit ? [loadPrompt('fix-fold')] : [];
    return [...request, ...run, ...mending, ...folding].join('\n\n');
  }

  // An incident's title was written by a log, so it reaches the model only inside the fence.
  const incident = incidentId && incidents.get(incidentId);
  const wanted = incident
    ? loadPrompt('fix-incident', { evidence: describeIncident(incident) })
    : goal;
  const run = describeRun('before any change', before);
  return [loadPrompt('fix-start', { id, wanted }), ...request, ...run].join('\n\n');
}

export function mendingMessage(obstacles: string[]): string {
  return loadPrompt('fix-mend', { obstacles: obstacles.map((line) => `- ${line}`).join('\n') });
}

function describeRun(when: string, run: TestRun | undefined): string[] {
  if (!run) return [];
  if (run.exitCode === 0 && !run.timedOut) return [loadPrompt('fix-tests-passed', { when })];
  const ending = run.timedOut ? 'timed out' : `exited with ${run.exitCode}`;
  return [loadPrompt('fix-tests-failed', { when, ending, output: codeBlock(run.output) })];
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
