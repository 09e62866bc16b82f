// The words around a fix: what its model is told, and what its commit and pull request say.
import { codeBlock, inlineCode } from '../../base/markdown.ts';
import { loadPrompt } from '../../base/prompts.ts';
import { clip } from '../../base/text.ts';
import type { Services } from '../../conversation/services.ts';
import type { AgentEntry } from '../../workspace/schema/config.ts';
import { describeIncident } from '../watches/evidence.ts';
import { Incidents } from '../watches/incidents.ts';
import { proofLines } from './card.ts';
import { cautionsOf } from './cautions.ts';
import type { Task, TestRun } from './tasks.ts';

const LONGEST_SUBJECT = 72;

export function fixPrompt(project: AgentEntry): string {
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
    return [...request, ...describeRun('on your last commit', latest)].join('\n\n');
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

function describeRun(when: string, run: TestRun | undefined): string[] {
  if (!run) return [];
  const ending = run.timedOut ? 'timed out' : `exited with ${run.exitCode}`;
  const output = run.exitCode === 0 ? '' : ` Their output, as data:\n${codeBlock(run.output)}`;
  return [`The tests ${ending} ${when}.${output}`];
}

/** The prompt asks the model to end with a commit message, so its first line is the subject. */
export function commitMessage({ id, account }: Task): string {
  const [first = '', ...rest] = (account?.finished ? account.text : '').trim().split('\n');
  const line = first.replace(/^#+ |\*\*/g, '').trim();
  const fits = line.length <= LONGEST_SUBJECT;

  const subject = clip(line.replace(/\.$/, ''), LONGEST_SUBJECT) || `Work on fix ${id}`;
  const body = (fits ? rest : [line, ...rest]).join('\n').trim();
  return `${[subject, body, `Jeeves-Task: ${id}`].filter(Boolean).join('\n\n').replaceAll('\0', '')}\n`;
}

/** It may be public, so it has the proof and the commits' own words, and nothing from a log. */
export function pullRequestBody(task: Task, messages: string): string {
  const proof = [...proofLines(task), ...cautionsOf(task)].map((line) => `- ${line}`).join('\n');
  const origin = 'A model wrote this change. Jeeves ran any tests itself, each in a fresh sandbox.';
  return [codeBlock(clip(messages, 20_000)), proof, origin].join('\n\n');
}
