// Turns config.json's keys, as their owner spelled them, into the schema's, and back again for an
// edit. A key that is spelled exactly always means what it says. Any other spelling gives way to
// it, and is left out with a remark where its value is wrong, so the file still opens.
import { isDeepStrictEqual } from 'node:util';
import * as jsonc from 'jsonc-parser';
import type { ConfigEdit } from './config-edits.ts';
import { adviceOn, keysOf, schemaAt, type Level, type Schema } from './config-keys.ts';
import type { Config, ConfigSchema } from './config.ts';
import { isSwitchedOff, knownKey, quoteKey } from './spelling.ts';

/** Something to say about a place in the file. */
export interface Remark {
  offset: number;
  text: string;
  /** Set when giving the key at `offset` another name would mend it. */
  rename?: { from: string; to: string; length: number };
}

/** One `"key": value` of an object. */
interface Entry {
  typed: string;
  /** The schema's spelling, where it has one. */
  key: string;
  offset: number;
  value: jsonc.Node;
}

interface Fault {
  code?: string;
  path: PropertyKey[];
  message: string;
  /** Set when the message needs no path before it. */
  isWhole?: boolean;
}

/** Past this many, unknown keys are another program's data, and not worth a search each. */
const MOST_UNKNOWN_KEYS = 1000;

export class ConfigReading {
  /** The settings, or what keeps the file from opening. */
  readonly result: { config: Config } | { fault: Remark };
  readonly #tree: jsonc.Node;
  readonly #schema: ConfigSchema;
  /** The entries that are left out for a wrong value, by their offset. */
  readonly #leftOut = new Map<number, Remark>();
  readonly #entriesInForce = new Map<jsonc.Node, Map<string, Entry>>();
  #remarks: Remark[] = [];
  #unknownKeys = 0;
  /** Exact keys that are given twice, at the top or in a project. */
  #repeated: Fault[] = [];

  constructor(tree: jsonc.Node, schema: ConfigSchema) {
    this.#schema = schema;
    this.#tree = tree;
    this.result = this.#read();
  }

