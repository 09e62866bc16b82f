import { toErrorResult, type ErrorResult } from '../../core/base/errors.ts';
import type { Services } from '../services.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import type { Project } from '../../core/workspace/config.ts';
import { readHead, readRemoteUrl, type Head } from '../../git/checkout.ts';
import { Tasks } from '../fixes/tasks.ts';
import type { GitHub } from '../github/client.ts';
import { apiUrlOf, repositoryOf } from '../github/repository.ts';
import { BackOff } from './back-off.ts';
import { storeCheckRuns, storedCheckRuns } from './check-runs.ts';
import type { CheckRecord } from './records.ts';
import { judge, type Verdict } from './verdict.ts';
import { VerificationFiles } from './verification-file.ts';
import { Workflows } from './workflows.ts';

export type CheckServices = Pick<
  Services,
  'clock' | 'database' | 'fetch' | 'machines' | 'workspace'
>;

export interface Assessment extends Verdict {
  /** Without a poll, it is looked up only for a project that has records, or bad lines. */
  checkout?: Head;
  /** Plain sentences about the parts of the file that were skipped. */
  problems: string[];
  /** Why a whole source could not be read, so that a blocker may be out of sight. */
  failures: ErrorResult[];
}

export interface AssessOptions {
  /** Asks GitHub first. Without it, the runs of the last poll serve. */
  poll?: boolean;
  /** Nobody is waiting, so what GitHub lately said no to is not asked again. */
  routine?: boolean;
  signal?: AbortSignal;
}

/** What a project's CI has said, in its verification file and on GitHub. */
export class Checks {
  readonly #services: CheckServices;
  readonly #file: VerificationFiles;
  readonly #backOff: BackOff;
  /** Why each project's last poll failed. Its stored runs may be out of date until one succeeds. */
  readonly #pollFailures = new Map<string, ErrorResult>();
  readonly #workflows = new Workflows();
  #github: GitHub | undefined;

  constructor(services: CheckServices) {
    this.#services = services;
    this.#file = new VerificationFiles(services);
    this.#backOff = new BackOff(services.clock);
  }

  /** Throws when the project itself cannot be reached. */
  async assess(project: Project, options: AssessOptions = {}): Promise<Assessment> {
    const { poll, signal } = options;
    const { database, machines, workspace } = this.#services;
    const source = await machines.filesOf(project);
    const tasks = new Tasks(this.#services).list({ projectId: project.id });

    const failures: ErrorResult[] = [];
    const note = (error: unknown): undefined => {
      signal?.throwIfAborted();
      failures.push(toErrorResult(error));
    };

    const file = await this.#file.read(project, source).catch(note);
    const usesCi =
      file?.records.length || file?.gaps.length || storedCheckRuns(database, project.id).length;
    const checkout = poll || usesCi ? await readHead(source) : undefined;

    const fileGaps = [
      ...failures.map(({ message }) => ({ reason: message })),
      ...(file?.gaps ?? []),
    ];

    const awaited = tasks.flatMap((task) => (task.liveAt ? [] : (task.push?.commit ?? [])));
    const commits = new Set(checkout ? [checkout.commit, ...awaited] : awaited);
    if (poll) {
      try {
        await this.#poll(project, source, commits, options);
        this.#pollFailures.delete(project.id);
      } catch (error) {
        signal?.throwIfAborted();
        this.#pollFailures.set(project.id, toErrorResult(error));
      }
    }
    const unpolled = workspace.env('GITHUB_TOKEN') && this.#pollFailures.get(project.id);
    if (unpolled) failures.push(unpolled);
    const pollGaps = unpolled
      ? [...commits].map((commit) => ({ reason: unpolled.message, commit }))
      : [];

    const records = mergeByTime(file?.records ?? [], storedCheckRuns(database, project.id));
    const checked = tasks.map(({ id, branch, state, change }) => ({
      id,
      branch,
      commit: state === 'discarded' ? undefined : change?.commit,
    }));
    return {
      ...judge(records, checkout?.commit, checked, [...fileGaps, ...pollGaps]),
      checkout,
      problems: file?.gaps.map(({ reason }) => reason) ?? [],
      failures,
    };
  }

  async #poll(
    project: Project,
    source: FileSource,
    commits: Set<string>,
    { routine = false, signal }: AssessOptions,
  ) {
    const { clock, database, workspace } = this.#services;
    const token = workspace.env('GITHUB_TOKEN');
    if (!token) return;

    const remoteUrl = await readRemoteUrl(project, source);
    const repository = remoteUrl && repositoryOf(remoteUrl, apiUrlOf(workspace));
    if (!repository) return;

    const { GitHub } = await import('../github/client.ts');
    const github = (this.#github ??= new GitHub(this.#services));
    for (const commit of commits) {
      // A new token deserves a new try.
      const key = JSON.stringify([token, repository, commit]);
      const runs = await this.#backOff.ask(key, routine, () =>
        github.checkRuns(repository, commit, signal),
      );
      if (!runs) continue;

      const workflows = await this.#workflows.of(key, runs, () =>
        github.workflowRuns(repository, commit, signal),
      );
      const masked = runs.map((run) => ({
        ...run,
        output: workspace.masker.value(run.output, 'output'),
      }));
      storeCheckRuns(database, project.id, { runs: masked, workflows }, clock.now());
    }
  }
}

/** The file keeps the order of its lines, whatever times they carry. */
function mergeByTime(lines: CheckRecord[], runs: CheckRecord[]): CheckRecord[] {
  const merged: CheckRecord[] = [];
  let next = 0;
  for (const line of lines) {
    for (let run; (run = runs[next]) && run.at <= line.at; next++) merged.push(run);
    merged.push(line);
  }
  return merged.concat(runs.slice(next));
}
