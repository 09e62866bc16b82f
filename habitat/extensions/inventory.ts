import type { ToolDefinition } from '../agent/tool.ts';
import { escapeMarkdown } from '../base/markdown.ts';
import { clip } from '../base/text.ts';
import type { CommandContext } from '../conversation/command.ts';

/** A skill, a tool or an MCP server that could not be loaded. It stops nothing else. */
export interface Problem {
  kind: 'skill' | 'tool' | 'mcp';
  name: string;
  message: string;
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
}

const KIND_NAMES = { skill: 'Skill', tool: 'Tool', mcp: 'MCP server' };
const LONGEST_SUMMARY = 100;

export function describeProblem({ kind, name, message }: Problem): string {
  return `${KIND_NAMES[kind]} **${escapeMarkdown(name)}** did not load. ${escapeMarkdown(message)}`;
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
