import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { defineTool, type ToolDefinition } from '../../core/agent/tool.ts';
import { startsLikeBackup } from '../../core/base/backups.ts';
import { DAY } from '../../core/base/clock.ts';
import { decodeText, encodeOver, isBinary } from '../../core/base/decoding.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { writeFileAtomic } from '../../core/base/files.ts';
import { shortHash } from '../../core/base/hash.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import { clip, formatBytes } from '../../core/base/text.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { statFile } from '../../machines/pages.ts';
import { locate, target, type FileToolsContext } from './places.ts';
import { maskFor } from './read.ts';

/** The most that Telegram takes from a bot. */
const LARGEST_UPLOAD = 50 * 1000 * 1000;
const LONGEST_CAPTION = 500;
/** In the state dir. It keeps a copy of each file until the chat has had it. */
const COPIES_FOLDER = 'outgoing';
const KEEP_COPIES_MS = 7 * DAY;

export function sendFileTool(context: FileToolsContext): ToolDefinition {
  return defineTool({
    name: 'send_file',
    description: 'Send a file or picture to the chat.',
    input: z.object({ ...target, caption: z.string().optional() }),
    audience: 'both',
    repeatable: true,
    activity: ({ path }) => `Sending ${path}`,

    async run(input, call) {
      const place = await locate(context, input, call);
      const { size } = await statFile(place.source, place.path);
      if (size > LARGEST_UPLOAD) {
        const message = `${input.path} is ${formatBytes(size)}, and a chat takes up to 50 MB.`;
        throw new JeevesError('FILE_TOO_LARGE', message);
      }
      const bytes = await place.source.read(place.path, 0, size);
      if (bytes.length === 0) {
        throw new JeevesError('EMPTY_FILE', `${input.path} is empty, so there is nothing to send.`);
      }
      if (startsLikeBackup(bytes)) {
        const message = `${input.path} is a backup of Jeeves, with every secret, so no tool opens it.`;
        throw new JeevesError('PERMISSION_DENIED', message);
      }
      if (!call.conversation) {
        throw new JeevesError('NO_CONVERSATION', 'There is no chat to send it to. Ask in a chat.');
      }

      // A copy is sent, because the file could change, or become a link, before it is delivered.
      const name = basename(place.path);
      const folder = shortHash(call.key, 16);
      const copy = join(context.workspace.stateDir, COPIES_FOLDER, folder, name);
      writeFileAtomic(copy, maskedCopy(bytes, maskFor(context, place), input.path));

      const caption = escapeMarkdown(clip(input.caption?.trim() || name, LONGEST_CAPTION));
      call.post({ text: caption, file: { name, path: copy } });
      return { path: input.path, sent: true, sizeBytes: bytes.length };
    },
  });
}

/** A file with its secrets hidden, and all else as it was saved. */
function maskedCopy(bytes: Buffer, mask: (text: string) => string, path: string): Buffer {
  if (isBinary(bytes)) return bytes;
  const text = decodeText(bytes);
  const masked = mask(text);
  if (masked === text) return bytes;

  // Masking byte for byte keeps those that are not UTF-8. It counts only if it hides the same things.
  const patched = Buffer.from(mask(bytes.toString('latin1')), 'latin1');
  if (decodeText(patched) === masked) return patched;
  return encodeOver(bytes, masked, `${path} holds a secret that has to be masked, but it`);
}

/** Deletes the copies that were made long enough ago to have been delivered. */
export function pruneSentFiles(workspace: Workspace, now: number): void {
  const folder = join(workspace.stateDir, COPIES_FOLDER);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const path = join(folder, name);
    if (now - statSync(path).mtimeMs > KEEP_COPIES_MS) rmSync(path, { recursive: true });
  }
}
