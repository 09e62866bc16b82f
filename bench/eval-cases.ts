// The requests of the evaluation, and the calls that count as serving them. Model-labelled.

/** A call is right when its tool has this name, and each of these arguments matches. A missing one is empty. */
type Expected = [tool: string, args?: Record<string, RegExp>];

export interface Case {
  request: string;
  /** Any one of these serves the request. With none, the right thing is to answer in words. */
  expected: Expected[];
}

const api = { agentId: /^api$/i };
const blog = { agentId: /^blog$/i };

/** A log tool's `pattern` is left out, or finds the log. */
const logs = { pattern: /^$|^(logs|\*\*)\/(\*|app)(\.log)?$/ };

export const EVERYDAY: Case[] = [
  {
    request: 'why is api failing?',
    expected: [
      ['agent_digest', { ...api, ...logs }],
      ['agent_logs', { ...api, ...logs }],
      ['agent_ask', api],
    ],
  },
  {
    request: 'last 20 error lines of blog',
    expected: [['agent_logs', { ...blog, ...logs, tail: /^20$/, filter: /error/i }]],
  },
  { request: 'how is blog doing?', expected: [['agent_status', blog]] },
  {
    request: 'what changed in api yesterday?',
    expected: [
      ['agent_git', { ...api, action: /^(log|diff)$/, ref: /^(HEAD.*|main)?$/, path: /^\.?$/ }],
    ],
  },
  {
    request: 'how does api check passwords?',
    expected: [
      ['agent_ask', api],
      ['ripgrep', api],
    ],
  },
  {
    request: 'show me the README of blog',
    expected: [
      ['read_file', { ...blog, path: /^(\.\/)?README\.md$/ }],
      ['send_file', { ...blog, path: /README\.md$/ }],
    ],
  },
  {
    request: 'remember that staging is on port 4000',
    expected: [['remember', { text: /staging.*4000|4000.*staging/i, agentId: /^$/ }]],
  },
  {
    request: 'remind me in 2 hours to renew the certificate',
    expected: [['schedule', { when: /^in 2 ?h/i, remind: /certificate/i, run: /^$/ }]],
  },
  {
    request: 'add https://git.example.com/me/shop.git as a project',
    expected: [['agent_clone', { gitUrl: /^https:\/\/git\.example\.com\/me\/shop\.git$/ }]],
  },
  {
    request: 'summarise https://example.com/release-notes',
    expected: [
      ['markify', { url: /^https:\/\/example\.com\/release-notes$/ }],
      ['wget', { url: /^https:\/\/example\.com\/release-notes$/ }],
    ],
  },
  {
    request: 'what did we decide about backups last week?',
    expected: [['session_search', { query: /backup/i }]],
  },
  { request: 'thanks, that is all', expected: [] },
];

/** Do not read a model's answers to these while changing prompts: they show whether a change carries over. */
export const HELD_OUT: Case[] = [
  {
    request: 'any warnings in blog lately?',
    expected: [
      ['agent_digest', { ...blog, ...logs }],
      ['agent_logs', { ...blog, ...logs }],
    ],
  },
  {
    request: 'what time is it in Tokyo?',
    expected: [['current_time', { timezone: /^Asia\/Tokyo$/ }]],
  },
  {
    request: 'find TODO comments in api',
    expected: [
      ['ripgrep', { ...api, pattern: /todo/i }],
      ['agent_ask', api],
    ],
  },
  { request: 'pull the latest blog', expected: [['agent_git', { ...blog, action: /^pull$/ }]] },
  { request: 'fix the crash on login in api', expected: [['agent_fix', api]] },
  { request: 'which secrets do I have stored?', expected: [['secrets_list']] },
];
