// Text with its formatting kept beside it, as Telegram takes it. With no markup to escape or
// balance, any stretch of it can be cut out and is still valid.
import type { MessageEntity } from 'grammy/types';
import { TAPPABLE } from '../../../habitat/internal.ts';

export interface Formatted {
  text: string;
  entities: MessageEntity[];
}

type Style = 'bold' | 'italic' | 'strikethrough';

export function plain(text: string): Formatted {
  return { text, entities: [] };
}

export function join(pieces: (Formatted | string)[], separator = ''): Formatted {
  const joined = plain('');
  for (const [index, piece] of pieces.entries()) {
    if (index > 0) joined.text += separator;
    const { text, entities } = typeof piece === 'string' ? plain(piece) : piece;
    for (const entity of entities) {
      joined.entities.push({ ...entity, offset: entity.offset + joined.text.length });
    }
    joined.text += text;
  }
  return joined;
}

export function slice({ text, entities }: Formatted, start: number, end = text.length): Formatted {
  return {
    text: text.slice(start, end),
    entities: entities.flatMap((entity) => {
      const from = Math.max(entity.offset, start);
      const to = Math.min(endOf(entity), end);
      return to > from ? { ...entity, offset: from - start, length: to - from } : [];
    }),
  };
}

export function endOf({ offset, length }: MessageEntity): number {
  return offset + length;
}

export function code(text: string): Formatted {
  return wrap(plain(text), { type: 'code' });
}

/**
 * Telegram links commands, mentions and URLs in all text but code, so those that `isForeign` picks
 * become code. They read and copy as they were written.
 */
export function untappable(
  text: string,
  isForeign: (word: string, offset: number) => boolean = () => true,
): Formatted {
  const entities = text
    .matchAll(TAPPABLE)
    .filter(({ 0: word, index }) => isForeign(word, index))
    .map(({ 0: word, index }): MessageEntity => ({
      type: 'code',
      offset: index,
      length: word.length,
    }));
  return { text, entities: entities.toArray() };
}

export function pre(text: string, language?: string): Formatted {
  return wrap(plain(text), { type: 'pre', ...(language && { language }) });
}

/** Quotes cannot nest, so inner ones merge into the outer. */
export function quote(content: Formatted): Formatted {
  return wrap(without(content, 'blockquote'), { type: 'blockquote' });
}

/** Code cannot be a link, and the link matters more. */
export function link(content: Formatted, url: string): Formatted {
  return wrap(without(content, 'code', 'text_link'), { type: 'text_link', url });
}

/** Code cannot be styled, so the style goes around it. */
export function styled(type: Style, content: Formatted): Formatted {
  const { text, entities } = without(content, type);
  const stretches: MessageEntity[] = [];
  let offset = 0;
  const styleUpTo = (end: number): void => {
    if (end > offset) stretches.push({ type, offset, length: end - offset });
  };

  for (const entity of entities.filter((inner) => inner.type === 'code')) {
    styleUpTo(entity.offset);
    offset = endOf(entity);
  }
  styleUpTo(text.length);
  return { text, entities: [...stretches, ...entities].sort((a, b) => a.offset - b.offset) };
}

/** Telegram refuses a message that shows nothing. */
export function isBlank(text: string): boolean {
  return !/[^\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]/u.test(text);
}

function without({ text, entities }: Formatted, ...types: string[]): Formatted {
  return { text, entities: entities.filter(({ type }) => !types.includes(type)) };
}

function wrap({ text, entities }: Formatted, kind: Partial<MessageEntity>): Formatted {
  if (text === '') return plain('');
  return {
    text,
    entities: [{ ...kind, offset: 0, length: text.length } as MessageEntity, ...entities],
  };
}
