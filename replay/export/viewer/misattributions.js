// The list of the functions on which the answers and the truth disagree most.

import {button, element, shareText, shortened} from './text.js';

/** @typedef {import('./profile.js').Misattribution} Misattribution */

/** flame_comparison.cpp gives this many in each order. */
const listedFunctions = 50;

/** @type {{title: string, hint: string, measure: (item: Misattribution) => number}[]} */
const listOrders = [
  {title: 'both', hint: 'Missed and added together', measure: ({missed, added}) => missed + added},
  {title: 'missed', hint: 'In the truth, and not in the answer', measure: ({missed}) => missed},
  {title: 'added', hint: 'In the answer, and not in the truth', measure: ({added}) => added},
];

export class MisattributionList {
  /** @param {(name: string) => void} choose */
  constructor(choose) {
    this.choose = choose;
    /** @type {Misattribution[]} */
    this.items = [];
    this.order = listOrders[0];
    this.sorters = listOrders.map((order) => button(order.title, {title: order.hint}, () => {
      this.order = order;
      this.show(this.items);
    }));
    this.body = element('tbody');
    const titles = ['function', 'truth', 'answer', 'missed', 'added', ''];
    const head = element('tr', {}, ...titles.map((title) => element('th', {scope: 'col'}, title)));
    this.root = element('section', {class: 'misattributions'},
      element('div', {class: 'tools'}, element('h3', {}, 'Most misattributed'),
        element('span', {class: 'choices', role: 'group', 'aria-label': 'Order'}, ...this.sorters)),
      element('div', {class: 'scroll'},
        element('table', {}, element('thead', {}, head), this.body)),
      element('p', {class: 'note'},
        'Shares of the whole profile whose stacks have the function. Choose one to see the ' +
        'samples in which it is missed or added.'));
    this.body.addEventListener('keydown', (event) => this.step(event));
  }

  /** @param {Misattribution[]} items */
  show(items) {
    this.items = items;
    const {measure} = this.order;
    this.sorters.forEach((sorter, place) =>
      sorter.setAttribute('aria-pressed', String(listOrders[place] === this.order)));
    const listed = items.filter((item) => measure(item) > 0)
      .sort((one, other) => measure(other) - measure(one)).slice(0, listedFunctions);
    const longest = Math.max(...listed.map(listOrders[0].measure));
    this.body.replaceChildren(...listed.map((item, place) => this.row(item, longest, place === 0)));
    if (listed.length === 0) this.body.append(element('tr', {}, element('td', {}, 'None')));
  }

  /**
   * @param {Misattribution} item
   * @param {number} longest What a full bar stands for.
   * @param {boolean} isFirst The list is one stop of the tab key.
   */
  row({name, inTruth, missed, added}, longest, isFirst) {
    const bar = element('div', {class: 'bar'}, ...Object.entries({missed, added}).map(
      ([part, share]) => element('i', {class: part, style: `width:${100 * share / longest}%`})));
    const shares = [inTruth, inTruth - missed + added, missed, added];
    const link = element('button', {type: 'button', title: name, tabindex: isFirst ? '0' : '-1'},
      shortened(name, 200));
    const row = element('tr', {}, element('td', {}, link),
      ...shares.map((share) => element('td', {}, shareText(share))), element('td', {}, bar));
    row.addEventListener('click', () => this.choose(name));
    return row;
  }

  /** @param {KeyboardEvent} event */
  step(event) {
    const distance = ['ArrowUp', '', 'ArrowDown'].indexOf(event.key) - 1;
    if (Math.abs(distance) !== 1) return;
    event.preventDefault();
    const links = Array.from(this.body.querySelectorAll('button'));
    const next = links[links.findIndex((link) => link === event.target) + distance];
    if (!next) return;
    for (const link of links) link.tabIndex = link === next ? 0 : -1;
    next.focus();
  }
}
