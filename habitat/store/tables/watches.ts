export const WATCH_TABLES = ``;
