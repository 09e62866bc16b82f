// The model providers. Each is loaded when it is first used.
import type { LanguageModelV4 } from '@ai-sdk/provider';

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
    mediaTypes: IMAGES_AND_PDF,
    async load(model, settings) {
      const { createAnthropic } = await import('@ai-sdk/anthropic');
      return createAnthropic(settings)(model);
    },
  },

  openai: {
    label: 'OpenAI',
    keyVariable: 'OPENAI_API_KEY',
    urlVariable: 'OPENAI_BASE_URL',
    mediaTypes: IMAGES_AND_PDF,
    async load(model, settings) {
      const { createOpenAI } = await import('@ai-sdk/openai');
      return createOpenAI(settings).chat(model);
    },
  },

  openrouter: {
    label: 'OpenRouter',
    keyVariable: 'OPENROUTER_API_KEY',
    urlVariable: 'OPENROUTER_BASE_URL',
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

async function loadCompatible(
  model: string,
  { baseURL = '', ...settings }: ProviderSettings,
): Promise<LanguageModelV4> {
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const options = { name: 'openai-compatible', baseURL, includeUsage: true, ...settings };
  return createOpenAICompatible(options)(model);
}
