export const FIX_TABLES = ``;
