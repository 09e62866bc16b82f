import { JeevesError } from '../base/errors.ts';

export interface FrontMatter {
  fields: Record<string, unknown>;
  body: string;
}

const FRONT_MATTER = /^\s*---[ \t]*\n(?:(.*?)\n)??---[ \t]*(?:\n|$)/s;

/** A plain value that holds ": ", which people write and YAML refuses. */
const UNQUOTED_COLON = /^([\w-]+:[ \t]+|[ \t]*-[ \t]+)([^\s"'|>[{].*:(?:[ \t].*)?)$/gm;

/** Parts a Markdown file's YAML front matter from its body. `source` names the file in errors. */
export async function readFrontMatter(text: string, source = 'The file'): Promise<FrontMatter> {
  const clean = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const match = FRONT_MATTER.exec(clean);
  if (!match) return { fields: {}, body: clean.trim() };

  const { parseDocument } = await import('yaml');
  const yaml = match[1] ?? '';
  let document = parseDocument(yaml);
  if (document.errors.length > 0) {
    const quote = (_line: string, lead: string, value: string): string =>
      lead + JSON.stringify(value.trim());
    document = parseDocument(yaml.replace(UNQUOTED_COLON, quote));
  }

  const [error] = document.errors;
  const fields: unknown = error ? undefined : (document.toJS() ?? {});
  if (typeof fields !== 'object' || Array.isArray(fields)) {
    const line = (error?.linePos?.[0].line ?? 1) + 1;
    const cause = error?.message.split(' at line')[0] ?? 'expected lines such as "name: value"';
    throw new JeevesError('INVALID_INPUT', `${source}, line ${line}: ${cause}. Correct that line.`);
  }
  return { fields: fields as Record<string, unknown>, body: clean.slice(match[0].length).trim() };
}
