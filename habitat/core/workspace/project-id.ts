import { JeevesError } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import { PROJECT_ID } from './config.ts';

/** The given id once it is checked, else one made from the name: "Hello World" is `hello-world`. */
export function projectIdFor(name: string, given?: string): string {
  const words =
    name
      .normalize('NFC')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  const id = given?.trim() || words.join('-').slice(0, 64).replace(/-$/, '');
  if (PROJECT_ID.test(id)) return id;

  throw new JeevesError(
    'INVALID_INPUT',
    `"${clip(given || name, 80)}" cannot serve as an id. ` +
      'Give one of up to 64 letters, digits, dots, hyphens or underscores.',
  );
}

export function projectExists(id: string): JeevesError {
  const message = `There is already a project called "${id}". Choose another name or id.`;
  return new JeevesError('AGENT_EXISTS', message);
}
