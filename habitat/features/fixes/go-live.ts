import type { Project } from '../../core/workspace/config.ts';

const SHIP = 'merge|ship|deploy|release|(?:go|put|make) (?:it |this )?live';
const ROLL_BACK = 'roll (?:it |this |that )?back|rollback';
const FILLER =
  /\b(?:please|ok|okay|yes|great|good|lgtm|thanks|looks|go ahead|and|then|now|just|push|it|this|that|the|fix|to|prod|production|main|master|can|could|you|let'?s)\b/g;

/** Whether a project has a deploy command, or a restart for all of its apps. */
export function canGoLive({ commands = {}, apps = [] }: Project): boolean {
  const hasRestarts = apps.length > 0 && apps.every(({ restart, start }) => restart ?? start);
  return Boolean(commands.deploy || commands.restart || hasRestarts);
}

/** What a reply to a fix asks for, when that is no change to the code: "merge and deploy this". */
export function liveWishIn(reply: string): 'ship' | 'rollback' | undefined {
  const text = reply.toLowerCase().replaceAll('’', "'");
  const rest = text
    .replace(new RegExp(`\\b(?:${SHIP}|${ROLL_BACK})\\b`, 'g'), '')
    .replace(FILLER, '');
  if (/[\p{L}\d]/u.test(rest)) return undefined;
  return new RegExp(ROLL_BACK).test(text)
    ? 'rollback'
    : new RegExp(SHIP).test(text)
      ? 'ship'
      : undefined;
}
