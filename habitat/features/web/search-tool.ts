import * as z from 'zod';
import { defineTool, type ToolSet } from '../../core/agent/tool.ts';
import { SECOND } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { clip } from '../../core/base/text.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Services } from '../services.ts';
import { vouchedUrls } from './urls.ts';

const TIME_LIMIT_MS = 30 * SECOND;
const LONGEST_EXCERPT = 1500;

interface SearchResult {
  query: string;
  results: { title: string; url: string; content: string }[];
}

export const searchToolSet: ToolSet<Pick<Services, 'clock' | 'workspace'>> = {
  name: 'search',
  description: 'Search the web through Tavily',

  createTools: ({ clock, workspace }) => [
    defineTool({
      name: 'search',
      description: 'Search the web. Read a result in full with markify.',
      input: z.object({
        query: z.string().trim().min(1).max(400),
        max_results: z.int().min(1).max(20).default(5),
      }),
      repeatable: true,
      available: () => Boolean(workspace.env('TAVILY_API_KEY')),
      activity: ({ query }) => `Searching for ${clip(query, 60)}`,

      run: ({ query, max_results }, { signal }) =>
        withDeadline({ clock, ms: TIME_LIMIT_MS, signal }, () =>
          search(workspace, query, max_results),
        ),

      webText(result) {
        const { query, results } = result as SearchResult;
        const text = results.map(({ url, content }) => `${url} ${content}`).join('\n');
        return vouchedUrls(text, query);
      },
    }),
  ],
};

async function search(
  workspace: Workspace,
  query: string,
  maxResults: number,
): Promise<SearchResult> {
  // Without a key the client would not fail: it would call Tavily in its keyless mode.
  const apiKey = workspace.env('TAVILY_API_KEY');
  if (!apiKey) throw new JeevesError('NO_API_KEY', 'Search needs a key. Set TAVILY_API_KEY.');

  const { tavily } = await import('@tavily/core');
  const apiBaseURL = workspace.env('TAVILY_BASE_URL')?.replace(/\/+$/, '');

  try {
    const options = { maxResults, timeout: TIME_LIMIT_MS / SECOND };
    const found = await tavily({ apiKey, apiBaseURL }).search(query, options);
    const results = found.results.map(({ title, url, content }) => ({
      title,
      url,
      content: clip(content ?? '', LONGEST_EXCERPT),
    }));
    return { query, results };
  } catch (error) {
    const reason = clip(messageOf(error), 300);
    throw new JeevesError('SEARCH_FAILED', `Tavily: ${reason} ${remedyFor(reason)}`);
  }
}

/** The client's error loses the status, so only its words are left to go by. */
function remedyFor(reason: string): string {
  if (/unauthori[sz]ed|api key/i.test(reason)) return 'Check TAVILY_API_KEY.';
  if (/usage limit|pay-as-you-go/i.test(reason)) return "Raise the limit in Tavily's dashboard.";
  return 'Try again later.';
}
