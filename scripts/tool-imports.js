// Lets a work-dir tool import `zod`, `ai` and Jeeves's other libraries although the work dir has no
// node_modules. It is plain JavaScript outside the bundle, because Node has to load it itself: in
// Jeeves for a handler, and through `--import` for a script.
import { realpathSync } from 'node:fs';
import { createRequire, registerHooks } from 'node:module';
import { dirname, sep } from 'node:path';
import { pathToFileURL } from 'node:url';

/** Marks the URL of a tool's module. Its value changes with the tool, so an edit loads afresh. */
const MARK = '?jeeves-tool=';
const NOT_FOUND = /^(ERR_)?MODULE_NOT_FOUND$/;

const ownRequire = createRequire(import.meta.url);

/** The URLs under which code is a tool's. In a script's own process, all of it is. */
const toolFolders = new URL(import.meta.url).searchParams.has('script') ? ['file:'] : [];

export function importTool(path, version) {
  const folder = dirname(realpathSync(path)) + sep;
  toolFolders.push(pathToFileURL(folder).href);

  // CommonJS is cached by path, whatever the URL says.
  for (const file of Object.keys(ownRequire.cache)) {
    if (file.startsWith(folder)) delete ownRequire.cache[file];
  }
  return import(pathToFileURL(path).href + MARK + version);
}

registerHooks({
  resolve(specifier, context, nextResolve) {
    const { parentURL = '' } = context;
    const version = parentURL.split(MARK)[1];
    const isFromTool = version || toolFolders.some((folder) => parentURL.startsWith(folder));
    if (!isFromTool || parentURL === import.meta.url) return nextResolve(specifier, context);

    const isPath = /^(\.|\/|file:)/.test(specifier);
    let resolved;
    try {
      resolved = nextResolve(specifier, context);
    } catch (error) {
      if (!NOT_FOUND.test(error.code)) throw error;
      try {
        // TypeScript's custom is to write ./helper.js for ./helper.ts.
        resolved = isPath
          ? nextResolve(specifier.replace(/\.js$/, '.ts'), context)
          : resolveOwn(specifier, context, nextResolve);
      } catch {
        throw error;
      }
    }
    return isPath && version ? { ...resolved, url: resolved.url + MARK + version } : resolved;
  },
});

function resolveOwn(specifier, context, nextResolve) {
  return [...context.conditions].includes('require')
    ? { url: pathToFileURL(ownRequire.resolve(specifier)).href, shortCircuit: true }
    : nextResolve(specifier, { ...context, parentURL: import.meta.url });
}
