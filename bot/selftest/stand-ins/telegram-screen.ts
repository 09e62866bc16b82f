// A chat drawn as plain text, for reading it as someone with a phone would.
import type { ChatMessage } from './telegram-state.ts';

const MARGINS: Record<string, string> = { pre: '│ ', blockquote: '▎ ' };

export function renderChat(messages: ChatMessage[], width: number): string {
  return messages.map((message) => renderMessage(message, width).join('\n')).join('\n\n');
}

function renderMessage(message: ChatMessage, width: number): string[] {
  const { from, edits, file, text, entities, buttons } = message;
  const lines = [`── ${from.first_name}${edits > 0 ? ' (edited)' : ''} `.padEnd(width, '─')];
  if (file) lines.push(`(${file.kind}: ${file.name}, ${file.bytes.length} bytes)`);

  let start = 0;
  for (const line of text ? text.split('\n') : []) {
    const block = entities.find(
      ({ type, offset, length }) => type in MARGINS && offset <= start && start < offset + length,
    );
    const margin = MARGINS[block?.type ?? ''] ?? '';
    lines.push(...wrap(line, width - margin.length).map((row) => margin + row));
    start += line.length + 1;
  }

  return [...lines, ...buttons.map((row) => row.map((button) => `[${button.text}]`).join(' '))];
}

function wrap(line: string, width: number): string[] {
  const rows = line.match(new RegExp(`.{1,${width}}(?: |$)|.{${width}}`, 'gu'));
  return rows?.map((row) => row.trimEnd()) ?? [''];
}
