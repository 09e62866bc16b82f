import type { ToolDefinition } from '../../core/agent/tool.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import { clip } from '../../core/base/text.ts';
import type { CommandContext } from '../../core/conversation/command.ts';

/** A skill, a tool or an MCP server that did not load, or not as written. It stops nothing else. */
export interface Problem {
  kind: 'skill' | 'tool' | 'mcp';
  name: string;
  message: string;
  /** Set when it loaded all the same. */
  isLoaded?: boolean;
}

/** What loaded, and what did not. */
export interface Inventory<Item> {
  loaded: Item[];
  problems: Problem[];
}

/** A tool that the owner added, and where it comes from. */
export interface OwnTool {
  definition: ToolDefinition;
  origin: string;
  /** What its manifest says to no effect. */
  remarks?: string[];
}

const KIND_NAMES = { skill: 'Skill', tool: 'Tool', mcp: 'MCP server' };
const MOST_REMARKS = 5;
const LONGEST_SUMMARY = 100;

export function describeProblem({ kind, name, message, isLoaded }: Problem): string {
  const verdict = isLoaded ? 'loaded, but not all of it' : 'did not load';
  return `${KIND_NAMES[kind]} **${escapeMarkdown(name)}** ${verdict}. ${escapeMarkdown(message)}`;
}

/** The problem of something that loaded with remarks on its manifest, if there are any. */
export function remarkedOn(kind: Problem['kind'], name: string, remarks: string[] = []): Problem[] {
  const message = remarks.slice(0, MOST_REMARKS).join(' ');
  return message ? [{ kind, name, message, isLoaded: true }] : [];
}

/** One line of a list that has to fit a phone. */
export function describeItem(name: string, description: string): string {
  return `- **${escapeMarkdown(name)}**: ${escapeMarkdown(clip(oneLine(description), LONGEST_SUMMARY))}`;
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** For a command that is about Jeeves itself, unless a project is named or bound. */
export function projectAskedAbout(context: CommandContext): string | undefined {
  return context.args || context.boundProject ? context.project().project.id : undefined;
}
