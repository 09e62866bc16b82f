import { isErrorResult, type Environment } from '../../habitat/internal.ts';
import { expectNone } from './expect.ts';
import { GeminiStandIn, type GeminiRequest, type Step } from './stand-ins/gemini.ts';
import type { Suite } from './suite.ts';

/** The Gemini stand-in on loopback, playing what the current check has scripted. */
export class Model {
  /** Points Jeeves at it. */
  env: Environment = {};

  readonly #gemini = new GeminiStandIn();
  #steps: Step[] = [];
  #firstRequest = 0;
  #verdicts = 0;

  static async start(suite: Suite): Promise<Model> {
    const model = new Model();
    const gemini = model.#gemini;
    gemini.respond = (request) => {
      for (const { name, result } of request.results) {
        if (!isErrorResult(result)) suite.cover('tool', name);
      }
      const step = model.#steps.shift() ?? 'The script has run out.';
      return typeof step === 'function' ? step(request) : step;
    };

    model.env = await suite.serve('model', gemini, () => gemini.requests.length + model.#verdicts);
    return model;
  }

  /** Replaces the script, so that one check's failure does not spill into the next. */
  play(...steps: Step[]): void {
    this.#steps = steps;
    this.#firstRequest = this.#gemini.requests.length;
  }

  /** The requests since `play`. */
  get requests(): GeminiRequest[] {
    return this.#gemini.requests.slice(this.#firstRequest);
  }

  get lastRequest(): GeminiRequest {
    const request = this.requests.at(-1);
    if (!request) throw new Error('The model was never asked.');
    return request;
  }

  /** What the model was last told by each tool that it called in that turn. */
  get results(): unknown[] {
    return this.lastRequest.results.map(({ result }) => result);
  }

  expectNoRefusals(): string {
    const { refusals, requests } = this.#gemini;
    this.#verdicts++;
    const reasons = refusals.map(({ message }) => message);
    expectNone('Gemini would refuse these', reasons);
    if (requests.length === 0) throw new Error('The model was never asked.');
    return `${requests.length} requests`;
  }
}
