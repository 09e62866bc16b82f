/** A stand-in for Tavily's search API. It finds the pages that share a word with the query. */
import { StandIn } from './stand-in.ts';

const TAVILY_KEY = 'tvly-stand-in-key-0123456789';
const LONGEST_QUERY = 400;
const MOST_RESULTS = 20;

const FAILURES = {
  429: 'Your request has been blocked due to excessive requests.',
  432: "This request exceeds your plan's set usage limit.",
  433: 'This request exceeds the pay-as-you-go limit.',
  500: 'Internal Server Error',
};

export interface Page {
  title: string;
  url: string;
  content: string;
}

interface Search {
  query?: string;
  max_results?: number;
}

export class TavilyStandIn extends StandIn {
  readonly searches: Search[] = [];
  /** While set, every valid search fails with this status. */
  failWith: keyof typeof FAILURES | undefined;

  readonly #pages: Page[];

  constructor(pages: Page[]) {
    super();
    this.#pages = pages;
  }

  envFor(baseUrl: string): Record<string, string> {
    return { TAVILY_API_KEY: TAVILY_KEY, TAVILY_BASE_URL: baseUrl };
  }

  protected failure(status: number, error: string): Response {
    return Response.json({ detail: { error } }, { status });
  }

  protected async handle(request: Request): Promise<Response> {
    if (request.method !== 'POST' || new URL(request.url).pathname !== '/search') {
      return this.refuse(404, 'Not Found');
    }
    if (request.headers.get('authorization') !== `Bearer ${TAVILY_KEY}`) {
      return this.refuse(401, 'Unauthorized: missing or invalid API key.');
    }

    const search = (await request.json()) as Search;
    const { query = '', max_results: count = 5 } = search;
    if (!query.trim()) return this.refuse(400, 'Query is missing.');
    if (query.length > LONGEST_QUERY) return this.refuse(400, 'Query is too long.');
    if (count < 0 || count > MOST_RESULTS) return this.refuse(400, 'Invalid max results.');

    this.searches.push(search);
    if (this.failWith) return this.failure(this.failWith, FAILURES[this.failWith]);

    const results = this.#rank(query).slice(0, count);
    return Response.json({ query, images: [], results, response_time: 0.1 });
  }

  #rank(query: string): (Page & { score: number })[] {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const scoreOf = ({ title, content }: Page): number =>
      words.filter((word) => `${title} ${content}`.toLowerCase().includes(word)).length;

    return this.#pages
      .map((page) => ({ ...page, score: scoreOf(page) / words.length }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score);
  }
}
