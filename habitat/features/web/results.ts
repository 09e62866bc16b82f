// An answer that is too long for a model, or binary, is saved in the session's folder.
import { join } from 'node:path';
import type { CallContext } from '../../core/agent/tool.ts';
import { writeFileAtomic } from '../../core/base/files.ts';
import { shortHash } from '../../core/base/hash.ts';
import { clip } from '../../core/base/text.ts';
import { RESULTS_FOLDER } from '../../core/store/sessions.ts';
import type { Services } from '../services.ts';

const LONGEST_INLINE_TEXT = 12_000;
const PREVIEW_LENGTH = 8000;
/** Takes the place of a session's folder when the owner calls a tool directly. */
const SESSIONLESS_FOLDER = 'downloads';

export function inlineOrSaved(
  context: Pick<Services, 'workspace' | 'sessions'>,
  call: CallContext,
  field: 'content' | 'markdown',
  text: string,
): object {
  if (text.length <= LONGEST_INLINE_TEXT) return { [field]: text };

  const masked = context.workspace.masker.text(text);
  const saved = call.byOwner ? masked : foldLongLines(masked);
  return {
    [field]: clip(masked, PREVIEW_LENGTH),
    filePath: save(context, call, saved, field === 'markdown' ? 'md' : 'txt'),
    lineCount: saved.replace(/\n$/, '').split('\n').length,
    sizeBytes: Buffer.byteLength(saved),
    message: 'This is only the start. Page through filePath with session_read_file.',
  };
}

/** A model pages by lines, and could never reach the end of minified JSON or HTML. */
function foldLongLines(text: string): string {
  return text
    .split('\n')
    .flatMap((line) => line.match(/.{1,4000}/gsu) ?? '')
    .join('\n');
}

/** The name is ours alone: nothing that a server says can choose where its answer lands. */
export function save(
  { sessions }: Pick<Services, 'sessions'>,
  call: CallContext,
  content: string | Buffer,
  extension: string,
): string {
  const digest = shortHash(content, 12);
  const folder = sessions.folderOf(call.sessionId ?? SESSIONLESS_FOLDER);
  const path = join(folder, RESULTS_FOLDER, `web-${digest}.${extension}`);
  writeFileAtomic(path, content, { flush: false });
  return path;
}
