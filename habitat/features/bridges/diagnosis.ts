// Works out what a project's sandbox needs. Code reads the manifests, a model proposes, the owner
// approves, and only a provisioning that was built and passed its checks is saved.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { defineTool, type CallContext } from '../../core/agent/tool.ts';
import { MINUTE } from '../../core/base/clock.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import { readTextFile, writeFileAtomic } from '../../core/base/files.ts';
import { keyOf } from '../../core/base/hash.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import type { Project } from '../../core/workspace/config.ts';
import { sandboxesFolder } from '../../sandbox/context.ts';
import { provisioningSchema, type Provisioning } from '../../sandbox/provisioning.ts';
import { stepFailed } from '../../sandbox/runtimes/runtime.ts';
import type { Services } from '../services.ts';
import { surveyProject } from './survey.ts';

/** The first proposal, and two repairs. */
const MOST_BUILDS = 3;
const MOST_STEPS = 20;
const CHECK_TIMEOUT_MS = 10 * MINUTE;
const READ_TOOLS = ['read_file', 'list_directory', 'ripgrep'];

export type DiagnosisContext = Pick<
  Services,
  'agents' | 'clock' | 'projects' | 'sandboxes' | 'workspace'
>;

const proposalSchema = provisioningSchema.omit({ analyzedAt: true }).extend({
  checks: z.array(z.string().min(1)).min(1).max(10).describe('Commands that must exit with 0'),
});

/** This is kept on disk, because the diagnosis runs again from its start after each approval. */
interface Progress {
  builds: string[];
  saved?: Provisioning;
}

export async function diagnose(
  context: DiagnosisContext,
  project: Project,
  call: CallContext,
): Promise<object> {
  const { agents, clock, projects, sandboxes, workspace } = context;
  const runtime = (await sandboxes.runtime()).name;
  const run = keyOf(call.key);
  const path = join(sandboxesFolder(workspace), project.id, `diagnosis-${run}.json`);
  /** The latest proposal, whether or not it was approved. */
  let proposed: Provisioning | undefined;

  const provision = defineTool({
    name: 'provision',
    description: 'Once the owner approves: build a sandbox, run the checks, and save if all pass.',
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
      return {
        summary: `Set up the sandbox of ${project.id} with the network, and save this if its checks pass`,
        detail: JSON.stringify(proposal, null, 1),
        language: 'json',
      };
    },
    async run({ checks, ...proposal }, inner) {
      const builds = buildsWith(path, inner.key);
      writeFileAtomic(path, JSON.stringify({ builds }));

      const provisioning = { ...proposal, analyzedAt: new Date(clock.now()).toISOString() };
      const base = await sandboxes.mirrorOf(project).update(inner);
      try {
        await sandboxes.withFresh(project, { base, provisioning }, async (sandbox) => {
          for (const check of checks) {
            const result = await sandbox.run(check, { ...inner, timeoutMs: CHECK_TIMEOUT_MS });
            if (result.exitCode !== 0) throw stepFailed(`The check "${check}"`, result, 'It said:');
          }
        });
      } catch (error) {
        if (codeOf(error) !== 'BRIDGE_START_FAILED') throw error;
        return { saved: false, problem: messageOf(error), buildsLeft: MOST_BUILDS - builds.length };
      }

      projects.update(project.id, { bridgeProvisioning: provisioning });
      writeFileAtomic(path, JSON.stringify({ builds, saved: provisioning }));
      return { saved: true };
    },
  });

  // Without a commit to build from, there is no point in asking a model.
  await sandboxes.mirrorOf(project).update(call);
  const { text, ok } = await agents.run({
    scope: call.nested,
    session: `bridge-diagnosis-${project.id}-${run}`,
    projectId: project.id,
    prompt: loadPrompt('bridge-diagnosis', { runtime, builds: MOST_BUILDS }),
    message: async () => ({ text: await surveyProject(context, project, call.signal) }),
    tools: [
      ...agents.toolsFor(project.id).filter(({ name }) => READ_TOOLS.includes(name)),
      provision,
    ],
    maxSteps: MOST_STEPS,
  });

  const { saved, builds } = readProgress(path);
  rmSync(path, { force: true });
  if (!saved && !ok && !proposed) throw new JeevesError('BRIDGE_DIAGNOSIS_FAILED', text);
  return {
    agentId: project.id,
    saved: Boolean(saved),
    builds: builds.length,
    provisioning: saved ?? proposed,
    summary: text,
  };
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
