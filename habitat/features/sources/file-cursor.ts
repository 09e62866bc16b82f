export * from '../logs/following/file-cursor.ts';
