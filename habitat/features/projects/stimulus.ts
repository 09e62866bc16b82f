// A sub-agent's prompt. It holds only what is in the project's files and its config entry, so it
// stays the same, byte for byte, until one of those changes.
import type { FileSource } from '../../core/base/file-source.ts';
import { codeBlock } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { clip } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import { Stimulus } from '../../core/workspace/stimulus.ts';
import { hideCredentials } from '../../git/url.ts';
import { namesIn, readJson, readStart } from '../../machines/optional-files.ts';

const SUB_AGENT_STEPS = 30;
const GUIDE_CHARACTERS = 12_000;
const README_CHARACTERS = 6000;
const DETAIL_CHARACTERS = 3000;

export async function buildProjectStimulus(
  project: Project,
  source: FileSource,
): Promise<Stimulus> {
  const [claude, agents, readme, manifest, settings, commands] = await Promise.all([
    readStart(source, 'CLAUDE.md', GUIDE_CHARACTERS),
    readStart(source, 'AGENTS.md', GUIDE_CHARACTERS),
    readReadme(source),
    readJson(source, 'package.json'),
    readJson(source, '.claude/settings.json'),
    namesIn(source, '.claude/commands'),
  ]);

  // The `env` block of the settings is left out, because people keep keys there.
  const { env: _env, ...openSettings } = settings ?? {};
  const commandNames = commands.flatMap((name) => /^(.+)\.md$/.exec(name)?.[1] ?? []);

  return new Stimulus({
    role: loadPrompt('project-role', { name: project.name }),
    objective: loadPrompt('project-objective', { name: project.name }),
    instructions: loadPrompt('project-agent', { id: project.id })
      .split(/^- /m)
      .flatMap((item) => item.replace(/\s+/g, ' ').trim() || []),
    sections: [
      section('Project', describeEntry(project, source)),
      quoted('CLAUDE.md', claude),
      // One is often a link to the other.
      quoted('AGENTS.md', agents === claude ? undefined : agents),
      quoted('README', readme),
      quoted('package.json', manifest && describeManifest(manifest)),
      quoted(
        '.claude/settings.json',
        settings && clip(JSON.stringify(openSettings), DETAIL_CHARACTERS),
      ),
      section('Claude commands', clip(commandNames.join(', '), DETAIL_CHARACTERS)),
    ].filter(Boolean),
    maxToolSteps: SUB_AGENT_STEPS,
  });
}

function section(title: string, body: string): string {
  return body && `## ${title}\n\n${body}`;
}

function quoted(file: string, text: string | undefined): string {
  return text ? section(file, codeBlock(text)) : '';
}

function describeEntry(project: Project, source: FileSource): string {
  const { projectPath, gitRemote, statusFile, commands = {}, logPatterns = [] } = project;
  const list = (title: string, items: string[]): string =>
    items.length > 0 ? [`${title}:`, ...items.map((item) => `- ${item}`)].join('\n') : '';

  return [
    `Path: ${projectPath}${source.hasLink ? ' (on another machine)' : ''}`,
    gitRemote && `Git remote: ${hideCredentials(gitRemote)}`,
    statusFile && `Status file: ${statusFile}`,
    list(
      'Commands',
      Object.entries(commands).map(([name, command]) => `${name}: ${command}`),
    ),
    list(
      'Log patterns',
      logPatterns.map(({ pattern, format }) => `${pattern} (${format})`),
    ),
  ]
    .filter(Boolean)
    .join('\n');
}

function describeManifest(manifest: Record<string, unknown>): string {
  const keysOf = (value: unknown): string[] | undefined =>
    typeof value === 'object' && value !== null ? Object.keys(value) : undefined;
  const summary = {
    name: manifest.name,
    description: manifest.description,
    scripts: manifest.scripts,
    dependencies: keysOf(manifest.dependencies),
    devDependencies: keysOf(manifest.devDependencies),
  };
  return clip(JSON.stringify(summary), DETAIL_CHARACTERS);
}

async function readReadme(source: FileSource): Promise<string | undefined> {
  const names = (await namesIn(source, '.')).filter((name) =>
    /^readme(\.(md|rst|txt))?$/i.test(name),
  );
  const name = names.find((candidate) => /\.md$/i.test(candidate)) ?? names[0];
  return name && readStart(source, name, README_CHARACTERS);
}
