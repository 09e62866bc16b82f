// Files that people send. An update only names one; its bytes are fetched when its turn comes.
import type { Message } from 'grammy/types';
import { formatBytes, JeevesError, messageOf, sleep } from '../../habitat/internal.ts';
import type { Attachment } from '../../habitat/internal.ts';
import type { BotContext } from './context.ts';
import { isRefusal, isUnknownMethod, refusal, retryDelay } from './errors.ts';

const LARGEST_DOWNLOAD = 20 * 1024 * 1024;
const DOWNLOAD_TRIES = 4;

/** Phones guess a type from the name, and take `index.ts` for a video and `logo.svg` for a photo. */
const MEDIA =
  /^(application\/pdf|image\/(png|jpeg|webp|hei[cf])|audio\/(?!x-mod|.*mpegurl).+|video\/(mp4|mpeg|quicktime|webm|3gpp|x-(flv|msvideo|ms-wmv)))$/;

export function attachmentOf(message: Message): Attachment | undefined {
  const { photo, voice, audio, video, video_note, document } = message;
  const described = (
    file: { file_id: string; file_name?: string; mime_type?: string },
    name: string,
    usualType: string,
  ): Attachment => ({
    ref: file.file_id,
    name: file.file_name || name,
    mediaType: MEDIA.test(file.mime_type ?? '') ? (file.mime_type as string) : usualType,
  });

  const largestPhoto = photo?.at(-1);
  if (largestPhoto) return described(largestPhoto, 'photo.jpg', 'image/jpeg');
  if (voice) return described(voice, 'voice.ogg', 'audio/ogg');
  if (audio) return described(audio, 'audio.mp3', 'audio/mpeg');
  if (video) return described(video, 'video.mp4', 'video/mp4');
  if (video_note) return described(video_note, 'video-note.mp4', 'video/mp4');
  return document && described(document, 'file', 'application/octet-stream');
}

export async function download(
  context: BotContext,
  attachment: Attachment,
  signal: AbortSignal,
): Promise<Uint8Array> {
  for (let tries = 1; ; tries++) {
    try {
      return await fetchFile(context, attachment, signal);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof JeevesError) throw error;
      if (isRefusal(error, 400) && /too big/i.test(error.message)) throw tooLarge(attachment);
      if (isRefusal(error, 400, 401) || isUnknownMethod(error) || tries === DOWNLOAD_TRIES) {
        const cause = `Telegram would not give me ${attachment.name} (${messageOf(error)}).`;
        throw new JeevesError('DOWNLOAD_FAILED', `${cause} Send it again.`);
      }
      await sleep(context.clock, retryDelay(error, tries), signal);
    }
  }
}

async function fetchFile(
  { api }: BotContext,
  attachment: Attachment,
  signal: AbortSignal,
): Promise<Uint8Array> {
  const file = await api.call('getFile', { file_id: attachment.ref }, { signal });
  // A self-hosted Bot API server has no limit of its own.
  if ((file?.file_size ?? 0) > LARGEST_DOWNLOAD) throw tooLarge(attachment);
  if (!file?.file_path) throw refusal('it named no path', 400);
  return api.download(file.file_path, signal);
}

function tooLarge({ name }: Attachment): JeevesError {
  return new JeevesError(
    'FILE_TOO_LARGE',
    `${name} is over ${formatBytes(LARGEST_DOWNLOAD)}, the most that Telegram lets a bot ` +
      'download. Send a part of it, or tell me where it is in a project.',
  );
}
