import type { CallToolResult } from '@ai-sdk/mcp';
import { JeevesError } from '../../core/base/errors.ts';

interface ContentBlock {
  type: string;
  text?: string;
  uri?: string;
  mimeType?: string;
  resource?: Omit<ContentBlock, 'type'>;
}

/** Turns a tool's result into data for a model. Parts that are not text are named and left out. */
export function readResult(result: CallToolResult): object {
  const blocks = (result.content ?? []) as ContentBlock[];
  const content = blocks.map(textOf).join('\n');
  if (result.isError) {
    throw new JeevesError('MCP_TOOL_FAILED', content || 'The tool failed and gave no reason.');
  }

  // Servers repeat structured content as text, for older clients.
  const data = result.structuredContent ?? result.toolResult;
  if (data === undefined) return { content };
  return content && content !== JSON.stringify(data) ? { content, data } : { data };
}

function textOf(block: ContentBlock): string {
  const { text, uri, mimeType } = block.resource ?? block;
  if (text !== undefined) return text;
  if (block.type === 'resource_link') return `[link: ${uri}]`;
  return `[${[mimeType ?? block.type, uri].filter(Boolean).join(' ')} left out: only text is passed on]`;
}
