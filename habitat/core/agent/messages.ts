// The messages of a request are derived from the transcript each time. Whatever a crash or an edit
// has left there, every call comes out with exactly one result, right after it.
import { readFileSync, statSync } from 'node:fs';
import type {
  JSONValue,
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4TextPart,
  LanguageModelV4ToolResultPart,
} from '@ai-sdk/provider';
import type { Masker } from '../base/masking.ts';
import { confine } from '../base/paths.ts';
import { loadPrompt } from '../base/prompts.ts';
import { clipMiddle } from '../base/text.ts';
import {
  blocksOf,
  callsOf,
  textOf,
  type Entry,
  type MediaBlock,
  type ResultBlock,
} from '../store/entries.ts';
import type { Session } from '../store/session.ts';
import { maskEntries } from './masked-history.ts';
import { providerOf, type ModelChoice } from './models.ts';
import { INTERRUPTED } from './results.ts';
import { visibleEntries } from './withheld.ts';

export interface MessageOptions {
  choice: ModelChoice;
  masker: Masker;
  /** Leaves out the files and signatures of all turns but this one, once a provider has refused them. */
  plainExcept?: string;
}

type UserPart = LanguageModelV4TextPart | LanguageModelV4FilePart;
type AssistantPart = Extract<LanguageModelV4Message, { role: 'assistant' }>['content'][number];

/** The newest files that fit go as bytes. Providers take about 100 MB a request, as base64. */
const MEDIA_BUDGET_BYTES = 60 * 1024 * 1024;
export const LONGEST_TEXT_ATTACHMENT = 100_000;

export function buildMessages(session: Session, options: MessageOptions): LanguageModelV4Message[] {
  const entries = maskEntries(visibleEntries(session), options.masker);
  const isPlain = ({ turnId }: Entry): boolean =>
    options.plainExcept !== undefined && turnId !== options.plainExcept;
  const media = loadMedia(
    session,
    entries.filter((entry) => !isPlain(entry)),
    options,
  );

  const messages: LanguageModelV4Message[] = [];
  const say = (content: UserPart[]): void => {
    if (content.length > 0) messages.push({ role: 'user', content });
  };
  if (session.summary) say([text(options.masker.text(textOf(session.summary)))]);

  const callNames = new Map<string, string>();
  for (const entry of entries) {
    if (entry.type === 'user') {
      const last = messages.at(-1);
      const open = last?.role === 'tool' ? (last.content as LanguageModelV4ToolResultPart[]) : [];
      const news = entry.openNow
        ? [text(loadPrompt('notes/open-now', { open: entry.openNow }))]
        : [];
      say([...userParts(entry, open, callNames, media), ...news]);
      continue;
    }

    const content = assistantParts(entry, options.choice, isPlain(entry));
    if (content.length === 0) continue;
    if (messages.length === 0 || messages.at(-1)?.role === 'assistant') say([text('[…]')]);
    messages.push({ role: 'assistant', content });

    // Each call starts out as interrupted, until its result turns up in the entries that follow.
    const results = callsOf(entry).map(({ id, name }): LanguageModelV4ToolResultPart => {
      callNames.set(id, name);
      const output = { type: 'error-json', value: INTERRUPTED } as const;
      return { type: 'tool-result', toolCallId: id, toolName: name, output };
    });
    if (results.length > 0) messages.push({ role: 'tool', content: results });
  }

  if (messages.at(-1)?.role === 'assistant') say([text(loadPrompt('notes/go-on'))]);
  return messages;
}

/** Puts an entry's results in their places among `open`, and returns the rest of it. */
function userParts(
  entry: Entry,
  open: LanguageModelV4ToolResultPart[],
  callNames: Map<string, string>,
  media: Map<MediaBlock, UserPart[]>,
): UserPart[] {
  return blocksOf(entry).flatMap((block): UserPart[] => {
    if (block.type === 'text') return block.text.trim() ? [text(block.text)] : [];
    if (block.type === 'media')
      return (
        media.get(block) ?? [text(loadPrompt('notes/attachment-earlier', { name: block.name }))]
      );
    if (block.type !== 'tool_result') return [];

    const place = open.find(({ toolCallId }) => toolCallId === block.tool_use_id);
    if (place) place.output = outputOf(block);
    if (place || block.pending) return [];

    // The conversation moved on while the call waited for approval.
    const name = callNames.get(block.tool_use_id) ?? 'a tool';
    return [text(loadPrompt('notes/late-result', { name, result: block.content }))];
  });
}

function outputOf({ content, is_error }: ResultBlock): LanguageModelV4ToolResultPart['output'] {
  try {
    return { type: is_error ? 'error-json' : 'json', value: JSON.parse(content) as JSONValue };
  } catch {
    return { type: is_error ? 'error-text' : 'text', value: content };
  }
}

function assistantParts(entry: Entry, choice: ModelChoice, isPlain: boolean): AssistantPart[] {
  if (entry.outcome === 'failed' || entry.outcome === 'stopped') {
    return [text(loadPrompt('notes/no-answer', { why: textOf(entry) }))];
  }

  // A signature means something only to the provider that made it.
  const isSigned = !isPlain && (entry.provider ?? choice.provider) === choice.provider;
  return blocksOf(entry).flatMap((block): AssistantPart[] => {
    if (block.type === 'media' || block.type === 'tool_result') return [];

    const providerOptions = isSigned ? block.providerOptions : undefined;
    if (block.type === 'tool_use') {
      const { id: toolCallId, name: toolName, input } = block;
      return [{ type: 'tool-call', toolCallId, toolName, input, providerOptions }];
    }
    const isWanted = block.type === 'text' ? block.text.trim() : providerOptions;
    return isWanted ? [{ type: block.type, text: block.text, providerOptions }] : [];
  });
}

function loadMedia(
  session: Session,
  entries: Entry[],
  options: MessageOptions,
): Map<MediaBlock, UserPart[]> {
  const blocks = entries.flatMap(blocksOf).filter((block) => block.type === 'media');
  const loaded = new Map<MediaBlock, UserPart[]>();

  let budget = MEDIA_BUDGET_BYTES;
  for (const block of blocks.reverse()) {
    try {
      const path = confine(session.folder, block.path);
      budget -= statSync(path).size;
      if (budget < 0) break;
      loaded.set(block, mediaParts(block, readFileSync(path), session, options));
    } catch {
      loaded.set(block, [text(loadPrompt('notes/attachment-deleted', { name: block.name }))]);
    }
  }
  return loaded;
}

function mediaParts(
  { name, path, mediaType }: MediaBlock,
  bytes: Buffer,
  session: Session,
  { choice, masker }: MessageOptions,
): UserPart[] {
  if (mediaType === 'text/plain') {
    // The first cut keeps a large file from being masked whole in every step, and the second
    // takes away whatever the first has split.
    const ends = clipMiddle(bytes.toString(), 2 * LONGEST_TEXT_ATTACHMENT);
    const content = clipMiddle(masker.text(ends), LONGEST_TEXT_ATTACHMENT);
    return [text(loadPrompt('notes/attachment', { name, path, session: session.id, content }))];
  }
  if (!providerOf(choice).mediaTypes.test(mediaType)) {
    return [text(loadPrompt('notes/attachment-unsupported', { name, mediaType }))];
  }
  return [{ type: 'file', filename: name, mediaType, data: { type: 'data', data: bytes } }];
}

function text(value: string): LanguageModelV4TextPart {
  return { type: 'text', text: value.toWellFormed() };
}
