import type { Projects } from '../workspace/projects.ts';
import type { Database } from '../store/database.ts';
import { originOf } from '../store/session-meta.ts';

export const TELEGRAM = 'telegram';

/** All Telegram chats share one channel. Each terminal conversation is a channel of its own. */
export function channelOf(conversation: string): string {
  return conversation.startsWith(`${TELEGRAM}-`) ? TELEGRAM : conversation;
}

/** The chat that holds a topic, or the conversation itself. */
export function chatOf(conversation: string): string {
  return conversation.replace(/(?<=^telegram--?\d+)-topic-\d+$/, '');
}

/** What is known about conversations: which is the owner's, which are bound, and which have moved. */
export class Directory {
  readonly #database: Database;
  readonly #projects: Projects;

  constructor(database: Database, projects: Projects) {
    this.#database = database;
    this.#projects = projects;
  }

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

  /** The latest last. */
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

  #bindings(): Record<string, string | undefined> {
    return this.#database.setting('bindings') ?? {};
  }
}
