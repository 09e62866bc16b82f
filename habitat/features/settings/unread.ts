import type { Unread } from '../../core/workspace/config-file.ts';
import { liveStimulus } from '../../core/workspace/stimulus.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';

/** Lists what the owner wrote in config.json and the prompt's front matter that has no effect. */
export function liveUnreadSettings(workspace: Workspace): () => Promise<Unread[]> {
  const stimulus = liveStimulus(workspace);

  return async () => {
    // A prompt that cannot be read at all is reported by the turn that needs it.
    const prompt = await stimulus().catch(() => undefined);
    return [
      ...workspace.config.unread(),
      ...(prompt?.options.unread ?? []).map((text) => ({ text })),
    ];
  };
}
