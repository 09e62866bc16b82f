import { isUtf8 } from 'node:buffer';
import { decodeText } from '../../core/base/text.ts';

const BINARY_TYPE = /^(image|audio|video|font)\/(?!svg)|^application\/(pdf|zip|gzip|wasm)/i;
const HEADER_CHARSET = /charset\s*=\s*["']?([\w:.-]+)/i;
const DECLARED_CHARSET = /<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w:.-]+)/i;
const DECLARATION_BYTES = 2048;

/**
 * The text of a response, or undefined when it is binary. As in a browser, a BOM outranks the
 * header, which outranks the document's own declaration. With none of them, the bytes decide.
 */
export function decodeResponse(bytes: Buffer, contentType: string): string | undefined {
  if (BINARY_TYPE.test(contentType)) return undefined;

  const head = bytes.toString('latin1', 0, DECLARATION_BYTES);
  if (/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/.test(head)) return decodeText(bytes);

  // A declaration that could be read as ASCII cannot be right about UTF-16.
  const declared = DECLARED_CHARSET.exec(head)?.[1]?.replace(/^utf-16.*/i, 'utf-8');
  const decoder = decoderFor(HEADER_CHARSET.exec(contentType)?.[1]) ?? decoderFor(declared);

  // Servers often claim UTF-8 or Latin-1 by default, and the bytes tell those two apart better.
  const isDefault =
    decoder?.encoding === 'utf-8' || (decoder?.encoding === 'windows-1252' && isUtf8(bytes));
  return !decoder || isDefault ? decodeText(bytes) : decoder.decode(bytes).replace(/\r\n?/g, '\n');
}

function decoderFor(label: string | undefined): InstanceType<typeof TextDecoder> | undefined {
  try {
    return label ? new TextDecoder(label) : undefined;
  } catch {
    // Not a charset that anyone knows.
    return undefined;
  }
}
