export * from './behaviours.ts';
export { SECRET } from './probes.ts';
export { GUEST_ID, scenario, STRANGER_ID } from './scenario.ts';
