// Checks a bridge with real probes. A model is asked only when one of them has failed.
import type { CallContext } from '../../core/agent/tool.ts';
import { SECOND } from '../../core/base/clock.ts';
import { messageOf } from '../../core/base/errors.ts';
import { readTextFile } from '../../core/base/files.ts';
import { keyOf } from '../../core/base/hash.ts';
import { codeBlock } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { clip, formatBytes } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { HabitatBridgeClient } from '../../machines/bridge-client.ts';
import type { Services } from '../services.ts';

const LEAST_FREE_BYTES = 200 * 1024 * 1024;
const LOG_LINES = 40;

interface Finding {
  probe: string;
  ok: boolean;
  detail?: string;
}

export async function monitor(
  { agents, bridges, workspace }: Pick<Services, 'agents' | 'bridges' | 'workspace'>,
  project: Project,
  call: CallContext,
): Promise<object> {
  const bridge = bridges.of(project);
  const { status, problem, logFile, runtime } = await bridge.summarise();
  if (status === 'stopped') {
    return { agentId: project.id, status, message: 'It is not running, and starts on demand.' };
  }

  const client = status === 'running' ? bridge.client() : undefined;
  const probes: Finding[] = [{ probe: 'answers', ok: Boolean(client), detail: problem }];
  if (client)
    probes.push(...(await probeBridge(client, bridge.sandbox ? undefined : project.projectPath)));
  if (bridge.sandbox) {
    const unset = project.secrets?.filter((name) => !workspace.env(name)) ?? [];
    const detail = unset.length > 0 ? `No value is set for ${unset.join(', ')}.` : undefined;
    probes.push({ probe: 'secrets', ok: !detail, detail });
  }
  if (probes.every(({ ok }) => ok)) return { agentId: project.id, status: 'healthy', probes };

  const remoteLog = logFile ? undefined : await client?.getLogs(LOG_LINES).catch(() => undefined);
  const lines = remoteLog ?? (logFile ? readTextFile(logFile) : '')?.split('\n') ?? [];
  const log = lines.slice(-LOG_LINES).map((line) => clip(line, 300));
  const { text: reading } = await agents.run({
    scope: call.nested,
    session: `bridge-monitor-${project.id}-${keyOf(call.key)}`,
    prompt: loadPrompt('bridge-monitor'),
    message: workspace.masker.output(
      `${JSON.stringify({ project: project.id, runtime, probes })}\n\nIts log:\n${codeBlock(log.join('\n'))}`,
    ),
    tools: [],
    maxSteps: 1,
  });
  return { agentId: project.id, status: client ? 'degraded' : 'down', probes, reading };
}

/** `liveFolder` is the project's folder on another machine. Without it, the bridge is a sandbox's. */
async function probeBridge(client: HabitatBridgeClient, liveFolder?: string): Promise<Finding[]> {
  const isReadOnly = await client.health().then(
    ({ readOnly }) => readOnly,
    () => false,
  );
  const cwd = liveFolder ?? '.';
  const run = async (command: string): Promise<void> => {
    const { exitCode, stderr } = await client.execute(command, { cwd, timeout: 20 * SECOND });
    if (exitCode !== 0) throw new Error(`${command} exited with ${exitCode}. ${clip(stderr, 300)}`);
  };

  const probes: Record<string, () => Promise<unknown>> = {
    files: () => client.listDirectory(cwd),
    ...(!isReadOnly && { commands: () => run('true') }),
    disk: async () => {
      const { freeBytes } = await client.health();
      if (freeBytes < LEAST_FREE_BYTES) throw new Error(`Only ${formatBytes(freeBytes)} is free.`);
    },
    ...(!liveFolder && { clone: () => run('git rev-parse --verify HEAD') }),
  };
  return Promise.all(
    Object.entries(probes).map(([probe, attempt]) =>
      attempt().then(
        () => ({ probe, ok: true }),
        (error: unknown) => ({ probe, ok: false, detail: messageOf(error) }),
      ),
    ),
  );
}
