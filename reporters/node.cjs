// Preloaded into every Node process of a test run. Jest and Vitest are given one more reporter.
// Mocha and node:test are heard through the events that they send to theirs.
const { EventEmitter } = require('events');
const { existsSync, realpathSync } = require('fs');
const path = require('path');
const record = require('./record.cjs');

const { argv, env, execArgv } = process;
const script = argv[1] && existsSync(argv[1]) ? realpathSync(argv[1]) : '';

/** A runner that a test starts is that test's own business. */
function claimRun() {
  env.JEEVES_IN_TEST = '1';
}

/** An old failure must not keep the later tests from running, so `--bail` goes. */
function addArguments(...added) {
  for (let at = argv.length - 1; at > 1; at--) {
    if (/^(--bail(=.*)?|-b)$/.test(argv[at])) argv.splice(at, /^\d+$/.test(argv[at + 1]) ? 2 : 1);
  }
  argv.splice(argv.includes('--') ? argv.indexOf('--') : argv.length, 0, '--bail=0', ...added);
  claimRun();
}

const MOCHA = { test: 'started', pass: 'passed', fail: 'failed', pending: 'skipped' };

function hearMocha(runner, event, test, error) {
  // In parallel mode, each worker has a runner of its own.
  if (runner.constructor.name === 'ParallelBufferedRunner') return;
  if (event === 'suite') {
    // An older mocha asks a suite whether to stop before it announces that suite.
    for (const suite of [test, ...test.suites]) suite._bail = false;
    claimRun();
  } else if (typeof test.fullTitle === 'function') {
    // A hook that fails is counted against the test that it was run for.
    const subject = (test.type === 'hook' && test.ctx && test.ctx.currentTest) || test;
    const file = subject.file || (subject.parent && subject.parent.file);
    record(file, subject.fullTitle().trim(), MOCHA[event], [error]);
  }
}

const titles = [];
let hasFailure = false;

function hearNodeTest(event, { name, nesting, skip, todo, details = {} }) {
  claimRun();
  if (event === 'test:start') return void titles.splice(nesting, Infinity, name);

  const { error, type } = details;
  if (type === 'suite' && (!error || error.failureType === 'subtestsFailed')) return;
  const status = skip || todo ? 'skipped' : event === 'test:pass' ? 'passed' : 'failed';
  hasFailure = hasFailure || status === 'failed';
  const title = [...titles.slice(0, nesting), name].join(' > ');
  record(script, title, status, [error && (error.cause || error)]);
}

function listen() {
  // `node --test` only repeats what its children say, unless it runs the files itself.
  const repeats =
    execArgv.includes('--test') &&
    !/isolation[= ]none/.test(execArgv.join(' ')) &&
    !env.NODE_TEST_CONTEXT;
  const emit = Reflect.get(EventEmitter.prototype, 'emit');
  EventEmitter.prototype.emit = function (event, subject, error) {
    if (this && subject && typeof event === 'string') {
      if (this.suite && typeof this.runSuite === 'function') {
        if (event === 'suite' || MOCHA[event]) hearMocha(this, event, subject, error);
      } else if (!repeats && /^test:(start|pass|fail)$/.test(event)) {
        if (this.constructor.name === 'TestsStream') hearNodeTest(event, subject);
      }
    }
    return emit.apply(this, arguments);
  };
}

/** Under `node --test`, a file that does not load, hangs or has no named tests is a test itself. */
function watchFile() {
  let crash;
  record(script, '', 'started');
  claimRun();
  process.on('uncaughtExceptionMonitor', (error) => (crash = error));
  process.on('exit', (code) => {
    const status = code && !hasFailure ? 'failed' : titles.length > 0 ? 'ended' : 'passed';
    record(script, '', status, [crash]);
  });
}

if (env.JEEVES_IN_TEST) {
  // This process belongs to a run that is heard already.
} else if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) {
  addArguments('--reporters=default', `--reporters=${path.join(__dirname, 'jest.cjs')}`);
} else if (script.endsWith('/vitest/vitest.mjs')) {
  addArguments('--reporter=default', `--reporter=${path.join(__dirname, 'vitest.mjs')}`);
} else {
  listen();
  if (env.NODE_TEST_CONTEXT) watchFile();
}
