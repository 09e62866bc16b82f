import type { LocationOptions } from './core/workspace/locations.ts';

export interface HabitatOptions extends LocationOptions {
  /** `google`, `anthropic`, `openai`, `openrouter`, `ollama`, or an OpenAI-compatible URL. */
  provider?: string;
  model?: string;
  skipSkills?: boolean;
  skipWorkDirTools?: boolean;
}
