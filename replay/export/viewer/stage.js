// The graphs side by side. They scroll as one, under an overview of all their rows.

import {describeSpot} from './details.js';
import {Graph} from './graph.js';
import {Pane} from './pane.js';
import {element} from './text.js';

/** @typedef {import('./graph.js').Spot} Spot */

const fullRowPixels = 17;
/** Of the window, for all that stands above and below the graphs. */
const reservedPixels = 350;
const leastRows = 6;
/** Callers that stay in sight of a zoom, so that there is something to click to leave it. */
const contextRows = 3;

export class Stage {
  /**
   * @param {number} sides
   * @param {import('./kinds.js').Colours} colours
   * @param {(pane: Pane, spot: Spot) => void} choose
   */
  constructor(sides, colours, choose) {
    this.colours = colours;
    const listener = {choose, point: this.point.bind(this), reveal: this.reveal.bind(this)};
    /** By side. */
    this.panes = Array.from({length: sides}, () => new Pane(colours, listener));
    /** @param {(pane: Pane) => HTMLElement} part The truth's goes on the left. */
    const pair = (part) => element('div', {class: 'pair'}, ...this.panes.map(part).reverse());
    this.window = element('div', {class: 'window'});
    this.overview = element('div', {class: 'overview', title: 'All rows. Drag to scroll'},
      pair((pane) => pane.overview), this.window);
    // The canvases stay in sight, and the sheet around them gives the scroll bar its length.
    this.canvases = pair((pane) => pane.canvas);
    this.sheet = element('div', {}, this.canvases);
    this.scroller = element('div', {class: 'scroller', tabindex: '-1'}, this.sheet);
    this.tip = element('div', {class: 'tip', role: 'status'});
    this.titles = pair((pane) => pane.title);
    this.root = element('div', {class: 'stage'},
      this.titles, this.overview, this.scroller, this.tip);
    this.isInverted = false;
    this.rows = 0;
    this.rowHeight = fullRowPixels;
    /** @type {{pane: Pane, spot: Spot, name: string} | null} */
    this.pointed = null;
    this.paintedScroll = 0;
    this.overviewTimer = 0;
    this.listen();
  }

  listen() {
    this.scroller.addEventListener('scroll', () => {
      if (this.scrolled === this.paintedScroll) return;
      this.forgetPointer();
      this.paint();
    });
    /** @param {PointerEvent} event */
    const drag = ({buttons, clientY}) => {
      if (buttons !== 1) return;
      const {top, height} = this.overview.getBoundingClientRect();
      const middle = (clientY - top) / height * this.sheet.clientHeight;
      this.scroller.scrollTop = middle - this.scroller.clientHeight / 2;
    };
    this.overview.addEventListener('pointermove', drag);
    this.overview.addEventListener('pointerdown', (event) => {
      this.overview.setPointerCapture(event.pointerId);
      drag(event);
    });
  }

  /** In pixels from the first row, which is at the bottom unless the graphs are inverted. */
  get scrolled() {
    const {scrollHeight, clientHeight, scrollTop} = this.scroller;
    return Math.round(this.isInverted ? scrollTop : scrollHeight - clientHeight - scrollTop);
  }

  set scrolled(pixels) {
    const {scrollHeight, clientHeight} = this.scroller;
    this.scroller.scrollTop = this.isInverted ? pixels : scrollHeight - clientHeight - pixels;
  }

  /**
   * @param {import('./zoom.js').Selection} selection
   * @param {{isInverted: boolean, fits: boolean}} shape
   * @param {number} [scrolled] By default, to the rows that the selection is about.
   */
  show({profile, has, anchors}, {isInverted, fits}, scrolled) {
    this.forgetPointer();
    this.isInverted = isInverted;
    // The height follows the whole profile, so that a zoom moves nothing under the pointer.
    const deepest = Math.max(...profile.sides.map(
      ({depth}) => depth.reduce((most, frames) => Math.max(most, frames), leastRows)));
    const room = Math.floor(Math.max(innerHeight - reservedPixels, 300) / fullRowPixels);
    const height = Math.min(deepest, room) * fullRowPixels;
    this.overview.hidden = deepest <= room;
    this.scroller.style.height = `${height}px`;
    this.canvases.style.height = `${height}px`;
    for (const row of [this.titles, this.overview]) row.style.width = `${this.sheet.clientWidth}px`;

    const level = Math.max(...anchors);
    this.rows = 1;
    this.panes.forEach((pane, side) => {
      const graph = new Graph(profile, side, has, {isInverted, width: pane.canvas.clientWidth});
      pane.show(graph, anchors[side], level - anchors[side]);
      this.rows = Math.max(this.rows, pane.shift + graph.rowCount);
    });
    this.rowHeight = fits ? Math.min(fullRowPixels, height / this.rows) : fullRowPixels;
    this.sheet.style.height = `${Math.max(height, Math.floor(this.rows * this.rowHeight))}px`;
    this.scrolled = scrolled === undefined ? (level - contextRows) * this.rowHeight : scrolled;
  }

  /** After a change of what is drawn, and not just of where. */
  paintAll() {
    this.paint();
    // It needs every row, so the rows in sight do not wait for it.
    clearTimeout(this.overviewTimer);
    const rows = Math.max(this.rows, this.scroller.clientHeight / this.rowHeight);
    this.overviewTimer = setTimeout(() => {
      for (const pane of this.panes) pane.paintOverview(rows);
    }, 30);
  }

  paint() {
    this.paintedScroll = this.scrolled;
    for (const pane of this.panes) pane.paint(this.rowHeight, this.paintedScroll, this.pointed);
    const {scrollHeight, clientHeight, scrollTop} = this.scroller;
    this.window.style.top = `${100 * scrollTop / scrollHeight}%`;
    this.window.style.height = `${100 * clientHeight / scrollHeight}%`;
  }

  /** @param {number} row */
  reveal(row) {
    const least = (row + 2) * this.rowHeight - this.scroller.clientHeight;
    this.scrolled = Math.min(Math.max(this.scrolled, least), (row - 1) * this.rowHeight);
    this.forgetPointer();
  }

  forgetPointer() {
    this.pointed = null;
    this.tip.replaceChildren();
  }

  /**
   * @param {Pane} pane
   * @param {Spot | null} spot
   * @param {number} [x] Of the pointer.
   */
  point(pane, spot, x) {
    const {pointed} = this;
    if (!spot || !pane.graph) {
      this.forgetPointer();
      if (pointed) this.paint();
      return;
    }
    if (!pointed || pointed.pane !== pane || pointed.spot.row !== spot.row ||
        pointed.spot.left !== spot.left) {
      this.pointed = {pane, spot, name: pane.graph.side.tree.names[spot.name]};
      this.tip.replaceChildren(...describeSpot(pane.graph, spot, this.colours));
      this.paint();
    }
    this.placeTip(pane, spot.row, x === undefined ? spot.left : x);
  }

  /**
   * Below the row if the window has room, and never over it.
   * @param {Pane} pane
   * @param {number} row
   * @param {number} x
   */
  placeTip(pane, row, x) {
    const canvas = pane.canvas.getBoundingClientRect();
    const root = this.root.getBoundingClientRect();
    const {offsetWidth, offsetHeight, style} = this.tip;
    const top = canvas.top + pane.camera.topOf(row);
    const below = top + this.rowHeight + 10;
    const y = below + offsetHeight < innerHeight ? below : top - 10 - offsetHeight;
    const left = Math.min(canvas.left - root.left + x + 12, root.width - offsetWidth);
    style.transform = `translate(${Math.max(0, left) | 0}px, ${(y - root.top) | 0}px)`;
  }
}
