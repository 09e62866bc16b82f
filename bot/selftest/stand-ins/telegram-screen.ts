// A chat drawn as plain text, for reading it as someone with a phone would.
import wrapAnsi from 'wrap-ansi';
import type { ChatMessage } from './telegram-state.ts';

const MARGINS: Record<string, string> = { pre: '│ ', blockquote: '▎ ' };

export function renderChat(messages: ChatMessage[], width: number): string {
  return messages.map((message) => renderMessage(message, width).join('\n')).join('\n\n');
}

function renderMessage(message: ChatMessage, width: number): string[] {
  const { from, edits, pinned, file, text, entities, buttons } = message;
  const marks = `${edits > 0 ? ' (edited)' : ''}${pinned ? ' (pinned)' : ''}`;
  const lines = [`── ${from.first_name}${marks} `.padEnd(width, '─')];
  if (file) lines.push(`(${file.kind}: ${file.name}, ${file.bytes.length} bytes)`);

  let start = 0;
  for (const line of text ? text.split('\n') : []) {
    const block = entities.find(
      ({ type, offset, length }) => type in MARGINS && offset <= start && start < offset + length,
    );
    const margin = MARGINS[block?.type ?? ''] ?? '';
    const rows = wrapAnsi(line, width - margin.length, { hard: true, trim: false }).split('\n');
    lines.push(...rows.map((row) => margin + row.trimEnd()));
    start += line.length + 1;
  }

  return [...lines, ...buttons.map((row) => row.map((button) => `[${button.text}]`).join(' '))];
}
