// Numbers and names as text, and the one way in which text gets into the page.

/**
 * Strings among `children` become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {string} text
 * @param {Record<string, string>} attributes
 * @param {() => void} action
 */
export function button(text, attributes, action) {
  const made = element('button', {type: 'button', ...attributes}, text);
  made.addEventListener('click', action);
  return made;
}

/**
 * Only none is 0%, and only all is 100%.
 * @param {number} part
 * @param {number} whole
 */
export function shareText(part, whole = 1) {
  if (part === 0) return '0%';
  if (part >= whole) return '100%';
  const percentage = 100 * part / whole;
  if (percentage >= 99.95) return '>99.9%';
  if (percentage < 0.01) return '<0.01%';
  return `${Number(percentage.toFixed(percentage < 1 ? 2 : 1))}%`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  const digits = number.toLocaleString('en-US', {maximumFractionDigits: 1});
  return `${digits} ${noun}${digits === '1' ? '' : 's'}`;
}

/**
 * Names such as "libc.so.6+0x27180" and "a::b::c" differ at their ends, which are then kept.
 * @param {string} name
 * @param {number} room In letters.
 */
export function shortened(name, room) {
  if (name.length <= room) return name;
  const letters = Array.from(name);
  if (letters.length <= room) return name;
  return /(\+0x[0-9a-f]+|::[\w~]+)$/.test(name) ?
    `…${letters.slice(1 - room).join('')}` :
    `${letters.slice(0, room - 1).join('')}…`;
}

/**
 * Reads what is typed into the search field. Throws a SyntaxError for a bad expression.
 * @param {string} query A part of a name in any case, a "whole name", or an /expression/.
 * @returns {(name: string) => boolean}
 */
export function matcherOf(query) {
  const inner = query.slice(1, -1);
  if (/^".+"$/.test(query)) return (name) => name === inner;
  if (/^\/.+\/$/.test(query)) {
    const expression = new RegExp(inner);
    return (name) => expression.test(name);
  }
  const part = query.toLowerCase();
  return (name) => name.toLowerCase().includes(part);
}
