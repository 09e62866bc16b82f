// A fix's pull request. Diff shows the very draft that a push sends.
import { codeOf } from '../../core/base/errors.ts';
import { codeBlock } from '../../core/base/markdown.ts';
import { clip } from '../../core/base/text.ts';
import type { Services } from '../services.ts';
import { apiUrlOf, repositoryOf, type Repository } from '../github/repository.ts';
import { proofLines } from './card.ts';
import { cautionsOf } from './cautions.ts';
import { TaskCommits } from './commits.ts';
import { publishable } from './publishable.ts';
import { Remote } from './remote.ts';
import type { Task } from './tasks.ts';

const ORIGIN = 'A model wrote this change. Jeeves ran any tests itself, each in a fresh sandbox.';

interface Draft {
  repository: Repository;
  title: string;
  body: string;
}

/** It has the proof and the commits' own words. Undefined without a GitHub remote and a token. */
export async function draftPullRequest(
  { workspace, projects }: Services,
  task: Task,
  signal: AbortSignal,
): Promise<Draft | undefined> {
  const { base, change } = task;
  const project = projects.find(task.projectId);
  if (!project || !base || !change || !workspace.env('GITHUB_TOKEN')) return undefined;

  const commits = new TaskCommits(workspace, task, signal);
  const url = await new Remote(workspace, project, commits, signal).url().catch((error) => {
    if (codeOf(error) !== 'NO_GIT_REMOTE') throw error;
  });
  const repository = url && repositoryOf(url, apiUrlOf(workspace));
  if (!repository) return undefined;

  const clean = (text: string): string => publishable(text, workspace.masker);
  const messages = clean(await commits.messages(base.commit, change.commit));
  const proof = [...proofLines(task), ...cautionsOf(task)].map((line) => `- ${line}`).join('\n');
  return {
    repository,
    title: clip(messages.split('\n')[0] ?? '', 200),
    body: [codeBlock(clip(messages, 20_000)), clean(proof), ORIGIN].join('\n\n'),
  };
}

/** Returns its address, if the project has pull requests. */
export async function openPullRequest(
  services: Services,
  task: Task,
  signal: AbortSignal,
): Promise<string | undefined> {
  const draft = await draftPullRequest(services, task, signal);
  if (!draft) return undefined;

  const { repository, title, body } = draft;
  const base = task.change?.target ?? task.base?.branch;
  const { GitHub } = await import('../github/client.ts');
  return new GitHub(services).openPullRequest(repository, { head: task.branch, base, title, body });
}
