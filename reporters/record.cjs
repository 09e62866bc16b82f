// These files run on the project's own Node, which may be old, so they keep to old syntax.
const { appendFileSync } = require('fs');
const path = require('path');

// Tests may replace any of these with a mock.
const { stringify } = JSON;
const results = path.join(__dirname, 'results', `${process.pid}.jsonl`);

function describe(error) {
  if (!error || typeof error !== 'object') return error ? String(error) : '';
  const { message = '', stack = '', cause } = error;
  const text = String(stack).includes(message) ? String(stack) : `${message}\n${stack}`;
  return cause && cause.stack && cause !== error ? `${text}\n${cause.stack}` : text;
}

/** Writes at once, so that a crash loses nothing. A result without a name is that of a whole file. */
module.exports = function record(file, name, status, errors = []) {
  const error = errors.map(describe).join('\n').slice(0, 4000);
  appendFileSync(results, `${stringify({ file: file || '', name, status, error })}\n`);
};
