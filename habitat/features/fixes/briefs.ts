// The words around a fix: what its model is told, and what its commit says.
import { mayRead, type TurnScope } from '../../core/agent/tool.ts';
import { codeBlock, inlineCode } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { clip } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Incident } from '../incidents/index.ts';
import { timelineAround } from '../timeline/index.ts';
import type { FixContext } from './context.ts';
import type { Account, Task, TestRun } from './task.ts';

const LONGEST_SUBJECT = 72;
const TRAILER = /\n\nJeeves-Task: \d+$/gm;

export function fixPrompt({ name, commands }: Project): string {
  const command = commands?.test ? inlineCode(commands.test) : 'none';
  return loadPrompt('fix', { project: name, command });
}

/** What a round starts from. Failing CI checks are added to it, as to any question about a project. */
export async function openingMessage(
  context: FixContext,
  task: Task,
  scope: TurnScope,
): Promise<string> {
  const { id, goal, revision, incidentId, before, after, change, push, account } = task;
  const request = revision ? [loadPrompt('fix-revise', { revision })] : [];
  if (account) {
    const run = describeRun('on your last commit', after);
    const mending = change?.obstacles.length ? [mendingMessage(change.obstacles)] : [];
    const folding = change && change.commit !== push?.commit ? [loadPrompt('fix-fold')] : [];
    return [...request, ...describeVerdict(task), ...run, ...mending, ...folding].join('\n\n');
  }

  // An incident's title was written by a log, so it reaches the model only inside the fence.
  const incident = incidentId && context.incidents.get(incidentId);
  const wanted = incident ? await incidentBrief(context, task, incident, scope) : goal;
  const run = describeRun('before any change', before);
  return [loadPrompt('fix-start', { id, wanted }), ...request, ...run].join('\n\n');
}

async function incidentBrief(
  context: FixContext,
  task: Task,
  incident: Incident,
  scope: TurnScope,
): Promise<string> {
  // An answer draws on the history of its chat, and is as private as that is.
  const diagnosis = mayRead(scope, incident.details.diagnosedIn) && incident.details.diagnosis;
  const project = context.projects.get(task.projectId);
  return [
    loadPrompt('fix-incident', { evidence: context.incidents.evidenceOf(incident) }),
    ...(diagnosis ? [loadPrompt('fix-diagnosis', { diagnosis: codeBlock(diagnosis) })] : []),
    await timelineAround(context, project, incident.startedAt, scope),
  ].join('\n\n');
}

/** `evidence` is the text of the failures behind the verdict. */
export function retryMessage(task: Task, evidence: string): string {
  const failures = evidence
    ? [loadPrompt('fix-failures', { failures: codeBlock(evidence) })]
    : describeRun('on your commit', task.after);
  return [...describeVerdict(task), ...failures, loadPrompt('fix-retry')].join('\n\n');
}

/** It names tests, which anyone may have written, so it is fenced. */
function describeVerdict({ verdict }: Task): string[] {
  if (!verdict) return [];
  const why = codeBlock([verdict.why, ...verdict.notes].join('\n'));
  return [loadPrompt('fix-verdict', { result: verdict.result, why })];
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
export function commitMessage(id: number, account: Account): string {
  const text = account.finished ? account.text : '';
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
