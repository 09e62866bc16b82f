import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { codeOf, messageOf } from '../../core/base/errors.ts';
import { stampOf } from '../../core/base/files.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import {
  remarkedOn,
  type AddedTool,
  type ExtensionFeature,
  type Inventory,
  type Problem,
} from '../extensions/index.ts';
import type { ToolFolder } from './handler.ts';
import { loadTool, type ToolHost } from './tool.ts';

/** The tools under `tools/`, each loaded again when one of its files changes. */
export function workDirToolsFeature(host: ToolHost): ExtensionFeature {
  let inventory: Inventory<AddedTool> = { loaded: [], problems: [] };
  let cache = new Map<string, { stamp: string; outcome: Promise<AddedTool | Problem> }>();

  const load = (place: ToolFolder): Promise<AddedTool | Problem> =>
    loadTool(place, host).catch((error: unknown) => {
      // Adding a script or making it executable changes no stamp, so such a failure is not kept.
      if (codeOf(error) !== 'INVALID_INPUT') cache.delete(place.folder);
      const message = host.workspace.masker.output(messageOf(error));
      return { kind: 'tool', name: basename(place.folder), message };
    });

  return {
    addedTools: () => inventory,

    async prepare(projectId) {
      if (projectId) return;
      const found = findToolFolders(host.workspace);
      cache = new Map(
        found.loaded.map((place) => {
          const { folder, stamp } = place;
          const known = cache.get(folder);
          return [folder, known?.stamp === stamp ? known : { stamp, outcome: load(place) }];
        }),
      );

      const outcomes = await Promise.all([...cache.values()].map(({ outcome }) => outcome));
      const loaded = outcomes.filter((outcome) => 'definition' in outcome);
      const failed = outcomes.filter((outcome) => 'kind' in outcome);
      const remarks = loaded.flatMap((tool) =>
        remarkedOn('tool', tool.definition.name, tool.remarks),
      );
      inventory = { loaded, problems: [...found.problems, ...failed, ...remarks] };
    },
  };
}

function findToolFolders(workspace: Workspace): Inventory<ToolFolder> {
  const { toolsDir } = workspace.config.current();
  const root = workspace.resolvePath(toolsDir);
  const packages = join(workspace.workDir, 'node_modules');
  const loaded: ToolFolder[] = [];
  const problems: Problem[] = [];

  const namesIn = (folder: string, name: string): string[] => {
    try {
      return readdirSync(folder).sort();
    } catch (error) {
      const isAbsent = codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
      if (!isAbsent) problems.push({ kind: 'tool', name, message: messageOf(error) });
      return [];
    }
  };

  for (const name of namesIn(root, toolsDir).filter((entry) => !entry.startsWith('.'))) {
    const folder = join(root, name);
    const files = namesIn(folder, name);
    // A folder with no TOOL.md and no handler holds code that the tools share.
    if (!files.some((file) => /^(tool\.md|handler\.\w+)$/i.test(file))) continue;

    // Packages count towards the stamp, because installing one may be what mends a tool.
    const sources = files.filter((file) => /\.(md|[cm]?[jt]s)$|^node_modules$/.test(file));
    const stamp = [...sources.map((file) => join(folder, file)), packages].map(stampOf).join();
    loaded.push({ folder, origin: join(toolsDir, name), stamp });
  }
  return { loaded, problems };
}
