// Sends a task's commit from the host to its own branch. Git runs at most once for a tap: after a
// crash, the remote is asked what happened, and only another tap pushes again.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../../base/clock.ts';
import { JeevesError, messageOf } from '../../base/errors.ts';
import { inlineCode } from '../../base/markdown.ts';
import { clip } from '../../base/text.ts';
import type { Answer } from '../../conversation/command.ts';
import type { Services } from '../../conversation/services.ts';
import { hideCredentials, parseGitUrl } from '../../projects/git-url.ts';
import { runGit } from '../../projects/git.ts';
import type { AgentEntry } from '../../workspace/schema/config.ts';
import { shortCommit } from '../checkout.ts';
import { apiUrlOf, repositoryOf } from '../github/repository.ts';
import { oneLine } from '../wording.ts';
import { pullRequestBody } from './briefs.ts';
import { pushLines, titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import type { Task } from './tasks.ts';
import { Transitions, type WorkOrder } from './transitions.ts';

const TIMEOUT_MS = 10 * MINUTE;

type Git = (...args: string[]) => Promise<string>;

/** A failure is thrown, and reaches the job's `abandon`. */
export async function pushTask(
  services: Services,
  { id, key }: WorkOrder,
  signal: AbortSignal,
): Promise<Answer> {
  const { clock, projects, workspace } = services;
  const transitions = new Transitions(services);
  let task = transitions.tasks.get(id);
  if (task.state !== 'pushing' || task.request !== key || !task.change || !task.base) return;

  const project = projects.get(task.projectId);
  const commits = new TaskCommits(workspace, task, signal);
  const git = ownersGit(services, project, commits, signal);
  const url = await pushUrlOf(project, git);
  const { commit } = task.change;
  const base = task.base.commit;
  const ref = `refs/heads/${task.branch}`;

  const refs = (await git('ls-remote', '--', url, ref)).split('\n');
  const [there] = refs.find((line) => line.endsWith(`\t${ref}`))?.split('\t') ?? [];
  if (there !== commit) {
    if (task.pushStarted) {
      const message =
        'Jeeves was restarted during the push, and the remote does not have the commit. Tap Push again.';
      throw new JeevesError('PUSH_FAILED', message);
    }
    if (there && !(await commits.between(base, commit)).includes(there)) {
      const message = `The remote's ${task.branch} has other commits, and Jeeves never forces. Rename or delete that branch, and tap Push again.`;
      throw new JeevesError('PUSH_FAILED', message);
    }
    transitions.tasks.update(id, { pushStarted: true }, { flush: true });
    await git(
      'push',
      '--quiet',
      '--no-follow-tags',
      '--recurse-submodules=no',
      '--',
      url,
      `${commit}:${ref}`,
    );
  }
  const push = { ...task.push, commit, at: clock.now() };
  task = transitions.tasks.update(id, { push });

  let problem: string | undefined;
  try {
    push.pullRequest = await openPullRequest(
      services,
      task,
      url,
      await commits.messages(base, commit),
    );
  } catch (error) {
    signal.throwIfAborted();
    problem = `The branch is pushed, but no pull request was opened. ${oneLine(messageOf(error), 400)}`;
  }

  services.database.transaction(() => {
    task = transitions.show(id, { state: 'pushed', push, problem });
    const lines = [
      `✅ ${titleOf(task)}: pushed ${inlineCode(shortCommit(commit))}`,
      ...pushLines(task),
    ];
    if (problem) lines.push(`⚠️ ${problem}`);
    services.conversations.post(task.conversation, {
      text: lines.join('\n'),
      onReply: `/revise ${id}`,
    });
  });
}

/**
 * Git as it runs in the owner's checkout, so with that repository's keys and credential helpers. It
 * borrows the fix's objects, and writes nothing there.
 */
function ownersGit(
  { workspace }: Services,
  project: AgentEntry,
  commits: TaskCommits,
  signal: AbortSignal,
): Git {
  const objects = JSON.stringify(join(commits.repository, 'objects'));
  const env = { ...workspace.childEnv(), GIT_ALTERNATE_OBJECT_DIRECTORIES: objects };
  const hasCheckout = !project.remote && existsSync(project.projectPath);

  return (...args) =>
    runGit(hasCheckout ? args : ['--git-dir', commits.repository, ...args], {
      env,
      cwd: hasCheckout ? project.projectPath : commits.repository,
      signal,
      timeoutMs: TIMEOUT_MS,
      code: 'PUSH_FAILED',
    });
}

/** The checkout's `origin`, as it is spelled there, unless the project names another remote. */
async function pushUrlOf({ id, gitRemote }: AgentEntry, git: Git): Promise<string> {
  const setting = async (name: string): Promise<string> =>
    (await git('config', '--default', '', '--get', `remote.origin.${name}`)).trim();

  const origin = await setting('url');
  const isOrigin = !gitRemote || hideCredentials(origin) === hideCredentials(gitRemote);
  const url = isOrigin ? (await setting('pushurl')) || origin : gitRemote;
  if (!url) {
    const message = `${id} has no remote to push to. Set its gitRemote, or take the patch from Diff.`;
    throw new JeevesError('NO_GIT_REMOTE', message);
  }
  // Throws for what is no URL, such as a transport that runs a program.
  parseGitUrl(url);
  return url;
}

/** Undefined when the remote is not GitHub, or there is no token. */
async function openPullRequest(services: Services, task: Task, url: string, messages: string) {
  const { workspace } = services;
  const repository = repositoryOf(url, apiUrlOf(workspace));
  if (!repository || !workspace.env('GITHUB_TOKEN')) return undefined;

  const { GitHub } = await import('../github/client.ts');
  return new GitHub(services).openPullRequest(repository, {
    head: task.branch,
    base: task.base?.branch,
    title: clip(messages.split('\n')[0] ?? '', 200),
    body: workspace.masker.text(pullRequestBody(task, messages)),
  });
}
