import type { Database } from '../store/database.ts';
import { chatOf, type Directory } from './directory.ts';

interface Chat {
  /** The ids of those who have addressed Jeeves there. */
  speakers: string[];
  /** Set while it is closed, with the inbox item that closed it, whose answer still goes out. */
  closed?: { by?: number };
}

const PREFIX = 'chat:';

/**
 * Who is known to be in each chat that others than the owner read, and which of those chats are
 * closed. A chat's topics count as the chat, since the same people read them.
 */
export class Chats {
  readonly #database: Database;
  readonly #directory: Directory;

  constructor(database: Database, directory: Directory) {
    this.#database = database;
    this.#directory = directory;
  }

  /** The chats in which someone has been seen. */
  known(): string[] {
    const sql = `SELECT name FROM settings WHERE name GLOB '${PREFIX}*'`;
    return this.#database
      .all<{ name: string }>(sql)
      .map(({ name }) => this.#directory.resolve(name.slice(PREFIX.length)));
  }

  speakersIn(conversation: string): string[] {
    return this.#read(conversation).speakers;
  }

  closureOf(conversation: string): Chat['closed'] {
    // A guest who lost access may since have become the owner.
    return this.#directory.isPrivate(conversation) ? undefined : this.#read(conversation).closed;
  }

  /** Someone with access has addressed Jeeves there, which also opens a chat that was closed. */
  noteSpeaker(conversation: string, id: string): void {
    if (this.#directory.isPrivate(conversation)) return;

    const { speakers, closed } = this.#read(conversation);
    if (!closed && speakers.includes(id)) return;
    this.#save(conversation, { speakers: [...new Set([...speakers, id])] });
  }

  /** `speakers` are those who are still counted as being there. */
  close(conversation: string, speakers: string[], by?: number): void {
    this.#save(conversation, { speakers, closed: { by } });
  }

  #read(conversation: string): Chat {
    return this.#database.setting<Chat>(this.#settingOf(conversation)) ?? { speakers: [] };
  }

  #save(conversation: string, chat: Chat): void {
    this.#database.saveSetting(this.#settingOf(conversation), chat);
  }

  #settingOf(conversation: string): string {
    return PREFIX + this.#directory.firstName(chatOf(conversation));
  }
}
