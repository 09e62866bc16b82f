// The skill repositories of a provisioning. They are cloned on the host, where the owner's
// credentials are, but over HTTP they reach no more than the sandbox itself would.
import { renameSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { JeevesError } from '../core/base/errors.ts';
import { keyOf } from '../core/base/hash.ts';
import type { Environment } from '../core/base/processes.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { cloneRepository } from '../git/clone.ts';
import type { Waiting } from './context.ts';
import { buildOnce } from './folders.ts';
import { SandboxProxy } from './network/proxy.ts';
import { findRegistries } from './network/registries.ts';
import type { Provisioning } from './provisioning.ts';
import type { SandboxSpec } from './runtimes/runtime.ts';

export async function fetchSkills(
  workspace: Workspace,
  { sharedFolder, network }: Pick<SandboxSpec, 'sharedFolder' | 'network'>,
  { skillRepos = [], analyzedAt }: Provisioning,
  { signal, progress }: Waiting,
): Promise<SandboxSpec['skills']> {
  const skills = [];
  for (const { name, gitRepo, containerPath = `/opt/${name}` } of skillRepos) {
    const folder = join(sharedFolder, 'skills', keyOf([gitRepo, analyzedAt]));
    await buildOnce(folder, signal, async (draft) => {
      progress?.(`Cloning the skill ${name}`);
      const url = /^\w[\w-]*\/[\w.-]+$/.test(gitRepo) ? `https://github.com/${gitRepo}` : gitRepo;
      const clone = (env: Environment) =>
        cloneRepository(url, join(draft, 'files'), { env, signal, depth: 1 });
      await (network === 'host' ? clone(workspace.childEnv()) : throughProxy(workspace, clone));
      // Only the files go in: the repository's config could name a credential.
      renameSync(join(draft, 'files/.git'), join(draft, 'git'));
    });
    skills.push({ folder: join(folder, 'files'), containerPath });
  }
  return skills;
}

async function throughProxy(
  workspace: Workspace,
  work: (env: Environment) => Promise<void>,
): Promise<void> {
  const env = workspace.childEnv();
  const proxy = new SandboxProxy({ mirrors: findRegistries(env, workspace.home).mirrors, env });
  try {
    const server = await proxy.listen({ host: '127.0.0.1', port: 0 });
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const others = Object.entries(env).filter(([name]) => !/_proxy$/i.test(name));
    await work({ ...Object.fromEntries(others), http_proxy: url, https_proxy: url });
  } catch (error) {
    const [refusal] = proxy.takeRefusals();
    throw refusal ? new JeevesError('BRIDGE_START_FAILED', refusal, { cause: error }) : error;
  } finally {
    proxy.close();
  }
}
