// One skill in the Agent Skills format: a folder with SKILL.md, and perhaps other files.
import { posix } from 'node:path';
import * as z from 'zod';
import { decodeText, isBinary } from '../../core/base/decoding.ts';
import { JeevesError } from '../../core/base/errors.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { isSecretPath } from '../../core/base/paths.ts';
import { clip, collapseSpaces, formatBytes } from '../../core/base/text.ts';
import { description, readManifest, yesOrNo } from '../extensions/index.ts';

export const SKILL_FILE = 'SKILL.md';

/** Where a skill's files are. */
export interface SkillFolder {
  source: FileSource;
  /** Relative to the source. */
  path: string;
  /** The skill's name, unless its front matter gives another. */
  name: string;
  /** The folder as the owner would look for it. */
  origin: string;
}

export interface Skill {
  name: string;
  description: string;
  body: string;
  argumentHint?: string;
  forModel: boolean;
  forPeople: boolean;
  folder: SkillFolder;
  /** Keys that are meant for other programs, such as `license`. */
  unusedKeys: string[];
  /** A sentence for each part of its front matter that may not be read as it was meant. */
  remarks: string[];
}

const LARGEST_TEXT = 256 * 1024;
const LONGEST_DESCRIPTION = 1024;
const MOST_FILES = 200;
const DEEPEST_FOLDER = 5;
const NOT_PART_OF_A_SKILL = /^\.|^(node_modules|__pycache__)$/;

const FIELDS = {
  name: 'word',
  description: 'prose',
  'argument-hint': 'prose',
  'disable-model-invocation': 'word',
  'user-invocable': 'word',
} as const;

const fieldsSchema = z.object({
  name: z.string().optional(),
  description,
  'argument-hint': z.string().optional(),
  'disable-model-invocation': yesOrNo.default(false),
  'user-invocable': yesOrNo.default(true),
});

export async function readSkill(folder: SkillFolder): Promise<Skill> {
  const file = `${folder.origin}/${SKILL_FILE}`;
  const text = await readSkillText(folder, SKILL_FILE);
  const { fields, body, unknown, remarks } = await readManifest(text, file, FIELDS, fieldsSchema);

  const name = normalName(fields.name ?? folder.name);
  if (!/^[\p{L}\p{N}][\p{L}\p{N}._:-]{0,63}$/u.test(name)) {
    const message = `${file}, name: use up to 64 letters, digits and hyphens.`;
    throw new JeevesError('INVALID_INPUT', message);
  }
  return {
    name,
    description: clip(collapseSpaces(fields.description), LONGEST_DESCRIPTION),
    body,
    argumentHint: fields['argument-hint'],
    forModel: !fields['disable-model-invocation'],
    forPeople: fields['user-invocable'],
    folder,
    unusedKeys: unknown.filter(({ meant }) => !meant).map(({ typed }) => typed),
    remarks,
  };
}

/** People write "Release Notes" for `release-notes`. */
export function normalName(name: string): string {
  return name.trim().toLowerCase().replace(/\s+/g, '-');
}

/** The body, with `$ARGUMENTS`, `$ARGUMENTS[n]` and `$n` filled in. `$1.50` stays a price. */
export function instructionsOf({ body }: Skill, args = ''): string {
  const words = [...args.matchAll(/"([^"]*)"|“([^”]*)”|'([^']*)'|\S+/g)].map(
    ([word, ...quoted]) => quoted.find((inner) => inner !== undefined) ?? word,
  );

  let used = false;
  const filled = body.replace(
    /\$ARGUMENTS(?:\[(\d+)\])?|\$(\d+)(?![.,]?\d)/g,
    (placeholder, index?: string, shortIndex?: string) => {
      // With no such argument, `$5` is more likely a price or a line of shell.
      if (shortIndex && Number(shortIndex) >= words.length) return placeholder;
      used = true;
      const position = index ?? shortIndex;
      return position ? (words[Number(position)] ?? '') : args;
    },
  );
  return used || !args ? filled : `${filled}\n\nArguments: ${args}`;
}

/** The skill's other files, relative to its folder. */
export async function listSkillFiles({ source, path }: SkillFolder): Promise<string[]> {
  const files: string[] = [];
  const visit = async (folder: string, depth: number): Promise<void> => {
    const entries = await source.list(posix.join(path, folder));
    for (const { name, isDirectory } of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const file = posix.join(folder, name);
      if (files.length >= MOST_FILES) return;
      if (NOT_PART_OF_A_SKILL.test(name) || isSecretPath(file) || file === SKILL_FILE) continue;

      if (!isDirectory) files.push(file);
      else if (depth < DEEPEST_FOLDER) await visit(file, depth + 1);
    }
  };
  await visit('.', 0);
  return files;
}

export async function readSkillText(folder: SkillFolder, file: string): Promise<string> {
  const shown = `${folder.origin}/${file}`;
  const inside = posix.normalize(file);
  if (posix.isAbsolute(inside) || inside.split('/')[0] === '..') {
    const message = `${file} is outside the skill. Give a path in its folder.`;
    throw new JeevesError('OUTSIDE_ALLOWED_PATH', message);
  }

  const bytes = await folder.source.read(posix.join(folder.path, inside), 0, LARGEST_TEXT + 1);
  if (bytes.length > LARGEST_TEXT) {
    const message = `${shown} is larger than ${formatBytes(LARGEST_TEXT)}. Split it up.`;
    throw new JeevesError('FILE_TOO_LARGE', message);
  }
  if (isBinary(bytes)) throw new JeevesError('BINARY_FILE', `${shown} is a binary file.`);
  return decodeText(bytes);
}
