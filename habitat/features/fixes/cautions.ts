// What a fix touches besides its code, which the owner should look at whatever the verdict.
import { inlineCode } from '../../core/base/markdown.ts';
import { clip } from '../../core/base/text.ts';
import type { ChangedFile } from '../../git/repository.ts';
import { filesRunBy, isDependencyList, isRunnerPath, isTestPath } from './judge/roles.ts';
import type { TaskWithCommit } from './task.ts';

const WORKFLOW =
  /^(\.(github|gitea|forgejo)\/(workflows|actions)|\.circleci|\.buildkite|\.woodpecker|\.ci)\/|(^|\/)(\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml$|(^|\/)Jenkinsfile$/;

const MANIFESTS = new Set(
  `package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock .npmrc
  deno.json pyproject.toml setup.py setup.cfg pipfile pipfile.lock poetry.lock uv.lock go.mod go.sum
  cargo.toml cargo.lock gemfile gemfile.lock rakefile composer.json composer.lock pom.xml
  build.gradle build.gradle.kts mix.exs pubspec.yaml package.swift makefile justfile cmakelists.txt
  dockerfile .gitmodules`.split(/\s+/),
);
const MANIFEST_NAME = /^requirements.*\.txt$|\.(csproj|gemspec)$/;

type Role = 'CI workflow' | 'Manifest' | 'Test';

export function roleOf(
  { path, status, added, removed }: ChangedFile,
  testCommand = '',
): Role | undefined {
  const name = path.toLowerCase().split('/').at(-1) ?? '';
  if (WORKFLOW.test(path)) return 'CI workflow';
  if (MANIFESTS.has(name) || MANIFEST_NAME.test(name)) return 'Manifest';
  if (isRunnerPath(path)) return 'Test';

  // More tests are welcome. One that was altered may have been bent to pass.
  const isPureAddition = status === 'added' || (added > 0 && removed === 0);
  const isTest = isTestPath(path) || filesRunBy(testCommand).includes(path);
  return isTest && !isPureAddition ? 'Test' : undefined;
}

/** Markdown lines on what the owner should look at before a push. */
export function cautionsOf({ change, before, after, verdict, account }: TaskWithCommit): string[] {
  const groups = Map.groupBy(change.files, (file) => {
    const role = roleOf(file, before?.command);
    return role && `${role} ${file.status}`;
  });
  const cautions = [...groups].flatMap(([label, files]) => {
    const names = files.slice(0, 3).map(({ path }) => inlineCode(clip(path, 80)));
    const more = files.length > names.length ? ` and ${files.length - names.length} more` : '';
    return label ? `${label}: ${names.join(', ')}${more}` : [];
  });

  if (!verdict && before?.exitCode === 0 && after?.exitCode === 0) {
    cautions.push('The tests passed before too, so they do not show that the fault is gone.');
  }
  if (verdict && after && change.files.some(({ path }) => isDependencyList(path))) {
    cautions.push('The tests ran with the dependencies that you had before the fix.');
  }
  if (account && !account.finished) cautions.push('The model did not finish.');
  return cautions.map((caution) => `⚠️ ${caution}`);
}
