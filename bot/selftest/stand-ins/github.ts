/** A stand-in for GitHub's REST API, for one repository: its check runs and its pull requests. */
import { hash } from 'node:crypto';
import { Hono } from 'hono';
import { StandIn } from './stand-in.ts';

const GITHUB_TOKEN = 'github_pat_stand_in_0123456789';
const DEFAULT_PAGE_SIZE = 30;
const LARGEST_PAGE_SIZE = 100;
const HOUR_MS = 3_600_000;

export interface GitHubOptions {
  /** `owner/name`. */
  repository: string;
  /** The repository's branches and their commits right now, such as those of a real bare remote. */
  branches: () => Record<string, string>;
  now?: () => number;
  /** Requests to the hour. An answer of 304 does not count. */
  rateLimit?: number;
}

export interface CheckReport {
  commit: string;
  name: string;
  /** Unset while it runs. */
  conclusion?: string;
  title?: string;
  /** Runs of different suites stand side by side. In one suite, a new run replaces its namesake. */
  suite?: number;
  /** The Actions workflow that made the suite. Unset for another app's. */
  workflow?: { id: number; event: string };
}

interface PullRequest {
  number: number;
  html_url: string;
  head: string;
  base: string;
  title: string;
  body?: string;
}

export class GitHubStandIn extends StandIn {
  /** Every request, with the status that it got. */
  readonly requests: { method: string; path: string; status: number }[] = [];
  readonly pulls: PullRequest[] = [];
  /** While set, every valid request fails with this status. */
  failWith: number | undefined;
  /** While set, the token lacks the permission to read Actions. */
  hidesActions = false;
  protected readonly failure = failure;

  readonly #options: GitHubOptions;
  readonly #now: () => number;
  readonly #runs: (CheckReport & { id: number; at: string })[] = [];
  readonly #routes = new Hono();
  #used = 0;
  #resetAt = 0;
  #retryAfter: { seconds: number; until?: number } | undefined;

  constructor(options: GitHubOptions) {
    super();
    this.#options = options;
    this.#now = options.now ?? Date.now;
    this.#addRoutes();
  }

