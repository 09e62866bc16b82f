import type { Database } from '../store/database.ts';
import { originOf } from '../store/session-meta.ts';
import type { Projects } from '../workspace/projects.ts';
import { chatOf } from './names.ts';

/** A chat that others than the owner read. Its topics count as the chat, since they have its readers. */
interface Chat {
  /** The ids of those who have addressed Jeeves there. */
  speakers: string[];
  /** Set while it is closed, with the inbox item that closed it, whose answer still goes out. */
  closed?: { by?: number };
}

const PREFIX = 'chat:';

/**
 * What is known about chats: which is the owner's, which talk to a project's sub-agent, which have
 * a new name, who speaks in each, and which are closed.
 */
export class Chats {
  readonly #database: Database;
  readonly #projects: Projects;

  constructor(database: Database, projects: Projects) {
    this.#database = database;
    this.#projects = projects;
  }

  /** The owner's private chat. */
  home(): string | undefined {
    return this.#database.setting<string>('home');
  }

  setHome(conversation: string): void {
    if (this.home() !== conversation) this.#database.saveSetting('home', conversation);
  }

  /** Whether the owner alone reads it: a terminal, or their private chat and its topics. */
  isPrivate(conversation: string): boolean {
    const { chatId } = originOf(conversation);
    return chatId === undefined || chatId === originOf(this.home() ?? '').chatId;
  }

  /** Whether it is a private chat with someone other than the owner. A group's id is negative. */
  isGuestChat(conversation: string): boolean {
    const { chatId = 0 } = originOf(conversation);
    return chatId > 0 && chatId !== originOf(this.home() ?? conversation).chatId;
  }

  /** A binding to a project that has been removed no longer counts. */
  boundProject(conversation: string): string | undefined {
    const id = this.#bindings()[conversation];
    return id && this.#projects.find(id)?.id;
  }

  bind(conversation: string, projectId: string | undefined): void {
    const { [conversation]: _replaced, ...others } = this.#bindings();
    this.#database.saveSetting('bindings', { ...others, [conversation]: projectId });
  }

  /** In the order in which they were made. */
  bindings(): { conversation: string; projectId: string }[] {
    return Object.entries(this.#bindings()).flatMap(([conversation, projectId]) =>
      projectId ? { conversation, projectId } : [],
    );
  }

  /** The name that a conversation goes by now. */
  resolve(conversation: string): string {
    return this.#database.setting<string>(`moved:${conversation}`) ?? conversation;
  }

  /** The name that a conversation had before it moved. */
  firstName(conversation: string): string {
    const sql = "SELECT name FROM settings WHERE name GLOB 'moved:*' AND value = json_quote(?)";
    const row = this.#database.get<{ name: string }>(sql, conversation);
    return row?.name.slice('moved:'.length) ?? conversation;
  }

  move(from: string, to: string): void {
    const bound = this.#bindings()[from];
    this.#database.saveSetting(`moved:${from}`, to);
    if (!bound) return;
    this.bind(from, undefined);
    this.bind(to, this.#bindings()[to] ?? bound);
  }

  /** The chats in which someone has been seen. */
  known(): string[] {
    const sql = `SELECT name FROM settings WHERE name GLOB '${PREFIX}*'`;
    return this.#database
      .all<{ name: string }>(sql)
      .map(({ name }) => this.resolve(name.slice(PREFIX.length)));
  }

  speakersIn(conversation: string): string[] {
    return this.#read(conversation).speakers;
  }

  closureOf(conversation: string): Chat['closed'] {
    // A guest who lost access may since have become the owner.
    return this.isPrivate(conversation) ? undefined : this.#read(conversation).closed;
  }

  /** Someone with access has addressed Jeeves there, which also opens a chat that was closed. */
  noteSpeaker(conversation: string, id: string): void {
    if (this.isPrivate(conversation)) return;

    const { speakers, closed } = this.#read(conversation);
    if (!closed && speakers.includes(id)) return;
    this.#save(conversation, { speakers: [...new Set([...speakers, id])] });
  }

  /** `speakers` are those who are still counted as being there. */
  close(conversation: string, speakers: string[], by?: number): void {
    this.#save(conversation, { speakers, closed: { by } });
  }

  #bindings(): Record<string, string | undefined> {
    return this.#database.setting('bindings') ?? {};
  }

  #read(conversation: string): Chat {
    return this.#database.setting<Chat>(this.#settingOf(conversation)) ?? { speakers: [] };
  }

  #save(conversation: string, chat: Chat): void {
    this.#database.saveSetting(this.#settingOf(conversation), chat);
  }

  #settingOf(conversation: string): string {
    return PREFIX + this.firstName(chatOf(conversation));
  }
}
