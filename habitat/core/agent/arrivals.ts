// How a person's message becomes an entry. Files go to media/, and the entry only names them.
import type { Masker } from '../base/masking.ts';
import type { Block, MediaBlock } from '../store/entries.ts';
import type { NewEntry, Session } from '../store/session.ts';

export interface UserMessage {
  text: string;
  /** The URLs that the owner wrote, which may be fetched without approval. */
  urls?: string[];
  files?: UserFile[];
  /** What is open as it is asked. It is kept apart from the person's own words. */
  openNow?: string;
}

export interface UserFile {
  name: string;
  /** `text/plain` for any text, which is then a string. */
  mediaType: string;
  content: string | Uint8Array;
}

/** A message that is loaded only if it is not in the transcript yet, since that can mean downloads. */
export interface Arrival {
  id: string;
  load(this: void): Promise<UserMessage>;
}

export function toEntry(
  { text, urls = [], files = [], openNow }: UserMessage,
  uuid: string,
  session: Session,
  masker: Masker,
): NewEntry {
  const media = files.map(({ name, mediaType, content }, index): MediaBlock => {
    const path = `media/${uuid.slice(0, 8)}-${index + 1}-${safeName(name)}`;
    session.saveFile(path, typeof content === 'string' ? masker.output(content) : content);
    return { type: 'media', path, name: masker.text(name), mediaType };
  });

  const said = masker.text(text);
  const blocks: Block[] = said ? [{ type: 'text', text: said }, ...media] : media;
  return {
    type: 'user',
    uuid,
    content: media.length > 0 ? blocks : said,
    ...(urls.length > 0 && { urls: masker.value(urls) }),
    ...(openNow && { openNow: masker.text(openNow) }),
  };
}

function safeName(name: string): string {
  return name.replace(/[^\w.-]+/g, '_').slice(-80);
}