  /** Adds a check run, or completes its namesake if that is still running. */
  report(check: CheckReport): void {
    const at = new Date(this.#now()).toISOString();
    const running = this.#runs.find((run) => isSameCheck(run, check) && !run.conclusion);
    if (running) Object.assign(running, check, { at });
    else this.#runs.push({ ...check, id: this.#runs.length + 1, at });
  }

  /** Meets the next request with the secondary rate limit. */
  throttle(seconds: number): void {
    this.#retryAfter = { seconds };
  }

  envFor(baseUrl: string): Record<string, string> {
    return { GITHUB_TOKEN, GITHUB_API_URL: baseUrl };
  }

  protected async handle(request: Request): Promise<Response> {
    const url = new URL(request.url);
    const response = this.#turnAway(request) ?? (await this.#routes.fetch(request));
    this.requests.push({ method: request.method, path: url.pathname, status: response.status });

    if (response.status !== 304 && response.status !== 401) this.#used++;
    response.headers.set('x-ratelimit-remaining', String(Math.max(0, this.#remaining())));
    response.headers.set('x-ratelimit-reset', String(Math.ceil(this.#resetAt / 1000)));
    return response;
  }

  #remaining(): number {
    if (this.#now() >= this.#resetAt) [this.#used, this.#resetAt] = [0, this.#now() + HOUR_MS];
    return (this.#options.rateLimit ?? 5000) - this.#used;
  }

  #turnAway({ headers }: Request): Response | undefined {
    if (!headers.get('user-agent')) return this.refuse(403, 'A User-Agent header is required.');
    if (headers.get('authorization')?.replace(/^(bearer|token) /i, '') !== GITHUB_TOKEN) {
      return this.refuse(401, 'Bad credentials');
    }
    if (![null, '2022-11-28'].includes(headers.get('x-github-api-version'))) {
      return this.refuse(400, 'The API version is not supported.');
    }
    if (this.#remaining() <= 0) return this.refuse(403, 'API rate limit exceeded for user.');

    const throttled = 'You have exceeded a secondary rate limit.';
    if (this.#retryAfter && !this.#retryAfter.until) {
      const { seconds } = this.#retryAfter;
      this.#retryAfter.until = this.#now() + seconds * 1000;
      return failure(403, throttled, { 'retry-after': String(seconds) });
    }
    if (this.#now() < (this.#retryAfter?.until ?? 0)) return this.refuse(403, throttled);
    return this.failWith ? failure(this.failWith, 'Server Error') : undefined;
  }

  #addRoutes(): void {
    const { repository, branches } = this.#options;
    this.#routes
      .basePath(`/repos/${repository}`)
      .get('/', () => Response.json({ full_name: repository, default_branch: 'main' }))
      .get('/branches/:name{.+}', ({ req }) => {
        const name = req.param('name');
        return branches()[name] ? Response.json({ name }) : failure(404, 'Branch not found');
      })
      .get('/commits/:id/check-runs', ({ req }) => this.#checkRuns(req.raw, req.param('id')))
      .get('/actions/runs', ({ req }) => this.#workflowRuns(req.query('head_sha')))
      .get('/pulls', ({ req }) => this.#listPulls(req.query('head')))
      .post('/pulls', async ({ req }) => this.#openPull(await req.json()))
      .all('*', ({ req }) => this.refuse(404, `Not Found: ${req.method} ${req.path}`));
    this.#routes.notFound(() => failure(404, 'Not Found'));
  }

  #checkRuns(request: Request, commit: string): Response {
    const url = new URL(request.url);
    const all = this.#runs.filter((run) => run.commit === commit).toReversed();
    if (all.length === 0 && !Object.values(this.#options.branches()).includes(commit)) {
      return failure(422, `No commit found for SHA: ${commit}`);
    }

    const latest = all.filter((run) => run === all.find((other) => isSameCheck(run, other)));
    const asked = Number(url.searchParams.get('per_page') ?? DEFAULT_PAGE_SIZE);
    const size = Math.min(asked, LARGEST_PAGE_SIZE);
    const page = Number(url.searchParams.get('page') ?? 1);
    const runs = latest.slice((page - 1) * size, page * size).map((run) => ({
      id: run.id,
      name: run.name,
      head_sha: run.commit,
      status: run.conclusion ? 'completed' : 'in_progress',
      conclusion: run.conclusion ?? null,
      started_at: run.at,
      completed_at: run.conclusion ? run.at : null,
      html_url: `https://github.com/${this.#options.repository}/runs/${run.id}`,
      output: { title: run.title ?? null, summary: null },
      check_suite: { id: run.suite ?? 1 },
    }));

    const body = { total_count: latest.length, check_runs: runs };
    const headers = new Headers({ etag: `W/"${hash('sha1', JSON.stringify(body))}"` });
    if (request.headers.get('if-none-match') === headers.get('etag')) {
      return new Response(null, { status: 304, headers });
    }
    if (page * size < latest.length) {
      url.searchParams.set('page', String(page + 1));
      headers.set('link', `<${url.href}>; rel="next"`);
    }
    return Response.json(body, { headers });
  }

  #workflowRuns(commit?: string): Response {
    if (this.hidesActions) return failure(403, 'Resource not accessible by personal access token');

    const checks = this.#runs.filter((run) => run.commit === commit);
    const suites = new Map(checks.map((run) => [run.suite ?? 1, run.workflow]));
    const runs = [...suites].flatMap(([suite, workflow]) =>
      workflow ? { check_suite_id: suite, workflow_id: workflow.id, event: workflow.event } : [],
    );
    return Response.json({ total_count: runs.length, workflow_runs: runs });
  }

  /** As on GitHub, a `head` that lacks its `owner:` filters nothing. */
  #listPulls(head?: string): Response {
    const branch = head?.split(':')[1];
    return Response.json(this.pulls.filter((pull) => !branch || pull.head === branch));
  }

  #openPull({ head, base, title, body }: PullRequest): Response {
    const branches = this.#options.branches();
    let fault: string | undefined;
    if (!title || title.length > 256) fault = 'title is missing or too long';
    else if ((body?.length ?? 0) > 65_536) fault = 'body is too long';
    else if (!branches[head]) fault = 'head is invalid';
    else if (!branches[base]) fault = 'base is invalid';
    else if (branches[head] === branches[base]) fault = `No commits between ${base} and ${head}`;
    else if (this.pulls.some((pull) => pull.head === head)) fault = 'A pull request already exists';
    if (fault) return this.refuse(422, `Validation Failed: ${fault}`);

    const number = this.pulls.length + 1;
    const html_url = `https://github.com/${this.#options.repository}/pull/${number}`;
    this.pulls.push({ number, html_url, head, base, title, body });
    return Response.json(this.pulls.at(-1), { status: 201 });
  }
}

function isSameCheck(a: CheckReport, b: CheckReport): boolean {
  return a.commit === b.commit && a.name === b.name && a.suite === b.suite;
}

function failure(status: number, message: string, headers?: Record<string, string>): Response {
  const body = { message, documentation_url: 'https://docs.github.com/rest', status: `${status}` };
  return Response.json(body, { status, headers });
}
