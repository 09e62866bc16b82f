// The parameters of a Bot API call, which come as JSON or, with a file, as a form.
import type { Params } from './telegram-methods.ts';

export async function readParams(request: Request): Promise<Params> {
  const body = Buffer.from(await request.arrayBuffer());
  const boundary = /boundary=(.+)/.exec(request.headers.get('content-type') ?? '')?.[1];
  if (boundary) return parseForm(body, boundary);
  return body.length > 0 ? (JSON.parse(body.toString()) as Params) : {};
}

/** By hand, because Node's parser refuses the unquoted file names that grammY sends. */
function parseForm(body: Buffer, boundary: string): Params {
  const fields: Record<string, unknown> = {};
  for (const part of body.toString('latin1').split(`--${boundary}`).slice(1, -1)) {
    const headEnd = part.indexOf('\r\n\r\n');
    const head = Buffer.from(part.slice(0, headEnd), 'latin1').toString();
    const bytes = Buffer.from(part.slice(headEnd + 4, -2), 'latin1');
    const field = /\bname="([^"]*)"/.exec(head)?.[1] ?? '';
    const name = /filename="?([^";\r]*)/.exec(head)?.[1];

    if (name !== undefined) fields[field] = { name, bytes };
    else if (['caption', 'parse_mode', 'document', 'photo'].includes(field)) {
      fields[field] = bytes.toString();
    } else fields[field] = JSON.parse(bytes.toString());
  }

  const attached = (value: unknown): unknown =>
    typeof value === 'string' ? fields[value.replace('attach://', '')] : value;
  const media = fields.media as { media: unknown } | undefined;
  return {
    ...fields,
    media: media && { ...media, media: attached(media.media) },
    document: attached(fields.document),
    photo: attached(fields.photo),
  } as Params;
}
