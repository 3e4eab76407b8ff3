// The controls above the graphs, and the legend below them.

import {swatch} from './details.js';
import {kindTraits} from './kinds.js';
import {button, counted, element, shareText, shortened} from './text.js';

/**
 * @typedef {import('./zoom.js').Filter} Filter
 *
 * @typedef {object} ToolbarListener
 * @property {(view: number) => void} switchTo
 * @property {() => void} search
 * @property {() => void} zoomToMatches
 * @property {() => void} invert
 * @property {() => void} fit
 * @property {() => void} back
 * @property {(filters: Filter[]) => void} zoom
 */

const keyHints = [
  ['←↑↓→', 'move'], ['Enter', 'zoom'], ['Esc', 'back'], ['0', 'all'], ['/', 'search'],
  ['i', 'invert'], ['f', 'fit'],
];

export class Toolbar {
  /**
   * @param {string[]} viewNames
   * @param {ToolbarListener} listener
   */
  constructor(viewNames, listener) {
    this.listener = listener;
    this.tabs = viewNames.map((name, view) => button(name, {}, () => listener.switchTo(view)));
    this.field = element('input', {
      type: 'search',
      spellcheck: 'false',
      placeholder: 'Search: part, "whole name" or /regex/',
      'aria-label': 'Search',
      title: 'Enter zooms to the samples that match',
    });
    this.field.addEventListener('input', listener.search);
    this.field.addEventListener('keydown', ({key}) => {
      if (key === 'Enter') listener.zoomToMatches();
    });
    this.matched = element('output', {class: 'matched'});
    this.inverter = button('Invert', {title: 'Start from the leaves (i)'}, listener.invert);
    this.fitter = button('Fit', {title: 'Squeeze all rows into sight (f)'}, listener.fit);
    this.backer = button('← Back', {title: 'Undo the last zoom (Esc)'}, listener.back);
    this.trail = element('span', {class: 'trail'});
    const choices = element('span', {class: 'choices', role: 'group', 'aria-label': 'Resolver'},
      ...this.tabs);
    choices.hidden = viewNames.length < 2;
    this.root = element('div', {},
      element('div', {class: 'tools'},
        choices, this.field, this.matched, this.inverter, this.fitter),
      element('div', {class: 'tools zoom'}, this.backer, this.trail));
    this.legend = element('p', {class: 'legend'});
    this.footer = element('div', {class: 'tools'}, this.legend, element('p', {class: 'keys'},
      ...keyHints.map(([key, job]) => element('span', {}, element('kbd', {}, key), ` ${job}`))));
  }

  /**
   * @param {{view: number, filters: Filter[], isInverted: boolean, fits: boolean}} state
   * @param {import('./zoom.js').Selection} selection
   * @param {boolean} canGoBack
   */
  show({view, filters, isInverted, fits}, {profile, weight, samples}, canGoBack) {
    this.tabs.forEach((tab, number) => tab.setAttribute('aria-pressed', String(number === view)));
    this.inverter.setAttribute('aria-pressed', String(isInverted));
    this.fitter.setAttribute('aria-pressed', String(fits));
    this.backer.setAttribute('aria-disabled', String(!canGoBack));
    const chips = filters.map((filter) => button(`${shortened(filter.label, 64)} ✕`,
      {class: 'chip', title: `Remove ${filter.label}`},
      () => this.listener.zoom(filters.filter((other) => other !== filter))));
    const size = counted(samples, 'sample');
    const hint = profile.hasTruth ?
      'Click a frame on either side, and both show its samples.' : 'Click a frame to zoom.';
    const rest = chips.length > 0 ? `, ${shareText(weight, profile.total)} of all` : `. ${hint}`;
    this.trail.replaceChildren(...chips, element('span', {}, size + rest));
  }

  /**
   * Lists the colours that a profile has.
   * @param {import('./profile.js').Profile} profile
   * @param {import('./kinds.js').Colours} colours
   */
  showLegend({sides}, colours) {
    const used = kindTraits.filter(
      ({legend}, kind) => legend !== '' && sides.some(({kinds}) => kinds.values.includes(kind)));
    const tones = new Map(used.map(({legend, tone}) => [legend, tone]));
    this.legend.replaceChildren(
      ...Array.from(tones, ([legend, tone]) => element('span', {}, swatch(tone, colours), legend)));
  }
}
