import { CONVERSATION_TABLES } from './tables/conversation.ts';
import { FIX_TABLES } from './tables/fixes.ts';
import { SCHEDULE_TABLES } from './tables/schedules.ts';
import { TELEGRAM_TABLES } from './tables/telegram.ts';
import { USAGE_TABLES } from './tables/usage.ts';
import { WATCH_TABLES } from './tables/watches.ts';

/**
 * Entry n takes the database from format n to n + 1. A released entry never changes, and neither
 * do the tables that it names: to change the schema, add an entry.
 */
export const MIGRATIONS: readonly string[] = [
  [
    CONVERSATION_TABLES,
    USAGE_TABLES,
    TELEGRAM_TABLES,
    WATCH_TABLES,
    FIX_TABLES,
    SCHEDULE_TABLES,
  ].join(''),
];