  /** What looks like a setting and has no effect, in the order of the file. */
  unread(): Remark[] {
    return [...this.#remarks, ...this.#leftOut.values()].sort((a, b) => a.offset - b.offset);
  }

  /** The edit under the owner's spelling, after edits that remove any other spelling of its key. */
  spell({ path, value }: ConfigEdit): ConfigEdit[] | Remark {
    const spelled: jsonc.JSONPath = [];
    const removals: ConfigEdit[] = [];
    let node: jsonc.Node | undefined = this.#tree;
    let schema: Schema | undefined = this.#schema;

    for (const [index, key] of path.entries()) {
      if (typeof key === 'number') {
        spelled.push(key);
        node = node?.children?.[key];
      } else {
        const entries: Entry[] = entriesOf(node, schema).filter((entry) => entry.key === key);
        const kept: Entry | undefined = this.#entryAt(node, key) ?? entries.at(-1);
        const leftOut = kept && this.#leftOut.get(kept.offset);
        if (index === path.length - 1) {
          const others = entries.filter(({ offset }) => offset !== kept?.offset);
          removals.push(
            ...others.map(({ typed }) => ({ path: [...spelled, typed], value: undefined })),
          );
        } else if (leftOut) {
          return leftOut;
        }
        spelled.push(kept?.typed ?? key);
        node = kept?.value;
      }
      schema = schemaAt(schema, key);
    }
    return [...removals, { path: spelled, value }];
  }

  /** Each round leaves out at least one more entry, or is the last. */
  #read(): ConfigReading['result'] {
    for (;;) {
      this.#remarks = [];
      this.#unknownKeys = 0;
      this.#repeated = [];
      const parsed = this.#schema.safeParse(this.#valueOf(this.#tree, this.#schema, []));
      const faults = parsed.error?.issues ?? [...this.#repeated, ...twinsIn(parsed.data?.agents)];
      if (parsed.success && faults.length === 0) return { config: parsed.data };

      const exact = faults.filter((fault) => !this.#leaveOutCauseOf(fault));
      if (exact[0]) {
        const { offset } = this.#follow(exact[0].path).node;
        return { fault: { offset, text: describeFault(exact[0]) } };
      }
    }
  }

  /** Whether the fault lies with a key in another spelling, which is then left out. */
  #leaveOutCauseOf(fault: Fault): boolean {
    const { node, passed, isFound } = this.#follow(fault.path);
    const isRespelled = ({ typed, key }: Entry): boolean => typed !== key;
    // A rule about a whole object, such as "exactly one of", is broken by one of its keys.
    const inside =
      isFound && fault.code === 'custom'
        ? [...(this.#entriesInForce.get(node)?.values() ?? [])]
        : [];
    const cause = inside.findLast(isRespelled) ?? passed.findLast(isRespelled);
    if (!cause) return false;

    const { typed, value } = cause;
    const text = `${quoteKey(typed)} is ignored (${describeFault(fault)}).`;
    // A repeat of the same spelling goes with it, so that it needs no round of its own.
    for (const { offset, typed: other } of entriesOf(value.parent?.parent, undefined)) {
      if (other === typed && !this.#leftOut.has(offset))
        this.#leftOut.set(offset, { offset, text });
    }
    return true;
  }

  /** The value at a path, or the nearest thing around it, and the entries on the way there. */
  #follow(path: PropertyKey[]): { node: jsonc.Node; passed: Entry[]; isFound: boolean } {
    let node = this.#tree;
    const passed: Entry[] = [];
    for (const key of path) {
      const entry = this.#entryAt(node, String(key));
      const next = typeof key === 'number' ? node.children?.[key] : entry?.value;
      if (!next) return { node, passed, isFound: false };
      if (entry) passed.push(entry);
      node = next;
    }
    return { node, passed, isFound: true };
  }

  #entryAt(object: jsonc.Node | undefined, key: string): Entry | undefined {
    return object && this.#entriesInForce.get(object)?.get(key);
  }

  #valueOf(node: jsonc.Node, schema: Schema | undefined, above: Level[], name?: string): unknown {
    if (!schema) return jsonc.getNodeValue(node);
    if (node.type === 'array') {
      return node.children?.map((item) => this.#valueOf(item, schemaAt(schema, 0), above, name));
    }
    if (node.type !== 'object') return node.value;

    // A map's entries are often pasted from other programs, so no level above is searched for them.
    const known = keysOf(schema);
    const levels = known ? [...above, { name, schema }] : [];
    const inForce = new Map<string, Entry>();
    this.#entriesInForce.set(node, inForce);

    const entries = entriesOf(node, schema);
    const given = new Set(entries.map(({ key }) => key));
    for (const entry of entries) {
      const isKnown = schemaAt(schema, entry.key) !== undefined;
      if (known && !isKnown && this.#unknownKeys++ < MOST_UNKNOWN_KEYS)
        this.#remarkOnUnknown(entry, levels, given);
      // People write `null` for a setting that they mean to leave out.
      if (entry.value.type === 'null' || this.#leftOut.has(entry.offset)) continue;

      const rival = inForce.get(entry.key);
      inForce.set(entry.key, rival && isKnown ? this.#choose(rival, entry, levels) : entry);
    }
    return Object.fromEntries(
      [...inForce].map(([key, { value }]) => [
        key,
        this.#valueOf(value, schemaAt(schema, key), levels, key),
      ]),
    );
  }

  #remarkOnUnknown({ typed, offset, value }: Entry, levels: Level[], given: Set<string>): void {
    const { text, meant } = adviceOn(typed, levels);
    if (!text || isSwitchedOff(typed)) return;

    const length = value.parent?.children?.[0]?.length ?? 0;
    const rename = meant && !given.has(meant) ? { from: typed, to: meant, length } : undefined;
    this.#remarks.push({ offset, text: `${quoteKey(typed)} is ignored. ${text}`, rename });
  }

  /** Of two entries for one key, the exact spelling wins, and else the later one, as in JSON. */
  #choose(earlier: Entry, later: Entry, levels: Level[]): Entry {
    const isExact = ({ typed, key }: Entry): boolean => typed === key;
    const [winner, loser] =
      isExact(earlier) && !isExact(later) ? [earlier, later] : [later, earlier];

    const isTopOrProject =
      levels.length > 0 && levels.every(({ name }) => !name || name === 'agents');
    if (isExact(loser) && isTopOrProject) {
      const project = levels.length > 1 ? ['agents', indexInList(later.value.parent?.parent)] : [];
      const message = `${quoteKey(later.key)} is given twice`;
      this.#repeated.push({ path: [...project, later.key], message, isWhole: true });
    } else if (
      !isDeepStrictEqual(jsonc.getNodeValue(winner.value), jsonc.getNodeValue(loser.value))
    ) {
      const text = `${quoteKey(loser.typed)} is ignored, since ${quoteKey(winner.typed)} is given as well. Keep one of them.`;
      this.#remarks.push({ offset: loser.offset, text });
    }
    return winner;
  }
}

function entriesOf(object: jsonc.Node | undefined, schema: Schema | undefined): Entry[] {
  const known = keysOf(schema) ?? [];
  const properties = object?.type === 'object' ? (object.children ?? []) : [];
  return properties.flatMap(({ offset, children: [name, value] = [] }) => {
    const typed = String(name?.value);
    return value ? { typed, key: knownKey(typed, known) ?? typed, offset, value } : [];
  });
}

function twinsIn(agents: Config['agents'] = []): Fault[] {
  const ids = agents.map(({ id }) => id.toLowerCase());
  const twin = ids.findIndex((id, index) => ids.indexOf(id) !== index);
  const message = `two projects have the id "${ids[twin]}"`;
  return twin < 0 ? [] : [{ path: ['agents', twin, 'id'], message, isWhole: true }];
}

function indexInList(item: jsonc.Node | undefined): number {
  return item?.parent?.children?.indexOf(item) ?? 0;
}

function describeFault({ path, message, isWhole }: Fault): string {
  return isWhole ? message : `${path.map(String).join('.') || 'the whole file'}: ${message}`;
}
