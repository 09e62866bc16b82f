import type { ToolDefinition } from '../../core/agent/tool.ts';
import { escapeMarkdown, oneLine } from '../../core/base/markdown.ts';

/** A skill, a tool or an MCP server that did not load, or loaded in part. It stops nothing else. */
export interface Problem {
  kind: 'skill' | 'tool' | 'mcp';
  name: string;
  message: string;
  /** Set when it loaded in spite of the problem. */
  isLoaded?: boolean;
}

/** What loaded, and what did not. */
export interface Inventory<Item> {
  loaded: Item[];
  problems: Problem[];
}

/** A tool that the owner added, and where it comes from. */
export interface AddedTool {
  definition: ToolDefinition;
  origin: string;
  /** A sentence for each part of its manifest that has no effect. */
  remarks?: string[];
}

/** A skill or a tool as a report shows it. */
export interface Listed {
  name: string;
  description: string;
  source: string;
}

export interface ExtensionReport {
  skills: Listed[];
  tools: Listed[];
  problems: Problem[];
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
  return `- **${escapeMarkdown(name)}**: ${oneLine(description, LONGEST_SUMMARY)}`;
}
