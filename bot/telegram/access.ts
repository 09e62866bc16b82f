// Who may talk to the bot. The owner is the first id in TELEGRAM_ALLOWED_USERS or, while that is
// empty, whoever opened the pairing link.
import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { JeevesError, type Reply, type Sender, type OpenServices } from '../../habitat/internal.ts';
import { conversationAt, isGroup, type Address } from './address.ts';
import { KEPT_FOR_MS } from './records.ts';

export interface Person {
  id: number;
  name?: string | null;
}

type AccessServices = Pick<OpenServices, 'clock' | 'workspace' | 'database' | 'conversations'>;
type Role = 'owner' | 'allowed' | 'stranger';

export const USER_ID = /^[1-9]\d{0,15}$/;
const REFUSAL = 'This is a private bot. To be let in, give its owner your Telegram id:';
const PAIRING_CODE = 'telegram.pairingCode';
/** Past this many, strangers get no refusal, so that a flood of them cannot fill the disk. */
const MOST_STRANGERS = 1000;

export class Access {
  readonly #services: AccessServices;
  #listed: string[] = [];

  constructor(services: AccessServices) {
    this.#services = services;
    this.listed();
    const wrong = this.#listed.findIndex((entry) => !USER_ID.test(entry));
    if (wrong >= 0) {
      throw new JeevesError(
        'INVALID_INPUT',
        `Entry ${wrong + 1} of TELEGRAM_ALLOWED_USERS is not a user id. List numbers, such as ` +
          '123456789,987654321, or leave it empty to pair by link.',
      );
    }
  }

  /** The ids in TELEGRAM_ALLOWED_USERS. A bad entry is 0, so the next never becomes the owner. */
  listed(): number[] {
    try {
      this.#listed = listedUsers(this.#services.workspace);
    } catch {
      // A broken secrets.json must not lock out the owner, who has to be told of it.
    }
    return this.#listed.map((entry) => (USER_ID.test(entry) ? Number(entry) : 0));
  }

  owner(): number | undefined {
    return this.listed()[0] ?? this.withRole('owner')[0]?.id;
  }

  roleOf(id: number): Role {
    const listed = this.listed();
    if (listed.includes(id)) return listed[0] === id ? 'owner' : 'allowed';

    const stored = this.#storedRole(id) ?? 'stranger';
    return stored === 'owner' && listed.length > 0 ? 'stranger' : stored;
  }

  /** Who a person is to the core. Undefined for a stranger. */
  admit({ id, name }: Person, address: Address): Sender | undefined {
    const role = this.roleOf(id);
    if (role === 'stranger') return undefined;
    // The owner can change while the bot runs, by pairing or by an edit of .env.
    if (role === 'owner') this.updateHome();

    const isOwner = role === 'owner';
    return { id: String(id), name: name ?? undefined, isOwner, inGroup: isGroup(address) };
  }

  /** The latest first. */
  withRole(role: Role): Person[] {
    const sql = 'SELECT id, name FROM telegram_users WHERE role = ? ORDER BY since DESC';
    return this.#services.database.all<Person>(sql, role);
  }

  setRole({ id, name }: Person, role: Role): void {
    this.#services.database.run(
      `INSERT INTO telegram_users (id, role, name, since) VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
       SET role = excluded.role, name = coalesce(excluded.name, name), since = excluded.since`,
      id,
      role,
      name ?? null,
      this.#services.clock.now(),
    );
  }

  /** Runs `refuse` the first time that a stranger is seen. Returns whether it did. */
  refuseOnce(stranger: Person, refuse?: () => void): boolean {
    if (this.#storedRole(stranger.id) === 'stranger') return false;
    if (this.withRole('stranger').length >= MOST_STRANGERS) return false;

    this.#services.database.transaction(() => {
      this.setRole(stranger, 'stranger');
      refuse?.();
    });
    return true;
  }

  /** The link that makes whoever opens it the owner. It stays the same until then. */
  pairingLink(username: string): string | undefined {
    if (this.owner() !== undefined) return undefined;

    const { database } = this.#services;
    let code = database.setting<string>(PAIRING_CODE);
    if (!code) database.saveSetting(PAIRING_CODE, (code = randomBytes(16).toString('hex')));
    return `https://t.me/${username}?start=${code}`;
  }

  /** Makes the person the owner if there is none and the code is right. Returns whether it did. */
  pair(person: Person, code: string): boolean {
    const { database } = this.#services;
    const expected = database.setting<string>(PAIRING_CODE);
    if (!expected || this.owner() !== undefined || !isSameSecret(code, expected)) return false;

    const becomeOwner = (): void => {
      this.setRole(person, 'owner');
      database.saveSetting(PAIRING_CODE, undefined);
    };
    database.transaction(becomeOwner, { flush: true });
    return true;
  }

  /** Points alerts at the owner's private chat. */
  updateHome(): void {
    const owner = this.owner();
    if (owner) this.#services.conversations.chats.setHome(conversationAt({ chat_id: owner }));
  }

  prune(): void {
    const { database, clock } = this.#services;
    const sql = "DELETE FROM telegram_users WHERE role = 'stranger' AND since < ?";
    database.run(sql, clock.now() - KEPT_FOR_MS);
  }

  #storedRole(id: number): Role | undefined {
    const sql = 'SELECT role FROM telegram_users WHERE id = ?';
    return this.#services.database.get<{ role: Role }>(sql, id)?.role;
  }
}

export function listedUsers(workspace: AccessServices['workspace']): string[] {
  const value = workspace.env('TELEGRAM_ALLOWED_USERS');
  return value?.split(/[\s,;]+/).filter(Boolean) ?? [];
}

/** The only message that a stranger is ever sent. */
export function refusalFor(id: number): string {
  return `${REFUSAL} ${id}.`;
}

export function isRefusalOfStranger({ text }: Reply): boolean {
  return text === refusalFor(Number.parseInt(text.slice(REFUSAL.length)));
}

/** Compares in constant time, so that timing gives nothing away. */
export function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'));
}
