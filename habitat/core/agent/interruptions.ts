// The ways in which work leaves off without having failed. Whoever catches errors lets these pass.

/** Thrown by a turn that cannot go on until the owner decides. Its job runs again when they have. */
export class AwaitingApproval extends Error {
  constructor() {
    super('This waits for the approval of the owner.');
    this.name = 'AwaitingApproval';
  }
}

/** The reason of an abort after which the work is picked up again. Any other abort ends it. */
export class ShuttingDown extends Error {
  constructor() {
    super('Jeeves is shutting down.');
    this.name = 'ShuttingDown';
  }
}
