// What bot/ may use of the library besides its public surface. The package does not export this.
export * from './base/backups.ts';
export * from './base/clock.ts';
export * from './base/deadline.ts';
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
export * from './base/typing.ts';
export * from './store/database.ts';
export type { OutboxItem } from './store/outbox.ts';
export * from './workspace/locations.ts';
export * from './workspace/schema/config.ts';
export * from './workspace/typed-secrets.ts';
export { liveUnreadSettings } from './workspace/unread.ts';
export * from './workspace/work-dir.ts';
export * from './workspace/workspace.ts';
export type { Detected } from './projects/detect.ts';
export { repositoryName } from './projects/git-url.ts';
export { shellQuote } from './projects/git.ts';
export { projectIdFor } from './projects/project-id.ts';
export { providerOf } from './agent/models.ts';
export { declarationOf } from './agent/schemas.ts';
export * from './agent/tool.ts';
export type { BridgeSummary } from './bridge/endpoints.ts';
export * from './conversation/command-line.ts';
export * from './conversation/command.ts';
export * from './conversation/feature.ts';
export * from './conversation/incoming.ts';
export type { Services } from './conversation/services.ts';
export { openServices } from './habitat.ts';

// All of the above loads at start-up. What is heavy or rare loads on first use.
/* oxlint-disable typescript/explicit-module-boundary-types -- the type is the module's own */
export const loadBridgeBinary = () => import('./bridge/binary.ts');
export const loadCheckouts = () => import('./projects/checkouts.ts');
export const loadExtensionReport = () => import('./extensions/report.ts');
export const loadReadiness = () => import('./oncall/ci/readiness.ts');
