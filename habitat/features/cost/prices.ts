import type { Config } from '../../core/workspace/config.ts';

/** The tokens of one model request. Cached ones are part of `input`, and thinking of `output`. */
interface PricedRequest {
  provider: string;
  model: string;
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  /** When it was made, since prices change. Unset, today's prices apply. */
  at?: number;
}

/** US dollars, or undefined when the price is unknown. Rates have tiers, so ask for each request. */
export type PriceOf = (request: PricedRequest) => number | undefined;

/** The providers that the price library knows under the same name. */
const LISTED_PROVIDERS = new Set(['google', 'anthropic', 'openai', 'openrouter']);
const MILLION = 1_000_000;

/** The owner's prices come before the library's. The library is a megabyte, so it loads on use. */
export async function loadPrices({ prices }: Pick<Config, 'prices'>): Promise<PriceOf> {
  const { calcPrice } = await import('@pydantic/genai-prices');

  return ({ provider, model, output, cacheRead = 0, cacheWrite = 0, at, ...request }) => {
    // Some servers count cached tokens beside the input, and not as a part of it.
    const input = Math.max(request.input, cacheRead + cacheWrite);

    const rates = prices[`${provider}/${model}`];
    if (rates) {
      const total =
        (input - cacheRead - cacheWrite) * rates.input +
        cacheRead * (rates.cacheRead ?? rates.input) +
        cacheWrite * (rates.cacheWrite ?? rates.input) +
        output * rates.output;
      return total / MILLION;
    }

    // On a server of the owner's choosing, a familiar model name says nothing about the price.
    if (!LISTED_PROVIDERS.has(provider)) return undefined;
    const usage = {
      input_tokens: input,
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
    };
    const timestamp = at === undefined ? undefined : new Date(at);
    return calcPrice(usage, model, { providerId: provider, timestamp })?.total_price;
  };
}

/** "$1.25", "$0.0031" or "unknown". Something that cost money never reads as zero. */
export function formatCost(dollars: number | undefined): string {
  if (dollars === undefined) return 'unknown';
  if (dollars === 0 || dollars >= 0.01) return `$${dollars.toFixed(2)}`;
  return dollars < 0.0001 ? 'under $0.0001' : `$${dollars.toFixed(4)}`;
}
