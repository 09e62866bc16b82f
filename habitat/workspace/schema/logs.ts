import * as z from 'zod';

export const logPatternSchema = z.object({
  pattern: z.string().min(1),
  format: z.enum(['plain', 'jsonl']).default('plain'),
});

export const logProjectFields = {
  logPatterns: z.array(logPatternSchema).optional(),
};
