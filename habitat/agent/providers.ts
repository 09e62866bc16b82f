// The model providers. Each is loaded when it is first used.
import type { LanguageModelV4, SharedV4ProviderOptions } from '@ai-sdk/provider';

export interface ProviderSettings {
  apiKey: string | undefined;
  baseURL: string | undefined;
  fetch: typeof fetch;
}

export interface Provider {
  /** How the provider is named to the owner. */
  label: string;
  keyVariable?: string;
  urlVariable: string;
  defaultModel?: string;
  /** For the maker of a family of models: how their names begin. */
  family?: RegExp;
  /** It runs on the owner's own hardware, so it may need no key and be slow to start answering. */
  selfHosted?: boolean;
  /** The files that its models take as bytes. */
  mediaTypes: RegExp;
  load(model: string, settings: ProviderSettings): Promise<LanguageModelV4>;
}

const IMAGES_AND_PDF = /^image\/(png|jpeg|webp|gif)$|^application\/pdf$/;
const IMAGES = /^image\/(png|jpeg|webp|gif)$/;

export const PROVIDERS: Record<string, Provider> = {
  google: {
    label: 'Gemini',
    keyVariable: 'GOOGLE_GENERATIVE_AI_API_KEY',
    urlVariable: 'GOOGLE_GENERATIVE_AI_BASE_URL',
    defaultModel: 'gemini-3.8-flash',
    family: /^gemini-/,
    mediaTypes: /^(image|audio|video)\/|^application\/pdf$/,
    async load(model, settings) {
      const { createGoogle } = await import('@ai-sdk/google');
      return createGoogle(settings)(model);
    },
  },

  anthropic: {
    label: 'Anthropic',
    keyVariable: 'ANTHROPIC_API_KEY',
    urlVariable: 'ANTHROPIC_BASE_URL',
    defaultModel: 'claude-sonnet-5-5',
    family: /^claude-/,
    mediaTypes: IMAGES_AND_PDF,
    async load(model, settings) {
      const { createAnthropic } = await import('@ai-sdk/anthropic');
      // Anthropic caches the start of a request only when it is asked to.
      return withOptions(createAnthropic(withVersion(settings))(model), {
        anthropic: { cacheControl: { type: 'ephemeral' } },
      });
    },
  },

  openai: {
    label: 'OpenAI',
    keyVariable: 'OPENAI_API_KEY',
    urlVariable: 'OPENAI_BASE_URL',
    defaultModel: 'gpt-6.1-sol',
    family: /^(gpt-|o\d)/,
    mediaTypes: IMAGES_AND_PDF,
    async load(model, settings) {
      const { createOpenAI } = await import('@ai-sdk/openai');
      const openai = createOpenAI(withVersion(settings));
      // The newest models take tools only through Responses. The history is ours to keep.
      const responses = withOptions(openai.responses(model), { openai: { store: false } });
      return settings.baseURL ? orIfNotFound(responses, openai.chat(model)) : responses;
    },
  },

  openrouter: {
    label: 'OpenRouter',
    keyVariable: 'OPENROUTER_API_KEY',
    urlVariable: 'OPENROUTER_BASE_URL',
    defaultModel: 'google/gemini-3.8-flash',
    mediaTypes: IMAGES_AND_PDF,
    async load(model, settings) {
      const { createOpenRouter } = await import('@openrouter/ai-sdk-provider');
      return createOpenRouter(settings).chat(model, { usage: { include: true } });
    },
  },

  ollama: {
    label: 'Ollama',
    urlVariable: 'OLLAMA_BASE_URL',
    selfHosted: true,
    mediaTypes: IMAGES,
    load: (model, { baseURL = 'http://localhost:11434/v1', ...settings }) =>
      loadCompatible(model, { baseURL, ...settings }),
  },

  'openai-compatible': {
    label: 'The model server',
    keyVariable: 'OPENAI_COMPATIBLE_API_KEY',
    urlVariable: 'OPENAI_COMPATIBLE_BASE_URL',
    selfHosted: true,
    mediaTypes: IMAGES,
    load: loadCompatible,
  },
};

async function loadCompatible(model: string, settings: ProviderSettings): Promise<LanguageModelV4> {
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const { baseURL = '', apiKey } = withVersion(settings);
  const fetch = settings.fetch === globalThis.fetch ? await patientFetch() : settings.fetch;
  const options = { name: 'openai-compatible', baseURL, apiKey, fetch, includeUsage: true };
  return createOpenAICompatible(options)(model);
}

/** Node's `fetch` gives up after five silent minutes, and a CPU can need longer to read a prompt. */
async function patientFetch(): Promise<typeof fetch> {
  const undici = await import('undici');
  const dispatcher = new undici.Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const send = undici.fetch as unknown as typeof fetch;
  return (url, init) => send(url, { ...init, dispatcher } as unknown as RequestInit);
}

/** People give a server's bare address as often as the one that ends in /v1. */
function withVersion(settings: ProviderSettings): ProviderSettings {
  const url = URL.parse(settings.baseURL ?? '');
  return url?.pathname === '/' ? { ...settings, baseURL: new URL('v1', url).href } : settings;
}

function withOptions(
  model: LanguageModelV4,
  providerOptions: SharedV4ProviderOptions,
): LanguageModelV4 {
  return withStream(model, (request) => model.doStream({ ...request, providerOptions }));
}

/** Many gateways that stand in for OpenAI have only its older endpoint. */
function orIfNotFound(first: LanguageModelV4, second: LanguageModelV4): LanguageModelV4 {
  let current = first;
  return withStream(first, async (request) => {
    const model = current;
    try {
      return await model.doStream(request);
    } catch (error) {
      if (model === second || (error as { statusCode?: number }).statusCode !== 404) throw error;
      const result = await second.doStream(request);
      current = second;
      return result;
    }
  });
}

/** Jeeves only ever streams, so that is the one method to replace. */
function withStream(
  model: LanguageModelV4,
  doStream: LanguageModelV4['doStream'],
): LanguageModelV4 {
  const { specificationVersion, provider, modelId, supportedUrls } = model;
  const doGenerate: LanguageModelV4['doGenerate'] = (request) => model.doGenerate(request);
  return { specificationVersion, provider, modelId, supportedUrls, doGenerate, doStream };
}
