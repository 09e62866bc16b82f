// Format 1 knew a pattern by its wording alone. Each such pattern goes, with its history and its mute,
// to the one error that its card showed. Any other that was hidden behind it is news.
import { eventsIn, identify, isSameBug, shapeOf } from '../../logs/index.ts';
import type { Known } from './known.ts';
import type { Sighting } from './sightings.ts';

interface Former {
  known: Known;
  /** How its sample reads today. */
  shown?: ReturnType<typeof identify>;
  /** A long sample has lost its middle, and the app's own frames may have gone with it. */
  isCut: boolean;
}

const CUT_FROM = 1400;

/** Returns what finds a sighting's pattern of format 1. Each is handed out once. */
export function inheritance(
  patterns: Known[],
  sampleOf: (known: Known) => string | undefined,
): (sighting: Sighting) => Known | undefined {
  let formers: Former[] | undefined;

  return (sighting) => {
    formers ??= patterns
      .filter(({ data }) => !data.signatures)
      .map((known) => formerOf(known, sampleOf(known) ?? ''));
    if (formers.length === 0) return undefined;

    const { message, written = message } = sighting.event;
    const wordings = [message, written].map((text) => shapeOf(text).text);
    const at = formers.findIndex((former) => isHeir(sighting, wordings, former));
    return at < 0 ? undefined : formers.splice(at, 1)[0]?.known;
  };
}

function formerOf(known: Known, sample: string): Former {
  const event = [...eventsIn(sample.split('\n'))].find(({ level }) => level === 'error');
  return { known, shown: event && identify(event), isCut: sample.length >= CUT_FROM };
}

function isHeir({ signature, shape }: Sighting, wordings: string[], former: Former): boolean {
  const { known, shown, isCut } = former;
  if (shown?.signature && signature) {
    if (isSameBug(shown.signature, signature)) return true;
    if (!isCut) return false;
  } else if (shown && !signature && !isCut) return shown.shape.text === shape.text;
  return wordings.some((wording) => known.data.shapes.includes(wording));
}
