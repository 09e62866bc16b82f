import { posix } from 'node:path';
import * as z from 'zod';
import {
  defineTool,
  type ApprovalRequest,
  type CallContext,
  type ToolDefinition,
} from '../../core/agent/tool.ts';
import type { Clock } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { expandHome } from '../../core/base/paths.ts';
import type { LogApprovals } from './approvals.ts';
import type { LogRequest } from './newest.ts';
import { placePattern, type LogSources } from './sources.ts';
import { projectNotFound } from '../../core/workspace/projects.ts';
import type { Project } from '../../core/workspace/config.ts';

export interface LogToolsContext {
  /** Returns undefined for an unknown project, or throws an AGENT_NOT_FOUND of its own. */
  getAgent(idOrName: string): Project | undefined;
  sources: LogSources;
  /** Without it, a model asks each time that it wants a log outside a project. */
  approvals?: LogApprovals;
}

export const MOST_LINES = 1000;
export const LONGEST_FILTER = 500;
const MOST_GROUPS = 5000;

interface Target {
  agentId: string;
  pattern?: string | undefined;
}

export function createAgentLogsTool(context: LogToolsContext): ToolDefinition {
  return defineTool({
    name: 'agent_logs',
    description:
      "Show the last lines of a project's logs. tail: how many. filter: only lines with this " +
      'exact text. pattern: a file glob such as logs/*.log, rarely needed.',
    input: z.object({
      agentId: z.string(),
      pattern: z.string().optional(),
      tail: z.number().int().min(1).max(MOST_LINES).default(50),
      filter: z.string().max(LONGEST_FILTER).optional(),
    }),
    audience: 'both',
    repeatable: true,
    activity: ({ agentId }) => `Reading the logs of ${agentId}`,
    gate: (input, call) => gateOutsidePattern(context, input, call),

    async run(input, call) {
      const request = await openRequest(context, input, call);
      const { readLogs } = await import('./read.ts');
      const filter = input.filter ? { text: input.filter } : undefined;
      const { results, unread, notes } = await readLogs(request, input.tail, filter);

      const logs = [...results, ...unread.map((log) => ({ ...log, lines: [] }))];
      return {
        agentId: request.project.id,
        ...(logs.length > 0 && { logs }),
        ...(notes.length > 0 && { message: notes.join(' ') }),
      };
    },
  });
}

export function createAgentDigestTool(context: LogToolsContext, clock: Clock): ToolDefinition {
  return defineTool({
    name: 'agent_digest',
    description:
      "Count the kinds of error in a project's recent logs, to find why it fails. Needs only " +
      'agentId. pattern: a file glob such as logs/*.log, rarely needed.',
    input: z.object({
      agentId: z.string(),
      pattern: z.string().optional(),
      level: z.enum(['error', 'warn', 'all']).default('error'),
      limit: z.number().int().min(1).max(MOST_GROUPS).default(20),
    }),
    audience: 'both',
    repeatable: true,
    activity: ({ agentId }) => `Going through the logs of ${agentId}`,
    gate: (input, call) => gateOutsidePattern(context, input, call),

    async run({ level, limit, ...target }, call) {
      const request = await openRequest(context, target, call);
      const { digestLogs } = await import('./digest.ts');
      const options = { level, limit, now: clock.now() };
      const { unread, notes, ...digest } = await digestLogs(request, options);

      const remarks = [...unread.map(({ message }) => message), ...notes];
      return {
        agentId: request.project.id,
        ...digest,
        ...(digest.totalGroups > limit && { truncated: true }),
        ...(remarks.length > 0 && { message: remarks.join(' ') }),
      };
    },
  });
}

function projectOf(context: LogToolsContext, agentId: string): Project {
  const project = context.getAgent(agentId);
  if (!project) throw projectNotFound(agentId, []);
  return project;
}

async function gateOutsidePattern(
  context: LogToolsContext,
  target: Target,
  call: CallContext,
): Promise<ApprovalRequest | undefined> {
  const pattern = await unapprovedPattern(context, target, call);
  if (!pattern) return undefined;
  return { summary: `Read logs outside ${target.agentId}, now and later`, detail: pattern };
}

/** A model's call gets this far only once its gate has been passed, so its pattern is approved. */
async function openRequest(
  context: LogToolsContext,
  target: Target,
  call: CallContext,
): Promise<LogRequest> {
  const approved = call.byOwner ? undefined : await unapprovedPattern(context, target, call);
  if (approved) context.approvals?.remember(approved);

  const project = projectOf(context, target.agentId);
  return { project, sources: context.sources, pattern: target.pattern, signal: call.signal };
}

/** The absolute form of a pattern that reaches files which the owner has not opened to a model. */
async function unapprovedPattern(
  context: LogToolsContext,
  { agentId, pattern }: Target,
  call: CallContext,
): Promise<string | undefined> {
  const project = projectOf(context, agentId);
  if (!pattern) return undefined;

  const { home } = context.sources;
  const { outside, glob } = placePattern(project, pattern, home);
  if (!outside) return undefined;

  // Leave to read a path on one machine says nothing about another.
  const machine = project.remote ? `${new URL(project.remote.url).host}:` : '';
  const wanted = machine + posix.join(outside, glob);
  const allowed = (project.logPatterns ?? []).map(
    (own) => machine + posix.normalize(expandHome(own.pattern, home)),
  );
  if (!call.projectId) allowed.push(...(context.approvals?.patterns() ?? []));

  const { covers } = await import('./glob.ts');
  if (allowed.some((known) => covers(known, wanted))) return undefined;

  if (call.projectId) {
    const message = `${pattern} is outside ${project.id}. A sub-agent reads its own project only.`;
    throw new JeevesError('OUTSIDE_ALLOWED_PATH', message);
  }
  return !project.remote && context.approvals?.isOpen(outside) ? undefined : wanted;
}
