// Reads SKILL.md and TOOL.md, which both hold front matter and then Markdown.
import * as z from 'zod';
import { JeevesError } from '../../core/base/errors.ts';
import {
  describeUnknown,
  readFrontMatter,
  type FieldKinds,
  type UnknownKey,
} from '../../core/workspace/front-matter.ts';

interface Manifest<Fields> {
  fields: Fields;
  body: string;
  unknown: UnknownKey[];
  /** A sentence for each misspelt key, and for whatever else may not be read as it was meant. */
  remarks: string[];
}

export const yesOrNo = z.stringbool('use true or false');

export const description = z
  .string('add a line such as "description: What it does, and when to use it"')
  .trim()
  .min(1, 'say what it does, and when to use it');

export async function readManifest<Fields>(
  text: string,
  file: string,
  kinds: FieldKinds,
  schema: z.ZodType<Fields>,
): Promise<Manifest<Fields>> {
  const { fields, body, unknown, remarks } = await readFrontMatter(text, file, kinds);
  const nearMisses = unknown.filter(({ meant }) => meant).map((key) => describeUnknown(key, kinds));
  const all = [...nearMisses, ...remarks].map((remark) => `${file}, ${remark}`);

  const result = schema.safeParse(fields);
  if (result.success) return { fields: result.data, body, unknown, remarks: all };

  const { path = [], message } = result.error.issues[0] ?? {};
  const fault = `${file}, ${path.join('.')}: ${message}.`;
  throw new JeevesError('INVALID_INPUT', [fault, ...all.slice(0, 3)].join(' '));
}
