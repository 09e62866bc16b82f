export { externalInteractionsToolSet } from './interaction-tools.ts';
export { sessionToolSet } from './session-tools.ts';
