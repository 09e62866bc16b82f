// The rule kept here: only the owner's word sends alerts anywhere but home.
import { escapeMarkdown } from '../base/markdown.ts';
import type { Reply } from '../base/reply.ts';
import type { Database } from '../store/database.ts';
import { originOf } from '../store/session-meta.ts';
import type { Chats } from './chats.ts';
import { describeChat } from './names.ts';

export interface AlertRoute {
  projectId: string;
  conversation: string;
}

const SETTING = 'alert-routes';

/** Where the owner has sent each project's alerts. Of a project's routes, the latest counts. */
export class AlertRoutes {
  readonly #database: Database;
  readonly #chats: Chats;

  constructor(database: Database, chats: Chats) {
    this.#database = database;
    this.#chats = chats;
  }

  /** In the order in which they were added. */
  all(): AlertRoute[] {
    return (this.#database.setting<AlertRoute[]>(SETTING) ?? []).map((route) => ({
      ...route,
      conversation: this.#chats.resolve(route.conversation),
    }));
  }

  add(route: AlertRoute): void {
    this.#database.saveSetting(SETTING, [...this.all(), route]);
  }

  remove(isUnwanted: (route: AlertRoute) => boolean): void {
    const kept = this.all().filter((route) => !isUnwanted(route));
    this.#database.saveSetting(SETTING, kept);
  }

  /**
   * In the first release any binding moved alerts, and none says who made it. Those in the owner's
   * private chat are surely theirs, and become routes. Returns what to tell them of the others.
   */
  adoptBindings(): Reply | undefined {
    if (this.#database.setting(SETTING)) return undefined;

    const bindings = this.#chats.bindings();
    const isOwners = ({ conversation }: AlertRoute): boolean => this.#chats.isPrivate(conversation);
    this.#database.saveSetting(SETTING, bindings.filter(isOwners));

    const inChats = bindings.filter(({ conversation }) => originOf(conversation).chatId);
    const inForce = new Map(inChats.map((route) => [route.projectId, route]));
    const doubtful = [...inForce.values()].filter((route) => !isOwners(route));
    return doubtful.length > 0 ? offerBack(doubtful) : undefined;
  }
}

function offerBack(routes: AlertRoute[]): Reply {
  const lines = routes.map(
    ({ projectId, conversation }) =>
      `- **${escapeMarkdown(projectId)}**: ${describeChat(conversation)}`,
  );
  return {
    text: [
      'Only you can move alerts now, and I cannot tell who moved these, so they come to you again:',
      ...lines,
    ].join('\n'),
    buttons: routes.map(({ projectId, conversation }) => [
      { label: `Send ${projectId} back there`, command: `/alerts ${projectId} ${conversation}` },
    ]),
  };
}
