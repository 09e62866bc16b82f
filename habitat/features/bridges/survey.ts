import { posix } from 'node:path';
import { codeBlock } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { clip } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import { MANIFEST } from '../../sandbox/provisioning.ts';
import { planSetup } from '../../sandbox/setup/plan.ts';
import { filesOfCommit } from '../../sandbox/setup/project-files.ts';
import type { Services } from '../services.ts';

const MOST_FILES_NAMED = 80;
const MOST_MANIFESTS = 8;
const MANIFEST_CHARACTERS = 3000;
const DEEPEST_MANIFEST = 3;

/** What code can tell about the needs of the owner's commit, as Markdown for a model. */
export async function surveyProject(
  { sandboxes, workspace }: Pick<Services, 'sandboxes' | 'workspace'>,
  project: Project,
  { base, testCommand, failure }: { base: string; testCommand?: string; failure?: string },
  signal: AbortSignal,
): Promise<string> {
  const mirror = sandboxes.mirrorOf(project);
  const { commit } = await mirror.sourceOf(base, { signal });
  const tree = await mirror.listTree(commit, { signal });
  const files = tree
    .filter(({ path, isSubmodule }) => !isSubmodule && depthOf(path) <= DEEPEST_MANIFEST)
    .sort((a, b) => depthOf(a.path) - depthOf(b.path));

  const plan = await planSetup(await filesOfCommit(mirror, base, { signal }), testCommand);

  const manifests = [];
  const found = files.filter(({ path }) => MANIFEST.test(posix.basename(path)));
  for (const file of found.slice(0, MOST_MANIFESTS)) {
    const text = workspace.masker.text(await mirror.readFiles([file], { signal })).trim();
    manifests.push(`### ${file.path}\n${codeBlock(clip(text, MANIFEST_CHARACTERS))}`);
  }

  const { bridgeProvisioning: saved, commands } = project;
  const names = files.slice(0, MOST_FILES_NAMED).map(({ path }) => path);
  return loadPrompt('bridge-survey', {
    project: project.id,
    shown: names.length,
    total: tree.length,
    files: names.join('\n'),
    plan: JSON.stringify(plan.provisioning),
    failure: failure ? codeBlock(workspace.masker.output(failure)) : 'Nothing was tried.',
    manifests: manifests.join('\n\n') || 'None.',
    commands: JSON.stringify({ ...commands, test: testCommand }),
    saved: saved ? JSON.stringify(saved) : 'Nothing.',
  });
}

function depthOf(path: string): number {
  return path.split('/').length;
}
