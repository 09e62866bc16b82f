// Works out what a project's sandbox needs. Code reads the manifests, a model proposes, the owner
// approves, and a provisioning is saved only once it is built and the project's tests run on it.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { defineTool, type ApprovalRequest, type CallContext } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { readTextFile, writeFileAtomic } from '../../core/base/files.ts';
import { keyOf } from '../../core/base/hash.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import type { Project } from '../../core/workspace/config.ts';
import { sandboxesFolder, type Waiting } from '../../sandbox/context.ts';
import {
  aptPackagesOf,
  provisioningSchema,
  type Provisioning,
} from '../../sandbox/provisioning.ts';
import { filesOfCommit } from '../../sandbox/setup/project-files.ts';
import { findTestCommands } from '../../sandbox/setup/test-commands.ts';
import { tryProvisioning } from '../../sandbox/setup/trial.ts';
import type { Services } from '../services.ts';
import { surveyProject } from './survey.ts';

/** The first proposal, and two repairs. */
const MOST_BUILDS = 3;
const MOST_STEPS = 20;
const READ_TOOLS = ['read_file', 'list_directory', 'ripgrep'];

export type DiagnosisContext = Pick<
  Services,
  'agents' | 'clock' | 'projects' | 'sandboxes' | 'workspace'
>;

const proposalSchema = provisioningSchema.omit({ analyzedAt: true }).extend({
  checks: z.array(z.string().min(1)).max(10).optional().describe('Commands that must exit with 0'),
});

/** This is kept on disk, because the diagnosis runs again from its start after each approval. */
interface Progress {
  builds: string[];
  saved?: Provisioning;
}

/** A set-up by code that has failed on this commit of the owner's. */
interface Failed {
  base: string;
  failure: string;
}

interface Diagnosis {
  agentId: string;
  saved: boolean;
  builds: number;
  provisioning?: Provisioning;
  summary: string;
}

export async function diagnose(
  context: DiagnosisContext,
  project: Project,
  call: Pick<CallContext, 'key' | 'byOwner' | 'signal' | 'nested'> & Waiting,
  failed?: Failed,
): Promise<Diagnosis> {
  const { agents, clock, projects, sandboxes, workspace } = context;
  const runtime = (await sandboxes.runtime()).name;
  const run = keyOf(call.key);
  const path = join(sandboxesFolder(workspace), project.id, `diagnosis-${run}.json`);
  // Without a commit to build from, there is no point in asking a model.
  const mirror = sandboxes.mirrorOf(project);
  const base = failed?.base ?? (await mirror.update(call));
  const files = await filesOfCommit(mirror, base, call);
  const testCommand = project.commands?.test ?? (await findTestCommands(files))[0];
  /** The latest proposal, whether or not it was approved. */
  let proposed: Provisioning | undefined;

  const provision = defineTool({
    name: 'provision',
    description: 'Once the owner approves: build a sandbox, try it, and save it if the tests run.',
    input: proposalSchema,
    audience: 'project',
    repeatable: true,
    activity: () => `Building a sandbox for ${project.id}`,
    gate(proposal, { key }) {
      buildsWith(path, key);
      const { checks: _checks, ...provisioning } = proposal;
      proposed = provisioning;
      // An owner who runs the diagnosis directly has asked for its builds, and has no card to tap.
      if (call.byOwner && !addsSkillRepo(project, provisioning)) return undefined;
      return approvalOf(project, proposal);
    },
    async run({ checks, ...proposal }, inner) {
      const builds = buildsWith(path, inner.key);
      writeFileAtomic(path, JSON.stringify({ builds }));

      const provisioning = { ...proposal, analyzedAt: new Date(clock.now()).toISOString() };
      const trial = { base, provisioning, testCommand, checks };
      const failure = await tryProvisioning(sandboxes, project, trial, inner);
      if (failure)
        return { saved: false, problem: failure.text, buildsLeft: MOST_BUILDS - builds.length };

      projects.update(project.id, { bridgeProvisioning: provisioning });
      writeFileAtomic(path, JSON.stringify({ builds, saved: provisioning }));
      return { saved: true };
    },
  });

  const { text, ok, outcome } = await agents.run({
    scope: call.nested,
    session: `bridge-diagnosis-${project.id}-${run}`,
    projectId: project.id,
    prompt: loadPrompt('bridge-diagnosis', { runtime, builds: MOST_BUILDS }),
    message: async () => ({
      text: await surveyProject(context, project, { ...failed, base, testCommand }, call.signal),
    }),
    tools: [
      ...agents.toolsFor(project.id).filter(({ name }) => READ_TOOLS.includes(name)),
      provision,
    ],
    maxSteps: MOST_STEPS,
  });

  const { saved, builds } = readProgress(path);
  rmSync(path, { force: true });
  // A fix goes on without a model that has only run out of steps.
  const isBroken = !ok && !(failed && outcome === 'partial');
  if (!saved && !proposed && isBroken) throw new JeevesError('BRIDGE_DIAGNOSIS_FAILED', text);
  return {
    agentId: project.id,
    saved: Boolean(saved),
    builds: builds.length,
    provisioning: saved ?? proposed,
    summary: text,
  };
}

/** What a model proposes is shown in full, as the commands that will run. */
function approvalOf({ id }: Project, proposal: z.infer<typeof proposalSchema>): ApprovalRequest {
  const {
    baseImage,
    skillRepos = [],
    setupCommands = [],
    warmUpCommands = [],
    checks = [],
  } = proposal;
  const packages = aptPackagesOf(proposal);
  const lines = [
    ...(baseImage ? [`# On the image ${JSON.stringify(baseImage)}`] : []),
    ...(packages.length > 0 ? [`# With Debian's ${packages.join(', ')}`] : []),
    ...skillRepos.map(
      ({ name, gitRepo, containerPath = `/opt/${name}` }) =>
        `# With ${gitRepo} at ${containerPath}`,
    ),
    ...setupCommands,
    ...warmUpCommands,
    ...checks,
  ];
  const summary = `Set up the sandbox of ${id} with the network, and keep this if its tests then run`;
  return { summary, detail: lines.join('\n'), language: 'sh' };
}

function readProgress(path: string): Progress {
  return JSON.parse(readTextFile(path) ?? '{"builds":[]}') as Progress;
}

/** The builds so far, with that of the call `key` among them. Throws when there is no room for it. */
function buildsWith(path: string, key: string): string[] {
  const { builds, saved } = readProgress(path);
  if (builds.includes(key)) return builds;
  if (!saved && builds.length < MOST_BUILDS) return [...builds, key];
  const cause = saved ? 'A provisioning is saved already' : `${MOST_BUILDS} builds have failed`;
  throw new JeevesError('NO_MORE_BUILDS', `${cause}. Give your report now.`);
}

/** Skill repositories are cloned on the host with the owner's keys, so a new one needs approval. */
function addsSkillRepo(project: Project, { skillRepos = [] }: Provisioning): boolean {
  const saved = project.bridgeProvisioning?.skillRepos?.map(({ gitRepo }) => gitRepo);
  return skillRepos.some(({ gitRepo }) => !saved?.includes(gitRepo));
}
