// A fix's pull request. Diff shows the very draft that a push sends.
import { codeOf } from '../../core/base/errors.ts';
import { codeBlock } from '../../core/base/markdown.ts';
import { clip } from '../../core/base/text.ts';
import type { PullRequestDraft } from '../github/index.ts';
import { proofLines } from './card.ts';
import { cautionsOf } from './cautions.ts';
import { TaskCommits } from './commits.ts';
import { remoteOf, type FixContext } from './context.ts';
import { publishable } from './publishable.ts';
import type { TaskWithCommit } from './task.ts';

const ORIGIN = 'A model wrote this change. Jeeves ran any tests itself, each in a fresh sandbox.';

/** It has the proof and the commits' own words. Undefined without a GitHub remote and a token. */
export async function draftPullRequest(
  context: FixContext,
  task: TaskWithCommit,
  signal: AbortSignal,
): Promise<PullRequestDraft | undefined> {
  const { github, projects, workspace } = context;
  const { base, change } = task;
  const project = projects.find(task.projectId);
  if (!project || !github.token) return undefined;

  const commits = new TaskCommits(workspace, task, signal);
  const remote = remoteOf(context, project, commits, signal);
  const url = await remote.url().catch((error) => {
    if (codeOf(error) !== 'NO_GIT_REMOTE') throw error;
  });
  const repository = url && github.repositoryAt(url);
  if (!repository) return undefined;

  const clean = (text: string): string => publishable(text, workspace.masker);
  const messages = clean(await commits.messages(base.commit, change.commit));
  const proof = [...proofLines(task), ...cautionsOf(task)].map((line) => `- ${line}`).join('\n');
  return {
    repository,
    head: task.branch,
    base: change.target ?? base.branch,
    title: clip(messages.split('\n')[0] ?? '', 200),
    body: [codeBlock(clip(messages, 20_000)), clean(proof), ORIGIN].join('\n\n'),
  };
}
