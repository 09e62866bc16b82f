// What bot/ may use of the library besides its public surface. The package does not export this.
// Everything here loads at start-up, so what is heavy or rare goes behind a `load…` function.
export * from './base/clock.ts';
export * from './base/errors.ts';
export * from './base/files.ts';
export * from './base/locks.ts';
export * from './base/logger.ts';
export * from './base/markdown.ts';
export * from './base/masking.ts';
export * from './base/paths.ts';
export * from './base/processes.ts';
export * from './base/prompts.ts';
export * from './base/reply.ts';
export * from './base/suggest.ts';
export * from './base/text.ts';
export * from './conversation/command.ts';
export * from './conversation/feature.ts';
export * from './conversation/incoming.ts';
export * from './agent/tool.ts';
export * from './store/database.ts';
export * from './workspace/workspace.ts';
export * from './workspace/locations.ts';
export * from './workspace/schema/config.ts';
export type { OutboxItem } from './store/outbox.ts';
export const loadCheckouts = () => import('./projects/checkouts.ts');
export const loadReadiness = () => import('./oncall/ci/readiness.ts');
