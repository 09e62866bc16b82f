// What Jeeves remembers of setting up a project's sandbox. Losing it costs one more trial.
import { join } from 'node:path';
import { readTextFile, writeFileAtomic } from '../../core/base/files.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { sandboxesFolder } from '../context.ts';
import type { Provisioning } from '../provisioning.ts';

export interface SetupRecord {
  /** The key of the image and the test command that last ran together. */
  works?: string;
  /** Whether the owner has let code install the project's dependencies. */
  isApproved?: true;
  /** The key of the commands that code last saved. Any others are the owner's, or a model's. */
  planned?: string;
  /** The test command that was saved for a project without tests. It gives way once there are some. */
  assumed?: string;
  /** The key of a fault that a model could not mend. It is not asked about that again. */
  unmended?: string;
  /** An install that went through, though the tests still lack something. It is used, but not saved. */
  partial?: Provisioning;
  /** What failed in each unfinished job, which runs again from its start after an approval. */
  failures?: Record<string, Failure>;
}

export interface Failure {
  text: string;
  /** Set once the model has had its turn, to what the owner is told. Empty if it was mended. */
  problem?: string;
}

export function readSetupRecord(workspace: Workspace, projectId: string): SetupRecord {
  return JSON.parse(readTextFile(pathOf(workspace, projectId)) ?? '{}') as SetupRecord;
}

export function updateSetupRecord(
  workspace: Workspace,
  projectId: string,
  changes: SetupRecord,
): void {
  const record = { ...readSetupRecord(workspace, projectId), ...changes };
  writeFileAtomic(pathOf(workspace, projectId), JSON.stringify(record));
}

function pathOf(workspace: Workspace, projectId: string): string {
  return join(sandboxesFolder(workspace), projectId, 'setup.json');
}
