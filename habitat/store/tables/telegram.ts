export const TELEGRAM_TABLES = ``;
