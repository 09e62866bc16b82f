import type { LanguageModelV4 } from '@ai-sdk/provider';
import { JeevesError } from '../base/errors.ts';
import type { AgentEntry } from '../workspace/schema/config.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { PROVIDERS, type Provider } from './providers.ts';

export interface ModelChoice {
  /** A name from `PROVIDERS`, or the URL of an OpenAI-compatible server. */
  provider: string;
  model: string;
}

export interface ModelsContext {
  workspace: Workspace;
  fetch: typeof fetch;
  /** What the flags chose, which beats the environment and the config. */
  chosen: Partial<ModelChoice>;
}

const DEFAULT_PROVIDER = 'google';
const SERVER_URL = /^https?:\/\//;

/** Chooses the model for a turn, and builds it. Keys and config are read anew each time. */
export class Models {
  readonly #context: ModelsContext;
  readonly #loaded = new Map<string, LanguageModelV4>();

  constructor(context: ModelsContext) {
    this.#context = context;
  }

  /** The model of a project's sub-agent, or of the orchestrator. */
  choiceFor(project?: AgentEntry): ModelChoice {
    if (project?.model) return this.parse(project.model);

    const { workspace, chosen } = this.#context;
    const config = workspace.config.current();
    const provider = this.#defaultProvider();

    // The config's model belongs to the config's provider, so it does not outlive a `-p`.
    const saved = provider === (config.defaultProvider ?? DEFAULT_PROVIDER) && config.defaultModel;
    const model =
      chosen.model ||
      workspace.env(`${workspace.envPrefix}_MODEL`) ||
      saved ||
      providerOf({ provider }).defaultModel;
    if (!model) {
      const message = `Name a model for ${provider}, with -m or as defaultModel in config.json.`;
      throw new JeevesError('NO_MODEL', message);
    }
    return { provider, model };
  }

  /** The model to use, then those to try when it is out of service. */
  lineUp(project?: AgentEntry): ModelChoice[] {
    const first = this.choiceFor(project);
    const fallbacks = this.#context.workspace.config
      .current()
      .fallbackModels.map((name) => this.parse(name))
      .filter(({ provider, model }) => provider !== first.provider || model !== first.model);
    return [first, ...fallbacks];
  }

  /** Reads `provider/model`. A name with no known provider is a model of the default one. */
  parse(name: string): ModelChoice {
    const [, provider = '', model = ''] = /^([^/]+)\/(.+)$/.exec(name) ?? [];
    if (Object.hasOwn(PROVIDERS, provider)) return { provider, model };
    return { provider: this.#defaultProvider(), model: name };
  }

  /** Throws NO_API_KEY, with the remedy, when the provider has not been set up. */
  async load(choice: ModelChoice): Promise<LanguageModelV4> {
    const { workspace, fetch } = this.#context;
    const provider = providerOf(choice);
    const { keyVariable, urlVariable } = provider;
    const apiKey = keyVariable && workspace.env(keyVariable);
    const baseURL = SERVER_URL.test(choice.provider) ? choice.provider : workspace.env(urlVariable);

    if (!apiKey && !provider.selfHosted) {
      throw new JeevesError(
        'NO_API_KEY',
        `I have no ${provider.label} key yet, so only commands work (see /help). To add one, run ` +
          `\`jeeves onboard\`, or send \`/secret ${keyVariable} your-key\`.`,
      );
    }
    if (!baseURL && choice.provider === 'openai-compatible') {
      throw new JeevesError('NO_MODEL', `Set ${urlVariable} to the address of the model server.`);
    }

    const identity = JSON.stringify([choice.provider, choice.model, apiKey, baseURL]);
    const model =
      this.#loaded.get(identity) ?? (await provider.load(choice.model, { apiKey, baseURL, fetch }));
    this.#loaded.set(identity, model);
    return model;
  }

  #defaultProvider(): string {
    const { workspace, chosen } = this.#context;
    return (
      chosen.provider ||
      workspace.env(`${workspace.envPrefix}_PROVIDER`) ||
      workspace.config.current().defaultProvider ||
      DEFAULT_PROVIDER
    );
  }
}

export function providerOf({ provider: name }: Pick<ModelChoice, 'provider'>): Provider {
  const known = SERVER_URL.test(name) ? 'openai-compatible' : name;
  const provider = Object.hasOwn(PROVIDERS, known) ? PROVIDERS[known] : undefined;
  if (provider) return provider;

  const names = Object.keys(PROVIDERS).join(', ');
  const message = `There is no provider "${name}". Use one of ${names}, or a server's URL.`;
  throw new JeevesError('NO_MODEL', message);
}
