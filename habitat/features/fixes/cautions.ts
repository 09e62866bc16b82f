// Green tests prove little when the fix changed what judges it. The card then warns of it.
import { inlineCode } from '../../core/base/markdown.ts';
import { clip } from '../../core/base/text.ts';
import type { ChangedFile } from '../../git/repository.ts';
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

const TEST_SETUP =
  /^(conftest\.py|pytest\.ini|tox\.ini|phpunit\.xml.*|\.rspec|\.mocharc.*|(jest|vitest|playwright|cypress)\.(config|setup)\..*)$/;
const TEST_PATH =
  /(^|\/)(tests?|specs?|e2e|testdata|__tests__|__mocks__|__snapshots__)\/|(^|[/._-])(tests?|spec)[._-][^/]*$|[a-z]Tests?\.\w+$/;

type Role = 'CI workflow' | 'Manifest' | 'Test';

export function isTestPath(path: string): boolean {
  return TEST_PATH.test(path);
}

export function roleOf({ path, status }: ChangedFile, testCommand = ''): Role | undefined {
  const name = path.toLowerCase().split('/').at(-1) ?? '';
  if (WORKFLOW.test(path)) return 'CI workflow';
  if (MANIFESTS.has(name) || MANIFEST_NAME.test(name)) return 'Manifest';

  const isRunByCommand = testCommand
    .split(/[\s;&|'"]+/)
    .some((word) => word.replace(/^\.\//, '') === path);
  if (isRunByCommand || TEST_SETUP.test(name)) return 'Test';
  // A new test is welcome. An altered one may have been bent to pass.
  return status !== 'added' && isTestPath(path) ? 'Test' : undefined;
}

/** Markdown lines on what the owner should look at before a push. */
export function cautionsOf({ change, before, after, account, round }: TaskWithCommit): string[] {
  const groups = Map.groupBy(change.files, (file) => {
    const role = roleOf(file, before?.command);
    return role && `${role} ${file.status}`;
  });
  const cautions = [...groups].flatMap(([label, files]) => {
    const names = files.slice(0, 3).map(({ path }) => inlineCode(clip(path, 80)));
    const more = files.length > names.length ? ` and ${files.length - names.length} more` : '';
    return label ? `${label}: ${names.join(', ')}${more}` : [];
  });

  if (before?.exitCode === 0 && after?.exitCode === 0) {
    cautions.push('The tests passed before too, so they do not show that the fault is gone.');
  }
  if (account?.round === round && !account.finished) cautions.push('The model did not finish.');
  return cautions.map((caution) => `⚠️ ${caution}`);
}
