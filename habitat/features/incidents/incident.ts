/** What an incident is about: a project or a machine, by its id. */
export type Subject = { project: string; machine?: never } | { machine: string; project?: never };

/** `Data` is what its source reported along with it. */
export interface Incident<Data = unknown> {
  id: number;
  subject: Subject;
  /** The name of the source that reported it, and that source's name for the trouble. */
  source: string;
  key: string;
  /** Why it was raised: for a state that is failing, for an event, or to sum up many events. */
  reason: 'failing' | 'new' | 'returned' | 'spiking' | 'summary';
  state: 'open' | 'closed';
  title: string;
  place: string;
  sample: string;
  data: Data;
  /** Set when it belongs to one conversation. */
  conversation?: string;
  count: number;
  details: Details;
  /** When the trouble began, and when Jeeves noticed. */
  startedAt: number;
  raisedAt: number;
  /** For a state that is over, when it ended. */
  lastSeenAt: number;
  mutedUntil: number;
  /** When its card was last posted, or 0. */
  shownAt: number;
}

export interface Commit {
  id: string;
  subject: string;
  at: number;
}

/** What a source can say about trouble, so that it is grouped and ranked rightly. */
export interface Nature {
  /** A fatal error or a crash. A storm of other errors never hides it. */
  isFatal?: boolean;
  /**
   * The app is down, or its machine cannot be reached. On an event: the app was down for a moment,
   * as in a restart that nobody asked for.
   */
  down?: 'app' | 'machine';
  /** It says only that a request failed, and not why: a 5xx in an access log, or a proxy's error. */
  isSymptom?: boolean;
}

interface Details extends Nature {
  /** The last answer to Diagnose. A model wrote it, after reading what strangers may have written. */
  diagnosis?: string;
  /** The commits just before it began, newest first. Unset until they have been looked up. */
  commits?: Commit[];
  /** For a summary: how many kinds of event it holds, the commonest, and when it last gained one. */
  kinds?: number;
  top?: { title: string; count: number }[];
  grewAt?: number;
  /** For a spike: the rate before it. */
  usualPerMinute?: number;
  /** For a state: whether it came soon after the last one ended, and since when it has been well. */
  flapping?: boolean;
  wellSince?: number;
  /** For a state: the report has changed since its card was last posted. */
  hasChanged?: boolean;
  /** For a state that the owner had heard of in another way, so that it needs no card. */
  wasTold?: boolean;
  /** Set when it was closed because nothing looks at it any longer. The trouble may go on. */
  unwatched?: boolean;
  /** Set when it was closed because a spike of the same event has taken over. */
  superseded?: boolean;
}

/** A mute with no end. */
export const FOR_EVER = Number.MAX_SAFE_INTEGER;

/** Whether it counts events. Otherwise it stands for a state. */
export function isCounted({ reason }: Incident): boolean {
  return reason !== 'failing';
}

/** A subject as the tables hold it. */
export function storedSubject({ project, machine }: Subject): string {
  return project === undefined ? `machine:${machine}` : `project:${project}`;
}
