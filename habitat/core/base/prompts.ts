import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from './paths.ts';

const templates = new Map<string, string>();

/** Reads `prompts/<name>.md` from the package, and fills in its `{{placeholders}}`. */
export function loadPrompt(name: string, values: Record<string, string | number> = {}): string {
  let template = templates.get(name);
  if (template === undefined) {
    template = readFileSync(join(PACKAGE_ROOT, 'prompts', `${name}.md`), 'utf8').trim();
    templates.set(name, template);
  }
  return template.replace(/\{\{(\w+)\}\}/g, (placeholder, key: string) =>
    String(values[key] ?? placeholder),
  );
}
