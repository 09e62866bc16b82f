// SKILL.md and TOOL.md: front matter as people type it, then Markdown.
import * as z from 'zod';
import { JeevesError } from '../base/errors.ts';
import { readFrontMatter } from '../workspace/front-matter.ts';

const FRONT_MATTER = /^\s*---[ \t]*\n.*?\n---/s;

/** A field that holds a sentence, with the indented lines that continue it. */
const PROSE_FIELD = /^(description|argument-hint):(.*(?:\n[ \t]+\S.*)*)/gm;
const QUOTED_OR_BLOCK = /^("([^"\\]|\\.)*"|'([^']|'')*')(\s+#.*)?$|^[|>][\d+-]*(\s|$)/s;

/** YAML 1.2 reads `yes` and `no` as words, but their writers mean a switch. */
export const yesOrNo = z.union([z.boolean(), z.stringbool()], 'use true or false');

export const description = z
  .string('add a line such as "description: What it does, and when to use it"')
  .trim()
  .min(1, 'say what it does, and when to use it');

export async function readManifest<Fields>(
  text: string,
  file: string,
  schema: z.ZodType<Fields>,
): Promise<{ fields: Fields; body: string }> {
  const { fields, body } = await readFrontMatter(text.replace(FRONT_MATTER, quoteProse), file);

  // A key with nothing after it counts as left out.
  const given = Object.entries(fields).filter(([, value]) => value !== null);
  const result = schema.safeParse(Object.fromEntries(given));
  if (result.success) return { fields: result.data, body };

  const { path = [], message } = result.error.issues[0] ?? {};
  throw new JeevesError('INVALID_INPUT', `${file}, ${path.join('.')}: ${message}.`);
}

/** In a sentence, `#`, `[` and `:` are only punctuation. YAML would cut or refuse it there. */
function quoteProse(frontMatter: string): string {
  return frontMatter.replace(PROSE_FIELD, (field, key: string, value: string) => {
    if (QUOTED_OR_BLOCK.test(value.trim())) return field;

    // Blank lines take the place of the folded ones, so that an error names the right line.
    const lines = value.split('\n').map((line) => line.trim());
    return `${key}: ${JSON.stringify(lines.join(' ').trim())}${'\n'.repeat(lines.length - 1)}`;
  });
}
