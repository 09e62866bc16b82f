// Every word that a push would publish: the answer to Diff, and the pull request that it shows.
import { codeOf, JeevesError } from '../../core/base/errors.ts';
import { codeBlock, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import { clip } from '../../core/base/text.ts';
import { shortCommit } from '../../git/checkout.ts';
import type { PullRequestDraft } from '../github/index.ts';
import { messageAbout, proofLines, stateOf, titleOf, verdictLines } from './card.ts';
import { cautionsOf } from './cautions.ts';
import { remoteOf, type OpenTask } from './context.ts';
import { maskPatch } from './patch.ts';
import { publishable } from './publishable.ts';
import type { Task } from './task.ts';

const LONGEST_INLINE = 3000;
const ORIGIN = 'A model wrote this change. Jeeves ran any tests itself, each in a fresh sandbox.';

/** The words above the diff are indented, so that `git apply` passes over them. */
export async function reviewOf(open: OpenTask<Task>): Promise<Reply> {
  const { commits, task, workspace } = open;
  if (!task.change || task.state === 'discarded') {
    throw new JeevesError('NO_COMMIT', `Fix ${task.id} has no commit to show (${stateOf(task)}).`);
  }

  const { id, base, change, push } = task;
  const { commit, onto, unpushed } = change;
  const draft = push?.pullRequest ? undefined : await draftPullRequest({ ...open, task });
  const quoted = (heading: string, text: string): string =>
    `${heading}:\n${text.replace(/^(?=.)/gm, '    ')}\n`;

  const parts = [quoted('Commit message', await commits.messages(onto, commit))];
  if (draft) parts.push(quoted('Pull request', `${draft.title}\n\n${draft.body}`));
  if (unpushed?.areNeeded) {
    const history = await commits.history(unpushed.since, base.commit);
    parts.push(`Your commits, which would go along:\n${history}\nThe fix:`);
  }
  parts.push(await commits.diff(onto, commit));

  const content = maskPatch(parts.join('\n'), workspace.masker);
  const text = `${titleOf(task)} at ${inlineCode(shortCommit(commit))}`;
  return content.length > LONGEST_INLINE
    ? { ...messageAbout(task, text), file: { name: `fix-${id}.diff`, content } }
    : messageAbout(task, `${text}\n${codeBlock(content, 'diff')}`);
}

/** The commit messages and the proof. Undefined without a GitHub remote and a token. */
export async function draftPullRequest(open: OpenTask): Promise<PullRequestDraft | undefined> {
  const { commits, github, projects, task, workspace } = open;
  const { base, change } = task;
  if (!github.token || !projects.find(task.projectId)) return undefined;

  const remote = remoteOf(open);
  const url = await remote.url().catch((error) => {
    if (codeOf(error) !== 'NO_GIT_REMOTE') throw error;
  });
  const repository = url && github.repositoryAt(url);
  if (!repository) return undefined;

  const clean = (text: string): string => publishable(text, workspace.masker);
  const messages = clean(await commits.messages(base.commit, change.commit));
  const facts = [
    ...(task.verdict ? verdictLines(task) : []),
    ...proofLines(task),
    ...cautionsOf(task),
  ];
  const verdict = task.verdict ? [`**Verdict: ${task.verdict.result}**`, ''] : [];
  const proof = [...verdict, ...facts.map((line) => `- ${line}`)].join('\n');
  return {
    repository,
    head: task.branch,
    base: change.target ?? base.branch,
    title: clip(messages.split('\n')[0] ?? '', 200),
    body: [codeBlock(clip(messages, 20_000)), clean(proof), ORIGIN].join('\n\n'),
  };
}
