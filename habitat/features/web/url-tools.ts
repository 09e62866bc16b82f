import * as z from 'zod';
import {
  defineTool,
  type ApprovalRequest,
  type CallContext,
  type ToolDefinition,
  type ToolSet,
} from '../../core/agent/tool.ts';
import { readTextFile } from '../../core/base/files.ts';
import { clip } from '../../core/base/text.ts';
import { refusePrivateUrl } from './address-guard.ts';
import { fetchFeed, fetchMarkdown, fetchRaw, type FetchContext } from './fetchers.ts';
import { isOnAllowedHost, parseWebUrl, vouchedUrls } from './urls.ts';

const urlInput = z.object({ url: z.string().trim() });

export const urlToolSet: ToolSet<FetchContext> = {
  name: 'url-operations',
  description: 'Fetch web pages and feeds',

  createTools: (context) => [
    defineFetcher(context, {
      name: 'wget',
      description: 'Fetch a URL as it is: JSON, text or page source.',
      input: urlInput,
      run: ({ url }, call) => fetchRaw(context, url, call),
    }),
    defineFetcher(context, {
      name: 'markify',
      description: "Read a web page's main content as Markdown.",
      input: urlInput,
      run: ({ url }, call) => fetchMarkdown(context, url, call),
    }),
    defineFetcher(context, {
      name: 'parse_feed',
      description: 'List the items of an RSS or Atom feed.',
      input: urlInput.extend({ limit: z.int().min(1).max(200).default(50) }),
      run: (input, call) => fetchFeed(context, input, call),
    }),
  ],
};

function defineFetcher<Input extends { url: string }>(
  context: FetchContext,
  tool: Pick<ToolDefinition<Input>, 'name' | 'description' | 'input' | 'run'>,
): ToolDefinition {
  return defineTool({
    ...tool,
    repeatable: true,
    activity: ({ url }) => `Fetching ${clip(URL.parse(url)?.host ?? url, 60)}`,
    gate: ({ url }, call) => gateUrl(context, url, call),
    webText: urlsIn,
  });
}

/** A URL that the model composed can carry private text away, so the owner sees it first. */
function gateUrl(
  { workspace, standingApprovals }: FetchContext,
  text: string,
  call: CallContext,
): ApprovalRequest | undefined {
  const url = parseWebUrl(text);
  refusePrivateUrl(url, workspace.config.current().web.allowHosts);

  if (call.knowsUrl(text) || isOnAllowedHost(url, standingApprovals)) return undefined;
  return { summary: `Fetch from ${url.host}`, detail: url.href, host: url.hostname };
}

interface Fetched {
  url: string;
  finalUrl?: string;
  content?: string;
  markdown?: string;
  filePath?: string;
  items?: { link?: string; description?: string }[];
}

function urlsIn(result: object): string {
  const { url, finalUrl, content, markdown, filePath, items = [] } = result as Fetched;
  const text = markdown ?? content;
  const whole = text && filePath ? readTextFile(filePath) : text;
  const texts = [finalUrl, whole, ...items.flatMap((item) => [item.link, item.description])];

  const { pathname, search, hash } = new URL(url);
  return vouchedUrls(texts.join('\n'), pathname + search + hash);
}
