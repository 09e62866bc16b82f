// Lets a work-dir tool import `zod`, `ai` and Jeeves's other libraries although the work dir has no
// node_modules. It is plain JavaScript outside the bundle, because Node has to load it itself: in
// Jeeves for a handler, and through `--import` for a script.
import { registerHooks } from 'node:module';

/** Marks the URL of a tool's file. Its value changes with the tool, so an edit loads afresh. */
const MARK = 'jeeves-tool';
const NOT_FOUND = /^(ERR_)?MODULE_NOT_FOUND$/;

/** A script and all that it imports are the owner's. In Jeeves, only marked files are. */
const inScript = new URL(import.meta.url).searchParams.has('script');

export function importTool(url, version) {
  return import(`${url}?${MARK}=${version}`);
}

registerHooks({
  resolve(specifier, context, nextResolve) {
    const { parentURL = '' } = context;
    const version = parentURL.split(`?${MARK}=`)[1];
    if (version === undefined && !inScript) return nextResolve(specifier, context);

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
          : nextResolve(specifier, { ...context, parentURL: import.meta.url });
      } catch {
        throw error;
      }
    }
    return isPath && version
      ? { ...resolved, url: `${resolved.url}?${MARK}=${version}` }
      : resolved;
  },
});
