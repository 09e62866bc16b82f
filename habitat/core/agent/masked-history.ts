// A history was masked with what was known when it was written. Each request masks it again.
import type { Masker } from '../base/masking.ts';
import type { Block, Entry } from '../store/entries.ts';

/** Each entry is masked once for each set of secrets, and not in every step. */
const masked = new WeakMap<Entry, { version: string; entry: Entry }>();

export function maskEntries(entries: Entry[], masker: Masker): Entry[] {
  const { version } = masker;
  return entries.map((original) => {
    const cached = masked.get(original);
    if (cached?.version === version) return cached.entry;

    const { role, content: stored } = original.message;
    const content =
      typeof stored === 'string'
        ? masker.text(stored)
        : stored.map((block) => maskBlock(block, masker));
    const openNow =
      typeof original.openNow === 'string' ? masker.text(original.openNow) : undefined;
    const entry = { ...original, message: { role, content }, openNow };
    masked.set(original, { version, entry });
    return entry;
  });
}

/** Masks what a block says, and leaves its ids and its provider's signature as they are. */
export function maskBlock(block: Block, masker: Masker): Block {
  switch (block.type) {
    case 'text':
      return { ...block, text: masker.text(block.text) };
    case 'reasoning': {
      if (!block.providerOptions) return { ...block, text: masker.text(block.text) };
      // A provider refuses signed thoughts that have changed. So only a known secret changes them,
      // and they then lose their signature, which keeps them out of requests.
      const text = masker.known(block.text);
      return text === block.text ? block : { type: 'reasoning', text };
    }
    case 'tool_use': {
      const { input, unreadable } = block;
      return { ...block, ...masker.value({ input, ...(unreadable && { unreadable }) }) };
    }
    case 'tool_result':
      return { ...block, content: masker.text(block.content) };
    case 'media':
      return { ...block, name: masker.text(block.name) };
  }
}
